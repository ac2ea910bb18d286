"""Exact posteriors where every hidden cell is categorical.

Variable elimination runs on a batch of rows at once, whatever their patterns of blanks: each
variable hidden in any row becomes an axis, and a row that knows it rules out its other levels.
"""

from __future__ import annotations

import heapq
from functools import reduce
from math import prod

import numpy as np

from distmb.model.inference.query import Query
from distmb.parameters.families import log_sum_exp

BATCH_CELLS = 2**20  # Work for a batch: enough to hide Python's overhead.
MAX_CELLS = 2**23  # Work for one row, past which it is left to sampling.
RULED_OUT = -1e30  # Not minus infinity, whose differences are NaN.

Factor = tuple[list[str], np.ndarray]


def eliminate(query: Query) -> np.ndarray:
    """The target's probabilities, levels by rows; NaN in rows that are too large."""
    # `hidden` lists the variables nearest the target first, so neighbouring rows share the most.
    order = np.lexsort(np.packbits(list(query.hidden.values()), axis=0)[::-1])
    result = np.empty((query.model.sizes[query.target], query.rows))
    result[:, order] = _in_batches(query.take(order))
    return result


def _in_batches(query: Query) -> np.ndarray:
    alike = all(mask.all() for mask in query.hidden.values())
    order, cells = _plan(query, MAX_CELLS if alike else BATCH_CELLS // query.rows)
    if order is None and alike:
        return np.full((query.model.sizes[query.target], query.rows), np.nan)
    if order is not None and (query.rows == 1 or cells * query.rows <= BATCH_CELLS):
        return _run(query, order)
    halves = slice(query.rows // 2), slice(query.rows // 2, None)
    return np.hstack([_in_batches(query.take(half)) for half in halves])


def _plan(query: Query, limit: int) -> tuple[list[str] | None, int]:
    """An order of elimination, smallest table first, and its cells; None once past the limit."""
    model = query.model
    near = {name: {name} for name in query.hidden}
    cells = 0

    def size(names: set[str]) -> int:
        return prod(model.sizes[name] for name in names)

    for child in query.active:
        scope = near.keys() & model.scope(child)
        cells += size(scope - {child}) * max(model.cost(child), size(scope & {child}))
        for name in scope:
            near[name] |= scope
    heap = sorted((size(near[name]), name) for name in near if name != query.target)
    order = []
    while heap and cells <= limit:
        cost, name = heapq.heappop(heap)
        if name not in near or cost != size(near[name]):
            continue
        order.append(name)
        cells += cost
        clique = near.pop(name) - {name}
        for other in clique:
            near[other] = (near[other] | clique) - {name}
            if other != query.target:
                heapq.heappush(heap, (size(near[other]), other))
    return ([*order, query.target] if cells <= limit else None), cells


def _run(query: Query, order: list[str]) -> np.ndarray:
    """Bucket elimination in logs. A factor's axes follow `order`, and end with the rows."""
    place = {name: i for i, name in enumerate(order)}
    buckets: dict[str, list[Factor]] = {name: [] for name in order}
    for child in query.active:
        scope = sorted(place.keys() & query.model.scope(child), key=place.__getitem__)
        buckets[scope[0]].append((scope, _family_factor(query, child, scope)))
    for name in order:
        factors = buckets.pop(name) + _evidence_factor(query, name)
        scope = sorted({other for names, _ in factors for other in names}, key=place.__getitem__)
        factors.sort(key=lambda factor: factor[1].size)
        logs = reduce(np.add, (_align(factor, scope) for factor in factors))
        total = log_sum_exp(logs)
        if len(scope) > 1:
            buckets[scope[1]].append((scope[1:], total))
    return np.broadcast_to(np.exp(logs - total), (len(logs), query.rows))


def _family_factor(query: Query, child: str, scope: list[str]) -> np.ndarray:
    shape = [query.model.sizes[name] for name in scope]
    axes = dict(zip(scope, np.indices([*shape, 1], sparse=True), strict=False))
    logs = query.model.log_density(child, lambda name: axes.get(name, query.values[name]))
    if not query.active[child].all():
        logs = np.where(query.active[child], logs, 0)
    return np.broadcast_to(logs, (*shape, logs.shape[-1]))


def _evidence_factor(query: Query, name: str) -> list[Factor]:
    if query.hidden[name].all():
        return []
    levels = np.arange(query.model.sizes[name])[:, None]
    return [([name], np.where(query.hidden[name] | (levels == query.values[name]), 0, RULED_OUT))]


def _align(factor: Factor, scope: list[str]) -> np.ndarray:
    names, logs = factor
    return logs[tuple(slice(None) if name in names else None for name in scope)]
