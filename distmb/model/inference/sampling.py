"""Posteriors from the distribution of one variable given all the others.

With a complete blanket, that is the answer. Otherwise likelihood weighting finds the modes and
their weights, and Gibbs sweeps from its draws take in evidence that weighting alone would miss.
Every row gets the same random numbers, so its answer does not depend on the other rows.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distmb.model.inference.query import Query
from distmb.parameters.families import Linear, draw, log_sum_exp, pick

PARTICLES = 256
CHAINS = 32
BURN_IN = 3
SWEEPS = 5
BATCH_CELLS = 2**23
CACHED_CELLS = 2**17  # A batch of plain table look-ups is quickest if it stays in the cache.

# A continuous variable ranges over these many standard deviations of its linear families' product.
FINE = np.linspace(-6, 6, 61)
COARSE = np.linspace(-4, 4, 9)

Weighted = tuple[np.ndarray, np.ndarray]  # Values and their weights: points by draws by rows.


def given_blanket(query: Query) -> np.ndarray:
    """The target's posterior where it is the only hidden cell."""
    points = query.model.sizes[query.target] or len(FINE)
    batches = _batches(query, CACHED_CELLS // (points * _widest(query)))
    return np.hstack([_summary(b, [_conditional(b, b.target, FINE)]) for b in batches])


def simulate(query: Query) -> np.ndarray:
    """An estimate of the target's posterior, whatever is hidden."""
    points = max(query.model.sizes[name] or len(COARSE) for name in query.hidden)
    cells = PARTICLES * (len(query.hidden) + points * _widest(query))
    return np.hstack([_simulate_batch(batch) for batch in _batches(query, BATCH_CELLS // cells)])


def _widest(query: Query) -> int:
    return max(map(query.model.cost, query.active))


def _batches(query: Query, rows: int) -> list[Query]:
    step = max(rows, 1)
    return [query.take(slice(start, start + step)) for start in range(0, query.rows, step)]


def _simulate_batch(query: Query) -> np.ndarray:
    particles, weights = _weigh(query)
    points, probabilities = _conditional(particles, query.target, COARSE)
    # The particles count for as many draws as they are worth: few, if one has all the weight.
    seen = [(points, probabilities * weights / (weights**2).sum(axis=0))]
    chains = _resample(particles, weights)
    for sweep in range(1, BURN_IN + SWEEPS + 1):
        for name in sorted(query.hidden, key=query.model.rank.__getitem__):
            conditional = _redraw(chains, name, sweep)
            if name == query.target and sweep > BURN_IN:
                seen.append(conditional)
    return _summary(query, seen)


def _weigh(query: Query) -> tuple[Query, np.ndarray]:
    """Give each hidden variable an axis of forward draws, weighted by the known cells."""
    model, values = query.model, dict(query.values)
    logs = np.zeros((PARTICLES, query.rows))
    for child in sorted(query.active, key=model.rank.__getitem__):
        family, known = model.families[child], query.active[child]
        if child in query.hidden:
            rows = np.flatnonzero(query.hidden[child])
            parents = [values[name][..., rows] for name in family.parents]
            values[child] = np.tile(values[child], (PARTICLES, 1))
            values[child][:, rows] = draw(family, parents, _strata(PARTICLES, model.rank[child], 0))
            known = known & ~query.hidden[child]
        rows = np.flatnonzero(known)
        scope = {name: values[name][..., rows] for name in model.scope(child)}
        logs[:, rows] += model.log_density(child, scope.__getitem__)
    return replace(query, values=values), np.exp(logs - log_sum_exp(logs))


def _resample(query: Query, weights: np.ndarray) -> Query:
    """Choose the chains' starts. Going in the target's order keeps its distribution."""
    order = query.values[query.target].argsort(axis=0, kind="stable")
    places = pick(np.take_along_axis(weights, order, axis=0), _strata(CHAINS))
    chosen = np.take_along_axis(order, places, axis=0)
    kept = {name: np.take_along_axis(query.values[name], chosen, axis=0) for name in query.hidden}
    return replace(query, values=query.values | kept)


def _redraw(chains: Query, name: str, sweep: int) -> Weighted:
    points, probabilities = _conditional(chains, name, COARSE)
    chosen = pick(probabilities, _strata(CHAINS, chains.model.rank[name], sweep))
    shape = len(points), *chosen.shape
    points = np.broadcast_to(points, shape)
    chains.values[name][:, chains.hidden[name]] = np.take_along_axis(points, chosen[None], 0)
    return points, np.broadcast_to(probabilities, shape)


def _strata(count: int, *seed: int) -> np.ndarray:
    """A column of uniform numbers, one from each of `count` equal ranges."""
    rng = np.random.default_rng(seed)
    return (rng.permutation(count) + rng.random(count))[:, None] / count


def _conditional(query: Query, name: str, grid: np.ndarray) -> Weighted:
    """The values that a variable can take given all the others, in the rows that hide it."""
    model, rows = query.model, np.flatnonzero(query.hidden[name])
    children = query.families_of(name)
    scope = {other for child in children for other in model.scope(child)}
    values = {other: query.values[other][..., rows] for other in scope}
    if model.sizes[name]:
        points = np.arange(model.sizes[name])[:, None, None]
        logs = np.zeros((len(points), 1, len(rows)))
    else:
        precision, pull = np.zeros(len(rows)), np.zeros(len(rows))
        for child in tuple(children):
            if isinstance(family := model.families[child], Linear):
                children.remove(child)
                rate = family.gradient(child).get(name, 0) * query.active[child][rows]
                residual = family.residual(values[child], [values[p] for p in family.parents])
                precision, pull = precision + rate**2, pull - rate * residual
        points = values[name] + pull / precision + grid[:, None, None] / np.sqrt(precision)
        logs = np.tile(-0.5 * grid[:, None, None] ** 2, len(rows))
    values[name] = points
    for child in children:
        density, active = model.log_density(child, values.__getitem__), query.active[child][rows]
        logs = logs + (density if active.all() else density * active)
    return points, np.exp(logs - log_sum_exp(logs))


def _summary(query: Query, seen: list[Weighted]) -> np.ndarray:
    """Pool weighted values into level probabilities, or into a mean and a variance."""
    if query.model.sizes[query.target]:
        totals = sum(weights.sum(axis=1) for _, weights in seen)
        return totals / np.sum(totals, axis=0)
    pairs = (np.broadcast_arrays(*weighted) for weighted in seen)
    points, weights = (np.hstack(arrays) for arrays in zip(*pairs, strict=True))
    weights /= weights.sum(axis=(0, 1))
    mean = (weights * points).sum(axis=(0, 1))
    return np.array([mean, (weights * (points - mean) ** 2).sum(axis=(0, 1))])
