"""The default score for discrete data: the marginal likelihood, averaged over Dirichlet priors.

No single prior suits both near-deterministic and weak tables, so each family gets the average.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import helper
from distmb.stats.counts import (
    CELLS,
    LARGEST_TABLE,
    SCORED,
    TOTALS,
    X_TOTALS,
    Y_TOTALS,
    Counts,
    N,
    Y,
    count,
    margins,
    table_size,
)

# A row per prior: pseudo-counts in each cell, and in each row spread like the child's marginal.
PRIORS = np.array([[0.02, 0], [0.1, 0], [0.5, 0], [0, 2], [0, 8], [0, 32]])

_TABLE_ENTRIES = 1024
_FEWEST_TABULATED = 8  # from here on, Stirling's series is exact to 1e-7
_CHILD, _BASE, _SUMS = range(3)


class Dirichlet(NamedTuple):
    """One thread's look-up tables for the child it scores. The last level is a row's total."""

    priors: np.ndarray
    alphas: np.ndarray
    log_gammas: np.ndarray
    log_rising: np.ndarray
    memo: np.ndarray


def new_dirichlet(levels: np.ndarray) -> Dirichlet:
    most, priors = int(levels.max()) + 1, len(PRIORS)
    return Dirichlet(
        PRIORS,
        np.empty((most, priors)),
        np.empty((most, priors)),
        np.empty((_TABLE_ENTRIES + most * _FEWEST_TABULATED, priors)),
        np.full(_SUMS + priors, -1.0),
    )


@helper
def dirichlet_gain(
    c: Counts, d: Dirichlet, x: int, child: int, parents: np.ndarray
) -> tuple[float, int]:
    """What the child's score gains by the further parent x, and the rows that this rests on."""
    if table_size(c.levels, x, child, parents) > LARGEST_TABLE:
        return -math.inf, 0
    levels = c.levels[child]
    if d.memo[_CHILD] != child:
        d.memo[_CHILD] = child
        _tabulate(d, c.codes[child], levels, c.bins)
    t = c.tallies
    found = count(c, x, child, parents)
    m = margins(t, found, c.bins)
    if c.has_blanks[x] or not c.memo[SCORED]:
        c.memo[SCORED] = not c.has_blanks[x]
        d.memo[_BASE] = _score(d, levels, t[Y_TOTALS][: m.y_totals], t[TOTALS][: m.totals])
    return _score(d, levels, t[CELLS][:found], t[X_TOTALS][: m.x_totals]) - d.memo[_BASE], m.rows


@helper
def _tabulated(levels: int) -> int:
    return _FEWEST_TABULATED + _TABLE_ENTRIES // (levels + 1)


@helper
def _tabulate(d: Dirichlet, codes: np.ndarray, levels: int, bins: np.ndarray) -> None:
    priors, alphas, log_gammas, log_rising, _ = d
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
                log_rising[level * span + n, k] = total
                total += math.log(alpha + n)


@helper
def _score(d: Dirichlet, levels: int, cells: np.ndarray, totals: np.ndarray) -> float:
    _, alphas, log_gammas, log_rising, memo = d
    sums, span = memo[_SUMS:], _tabulated(levels)
    for k in range(len(sums)):
        sums[k] = 0.0
    for i in range(len(cells) + len(totals)):
        if i < len(cells):
            n, level, sign = cells[i, N], cells[i, Y], 1.0
        else:
            n, level, sign = totals[i - len(cells), N], levels, -1.0
        if n < span:
            for k in range(len(sums)):
                sums[k] += sign * log_rising[level * span + n, k]
        else:
            for k in range(len(sums)):
                sums[k] += sign * (_stirling(alphas[level, k] + n) - log_gammas[level, k])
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
