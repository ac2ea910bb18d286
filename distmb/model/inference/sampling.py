"""Posteriors by sampling, whatever is hidden.

Likelihood weighting comes first, on Sobol points, which are more even than random ones. Rows where
it leaves few effective particles go on to tempering. For a query that is only a pilot: if a simple
proposal fits its particles, the replicates draw from that.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from distmb.model.inference.forward import forward
from distmb.model.inference.proposal import Proposal
from distmb.model.inference.query import Effort, Query, Weighted
from distmb.model.inference.tempering import Randomness, effective_share, temper
from distmb.parameters.families import log_sum_exp
from distmb.parameters.gibbs import log_weights
from distmb.parameters.joint import Columns
from distmb.parameters.noise import score_of

BATCH_CELLS = 2**21
ENOUGH = 0.1  # the effective share of the particles with which weighting alone will do
_PILOT_PARTICLES = 2**12
_MOST_FITTED_CELLS = 256  # hidden ones, for a proposal
_SOBOL_CELLS = 1000  # Further hidden cells get plain random numbers.
_BITS = 30


class _Run(NamedTuple):
    """Arrays of rows by particles; `noise` has the hidden cells between."""

    noise: np.ndarray
    values: Columns
    likelihood: np.ndarray
    logs: np.ndarray  # of the weights
    untempered: np.ndarray  # by row: the effective share that likelihood weighting left


def simulate(query: Query, chosen: np.ndarray, effort: Effort) -> Iterator[Weighted]:
    """One run for each row, or else `effort.replicates` independent ones."""
    if effort.replicates > 1:
        for row in np.flatnonzero(chosen).tolist():
            yield _replicated(query, row, effort)
        return
    counts, cells = query.count_hidden(list(query.hidden)), _cells(query, effort)
    for count in np.unique(counts[chosen]).tolist():
        for rows, batch in query.batches(chosen & (counts == count), cells, BATCH_CELLS):
            random = Randomness(np.random.default_rng(effort.seed), independent=False)
            run = _from_prior(batch, count, effort, random, ENOUGH)
            yield Weighted(rows, *_points(batch, run.values, run.logs), is_sampled=True)


def _replicated(query: Query, row: int, effort: Effort) -> Weighted:
    random = Randomness(np.random.default_rng(effort.seed), independent=True)
    rows, one = np.full(effort.replicates, row), query.take(np.array([row]))
    count, copies = len(one.hidden), query.take(rows)
    batches = [batch for _, batch in copies.batches(rows == row, _cells(one, effort), BATCH_CELLS)]
    pilot = _from_prior(one, count, effort._replace(particles=_PILOT_PARTICLES), random, ENOUGH)

    if count <= _MOST_FITTED_CELLS and (proposal := _proposal(one, pilot)):
        runs, all_logs = [], []
        for batch in batches:
            noise, logs = proposal.draw(_even_shares(batch.rows, count, effort.particles, random))
            values, likelihood = forward(batch, noise)
            all_logs.append(logs + likelihood)
            runs.append(_points(batch, values, all_logs[-1]))
        # Otherwise a few draws have found what the pilot missed, and their error would be a guess.
        if effective_share(np.concatenate(all_logs, axis=None)) >= ENOUGH:
            return _pooled(rows, runs)

    # The pilot decides for all. Each for itself, replicates that missed a peak would not temper.
    enough, runs = 0.0 if pilot.untempered[0] >= ENOUGH else 1.0, []
    for batch in batches:
        run = _from_prior(batch, count, effort, random, enough)
        runs.append(_points(batch, run.values, run.logs))
    return _pooled(rows, runs)


def _pooled(rows: np.ndarray, runs: list[tuple[Columns, np.ndarray]]) -> Weighted:
    values = {
        name: np.hstack([np.broadcast_to(values[name], logs.shape) for values, logs in runs])
        for name in runs[0][0]
    }
    logs = np.hstack([logs for _, logs in runs]) - np.log(len(rows))
    return Weighted(rows, values, logs, is_sampled=True)


def _proposal(query: Query, pilot: _Run) -> Proposal | None:
    """One that is fitted to the pilot, if it promises to be good, and no worse than the prior."""
    noise, logs = pilot.noise[0], pilot.logs[0]
    target = pilot.values[query.targets[0]][0] if query.targets else np.zeros(len(logs))
    proposal = Proposal.fit(noise, np.exp(logs - log_sum_exp(logs)), target)
    efficiency = proposal.efficiency(noise, logs, pilot.likelihood[0])
    return proposal if efficiency >= max(ENOUGH, 0.95 * pilot.untempered[0]) else None


def _cells(query: Query, effort: Effort) -> int:
    levels = max(query.model.sizes[name] for name in query.hidden)
    return effort.particles * (
        len(query.hidden) + max(levels * min(query.widest, 32), query.widest)
    )


def _from_prior(
    query: Query, count: int, effort: Effort, random: Randomness, enough: float
) -> _Run:
    """Each row hides `count` cells. Those with less than `enough` effective share are tempered."""
    noise = score_of(_even_shares(query.rows, count, effort.particles, random))
    noise = np.broadcast_to(noise, (query.rows, count, effort.particles))
    values, likelihood = forward(query, noise)
    logs, shares = likelihood.copy(), effective_share(likelihood)
    if len(poor := np.flatnonzero(shares < enough)):
        noise = noise.copy()
        noise[poor], logs[poor] = temper(query.take(poor), noise[poor], logs[poor], effort, random)
        values, likelihood = forward(query, noise)
    return _Run(noise, values, likelihood, logs, shares)


def _points(query: Query, values: Columns, logs: np.ndarray) -> tuple[Columns, np.ndarray]:
    """The targets' values and their log weights, as points by rows."""
    logs = logs - np.log(logs.shape[1])
    if _has_one_conditional(query):
        return _over_levels(query, values, logs)
    return {name: values[name].T for name in query.targets}, logs.T


