"""Posteriors by sampling, whatever is hidden.

Likelihood weighting comes first, on Sobol points, which are more even than random ones. Rows where
it leaves few effective particles go on to tempering.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from distmb.model.inference.forward import forward
from distmb.model.inference.query import Effort, Query, Weighted
from distmb.model.inference.tempering import Randomness, effective_share, temper
from distmb.parameters.families import log_sum_exp
from distmb.parameters.gibbs import log_weights
from distmb.parameters.joint import Columns
from distmb.parameters.noise import score_of

BATCH_CELLS = 2**21
ENOUGH = 0.1  # the effective share of the particles with which weighting alone will do
_SOBOL_CELLS = 1000  # Further hidden cells get plain random numbers.
_BITS = 30


def simulate(query: Query, chosen: np.ndarray, effort: Effort) -> Iterator[Weighted]:
    """One run for each row, or else `effort.replicates` independent ones."""
    if effort.replicates > 1:
        for row in np.flatnonzero(chosen).tolist():
            yield _replicated(query, row, effort)
        return
    counts = query.count_hidden(list(query.hidden))
    for count in np.unique(counts[chosen]).tolist():
        cells = _cells(query, effort)
        for rows, batch in query.batches(chosen & (counts == count), cells, BATCH_CELLS):
            random = Randomness(np.random.default_rng(effort.seed), independent=False)
            yield Weighted(rows, *_run(batch, count, effort, random), is_sampled=True)


def _replicated(query: Query, row: int, effort: Effort) -> Weighted:
    rows = np.full(effort.replicates, row)
    copies, random = query.take(rows), Randomness(np.random.default_rng(effort.seed), True)
    batches = copies.batches(np.ones(len(rows), bool), _cells(copies, effort), 4 * BATCH_CELLS)
    runs = [_run(batch, len(copies.hidden), effort, random) for _, batch in batches]
    values = {
        name: np.hstack([np.broadcast_to(values[name], logs.shape) for values, logs in runs])
        for name in query.targets
    }
    logs = np.hstack([logs for _, logs in runs]) - np.log(len(rows))
    return Weighted(rows, values, logs, is_sampled=True)


def _cells(query: Query, effort: Effort) -> int:
    levels = max((query.model.sizes[name] for name in query.targets), default=0)
    return effort.particles * (len(query.hidden) + (levels or 1) * min(query.widest, 32))


def _run(
    query: Query, count: int, effort: Effort, random: Randomness
) -> tuple[Columns, np.ndarray]:
    """The targets' values and their log weights, as points by rows."""
    noise = _even_noise(query.rows, count, effort.particles, random)
    values, logs = forward(query, noise)
    shares = effective_share(logs)
    # Replicates go one way together. Each for itself, those that missed a peak would stay put.
    is_poor = np.full(query.rows, effective_share(logs.ravel())) if random.independent else shares
    if len(poor := np.flatnonzero(is_poor < ENOUGH)):
        noise = noise.copy()
        noise[poor], logs[poor] = temper(query.take(poor), noise[poor], logs[poor], effort, random)
        values = forward(query, noise).values
    logs -= np.log(effort.particles)
    if _has_one_conditional(query):
        return _over_levels(query, values, logs)
    return {name: values[name].T for name in query.targets}, logs.T


def _has_one_conditional(query: Query) -> bool:
    """Whether there is one target, with levels, and its children's values have a density."""
    if len(query.targets) != 1 or not query.model.sizes[query.targets[0]]:
        return False
    children = query.families_of(query.targets[0])
    numbers = [name for name in children if name in query.hidden and not query.model.sizes[name]]
    return not (query.rounded and numbers)


def _over_levels(query: Query, values: Columns, logs: np.ndarray) -> tuple[Columns, np.ndarray]:
    """Average the target's distribution given the rest of each particle, so no level is missed."""
    (target,) = query.targets
    levels, children = np.arange(query.model.sizes[target]), query.families_of(target)
    active = {child: query.active[child][:, None] for child in children}
    each = log_weights(query.model, values, target, levels[:, None, None], children, active)
    each += logs - log_sum_exp(each)
    return {target: levels[:, None]}, log_sum_exp(np.moveaxis(each, -1, 0))


def _even_noise(rows: int, count: int, particles: int, random: Randomness) -> np.ndarray:
    """Standard normal numbers, rows by hidden cells by particles, from a digital shift."""
    even = min(count, _SOBOL_CELLS)
    shifts = (random.uniform(rows, even, 1) * 2**_BITS).astype(np.int32)
    noise = score_of(((_sobol(even, particles) ^ shifts) + 0.5) / 2**_BITS)
    if count > even:
        noise = np.hstack([noise, random.normal(rows, count - even, particles)])
    return np.broadcast_to(noise, (rows, count, particles))


@lru_cache(16)
def _sobol(count: int, particles: int) -> np.ndarray:
    from scipy.stats.qmc import Sobol  # SciPy is slow to import.

    points = Sobol(count, bits=_BITS, rng=0).random(particles)
    return np.ascontiguousarray(points.T * 2**_BITS, np.int32)
