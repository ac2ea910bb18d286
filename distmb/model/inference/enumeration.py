"""Exact posteriors of mixed rows: an integral for each combination of the hidden levels."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distmb.model.inference.gaussian import LeastSquares
from distmb.model.inference.limits import InRanges
from distmb.model.inference.quadrature import integrate
from distmb.model.inference.query import Effort, Query, Weighted
from distmb.parameters.families import Linear
from distmb.parameters.noise import share_below

BATCH_POINTS = 2**19
POINTS_AN_UNKNOWN = 16  # Least squares takes about as long for an unknown as a grid does for these.

# Rounding a linear family's samples, or keeping them from below zero, moves an answer by less than
# a thousandth of a standard deviation if it is this wide, or has this little below zero.
_WIDE_SD, _NEGLIGIBLE_SHARE = 10.0, 1e-3


class Combinations(NamedTuple):
    """A copy of each row for every combination of its hidden levels, which the copy then knows."""

    query: Query
    origin: np.ndarray
    logs: np.ndarray  # of the families in which nothing is hidden any more

    @classmethod
    def of(cls, query: Query) -> Combinations:
        model = query.model
        discrete = [name for name in query.hidden if model.sizes[name]]
        if not discrete:
            return cls(query, np.arange(query.rows), np.zeros(query.rows))
        origin, levels = query.spell_out(discrete, np.arange(query.rows))
        copies = query.take(origin)
        hidden = {name: mask for name, mask in copies.hidden.items() if name not in levels}
        copies = replace(copies, values=copies.values | levels, hidden=hidden)
        logs, active = np.zeros(len(origin)), {}
        for child, mask in copies.active.items():
            is_open = copies.count_hidden(model.scope(child)) > 0
            if (mask & is_open).any():
                active[child] = mask & is_open
            if len(rows := np.flatnonzero(mask & ~is_open)):
                scope = {name: copies.values[name][rows] for name in model.scope(child)}
                logs[rows] += model.log_density(child, scope.__getitem__)
        return cls(replace(copies, active=active), origin, logs)

    def gather(self, found: Weighted, rows: np.ndarray) -> Weighted:
        """What was found for the copies, as the posterior of these rows."""
        return found._replace(rows=rows[self.origin], logs=found.logs + self.logs)


def is_gaussian(query: Query, effort: Effort) -> np.ndarray:
    """The rows where only linear families touch a hidden number, and the levels are few enough."""
    model = query.model
    numbers = {name for name in query.hidden if not model.sizes[name]}
    combinations, unknowns = query.combinations(list(query.hidden)), query.count_hidden([*numbers])
    points = combinations * np.minimum(unknowns, effort.points) * POINTS_AN_UNKNOWN
    chosen = (unknowns > 0) & ((combinations == 1) | (points <= effort.points))
    for child, active in query.active.items():
        if not isinstance(model.families[child], Linear):
            chosen &= ~active | (query.count_hidden([*numbers & {*model.scope(child)}]) == 0)
    return chosen


def mix_gaussians(query: Query, chosen: np.ndarray, effort: Effort) -> Iterator[Weighted]:
    chosen = chosen & is_gaussian(query, effort)
    names = list(query.hidden)
    points = query.combinations(names) * (query.count_hidden(names) + query.widest)
    for rows, batch in query.batches(chosen, points, BATCH_POINTS // POINTS_AN_UNKNOWN):
        combinations = Combinations.of(batch)
        solution = LeastSquares(combinations.query)
        found = combinations.gather(solution.posterior(), rows)
        if not (query.as_sampled and _support_matters(solution, found.logs[0])):
            yield found


def mix_integrals(query: Query, chosen: np.ndarray, effort: Effort) -> Iterator[Weighted]:
    """The rows that hide one number, and few enough levels."""
    model = query.model
    numbers = [name for name in query.hidden if not model.sizes[name]]
    points = query.combinations(list(query.hidden)) * effort.grid
    chosen = chosen & (query.count_hidden(numbers) == 1) & (points <= effort.points)
    for name in numbers:
        if isinstance(model.families[name], InRanges):
            continue
        cells = points * max(map(model.cost, query.families_of(name)))
        for rows, batch in query.batches(chosen & query.hidden[name], cells, BATCH_POINTS // 4):
            combinations = Combinations.of(batch)
            yield combinations.gather(integrate(combinations.query, effort), rows)


def _support_matters(solution: LeastSquares, logs: np.ndarray) -> bool:
    """Whether samples of one row's hidden numbers would be noticeably other than normal."""
    weights, means = np.exp(logs - logs.max()), solution.means()
    for name in solution.query.hidden:
        family = solution.query.model.families[name]
        assert isinstance(family, Linear)
        if family.support.whole and family.sd < _WIDE_SD:
            return True
        if family.support.non_negative:
            below_zero = share_below(-means[name] / np.sqrt(solution.variance(name)))
            if np.average(below_zero, weights=weights) > _NEGLIGIBLE_SHARE:
                return True
    return False
