"""The G² test of independence for discrete data."""

from __future__ import annotations

import numpy as np

from distmb.data.table import MIN_ROWS
from distmb.jit import helper
from distmb.stats.counts import (
    CELLS,
    LARGEST_TABLE,
    TOTALS,
    X_TOTALS,
    Y_TOTALS,
    Counts,
    Margins,
    N,
    X,
    Y,
    count,
    margins,
    table_size,
)

UNRELIABLE = -1  # in place of the degrees of freedom


@helper
def g2(
    c: Counts, x: int, y: int, given: np.ndarray, rows_per_cell: float
) -> tuple[float, int, int]:
    """The statistic, its degrees of freedom over the observed strata, and the rows used."""
    size = table_size(c.levels, x, y, given)
    needed = rows_per_cell * size
    if len(given) and (needed > c.codes.shape[1] or size > LARGEST_TABLE):
        return 0.0, UNRELIABLE, 0
    tallies, n_log_n = c.tallies, c.n_log_n
    found = count(c, x, y, given)
    m = margins(tallies, found, c.bins)
    if m.rows < MIN_ROWS or (len(given) and needed > m.rows):
        return 0.0, UNRELIABLE, m.rows
    half = 0.0
    for i in range(found):
        half += n_log_n[tallies[CELLS, i, N]]
    for i in range(m.x_totals):
        half -= n_log_n[tallies[X_TOTALS, i, N]]
    for i in range(m.y_totals):
        half -= n_log_n[tallies[Y_TOTALS, i, N]]
    for i in range(m.totals):
        half += n_log_n[tallies[TOTALS, i, N]]
    statistic = 2 * half if half > 0 and m.df else 0.0
    if needed > m.rows:
        # Leaving such pairs untested would join all columns of many levels. In a sparse table G²
        # overstates where Pearson's statistic does not, and the reverse: take the smaller.
        pearson = _pearson(tallies, found, m, c.bins)
        if pearson < statistic:
            statistic = pearson
    return statistic, m.df, m.rows


@helper
def _pearson(tallies: np.ndarray, found: int, m: Margins, bins: np.ndarray) -> float:
    for i in range(m.x_totals):
        bins[tallies[X_TOTALS, i, X]] = tallies[X_TOTALS, i, N]
    total, y = 0.0, 0
    for i in range(found):
        y += tallies[Y_TOTALS, y, Y] != tallies[CELLS, i, Y]
        n = tallies[CELLS, i, N]
        total += n * n / (bins[tallies[CELLS, i, X]] * tallies[Y_TOTALS, y, N])
    for i in range(m.x_totals):
        bins[tallies[X_TOTALS, i, X]] = 0
    return m.rows * (total - 1)
