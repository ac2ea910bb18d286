"""Columns that drift from row to row, and the context that takes the drift out.

Two unrelated columns that drift are correlated far beyond what a test expects (Yule 1926). Given
each one's own past, what is left is news, and tests and scores hold again.
"""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from distmb.data import grid
from distmb.data.rows.cases import Cases, Context
from distmb.data.table import MISSING, Table, split
from distmb.jit import kernel

_LONGEST_MEMORY = 400  # rows: a year of days, or a week of hours
_HARMLESS = 0.05  # squared autocorrelations that sum to less widen a test's error by under 5%
_COST_OF_A_WEIGHT = 3  # in chi-square: near AIC, since a short memory costs more than a long one
_WORTH_A_FORECAST = 0.05  # of the variance that the previous row leaves


def step_correlations(codes: np.ndarray) -> np.ndarray:
    """For each column, the correlation of successive rows, in standard errors."""
    found = np.empty(len(codes))
    _step_correlations(np.ascontiguousarray(codes), found)
    return found


@kernel
def _step_correlations(codes: np.ndarray, out: np.ndarray) -> None:
    for v in range(len(codes)):
        before, after = codes[v, :-1], codes[v, 1:]
        pairs = total = squares = products = np.int64(0)
        for row in range(len(before)):
            seen = np.int32((before[row] != MISSING) & (after[row] != MISSING))
            a, b = np.int32(before[row] * seen), np.int32(after[row] * seen)
            pairs += seen
            total += np.int32(a + b)
            squares += np.int32(a * a + b * b)
            products += np.int32(a * b)
        centre = float(total) * total / (2 * pairs + 1e-9)
        out[v] = (2 * products - centre) / (squares - centre + 1e-3) * math.sqrt(pairs)


def drifting(table: Table, variables: int, within_groups: bool) -> np.ndarray:
    """Which of the first so many columns drift enough to matter, with the rows in this order."""
    z = step_correlations(table.codes[:variables])
    # Taking out a group's mean leaves its rows opposed, which is no drift.
    suspects = np.flatnonzero(
        (z if within_groups else abs(z)) > 2.5 + math.sqrt(2 * math.log(2 * variables))
    )
    found = [np.empty(0, np.int64)]
    for batch in split(suspects, table.rows):
        correlations = _autocorrelations(grid.centre(table.codes[batch])[0])[:, 1:]
        # Two rare values that happen to be adjacent make a large correlation, but no drift.
        rare = (grid.moments(table.codes[batch]).kurtosis + 3) / table.rows
        excess = np.maximum(correlations**2 - 4 / table.rows, 0).sum(axis=1)
        found.append(batch[excess > _HARMLESS + 4 * rare])
    return np.concatenate(found)


def _autocorrelations(centred: np.ndarray) -> np.ndarray:
    rows = centred.shape[1]
    length = 1 << (rows + _LONGEST_MEMORY).bit_length()
    sums = np.fft.irfft(abs(np.fft.rfft(centred, length)) ** 2)
    return sums[:, : min(rows // 8, _LONGEST_MEMORY) + 1] / (sums[:, :1] + 1e-9)


def with_own_past(cases: Cases, past: np.ndarray, variables: np.ndarray) -> Cases:
    """Give these variables their previous value and, if their memory is longer, a forecast.

    The cases must be in a timeline's order. The first row of each series only serves as past.
    """
    table, contexts = cases.table, []
    for batch in split(variables, table.rows):
        filled = _carried_forward(table.codes[batch])
        centred = grid.centre(filled)[0]
        longest = int(past.mean() / 4)  # Further back lies another series.
        weights = _autoregressions(_autocorrelations(centred)[:, : longest + 2], table.rows)
        for v, codes, line, own in zip(batch.tolist(), filled, centred, weights, strict=True):
            column = table.columns[v]
            previous = replace(column, name=f"{column.name} (previous row)")
            contexts.append(Context(v, previous, np.roll(codes, 1), table.scale(v)))
            if len(own) > 1 and (column.kind != "categorical" or len(column.levels) == 2):
                forecast = np.convolve(line, [0, 0, *own[1:]])[: table.rows]
                contexts.append(Context.of_values(v, f"{column.name} (earlier rows)", forecast))
    return cases.with_contexts(contexts).take(past > 0)


def _carried_forward(codes: np.ndarray) -> np.ndarray:
    """Each blank as the last value before it, or else the first after it."""
    seen = codes != MISSING
    last = np.where(seen, np.arange(codes.shape[1]), seen.argmax(axis=1)[:, None])
    return np.take_along_axis(codes, np.maximum.accumulate(last, axis=1), axis=1)


def _autoregressions(correlations: np.ndarray, rows: int) -> list[np.ndarray]:
    """Each column's weights of its past, by Levinson's recursion, to the order that pays."""
    weights, variance = np.zeros_like(correlations[:, 1:]), np.ones(len(correlations))
    chosen, best = [np.zeros(1)] * len(correlations), np.full(len(correlations), np.inf)
    for k in range(weights.shape[1]):
        explained = (weights[:, :k] * correlations[:, k:0:-1]).sum(axis=1)
        reflection = (correlations[:, k + 1] - explained) / variance
        weights[:, :k] -= reflection[:, None] * weights[:, :k][:, ::-1]
        weights[:, k] = reflection
        variance = np.maximum(variance * (1 - reflection**2), 1e-9)
        cost = np.log(variance) + k * _COST_OF_A_WEIGHT / rows + _WORTH_A_FORECAST * (k > 0)
        for i in np.flatnonzero(cost < best):
            chosen[i], best[i] = weights[i, : k + 1].copy(), cost[i]
    return chosen
