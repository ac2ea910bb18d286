"""A table of cases for the search, and how its columns relate to the user's.

Where rows depend on each other, the table gains *context* columns, such as each variable's
previous value. They may be parents and never children, and given them the rows are independent.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from distmb.data import grid, storage
from distmb.data.constraints import ANY_NUMBER, NO_TIER, Constraints
from distmb.data.table import Column, Scale, Table

HIDDEN = -1  # in place of a lag: a context whose edges are not shown


def lagged_name(name: str, lag: int) -> str:
    return f"{name} (t-{lag})" if lag else name


class Context(NamedTuple):
    """One more column, made from the variable at `place` in the table."""

    place: int
    column: Column
    codes: np.ndarray
    scale: Scale | None
    lag: int = HIDDEN
    is_required: bool = True  # as a parent of that variable

    @classmethod
    def of_values(cls, place: int, name: str, values: np.ndarray) -> Context:
        (codes,), (scale,) = grid.place_evenly(values[None])
        return cls(place, Column(name, "continuous"), codes, scale._replace(is_residual=True))


@dataclass(frozen=True, eq=False)
class Cases:
    """Each array has an entry for each column of `table`. The variables come first.

    Attributes
    ----------
    source : ndarray
        The variable of the user's table that the column is, or was made from.
    lag : ndarray
        0 for a variable; for a context, its lag or `HIDDEN`.
    is_required : ndarray
        Whether it is a context that its own variable must have as a parent.
    """

    table: Table
    source: np.ndarray
    lag: np.ndarray
    is_required: np.ndarray

    @classmethod
    def of(cls, table: Table, variables: np.ndarray | None = None) -> Cases:
        size = len(table.columns)
        source = np.arange(size) if variables is None else variables
        return cls(table, source, np.zeros(size, int), np.zeros(size, bool))

    @property
    def variables(self) -> int:
        return int(np.count_nonzero(self.lag == 0))

    def take(self, rows: np.ndarray) -> Cases:
        return replace(self, table=self.table.take(rows))

    def with_facts(self, **facts: object) -> Cases:
        table = self.table
        return replace(self, table=replace(table, facts=replace(table.facts, **facts)))  # type: ignore[arg-type]

    def with_contexts(self, contexts: Sequence[Context]) -> Cases:
        if not contexts:
            return self
        places, columns, codes, scales, lags, required = zip(*contexts, strict=True)
        old = self.table
        table = replace(
            old,
            columns=(*old.columns, *columns),
            codes=storage.stack([old.codes, *codes]),
            scales=(*(old.scales or [None] * len(old.columns)), *scales),
        )
        source = np.append(self.source, self.source[list(places)])
        return Cases(
            table, source, np.append(self.lag, lags), np.append(self.is_required, required)
        )

    def constraints(self, known: Constraints) -> Constraints:
        """The user's knowledge, for these columns. The past is in no tier, so it can feed back."""
        own = known.select(self.source[: self.variables])
        contexts = np.flatnonzero(self.lag)
        if not len(contexts):
            return own
        owner = np.searchsorted(self.source[: self.variables], self.source[contexts])
        # What is known about a variable's causes and effects is not meant of its own past.
        barred = ~(own.may_be_child & own.may_be_parent)[owner] & (self.lag[contexts] == 1)
        required = np.column_stack([contexts, owner])[self.is_required[contexts] | barred]
        forbidden = [
            (c, b) for a, b in own.forbidden.tolist() for c in contexts[owner == a].tolist()
        ]
        most = own.max_parents
        if (self.lag == HIDDEN).any():  # Each parent may need its context too.
            most = min(2 * most + np.bincount(owner).max(), ANY_NUMBER)
        return Constraints(
            np.vstack([own.required, required]),
            np.vstack([own.forbidden, np.array(forbidden, np.int64).reshape(-1, 2)]),
            np.append(own.tiers, np.full(len(contexts), NO_TIER)),
            np.append(own.may_be_parent, own.may_be_parent[owner]),
            np.append(own.may_be_child, np.zeros(len(contexts), bool)),
            int(most),
        )
