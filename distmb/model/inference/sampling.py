"""Posteriors from the distribution of one variable given all the others.

With a complete blanket, that is the answer. Otherwise likelihood weighting finds the modes and
their weights, and Gibbs sweeps from its draws take in evidence that weighting alone would miss.
Every row gets the same random numbers, so its answer does not depend on the other rows.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distmb.model.families import Linear, draw, log_sum_exp, pick
from distmb.model.inference.query import Query

PARTICLES = 256
CHAINS = 32
BURN_IN = 3
SWEEPS = 5
BATCH_CELLS = 2**23

# A continuous variable ranges over these many standard deviations of its linear families' product.
FINE = np.linspace(-6, 6, 61)
COARSE = np.linspace(-4, 4, 9)


def given_blanket(query: Query) -> np.ndarray:
    """The target's posterior where it is the only hidden cell."""
    points = query.model.sizes[query.target] or len(FINE)
    widest = max(query.model.sizes[child] for child in query.active) or 1
    batches = _batches(query, points * widest)
    return np.hstack(
        [_summary(batch, [_conditional(batch, batch.target, FINE)]) for batch in batches]
    )


def simulate(query: Query) -> np.ndarray:
    """An estimate of the target's posterior, whatever is hidden."""
    width = len(query.hidden) + 4 * max(query.model.sizes[child] for child in query.active)
    return np.hstack([_gibbs(_start(batch)) for batch in _batches(query, PARTICLES * width)])


def _batches(query: Query, cells: int) -> list[Query]:
    step = max(BATCH_CELLS // cells, 1)
    return [query.take(slice(start, start + step)) for start in range(0, query.rows, step)]


def _start(query: Query) -> Query:
    """Give each hidden variable an axis of chains, resampled from weighted forward draws."""
    model, values = query.model, dict(query.values)
    logs = np.zeros((PARTICLES, query.rows))
    for child in sorted(query.active, key=model.rank.__getitem__):
        family, known = model.families[child], query.active[child]
        if child in query.hidden:
            rows = np.flatnonzero(query.hidden[child])
            parents = [values[name][..., rows] for name in family.parents]
            values[child] = np.tile(values[child], (PARTICLES, 1))
            rng = np.random.default_rng([model.rank[child], 0])
            values[child][:, rows] = draw(family, parents, (PARTICLES, 1), rng)
            known = known & ~query.hidden[child]
        rows = np.flatnonzero(known)
        scope = {name: values[name][..., rows] for name in model.scope(child)}
        logs[:, rows] += model.log_density(child, scope.__getitem__)
    # Resampling in the target's order keeps its weighted distribution, to within one chain.
    order = values[query.target].argsort(axis=0, kind="stable")
    weights = np.take_along_axis(np.exp(logs - log_sum_exp(logs)), order, axis=0)
    chosen = np.take_along_axis(order, pick(weights, _strata()), axis=0)
    kept = {name: np.take_along_axis(values[name], chosen, axis=0) for name in query.hidden}
    return replace(query, values=values | kept)


def _gibbs(query: Query) -> np.ndarray:
    seen = []
    for sweep in range(BURN_IN + SWEEPS):
        for name in sorted(query.hidden, key=query.model.rank.__getitem__):
            points, probabilities = _conditional(query, name, COARSE)
            rng = np.random.default_rng([query.model.rank[name], sweep + 1])
            chosen = pick(probabilities, rng.permutation(_strata(rng.random())))
            points = np.broadcast_to(points, (len(points), *chosen.shape))
            query.values[name][:, query.hidden[name]] = np.take_along_axis(points, chosen[None], 0)
            if name == query.target and sweep >= BURN_IN:
                seen.append((points, np.broadcast_to(probabilities, points.shape)))
    return _summary(query, seen)


def _strata(offset: float = 0.5) -> np.ndarray:
    return (np.arange(CHAINS)[:, None] + offset) / CHAINS


def _conditional(query: Query, name: str, grid: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values that a variable can take and their probabilities: points by chains by rows."""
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
        logs = -0.5 * grid[:, None, None] ** 2
    values[name] = points
    for child in children:
        logs = logs + model.log_density(child, values.__getitem__) * query.active[child][rows]
    return points, np.exp(logs - log_sum_exp(logs))


def _summary(query: Query, seen: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Average conditionals into level probabilities, or into a mean and a variance."""
    points, weights = np.broadcast_arrays(*(np.hstack(part) for part in zip(*seen, strict=True)))
    if query.model.sizes[query.target]:
        return weights.mean(axis=1)
    mean = (weights * points).sum(axis=0).mean(axis=0)
    return np.array([mean, (weights * (points - mean) ** 2).sum(axis=0).mean(axis=0)])
