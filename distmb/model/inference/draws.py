"""Independent draws of one row's hidden cells, given its evidence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from distmb.model.inference.elimination import draw_exactly, eliminate
from distmb.model.inference.enumeration import Combinations, mix_gaussians
from distmb.model.inference.gaussian import LeastSquares
from distmb.model.inference.limits import check_possible
from distmb.model.inference.query import Effort, Query
from distmb.model.inference.sampling import simulate
from distmb.model.inference.tempering import effective_share, resample
from distmb.parameters.joint import Columns

_BATCH_UNKNOWNS = 2**16
_PARTICLES_A_DRAW = 3  # effective ones, so that hardly any is drawn twice


def draw_hidden(query: Query, effort: Effort, draws: int, rng: np.random.Generator) -> Columns:
    """The query has one row, and no targets."""
    chosen, asked = np.ones(1, bool), replace(query, targets=tuple(query.hidden))
    if all(query.model.sizes[name] for name in query.hidden):
        if found := next(eliminate(query, chosen, effort), None):
            check_possible(found.logs.max())
            return draw_exactly(query, effort, draws, rng)
    elif found := next(mix_gaussians(query, chosen, effort), None):
        check_possible(found.logs.max())
        return _joined(list(_from_gaussians(asked, found.logs[0], draws, rng)))
    return _joined(list(_from_particles(asked, effort, draws, rng)))


def _from_gaussians(
    query: Query, logs: np.ndarray, draws: int, rng: np.random.Generator
) -> Iterator[Columns]:
    weights, copies = np.exp(logs - logs.max()), Combinations.of(query).query
    chosen = rng.choice(len(weights), draws, p=weights / weights.sum())
    for part in np.array_split(chosen, draws * len(query.hidden) // _BATCH_UNKNOWNS + 1):
        values = LeastSquares(copies.take(part)).draw(rng)
        yield {name: values[name] for name in query.targets}


def _from_particles(
    query: Query, effort: Effort, draws: int, rng: np.random.Generator
) -> Iterator[Columns]:
    while draws:
        fresh = effort._replace(seed=int(rng.integers(2**62)))
        (found,) = simulate(query, np.ones(1, bool), fresh)
        logs = found.logs.ravel()
        check_possible(logs.max(), is_sampled=True)
        count = min(draws, int(effective_share(logs) * len(logs) / _PARTICLES_A_DRAW) + 1)
        order = rng.permutation(len(logs))
        weights = np.exp(logs[order] - logs.max())[None]
        chosen = order[resample(weights, count, rng.random((1, 1)))[0]]
        yield {name: values.ravel()[chosen] for name, values in found.values.items()}
        draws -= count


def _joined(parts: list[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
