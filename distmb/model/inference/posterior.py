"""Predictions and likelihoods for many rows, each with its own blanks."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from distmb.data.grid import is_blank
from distmb.model.inference.engine import solve
from distmb.model.inference.query import Effort, Reader, Weighted, ask
from distmb.parameters.families import Continuous
from distmb.parameters.joint import Columns, Parameters

ROW_EFFORT = Effort(
    table_cells=2**23,
    points=2**12,
    grid=61,
    reach=6.0,
    largest_share=0.07,
    particles=256,
    moves=2,
    replicates=1,
)
_BATCH_CELLS = 2**20


def posterior(model: Parameters, target: str, read: Reader, rows: int) -> np.ndarray:
    """The probability of each of the target's levels, with a column for each row."""
    result = np.empty((model.sizes[target], rows))
    for part, probabilities in _probabilities(model, target, read, rows):
        result[:, part] = probabilities
    return result


def most_probable(model: Parameters, target: str, read: Reader, rows: int) -> np.ndarray:
    result = np.empty(rows, np.intp)
    for part, probabilities in _probabilities(model, target, read, rows):
        result[part] = probabilities.argmax(axis=0)
    return result


def posterior_mean(model: Parameters, target: str, read: Reader, rows: int) -> np.ndarray:
    result, family = np.empty(rows), model.families[target]
    assert isinstance(family, Continuous)
    if not rows:
        return result
    query = ask(model, [target], read, rows)
    is_alone = np.sum(list(query.active.values()), axis=0) == 1  # Only its parents tell of it.
    for part, batch in query.batches(is_alone, 32, _BATCH_CELLS):
        result[part] = family.mean([batch.values[parent] for parent in family.parents])
    for part, batch in query.batches(~is_alone, 1, rows):
        for found in solve(batch, ROW_EFFORT):
            owners, starts, weights, _ = _relative(found)
            sums = np.add.reduceat((weights * found.values[target]).sum(axis=0), starts)
            result[part[owners]] = sums / np.add.reduceat(weights.sum(axis=0), starts)
    return result


def log_likelihood(model: Parameters, values: Columns) -> np.ndarray:
    """The log density of each row's known cells.

    A row's blanks fall into groups that share no family. Each group is summed out by itself.
    """
    blank = {name: is_blank(values[name]) & (model.sizes[name] != 1) for name in values}
    values = {n: np.maximum(v, 0) if model.sizes[n] == 1 else v for n, v in values.items()}
    left = model.informative(blank)
    total = np.zeros(len(next(iter(values.values()))))
    for name in model.families:
        if not len(rows := np.flatnonzero(blank[name] & left[name])):
            continue
        query = ask(model, [], _reader(values, rows), len(rows), seeds=[name])
        for found in solve(query, ROW_EFFORT):
            owners, starts, weights, top = _relative(found)
            total[rows[owners]] += top + np.log(np.add.reduceat(weights.sum(axis=0), starts))
        for child, active in query.active.items():
            left[child][rows[active]] = False
    for name, mask in left.items():
        rows, step = np.flatnonzero(mask), _BATCH_CELLS // model.cost(name)
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            total[part] += model.log_density(name, _reader(values, part))
    return total


def _probabilities(
    model: Parameters, target: str, read: Reader, rows: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some rows and their probabilities at a time, which bounds the memory."""
    for found in solve(ask(model, [target], read, rows), ROW_EFFORT) if rows else ():
        owners, starts, weights, _ = _relative(found)
        levels = found.values[target]
        if levels.shape != (model.sizes[target], 1) or len(owners) < len(found.rows):
            # Each column stands for one combination of levels, the target's among them.
            owner = np.arange(len(owners)).repeat(np.diff(starts, append=len(found.rows)))
            cells, size = levels[0] * len(owners) + owner, model.sizes[target] * len(owners)
            weights = np.bincount(cells, weights.sum(axis=0), size).reshape(-1, len(owners))
        yield owners, weights / weights.sum(axis=0)


def _relative(found: Weighted) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The rows, the first column of each, weights relative to each row's largest, and its log."""
    starts = np.flatnonzero(np.append(True, found.rows[1:] != found.rows[:-1]))
    top = spread = found.logs.max(axis=0)
    if len(starts) < len(found.rows):
        top = np.maximum.reduceat(top, starts)
        spread = top.repeat(np.diff(starts, append=len(found.rows)))
    return found.rows[starts], starts, np.exp(found.logs - spread), top


def _reader(values: Columns, rows: np.ndarray) -> Reader:
    return lambda name: values[name][rows]
