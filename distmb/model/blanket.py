"""The Markov blanket of one target."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from distmb.graph.blanket import Member
from distmb.model.result import Result
from distmb.model.stats import Stats

ROLES = ("parent", "child", "neighbour", "spouse", "member")


@dataclass(frozen=True, eq=False, repr=False)
class Blanket(Result):
    """The variables that, once known, leave the others nothing to tell about the target.

    Attributes
    ----------
    target : str
    table : DataFrame
        One row per member: `variable`, `role`, `strength` and `via` (for a spouse, the children
        that it shares with the target). The role is parent, child, spouse, neighbour (joined by
        an edge whose direction is open) or member (the algorithm gives no roles).
    stats : Stats
    """

    target: str
    table: pd.DataFrame
    stats: Stats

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
