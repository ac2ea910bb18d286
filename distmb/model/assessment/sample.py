"""A table's rows as a sample of a population: their values, counts, weights and groups."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from distmb.data.grid import is_blank
from distmb.data.messages import listing
from distmb.data.rows.design import OPTIONS as DESIGN
from distmb.data.rows.design import Design
from distmb.data.rows.notes import amounts
from distmb.data.rows.series import blocks
from distmb.data.table import Column
from distmb.model.rows import Rows


@dataclass(frozen=True, eq=False)
class Sample:
    """A row stands for `counts` cases. Each has a survey weight, which adds no evidence."""

    columns: Mapping[str, Column]
    values: dict[str, np.ndarray]
    counts: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None  # numbered from 0, and in rising order
    set_by_hand: Mapping[str, np.ndarray]

    @classmethod
    def read(
        cls,
        data: Any,
        columns: Sequence[Column],
        names: Sequence[str],
        settings: Mapping[str, Any],
        options: Mapping[str, Any],
    ) -> Sample:
        """`options` are those of reading, and any of the design that differ from the network's."""
        given = {key: value for key, value in options.items() if value is not None}
        design = Design.of({**settings, **given})
        if design.lags:
            raise ValueError(
                "effects and checks are not defined for a network with lags; add the earlier "
                "values as columns of their own, and learn without lags= (--lags)"
            )
        by_name = {column.name: column for column in columns}
        reading = {key: value for key, value in given.items() if key not in DESIGN}
        rows = Rows(data, by_name, settings.get("missing"), **reading)
        design.check_names(list(rows.frame))
        if lacking := rows.lacking(names):
            raise ValueError(f"the data lacks columns of the network: {listing(lacking)}")
        values, notes, ones = (
            {n: rows.read(n) for n in names},
            rows.notes(design),
            np.ones(len(rows)),
        )
        rows.warn()
        counts = ones if design.counts is None else amounts(rows.frame[design.counts], "counts")
        weights, groups = ones if notes.weights is None else notes.weights, notes.groups
        if design.is_series and groups is None:  # Stretches of time are about independent.
            places = (
                np.arange(len(rows)) if notes.times is None else notes.times.argsort().argsort()
            )
            groups = blocks(len(rows), None)[places]
        if not len(kept := np.flatnonzero(counts * weights)):
            raise ValueError("the data has no row with a count and a weight above zero")
        if groups is not None:
            kept = kept[groups[kept].argsort(kind="stable")]
        return cls(by_name, values, counts, weights, groups, notes.set_by_hand).take(kept)

    def __len__(self) -> int:
        return len(self.counts)

    def take(self, rows: np.ndarray) -> Sample:
        values = {name: column[rows] for name, column in self.values.items()}
        groups = (
            None if self.groups is None else np.unique(self.groups[rows], return_inverse=True)[1]
        )
        by_hand = {name: mask[rows] for name, mask in self.set_by_hand.items()}
        return Sample(self.columns, values, self.counts[rows], self.weights[rows], groups, by_hand)

    def only(self, names: Sequence[str]) -> Sample:
        return replace(self, values={name: self.values[name] for name in names})

    def is_complete(self, names: Sequence[str]) -> np.ndarray:
        blanks = [is_blank(self.values[name]) for name in names]
        return ~np.logical_or.reduce([np.zeros(len(self), bool), *blanks])

    def is_left_alone(self, names: Iterable[str]) -> np.ndarray:
        """The rows in which no experiment set any of these columns."""
        masks = [self.set_by_hand[name] for name in names if name in self.set_by_hand]
        return ~np.logical_or.reduce([np.zeros(len(self), bool), *masks])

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
