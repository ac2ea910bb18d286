"""Exact posteriors where every hidden cell has levels."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

import numpy as np

from distmb.model.inference.buckets import Factors, Tables, eliminate_rows
from distmb.model.inference.ordering import Orders, elimination_orders
from distmb.model.inference.query import Effort, Query, Weighted
from distmb.model.inference.relevance import Structure
from distmb.parameters.families import Tabular, draw_from_lines
from distmb.parameters.gibbs import log_weights
from distmb.parameters.joint import Columns

BATCH_CELLS = 2**20
CACHED_CELLS = 2**17  # A batch of plain table look-ups is quickest if it stays in the cache.


def given_blanket(query: Query, chosen: np.ndarray) -> Iterator[Weighted]:
    """The posterior in rows whose only hidden cell is the target's."""
    (target,) = query.targets
    levels = np.arange(query.model.sizes[target])[:, None]
    # A regression works out all its levels at once, for each value of its parents.
    cost = max(map(query.model.cost, query.families_of(target)[1:]), default=1)
    for rows, batch in query.batches(chosen, len(levels) * cost, CACHED_CELLS):
        children = batch.families_of(target)
        logs = log_weights(batch.model, batch.values, target, levels, children, batch.active)
        yield Weighted(rows, {target: levels}, logs)


def eliminate(query: Query, chosen: np.ndarray, effort: Effort) -> Iterator[Weighted]:
    """The posterior in those of the chosen rows that are within the effort."""
    shape = [query.model.sizes[target] for target in query.targets]
    if not chosen.any() or prod(shape) > effort.table_cells:
        return
    levels = np.indices(shape).reshape(len(shape), prod(shape), 1)
    cells = np.full(query.rows, len(query.values) + prod(shape))
    for child, active in query.active.items():
        if not isinstance(query.model.families[child], Tabular):
            own = query.combinations(query.model.families[child].parents) * active
            chosen = chosen & (own * (query.model.sizes[child] or 1) <= effort.table_cells)
            cells += own * (query.model.sizes[child] or 1)
    for rows, batch in query.batches(chosen, cells, BATCH_CELLS):
        fits, logs, _ = _eliminate_batch(batch, effort)
        if fits.any():
            yield Weighted(rows[fits], dict(zip(query.targets, levels, strict=True)), logs.T)


def draw_exactly(query: Query, effort: Effort, draws: int, rng: np.random.Generator) -> Columns:
    """Draw the hidden cells of one row, without targets, going back through the steps' tables."""
    _, _, tables = _eliminate_batch(query, effort)
    assert tables is not None
    names, sizes = _names(query), query.model.sizes
    drawn: Columns = {}
    for step in reversed(range(len(query.hidden))):
        name, *later = (names[v] for v in tables.scopes[step, 1 : tables.scopes[step, 0] + 1])
        shape = [sizes[other] for other in (name, *later)]
        logs = tables.logs[tables.starts[step] :][: prod(shape)].reshape(sizes[name], -1)
        chances = np.exp(logs - logs.max(axis=0))
        line = np.ravel_multi_index([drawn[other] for other in later], shape[1:]) if later else 0
        drawn[name] = draw_from_lines((chances / chances.sum(axis=0)).T, line, rng.random(draws))
    return drawn


def _names(query: Query) -> list[str]:
    return sorted(query.values, key=query.model.rank.__getitem__)


def _eliminate_batch(query: Query, effort: Effort) -> tuple[np.ndarray, np.ndarray, Tables | None]:
    """Which rows are within the effort, their log probabilities, and the last one's tables."""
    model, names = query.model, _names(query)
    hidden, active = (np.zeros((query.rows, len(names)), bool) for _ in range(2))
    levels = np.zeros(hidden.shape, np.int64)
    for v, name in enumerate(names):
        hidden[:, v], active[:, v] = query.hidden.get(name, False), query.active.get(name, False)
        if model.sizes[name]:
            levels[:, v] = query.values[name]
    structure = Structure.of(model, names)
    targets = np.array([names.index(target) for target in query.targets], np.int64)
    orders = elimination_orders(structure, hidden, active, targets, effort.table_cells)
    fits = np.isfinite(orders.cells)
    logs = np.empty((fits.sum(), prod(structure.sizes[targets].tolist())))
    if not fits.any():
        return fits, logs, None
    factors = _factors(query, names)
    tables = eliminate_rows(
        structure,
        factors._replace(starts=factors.starts[fits]),
        levels[fits],
        active[fits],
        Orders(orders.variables[fits], orders.cells[fits]),
        targets,
        logs,
    )
    return fits, logs, tables


def _factors(query: Query, names: list[str]) -> Factors:
    """A table as it is. Any other family is worked out for each row, over its hidden members."""
    parts, used = [], 0
    starts, is_whole = np.zeros((query.rows, len(names)), np.int64), np.zeros(len(names), bool)
    for v, child in enumerate(names):
        if child not in query.active:
            continue
        if isinstance(family := query.model.families[child], Tabular):
            parts.append(family.logs.ravel())
            starts[:, v], is_whole[v], used = used, True, used + family.logs.size
            continue
        is_hidden = query.hidden.get(child, np.zeros(query.rows, bool))
        cells = query.combinations(query.model.scope(child))
        for hides in False, True:
            if len(rows := np.flatnonzero(query.active[child] & (is_hidden == hides))):
                parts.append(_family_logs(query, child, rows, hides))
                starts[rows, v] = used + cells[rows].cumsum() - cells[rows]
                used += len(parts[-1])
    return Factors(np.concatenate(parts), starts, is_whole)


def _family_logs(query: Query, child: str, rows: np.ndarray, is_hidden: bool) -> np.ndarray:
    family = query.model.families[child]
    origin, values = query.spell_out(family.parents, rows)
    own = np.arange(query.model.sizes[child]) if is_hidden else query.values[child][origin, None]
    logs = family.log_density(own, [values[parent][:, None] for parent in family.parents])
    return np.broadcast_to(logs, (len(origin), own.shape[-1])).ravel()
