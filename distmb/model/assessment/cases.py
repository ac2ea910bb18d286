"""A table's rows as cases: their values, and what their weights, counts and groups are."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.grid import is_blank
from distmb.data.messages import listing, unknown
from distmb.data.table import Column
from distmb.data.types.known import column_values
from distmb.model.rows import Rows


@dataclass(frozen=True, eq=False)
class Cases:
    """A row stands for `counts` cases. Each has a survey weight, which adds no evidence."""

    columns: Mapping[str, Column]
    values: dict[str, np.ndarray]
    counts: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None  # numbered from 0, and in rising order

    @classmethod
    def read(
        cls,
        data: Any,
        columns: Sequence[Column],
        names: Sequence[str],
        settings: Mapping[str, Any],
        options: Mapping[str, Any],
    ) -> Cases:
        """`options` has `weights`, `counts` and `groups`, and those for reading a file."""
        reading = dict(options)
        named = {option: reading.pop(option, None) for option in ("weights", "counts", "groups")}
        named = {option: settings.get(option) if n is None else n for option, n in named.items()}
        by_name = {column.name: column for column in columns}
        rows = Rows(data, by_name, settings.get("missing"), **reading)
        if lacking := rows.lacking(names):
            raise ValueError(f"the data lacks columns of the network: {listing(lacking)}")
        values = {name: rows.read(name) for name in names}
        rows.warn()
        counts, weights = (_amounts(rows.frame, key, named[key]) for key in ("counts", "weights"))
        if (counts % 1).any():
            raise ValueError("counts must be whole numbers; give survey weights as weights=")
        kept, groups = np.flatnonzero(counts * weights), None
        if not len(kept):
            raise ValueError("the data has no row with a count and a weight above zero")
        if named["groups"] is not None:
            groups = pd.factorize(_column(rows.frame, "groups", named["groups"]))[0]
            kept = kept[groups[kept].argsort(kind="stable")]
        return cls(by_name, values, counts, weights, groups).take(kept)

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: np.ndarray) -> Cases:
        values = {name: column[rows] for name, column in self.values.items()}
        groups = (
            None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        )
        return Cases(self.columns, values, self.counts[rows], self.weights[rows], groups)

    def only(self, names: Sequence[str]) -> Cases:
        return replace(self, values={name: self.values[name] for name in names})

    def is_complete(self, names: Sequence[str]) -> np.ndarray:
        blanks = [is_blank(self.values[name]) for name in names]
        return ~np.logical_or.reduce([np.zeros(len(self), bool), *blanks])

    @property
    def effective(self) -> float:
        """Kish's effective number of cases."""
        weights = self.weights / self.weights.max()
        return float((self.counts @ weights) ** 2 / (self.counts @ weights**2))

    @property
    def masses(self) -> np.ndarray:
        """Each row's count times its weight, scaled to add up to the effective number of cases."""
        masses = self.counts * self.weights
        return masses * (self.effective / masses.sum())

    def groups_that_vary(self, name: str) -> int:
        """How many groups have more than one value of a column."""
        assert self.groups is not None
        seen = ~is_blank(self.values[name])
        values, groups = self.values[name][seen], self.groups[seen]
        return len(np.unique(groups[1:][(values[1:] != values[:-1]) & (groups[1:] == groups[:-1])]))

    def varies_within_groups(self, name: str) -> bool:
        """Whether comparisons within groups have enough groups to rest on."""
        if self.groups is None:
            return False
        return self.groups_that_vary(name) >= min(10, (self.groups[-1] + 1) / 2)


def less_means(table: np.ndarray, strata: np.ndarray, masses: np.ndarray) -> np.ndarray:
    """Each row less the weighted mean of its stratum."""
    return table - (sums_by(strata, table, masses) / np.bincount(strata, masses)[:, None])[strata]


def sums_by(strata: np.ndarray, table: np.ndarray, factors: np.ndarray) -> np.ndarray:
    """For each stratum, the sum of its rows, each times its factor."""
    from scipy import sparse  # SciPy is slow to import.

    return sparse.csc_array((factors, strata, np.arange(len(strata) + 1))) @ table


def _column(frame: pd.DataFrame, option: str, name: Any) -> pd.Series:
    if pd.api.types.is_list_like(name):
        raise ValueError(f"{option} takes the name of a column")
    if str(name) not in frame:
        raise ValueError(f"{option}: {unknown('column', name, frame.columns)}")
    if frame[str(name)].isna().any():
        raise ValueError(f"{option}: {name!r} has blanks; fill them in, or drop those rows")
    return frame[str(name)]


def _amounts(frame: pd.DataFrame, option: str, name: Any) -> np.ndarray:
    if name is None:
        return np.ones(len(frame))
    amounts = column_values(_column(frame, option, name), Column(str(name), "continuous"))
    if not (amounts >= 0).all():
        raise ValueError(f"{option}: {name!r} must hold numbers of zero or more in every row")
    return amounts
