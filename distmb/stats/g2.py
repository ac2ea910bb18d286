"""The statistics of a contingency table, from the lists that `counts` makes."""

from __future__ import annotations

import numpy as np

from distmb.jit import helper
from distmb.stats.counts import CELLS, ROW, TOTALS, X_TOTALS, Y_TOTALS, Margins, N, Y


@helper
def g2(tallies: np.ndarray, found: int, m: Margins, n_log_n: np.ndarray) -> float:
    half = 0.0
    for i in range(found):
        half += n_log_n[tallies[CELLS, i, N]]
    for i in range(m.x_totals):
        half -= n_log_n[tallies[X_TOTALS, i, N]]
    for i in range(m.y_totals):
        half -= n_log_n[tallies[Y_TOTALS, i, N]]
    for i in range(m.totals):
        half += n_log_n[tallies[TOTALS, i, N]]
    return 2 * half if half > 0 and m.df else 0.0


@helper
def pearson(tallies: np.ndarray, found: int, rows: int) -> float:
    """For a table of one stratum."""
    total, y = 0.0, 0
    for i in range(found):
        y += tallies[Y_TOTALS, y, Y] != tallies[CELLS, i, Y]
        x_total, y_total = tallies[X_TOTALS, tallies[CELLS, i, ROW], N], tallies[Y_TOTALS, y, N]
        total += tallies[CELLS, i, N] * tallies[CELLS, i, N] / (x_total * y_total)
    return rows * (total - 1)
