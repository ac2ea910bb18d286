"""The encoded table that every search reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from distmb.data import storage

Kind = Literal["categorical", "ordinal", "continuous", "ignored"]
Level = Any  # A label as the user holds it: text, a number, an interval, a tuple and so on.

MISSING = -32768
MIN_ROWS = 10
MAX_LEVELS = 2_000
MAX_COLUMNS = 500_000
MAX_ROWS = 2**31 - 1
BLOCK_CELLS = 2**17


@dataclass(frozen=True)
class Column:
    """How one column is read, and why."""

    name: str
    kind: Kind
    levels: tuple[Level, ...] = ()
    missing: float = 0.0
    reason: str = ""
    missing_codes: tuple[str | int | float, ...] = ()  # Such as 999; blank in new rows too.
    label: Any = None  # The name as the user holds it, if that is not text.


class Scale(NamedTuple):
    """How a continuous column's values became codes: by straight lines between these knots."""

    values: np.ndarray
    codes: np.ndarray
    is_residual: bool = False  # The values are what is left once library size is taken out.

    @property
    def is_warped(self) -> bool:
        return len(self.values) > 2


_AS_THEY_ARE = Scale(np.array([MISSING, -MISSING], float), np.array([MISSING, -MISSING], float))


@dataclass(frozen=True, eq=False)
class RowFacts:
    """What is known about a table's rows, beyond their cells.

    Attributes
    ----------
    worth : float
        The independent cases that a row is worth. It is below 1 where weights have repeated rows.
    clusters : ndarray, optional
        For each row, the number of the group or stretch of time that must be resampled with it.
    set_by_hand : dict
        For each column that an experiment set, by name, a mask of the rows in which it did.
    """

    worth: float = 1.0
    clusters: np.ndarray | None = None
    set_by_hand: Mapping[str, np.ndarray] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> RowFacts:
        clusters = None if self.clusters is None else self.clusters[rows]
        return RowFacts(
            self.worth, clusters, {name: m[rows] for name, m in self.set_by_hand.items()}
        )


@dataclass(frozen=True, eq=False)
class Table:
    """The columns that take part in a search, sorted by name.

    `codes` is a C-ordered int16 array with one row per variable. A categorical or ordinal cell
    holds its level's position, and a continuous cell its place on a grid over the column's range.
    Sums of products of such integers are exact, so neither row order nor units can change a
    result. A blank is `MISSING`.
    """

    columns: tuple[Column, ...]
    codes: np.ndarray
    scales: tuple[Scale | None, ...] = ()  # By default, the codes are the values.
    facts: RowFacts = RowFacts()
    relations: tuple[tuple[str, ...], ...] = ()  # Each member is fixed by the others.

    def scale(self, v: int) -> Scale:
        return (self.scales and self.scales[v]) or _AS_THEY_ARE

    @property
    def rows(self) -> int:
        return self.codes.shape[1]

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def levels(self) -> np.ndarray:
        """Each variable's number of levels; 0 if it is continuous."""
        return np.array([len(column.levels) for column in self.columns], np.int64)

    @cached_property
    def kinds(self) -> set[Kind]:
        return {column.kind for column in self.columns}

    def is_kind(self, kind: Kind) -> np.ndarray:
        return np.array([column.kind == kind for column in self.columns], bool)

    @cached_property
    def has_blanks(self) -> np.ndarray:
        return self.codes.min(axis=1, initial=0) == MISSING

    @cached_property
    def digests(self) -> np.ndarray:
        """A number for each row, which only equal rows share."""
        masks = self.facts.set_by_hand
        return digest_rows([*self.codes, *(masks[name] for name in sorted(masks))])

    @cached_property
    def rows_by_content(self) -> np.ndarray:
        """An order of the rows that does not depend on the source's, for random draws to follow."""
        return np.argsort(self.digests)

    def units(self) -> np.ndarray:
        """For each row, the number of what is resampled as one: its cluster, or else the row."""
        if self.facts.clusters is not None:
            return np.unique(self.facts.clusters, return_inverse=True)[1]
        return self.rows_by_content.argsort()

    def select(self, variables: Sequence[int] | np.ndarray) -> Table:
        columns = tuple(self.columns[v] for v in variables)
        scales = self.scales and tuple(self.scales[v] for v in variables)
        codes = storage.take(self.codes, variables, axis=0)
        return replace(self, columns=columns, codes=codes, scales=scales)

    def numbered_relations(self) -> list[list[int]]:
        """Those relations whose members are all in this table."""
        number = {name: v for v, name in enumerate(self.names)} if self.relations else {}
        whole = (names for names in self.relations if number.keys() >= set(names))
        return [[number[name] for name in names] for names in whole]

    def take(self, rows: np.ndarray) -> Table:
        """These rows, given as positions or as a mask."""
        positions = np.flatnonzero(rows) if rows.dtype == bool else rows
        codes = storage.take(self.codes, positions, axis=1)
        return replace(self, codes=codes, facts=self.facts.take(positions))

    def complete_rows(self) -> Table:
        return self.take((self.codes != MISSING).all(axis=0))


def digest_rows(columns: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    digest = np.zeros(len(columns[0]) if len(columns) else 0, np.int64)
    for column in columns:
        digest *= 0x5851F42D4C957F2D
        digest += column
    return digest


def split(
    variables: Sequence[int] | np.ndarray, rows: int, cells: int = BLOCK_CELLS
) -> list[np.ndarray]:
    """Batches of variables with about that many cells, so that temporaries stay small."""
    step = cells // max(rows, 1) + 1
    return [np.array(variables[start : start + step]) for start in range(0, len(variables), step)]
