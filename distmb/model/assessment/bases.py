"""The terms by which a column enters a regression whose shape is not known.

Unlike the score's, these go on between and beyond the rows' values, and follow their weights.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from distmb.data.grid import is_blank, normal_share
from distmb.model.assessment.sample import Sample
from distmb.parameters.families import row_key

Values = Mapping[str, np.ndarray]

_MOST_CELLS = 128  # combinations of levels that get a term of their own


class Terms(NamedTuple):
    """A function from columns to a table of terms, and how large each term is expected to be."""

    table: Callable[[Values], np.ndarray]
    sizes: np.ndarray

    def first(self, count: int) -> Terms:
        return Terms(lambda values: self.table(values)[:, :count], self.sizes[:count])

    def beside(self, other: Terms) -> Terms:
        sizes = np.append(self.sizes, other.sizes)
        return Terms(lambda values: np.hstack([self.table(values), other.table(values)]), sizes)

    def times(self, other: Terms, most: int) -> Terms:
        """The products that are expected to be largest."""
        sizes = np.outer(self.sizes, other.sizes)
        largest = np.argsort(-sizes.ravel(), kind="stable")[:most]
        i, j = np.unravel_index(largest, sizes.shape)
        left, right = self.first(i.max(initial=0) + 1), other.first(j.max(initial=0) + 1)
        return Terms(lambda v: left.table(v)[:, i] * right.table(v)[:, j], sizes[i, j])


class Basis(NamedTuple):
    """A column's straight terms (its value, or an indicator for each level), and its curves."""

    lines: Terms
    curves: Terms

    @property
    def whole(self) -> Terms:
        return self.lines.beside(self.curves)

    @property
    def bounded(self) -> Terms:
        """Terms that no outlier can blow up, as factors of a product."""
        return self.curves if len(self.curves.sizes) else self.lines


NO_TERMS = Terms(lambda values: np.empty((len(next(iter(values.values()))), 0)), np.empty(0))


def basis_of(cases: Sample, name: str, as_number: bool = False) -> Basis:
    """It is fitted to the cells that are there."""
    seen = ~is_blank(cases.values[name])
    values, masses = cases.values[name][seen], cases.masses[seen]
    if cases.columns[name].levels and not as_number:
        shares = np.bincount(values, masses) / masses.sum()
        return Basis(_indicators(lambda v: v[name], np.arange(len(shares)), shares), NO_TERMS)
    if values.min() == values.max():
        return Basis(NO_TERMS, NO_TERMS)
    mean = np.average(values, weights=masses)
    sd = np.sqrt(np.average((values - mean) ** 2, weights=masses))
    line = Terms(lambda v: (v[name][:, None] - mean) / sd, np.ones(1))
    return Basis(line, _curves(name, values.astype(float), masses))


def cells_of(cases: Sample, names: Sequence[str]) -> Terms:
    """An indicator for each of the commonest combinations of these columns' levels."""

    def key(values: Values) -> np.ndarray:
        return row_key([values[name] for name in names])

    keys, which = np.unique(key(cases.values), return_inverse=True)
    shares = np.bincount(which, cases.masses) / cases.effective
    return _indicators(key, keys, shares).first(_MOST_CELLS)


def pair_products(factors: Sequence[Terms], most: int, each: int) -> Terms:
    """Products for each pair of columns: at most `each` a pair, and `most` in all."""
    pairs = list(combinations(range(len(factors)), 2))
    factors = [terms.first(each) for terms in factors]
    starts = np.cumsum([0, *(len(terms.sizes) for terms in factors)])
    sizes, found = np.concatenate([[], *(terms.sizes for terms in factors)]), []
    for a, b in pairs:
        ends = [
            (i, j) for i in range(starts[a], starts[a + 1]) for j in range(starts[b], starts[b + 1])
        ]
        found += sorted(ends, key=lambda ij: -sizes[ij[0]] * sizes[ij[1]])[:each]
    if not (found := sorted(found, key=lambda ij: -sizes[ij[0]] * sizes[ij[1]])[:most]):
        return NO_TERMS
    left, right = np.array(found).T

    def table(values: Values) -> np.ndarray:
        joined = np.hstack([terms.table(values) for terms in factors])
        return joined[:, left] * joined[:, right]

    return Terms(table, sizes[left] * sizes[right])


def quantiles(
    values: np.ndarray, masses: np.ndarray, shares: Sequence[float] | np.ndarray
) -> np.ndarray:
    # The nudge keeps a share that falls between two values from turning on rounding.
    nudged = np.clip(np.asarray(shares) - 1e-9, 0, 1)
    return np.quantile(values, nudged, weights=masses, method="inverted_cdf")


def _indicators(
    read: Callable[[Values], np.ndarray], keys: np.ndarray, shares: np.ndarray
) -> Terms:
    """Centred, commonest first, and without those that never occur."""
    order = np.argsort(-shares.round(12), kind="stable")[: np.count_nonzero(shares)]
    order = order[: len(order) - (len(order) <= 2)]  # Of two, one says it all.
    keys, shares = keys[order], shares[order]
    return Terms(lambda v: 2 * ((read(v)[:, None] == keys) - shares), np.ones(len(keys)))


def _curves(name: str, values: np.ndarray, masses: np.ndarray) -> Terms:
    """Cubic splines with knots at quantiles, mixed into waves: the smoothest first."""
    from scipy.interpolate import BSpline  # SciPy is slow to import.

    distinct, cases = np.unique(values), masses.sum()
    if len(distinct) < 3:
        return NO_TERMS
    count = int(np.clip(1.8 * cases**0.25, 3, 30))
    reach = min(0.3 * np.log(max(cases, 2)), 2.8)  # in normal scores: more cases show more tail
    inner = np.unique(quantiles(values, masses, normal_share(np.linspace(-reach, reach, count))))
    low, high = distinct[[0, -1]]
    inner = (inner[(low < inner) & (inner < high)] - low) / (high - low)
    knots = np.concatenate([[0] * 4, inner, [1] * 4])
    size = len(knots) - 4
    degrees = np.arange(1, min(size, len(distinct)))
    spline = BSpline(knots, np.cos(np.pi * np.outer((np.arange(size) + 0.5) / size, degrees)), 3)

    def waves(x: np.ndarray) -> np.ndarray:
        return spline(np.clip((x - low) / (high - low), 0, 1))

    some = quantiles(values, masses, (np.arange(500) + 0.5) / 500)
    mean = waves(some).mean(axis=0)
    return Terms(lambda v: 2 * (waves(v[name]) - mean), degrees**-1.5)
