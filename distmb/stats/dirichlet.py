"""The default score for discrete data: the marginal likelihood, averaged over Dirichlet priors.

No single prior suits both near-deterministic and weak tables, so each family gets the average.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import helper
from distmb.stats.counts import N, Y

# A row per prior: pseudo-counts in each cell, and in each row spread like the child's marginal.
PRIORS = np.array([[0.02, 0], [0.1, 0], [0.5, 0], [0, 2], [0, 8], [0, 32], [0, 128]])

_TABLE_ENTRIES = 1024
_FEWEST_TABULATED = 8  # from here on, Stirling's series is exact to 1e-7
_CHILD, BASE, _SUMS = range(3)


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
def _tabulated(levels: int) -> int:
    return _FEWEST_TABULATED + _TABLE_ENTRIES // (levels + 1)


@helper
def tabulate(d: Dirichlet, child: int, codes: np.ndarray, levels: int, bins: np.ndarray) -> None:
    priors, alphas, log_gammas, log_rising, memo = d
    if memo[_CHILD] == child:
        return
    memo[_CHILD] = child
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
def family_score(
    d: Dirichlet,
    levels: int,
    cells: np.ndarray,
    found: int,
    totals: np.ndarray,
    rows: int,
) -> float:
    _, alphas, log_gammas, log_rising, memo = d
    sums, span = memo[_SUMS:], _tabulated(levels)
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
