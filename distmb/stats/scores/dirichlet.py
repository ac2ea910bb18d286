"""The default score for discrete data: the marginal likelihood, averaged over Dirichlet priors.

No single prior suits both near-deterministic and weak tables, so each family gets the average.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MIN_ROWS, Table
from distmb.jit import helper
from distmb.stats.counts import (
    Counts,
    N,
    Y,
    count,
    counts_of,
    scanned_cells,
    table_size,
)
from distmb.stats.routines import Bound
from distmb.stats.workspace import Workspace

# A row per prior: pseudo-counts in each cell, and in each row spread like the child's marginal.
PRIORS = np.array([[0.02, 0], [0.1, 0], [0.5, 0], [0, 2], [0, 8], [0, 32], [0, 128]])

_TABLE_ENTRIES = 1024
_FEWEST_TABULATED = 8  # from here on, Stirling's series is exact to 1e-7
# The slots of `_State.memo`: the child tabulated, and the score without x of a grouping.
_CHILD, _GROUPING, _BASE = range(3)


class _State(NamedTuple):
    """One thread's look-up tables for the child it scores. The last level is a row's total."""

    counts: Counts
    worth: float  # of a row, in cases
    largest: int
    priors: np.ndarray
    alphas: np.ndarray
    log_gammas: np.ndarray
    log_rising: np.ndarray
    marginal: np.ndarray
    sums: np.ndarray
    memo: np.ndarray


def dirichlet(workspace: Workspace, table: Table) -> Bound:
    most, priors = int(table.levels.max()) + 1, len(PRIORS)
    state = _State(
        counts_of(workspace, table),
        table.facts.worth,
        scanned_cells(table.rows) + 1,
        PRIORS,
        alphas=np.empty((most, priors)),
        log_gammas=np.empty((most, priors)),
        log_rising=np.empty((_TABLE_ENTRIES + most * _FEWEST_TABULATED, priors)),
        marginal=np.zeros(most, np.int64),
        sums=np.empty(priors),
        memo=np.full(3, -1.0),
    )
    return workspace.bind(_gain, state)


def _gain(
    state: Sequence[_State], x: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    s = state[0]
    index, memo = s.counts.data, s.memo
    if len(parents) and table_size(index.levels, x, child, parents) > s.largest:
        return -math.inf, 1, 0
    table = count(s.counts, x, child, parents)
    if table.rows * s.worth < MIN_ROWS:
        return -math.inf, 1, table.rows
    levels = index.levels[child]
    if memo[_CHILD] != child:
        memo[_CHILD] = child
        _tabulate(s, index.codes[child], levels)
    if index.has_blanks[x] or memo[_GROUPING] != table.grouping:
        memo[_GROUPING] = -1 if index.has_blanks[x] else table.grouping
        memo[_BASE] = _log_likelihood(s, levels, table.y_totals, table.strata)
    gained = _log_likelihood(s, levels, table.cells, table.x_totals) - memo[_BASE]
    return gained, len(table.cells), table.rows


@helper
def _tabulated(levels: int) -> int:
    return _FEWEST_TABULATED + _TABLE_ENTRIES // (levels + 1)


@helper
def _tabulate(s: _State, codes: np.ndarray, levels: int) -> None:
    """Work out each prior's pseudo-counts for a child, and their log rising factorials."""
    priors, alphas, log_gammas, log_rising = s.priors, s.alphas, s.log_gammas, s.log_rising
    bins = s.marginal
    for row in range(len(codes)):
        if codes[row] >= 0:
            bins[codes[row]] += 1
    for level in range(levels):
        bins[levels] += bins[level]
    span, rows = _tabulated(levels), bins[levels]
    for level in range(levels + 1):
        cells = levels if level == levels else 1
        share = (bins[level] + cells) / (rows + levels)
        bins[level] = 0
        for k in range(len(priors)):
            alpha = priors[k, 0] * cells + priors[k, 1] * share
            alphas[level, k] = alpha
            log_gammas[level, k] = math.lgamma(alpha)
            total = 0.0
            for n in range(span):
                if s.worth != 1:
                    total = math.lgamma(alpha + n * s.worth) - log_gammas[level, k]
                log_rising[level * span + n, k] = total
                total += math.log(alpha + n)


@helper
def _log_likelihood(s: _State, levels: int, cells: np.ndarray, totals: np.ndarray) -> float:
    """The log of the sum, over the priors, of the table's marginal likelihood."""
    alphas, log_gammas, log_rising, sums = s.alphas, s.log_gammas, s.log_rising, s.sums
    found, rows, span = len(cells), len(totals), _tabulated(levels)
    for k in range(len(sums)):
        sums[k] = 0.0
    for i in range(found + rows):
        if i < found:
            n, level, sign = cells[i, N], cells[i, Y], 1.0
        else:
            n, level, sign = totals[i - found, N], levels, -1.0
        if n < span:
            for k in range(len(sums)):
                sums[k] += sign * log_rising[level * span + n, k]
        else:
            for k in range(len(sums)):
                sums[k] += sign * (_stirling(alphas[level, k] + n * s.worth) - log_gammas[level, k])
    best = -math.inf
    for k in range(len(sums)):
        if sums[k] > best:
            best = sums[k]
    total = 0.0
    for k in range(len(sums)):
        total += math.exp(sums[k] - best)
    return best + math.log(total)


@helper
def _stirling(x: float) -> float:
    inverse = 1 / x
    series = inverse * (1 / 12 - inverse * inverse / 360)
    return (x - 0.5) * math.log(x) - x + 0.9189385332046727 + series
