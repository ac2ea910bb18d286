"""The Markov blanket of one target."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from distmb.data.table import Column
from distmb.graph.blanket import Member
from distmb.model.names import Labels, renamed_cells
from distmb.model.result import Result
from distmb.model.stats import Stats

ROLES = ("parent", "child", "neighbour", "spouse", "member")
_EDGE_TYPES = {"source": "str", "target": "str", "directed": "bool", "strength": "float64"}

EdgeRow = Mapping[str, Any]  # a row of a network's `edges`


@dataclass(frozen=True, eq=False, repr=False)
class Blanket(Result):
    """The variables that, once known, leave the others nothing to tell about the target.

    Attributes
    ----------
    target : str
    table : DataFrame
        One row per member: `variable`, `role`, `strength` and `via` (for a spouse, the children
        that it shares with the target). The role is parent, child, spouse, neighbour (joined by
        an edge whose direction is open) or member (the algorithm gives no roles). After a
        bootstrap there is also each member's `confidence`.
    stats : Stats
    edge_rows : list of dict, optional
        What `edges` is made of, if the blanket was read off a graph.
    required : list of (str, str)
        The arcs that the user's knowledge required.
    columns : list of Column
        How the table's were read. An effect's sign follows their levels.
    """

    target: str
    table: pd.DataFrame
    stats: Stats
    edge_rows: Sequence[EdgeRow] | None = None
    required: Sequence[Sequence[str]] = ()
    columns: Sequence[Column] = ()

    @cached_property
    def edges(self) -> pd.DataFrame:
        """The edges into the target and into its children, with the columns of a network's.

        An algorithm that builds no graph gives only what `table` implies, so that a spouse's edge
        has no strength, and a member without a role has no edge. `effect` and `rows` are there
        only if the blanket was read off a network.
        """
        if labels := self._labels:
            return labels.in_cells(self.spelled().edges)
        rows = list(self._implied_edges() if self.edge_rows is None else self.edge_rows)
        edges = pd.DataFrame(rows) if rows else pd.DataFrame(columns=list(_EDGE_TYPES))
        return edges.astype(_EDGE_TYPES).sort_values(["source", "target"], ignore_index=True)

    def labelled(self, labels: Labels) -> Blanket:
        """The same with the user's own labels for names."""
        if not labels:
            return self
        return replace(self, target=labels.own(self.target), table=labels.in_cells(self.table))

    def spelled(self) -> Blanket:
        """The same with every name as text."""
        if not self._labels:
            return self
        return replace(self, target=str(self.target), table=renamed_cells(self.table, str))

    @cached_property
    def _labels(self) -> Labels:
        return Labels({str(n): n for n in (self.target, *self.members) if not isinstance(n, str)})

    def _implied_edges(self) -> Iterator[EdgeRow]:
        roles = dict(zip(self.members, self.table["role"], strict=True))
        for member in self.table.itertuples():
            name, role = member.variable, member.role
            if role == "parent":
                yield edge_row(name, self.target, True, member.strength)
            elif role in ("child", "neighbour"):
                yield edge_row(self.target, name, role == "child", member.strength)
            for child in member.via:
                if child in roles:
                    yield edge_row(name, child, roles[child] == "child", math.nan)

    @property
    def members(self) -> list[str]:
        return self.table["variable"].tolist()

    @property
    def parents(self) -> list[str]:
        return self._with_role("parent")

    @property
    def children(self) -> list[str]:
        return self._with_role("child")

    @property
    def spouses(self) -> list[str]:
        return self._with_role("spouse")

    @property
    def neighbours(self) -> list[str]:
        """Members joined to the target by an edge whose direction is open."""
        return self._with_role("neighbour")

    def _with_role(self, role: str) -> list[str]:
        return self.table.loc[self.table["role"] == role, "variable"].tolist()

    def __repr__(self) -> str:
        return f"Blanket({self.target!r}, members={self.members})"


def edge_row(source: str, target: str, directed: bool, strength: float, **more: Any) -> EdgeRow:
    return {"source": source, "target": target, "directed": directed, "strength": strength, **more}


def member_tables(blankets: Sequence[Mapping[str, Member]]) -> list[pd.DataFrame]:
    """Each blanket's table: slices of one, since a DataFrame can cost more than a search."""
    rows = [
        row
        for members in blankets
        for row in sorted(members.items(), key=lambda row: (ROLES.index(row[1].role), row[0]))
    ]
    whole = pd.DataFrame(
        {
            "variable": pd.array([name for name, _ in rows], "str"),
            "role": pd.array([member.role for _, member in rows], "str"),
            "strength": pd.Series([member.strength for _, member in rows], dtype=float),
            "via": pd.Series([member.via for _, member in rows], dtype=object),
        }
    )
    tables, start = [], 0
    for members in blankets:
        tables.append(whole[start : start + len(members)])
        tables[-1].index = pd.RangeIndex(len(members))
        start += len(members)
    return tables
