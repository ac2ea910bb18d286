"""The distribution of one variable given its parents.

A categorical value is its level's position, and a continuous one is in the user's units. The
arrays passed to a family hold no blanks, and broadcast against each other.

A continuous value's *normal score* is the point at which a standard normal has as much probability
below it as the value has, given the parents. Unlike that probability, it stays precise in both
tails. `at_score` is the way back.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from distmb.parameters.noise import Gaussian, Noise, score_of, share_below
from distmb.parameters.terms import AnyTerm, Arrays, Term, total
from distmb.stats.regression.location_scale import SPREAD_LIMIT, soften

LOG_SQRT_2PI = 0.5 * np.log(2 * np.pi)
_DRAWN_CELLS = 2**20
_FEW_LEVELS = 8
_BEYOND = np.log(1e-3)  # the density just outside the range of a binned column, against inside


class Support(NamedTuple):
    """What a continuous column's values have in common, and its samples must keep."""

    whole: bool = False
    non_negative: bool = False

    @classmethod
    def of(cls, values: np.ndarray) -> Support:
        return cls(not (np.floor(values) < values).any(), not (values < 0).any())

    def keep(self, values: np.ndarray) -> np.ndarray:
        values = np.maximum(values, 0) if self.non_negative else values
        return np.rint(values) + 0.0 if self.whole else values


ANY_NUMBER = Support()


@dataclass(frozen=True, eq=False)
class Tabular:
    """A full table, with an axis for each parent and a last one for the child."""

    parents: tuple[str, ...]
    probabilities: np.ndarray

    def distribution(self, parents: Arrays) -> np.ndarray:
        return self.probabilities[tuple(parents)]

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        strides = np.array(self.logs.strides) // self.logs.itemsize
        steps = [x * stride for x, stride in zip([*parents, child], strides, strict=True)]
        # Columns of rows are added up before an axis of levels multiplies the work.
        return self.logs.take(reduce(np.add, sorted(steps, key=np.ndim)))

    @cached_property
    def logs(self) -> np.ndarray:
        # A floor, so that evidence which a given table rules out still has a posterior.
        return np.log(np.maximum(self.probabilities, 1e-300), order="C")


@dataclass(frozen=True, eq=False)
class Logistic:
    """A categorical child whose log-odds are a sum of terms."""

    parents: tuple[str, ...]
    terms: tuple[AnyTerm, ...]

    def distribution(self, parents: Arrays) -> np.ndarray:
        return np.exp(self._logs(parents))

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        logs = self._logs(parents)
        starts = np.arange(0, logs.size, logs.shape[-1]).reshape(logs.shape[:-1])
        return logs.take(starts + child)

    @property
    def levels(self) -> int:
        """The first term is always the constant one."""
        return len(self.terms[0](()))

    def _logs(self, parents: Arrays) -> np.ndarray:
        scores = total(self.terms, parents)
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
        levels = np.arange(self.prior.levels)
        return np.exp(self.log_density(levels, [parent[..., None] for parent in parents]))

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        cell_keys, row_keys, totals = self.lines
        count = _look_up(cell_keys, self.counts, row_key([*parents, child]))
        line = _look_up(row_keys, totals, row_key(parents))
        imagined = self.strength * np.exp(self.prior.log_density(child, parents))
        return np.log(np.maximum((count + imagined) / (line + self.strength), 1e-300))

    @cached_property
    def lines(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The key of each cell; and the key and the total of each line."""
        row_keys, row = np.unique(row_key(list(self.cells.T[:-1])), return_inverse=True)
        return row_key(list(self.cells.T)), row_keys, np.bincount(row, self.counts)


@dataclass(frozen=True, eq=False)
class Graded:
    """An ordered child. The log odds of being at most a level are its cut less a sum of terms."""

    parents: tuple[str, ...]
    terms: tuple[AnyTerm, ...]
    cuts: np.ndarray

    def distribution(self, parents: Arrays) -> np.ndarray:
        return np.exp(self._logs(np.arange(len(self.cuts) + 1), total(self.terms, parents)))

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        return self._logs(child, total(self.terms, parents)[..., 0])

    def level_at(self, parents: Arrays, share: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The level at this quantile, and how far into that level's probability it lies."""
        score = total(self.terms, parents)[..., 0]
        share = np.clip(share, 1e-15, 1 - 1e-15)
        level = self.cuts.searchsorted(score + np.log(share / (1 - share)))
        below = self._below(level, score)
        return level, np.clip((share - below) / np.exp(self._logs(level, score)), 0, 1)

    def share_below(self, level: np.ndarray, parents: Arrays) -> np.ndarray:
        return self._below(level, total(self.terms, parents)[..., 0])

    def _below(self, level: np.ndarray, score: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, score - np.append(-np.inf, self.cuts)[level]))

    def _logs(self, level: np.ndarray, score: np.ndarray) -> np.ndarray:
        edges = np.concatenate([[-np.inf], self.cuts, [np.inf]])
        gaps = np.log(-np.expm1(-np.diff(edges)))
        return (
            gaps[level]
            - np.logaddexp(0, score - edges[level + 1])
            - np.logaddexp(0, edges[level] - score)
        )