def _has_one_conditional(query: Query) -> bool:
    """Whether there is one target, with levels, and its children's values have a density."""
    if len(query.targets) != 1 or not query.model.sizes[query.targets[0]]:
        return False
    children = query.families_of(query.targets[0])
    numbers = [name for name in children if name in query.hidden and not query.model.sizes[name]]
    return not (query.as_sampled and numbers)


def _over_levels(query: Query, values: Columns, logs: np.ndarray) -> tuple[Columns, np.ndarray]:
    """Average the target's distribution given the rest of each particle, so no level is missed."""
    (target,) = query.targets
    levels, children = np.arange(query.model.sizes[target]), query.families_of(target)
    active = {child: query.active[child][:, None] for child in children}
    each = log_weights(query.model, values, target, levels[:, None, None], children, active)
    each += logs - log_sum_exp(each)
    return {target: levels[:, None]}, log_sum_exp(np.moveaxis(each, -1, 0))


def _even_shares(rows: int, count: int, particles: int, random: Randomness) -> np.ndarray:
    """Uniform numbers, rows by hidden cells by particles: Sobol points with a digital shift."""
    even = min(count, _SOBOL_CELLS)
    shifts = (random.uniform(rows, even, 1) * 2**_BITS).astype(np.int32)
    shares = ((_sobol(even, particles) ^ shifts) + 0.5) / 2**_BITS
    if count > even:
        shares = np.hstack([shares, random.uniform(rows, count - even, particles)])
    return shares


@lru_cache(16)
def _sobol(count: int, particles: int) -> np.ndarray:
    from scipy.stats.qmc import Sobol  # SciPy is slow to import.

    points = Sobol(count, bits=_BITS, rng=0).random(particles)
    return np.ascontiguousarray(points.T * 2**_BITS, np.int32)
