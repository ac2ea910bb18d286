"""The distribution of one variable given its parents.

A categorical value is its level's position, and a continuous one is in the user's units. The
arrays passed to a family hold no blanks, and broadcast against each other.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

Arrays = Sequence[np.ndarray]

LOG_SQRT_2PI = 0.5 * np.log(2 * np.pi)


@dataclass(frozen=True, eq=False)
class Term:
    """One summand of a regression, on the parents at `positions`.

    `weights` has an axis for each categorical parent and a last one for the outputs. A term on
    a continuous parent has only the last: its weights are slopes.
    """

    positions: tuple[int, ...]
    weights: np.ndarray

    @property
    def is_slope(self) -> bool:
        return self.weights.ndim == len(self.positions)

    def __call__(self, parents: Arrays) -> np.ndarray:
        if self.is_slope:
            return parents[self.positions[0]][..., None] * self.weights
        return self.weights[tuple(parents[i] for i in self.positions)]


@dataclass(frozen=True, eq=False)
class Tabular:
    """A full table, with an axis for each parent and a last one for the child."""

    parents: tuple[str, ...]
    probabilities: np.ndarray

    def distribution(self, parents: Arrays) -> np.ndarray:
        return self.probabilities[tuple(parents)]

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        strides = np.array(self._logs.strides) // self._logs.itemsize
        steps = [x * stride for x, stride in zip([*parents, child], strides, strict=True)]
        # Columns of rows are added up before an axis of levels multiplies the work.
        return self._logs.take(reduce(np.add, sorted(steps, key=np.ndim)))

    @cached_property
    def _logs(self) -> np.ndarray:
        # A floor, so that evidence which a given table rules out still has a posterior.
        return np.log(np.maximum(self.probabilities, 1e-300), order="C")


@dataclass(frozen=True, eq=False)
class Logistic:
    """A categorical child whose log-odds are a sum of terms."""

    parents: tuple[str, ...]
    terms: tuple[Term, ...]

    def distribution(self, parents: Arrays) -> np.ndarray:
        return np.exp(self._logs(parents))

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        logs = self._logs(parents)
        starts = np.arange(0, logs.size, logs.shape[-1]).reshape(logs.shape[:-1])
        return logs.take(starts + child)

    def _logs(self, parents: Arrays) -> np.ndarray:
        scores = _total(self.terms, parents)
        return scores - log_sum_exp(np.moveaxis(scores, -1, 0))[..., None]


@dataclass(frozen=True, eq=False)
class Sparse:
    """A table kept as the counts of the cells that occurred.

    Each row of the table is its counts plus `strength` imagined cases spread as `prior` says.
    `cells` has a column for each parent and a last one for the child, and is sorted.
    """

    prior: Logistic
    strength: float
    cells: np.ndarray
    counts: np.ndarray

    @property
    def parents(self) -> tuple[str, ...]:
        return self.prior.parents

    def distribution(self, parents: Arrays) -> np.ndarray:
        levels = np.arange(self.prior.terms[0].weights.shape[-1])
        return np.exp(self.log_density(levels, [parent[..., None] for parent in parents]))

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        cell_keys, row_keys, totals = self._index
        count = _look_up(cell_keys, self.counts, row_key([*parents, child]))
        total = _look_up(row_keys, totals, row_key(parents))
        imagined = self.strength * np.exp(self.prior.log_density(child, parents))
        return np.log(np.maximum((count + imagined) / (total + self.strength), 1e-300))

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        row_keys, row = np.unique(row_key(list(self.cells.T[:-1])), return_inverse=True)
        return row_key(list(self.cells.T)), row_keys, np.bincount(row, self.counts)


@dataclass(frozen=True, eq=False)
class Linear:
    """A continuous child: a sum of terms plus Gaussian noise."""

    parents: tuple[str, ...]
    terms: tuple[Term, ...]
    sd: float

    def mean(self, parents: Arrays) -> np.ndarray:
        return _total(self.terms, parents)[..., 0]

    def residual(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        """The child's distance from its mean, in standard deviations."""
        return (child - self.mean(parents)) / self.sd

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        return -0.5 * self.residual(child, parents) ** 2 - (np.log(self.sd) + LOG_SQRT_2PI)

    def gradient(self, child: str) -> dict[str, float]:
        """How fast the residual changes with each continuous variable of the family."""
        slopes = (term for term in self.terms if term.is_slope)
        rates = {self.parents[term.positions[0]]: -term.weights[0] / self.sd for term in slopes}
        return rates | {child: 1 / self.sd}


Family = Tabular | Sparse | Logistic | Linear


def draw(family: Family, parents: Arrays, uniform: np.ndarray) -> np.ndarray:
    """The child's values at these quantiles of its distribution."""
    if isinstance(family, Linear):
        from scipy.special import ndtri

        return family.mean(parents) + family.sd * ndtri(uniform)
    return pick(np.moveaxis(family.distribution(parents), -1, 0), uniform)


def pick(probabilities: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """The position along the first axis on which each uniform number falls."""
    bound = np.zeros(probabilities.shape[1:])
    chosen = np.zeros(np.broadcast_shapes(bound.shape, uniform.shape), np.intp)
    for probability in probabilities[:-1]:
        bound += probability
        chosen += uniform >= bound
    return chosen


def log_sum_exp(logs: np.ndarray) -> np.ndarray:
    """Sum along the first axis, in logs. Several times faster than SciPy's on few long rows."""
    logs = np.ascontiguousarray(logs)
    top = logs.max(axis=0)
    return top + np.log(np.exp(logs - top).sum(axis=0))


def row_key(columns: Arrays) -> np.ndarray:
    """One sortable key per combination of levels, even if no integer could number them all."""
    cells = np.stack(np.broadcast_arrays(*columns), axis=-1).astype(">u4", order="C")
    return cells.view(f"S{4 * len(columns)}")[..., 0]


def _look_up(keys: np.ndarray, values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    if not len(keys):
        return np.zeros(wanted.shape)
    at = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return np.where(keys[at] == wanted, values[at], 0)


def _total(terms: Sequence[Term], parents: Arrays) -> np.ndarray:
    return reduce(np.add, (term(parents) for term in terms))