@dataclass(frozen=True, eq=False)
class Linear:
    """A continuous child: a sum of terms plus Gaussian noise."""

    parents: tuple[str, ...]
    terms: tuple[Term, ...]
    sd: float
    support: Support = ANY_NUMBER

    def mean(self, parents: Arrays) -> np.ndarray:
        return total(self.terms, parents)[..., 0]

    def quantile(self, parents: Arrays, share: np.ndarray) -> np.ndarray:
        return self.at_score(parents, Gaussian(1.0).quantile(share))

    def at_score(self, parents: Arrays, score: np.ndarray) -> np.ndarray:
        return self.mean(parents) + self.sd * score

    def normal_score(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        return self.residual(child, parents)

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


@dataclass(frozen=True, eq=False)
class Flexible:
    """A continuous child which, on a scale of its own, is a sum of terms plus spread times noise.

    The scale runs in straight pieces through `knots` and `heights`, and on past both ends. The
    log of the spread is a sum of terms too, plus `by_mean[0]` times the softened mean over
    `by_mean[1]`.
    """

    parents: tuple[str, ...]
    terms: tuple[AnyTerm, ...]
    knots: np.ndarray
    heights: np.ndarray
    spread: tuple[AnyTerm, ...]
    by_mean: tuple[float, float]
    noise: Noise
    support: Support = ANY_NUMBER

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        centre, log_spread = self._location(parents)
        height, slope = _through(child, self.knots, self.heights)
        residual = (height - centre) * np.exp(-log_spread)
        return self.noise.log_density(residual) - log_spread + np.log(slope)

    def quantile(self, parents: Arrays, share: np.ndarray) -> np.ndarray:
        return self._value_at(self.height_at(parents, share))

    def height_at(self, parents: Arrays, share: np.ndarray) -> np.ndarray:
        centre, log_spread = self._location(parents)
        return centre + np.exp(log_spread) * self.noise.quantile(share)

    def at_score(self, parents: Arrays, score: np.ndarray) -> np.ndarray:
        centre, log_spread = self._location(parents)
        return self._value_at(centre + np.exp(log_spread) * self.noise.at_score(score))

    def normal_score(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        centre, log_spread = self._location(parents)
        height = _through(child, self.knots, self.heights)[0]
        return self.noise.normal_score((height - centre) * np.exp(-log_spread))

    def mean(self, parents: Arrays) -> np.ndarray:
        centre, log_spread = self._location(parents)
        points, weights = self.noise.quadrature
        if len(self.knots) == 2:
            points, weights = np.array([points @ weights]), np.ones(1)
        spread = np.exp(log_spread)
        values = (self._value_at(centre + spread * point) for point in points)
        return reduce(
            np.add, (weight * value for weight, value in zip(weights, values, strict=True))
        )

    def _value_at(self, height: np.ndarray) -> np.ndarray:
        """The last pieces of a warped scale can be steep, so it gives no value beyond its ends."""
        if len(self.knots) > 2:
            return np.interp(height, self.heights, self.knots)
        return _through(height, self.heights, self.knots)[0]

    def _location(self, parents: Arrays) -> tuple[np.ndarray, np.ndarray]:
        centre, (weight, unit) = total(self.terms, parents)[..., 0], self.by_mean
        log_spread = weight * soften(centre / unit) + total(self.spread, parents)[..., 0]
        return centre, np.clip(log_spread, -SPREAD_LIMIT, SPREAD_LIMIT)


@dataclass(frozen=True, eq=False)
class Binned:
    """A continuous child with heavy ties, such as a count: one of some ordered classes of values.

    Each class has the least, the mean and the greatest of its values. For densities it reaches
    half way to its neighbours, so a value that has a class to itself has a width too.
    """

    classes: Graded
    lows: np.ndarray
    means: np.ndarray
    highs: np.ndarray
    support: Support = ANY_NUMBER

    @property
    def parents(self) -> tuple[str, ...]:
        return self.classes.parents

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        edges = self._edges
        which = edges[1:-1].searchsorted(child)
        width, outside = np.diff(edges)[which], abs(child - np.clip(child, edges[0], edges[-1]))
        tail = np.where(outside > 0, _BEYOND - 2 * np.log1p(outside / width), 0)
        return self.classes.log_density(which, parents) - np.log(width) + tail

    def quantile(self, parents: Arrays, share: np.ndarray) -> np.ndarray:
        return self.value_in(*self.classes.level_at(parents, share))

    def value_in(self, which: np.ndarray, within: np.ndarray) -> np.ndarray:
        """The value that has the share `within` of its class below it."""
        return self.lows[which] + (self.highs - self.lows)[which] * within ** self._powers[which]

    def at_score(self, parents: Arrays, score: np.ndarray) -> np.ndarray:
        return self.quantile(parents, share_below(score))

    def normal_score(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        """The values that tie with the child count as below it."""
        which = np.maximum(self.lows.searchsorted(child, "right") - 1, 0)
        low, high = self.lows[which], self.highs[which]
        part = (np.clip(child, low, high) - low) / np.where(high > low, high - low, 1)
        within = np.where(child >= high, 1, part ** (1 / np.maximum(self._powers[which], 1e-9)))
        own = np.exp(self.classes.log_density(which, parents))
        return score_of(np.clip(self.classes.share_below(which, parents) + within * own, 0, 1))

    def mean(self, parents: Arrays) -> np.ndarray:
        return self.classes.distribution(parents) @ self.means

    @cached_property
    def _powers(self) -> np.ndarray:
        """This power of a uniform number has the class's mean, however skewed its values are."""
        return (self.highs - self.means) / np.maximum(self.means - self.lows, 1e-300)

    @cached_property
    def _edges(self) -> np.ndarray:
        inner = (self.highs[:-1] + self.lows[1:]) / 2
        first, last = (
            self.lows[0] - (inner[0] - self.highs[0]),
            self.highs[-1] + (self.lows[-1] - inner[-1]),
        )
        return np.concatenate([[first], inner, [last]])


Discrete = Tabular | Sparse | Logistic | Graded
Continuous = Linear | Flexible | Binned
Family = Discrete | Continuous


def _through(
    x: np.ndarray, knots: np.ndarray, heights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The height and the slope of a line in straight pieces, which runs on past both ends."""
    piece = knots[1:-1].searchsorted(x)
    slope = (np.diff(heights) / np.diff(knots))[piece]
    return heights[piece] + slope * (x - knots[piece]), slope


def draw(family: Family, parents: Arrays, uniform: np.ndarray) -> np.ndarray:
    """The child's values for these uniform numbers, in memory that levels do not add to."""
    if isinstance(family, Continuous):
        return family.quantile(parents, uniform)
    if isinstance(family, Graded):
        return family.level_at(parents, uniform)[0]
    if isinstance(family, Tabular):
        shape = family.probabilities.shape
        return draw_from_lines(
            family.probabilities.reshape(-1, shape[-1]),
            np.ravel_multi_index(tuple(parents), shape[:-1]) if parents else 0,
            uniform,
        )
    if isinstance(family, Sparse):
        return _draw_sparse(family, parents, uniform)
    if len(family.terms) == 1:
        return draw_from_lines(family.distribution(())[None], 0, uniform)
    *columns, uniform = np.broadcast_arrays(*parents, uniform)
    drawn, step = np.empty(uniform.size, np.intp), _DRAWN_CELLS // family.levels + 1
    for start in range(0, uniform.size, step):
        part = slice(start, start + step)
        drawn[part] = pick(
            family.distribution([c.flat[part] for c in columns]).T, uniform.flat[part]
        )
    return drawn.reshape(uniform.shape)


def draw_from_lines(table: np.ndarray, line: np.ndarray | int, uniform: np.ndarray) -> np.ndarray:
    """Each line's running sums, raised by its number, make one sorted list."""
    sums = np.minimum(table.cumsum(axis=1), 1)
    if table.shape[1] <= _FEW_LEVELS:
        return sum(
            (uniform >= bound[line] for bound in sums.T[:-1]), np.zeros(uniform.shape, np.intp)
        )
    sums[:, -1] = 1
    found = (sums + np.arange(len(table))[:, None]).ravel().searchsorted(line + uniform, "right")
    return np.clip(found - line * table.shape[1], 0, table.shape[1] - 1)


def _draw_sparse(family: Sparse, parents: Arrays, uniform: np.ndarray) -> np.ndarray:
    """Draw one of a line's real cases, or else one of the imagined."""
    _, line_keys, totals = family.lines
    keys = row_key(parents)
    real, before = (
        _look_up(line_keys, totals, keys),
        _look_up(line_keys, totals.cumsum() - totals, keys),
    )
    case = uniform * (real + family.strength)
    imagined = draw(family.prior, parents, np.maximum(case - real, 0) / family.strength)
    if not len(family.cells):
        return imagined
    cell = (
        family.counts.cumsum().searchsorted(before + case, "right").clip(0, len(family.cells) - 1)
    )
    return np.where(case < real, family.cells[cell, -1], imagined)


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
