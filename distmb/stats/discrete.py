"""Answers about columns with levels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MIN_ROWS
from distmb.stats.counts import (
    CELLS,
    LARGEST_TABLE,
    SCORED,
    TOTALS,
    X_TOTALS,
    Y_TOTALS,
    Counts,
    count,
    margins,
    table_size,
)
from distmb.stats.dirichlet import BASE, Dirichlet, family_score, tabulate
from distmb.stats.dispatch import GAIN, TEST, UNRELIABLE, Answer
from distmb.stats.g2 import g2, pearson

_FEWEST_LINES = 24
_ROWS_A_LINE = 20


class Discrete(NamedTuple):
    counts: Counts
    dirichlet: Dirichlet
    rows_per_cell: float


def answer_discrete(
    state: Sequence[Discrete], question: int, x: int, y: int, given: np.ndarray
) -> Answer:
    """G² with the degrees of freedom of the observed strata, or the Dirichlet score's gain."""
    c, d, rows_per_cell = state[0]
    size = table_size(c.levels, x, y, given)
    needed = rows_per_cell * size if question == TEST else 0.0
    largest = len(c.bins) if question == GAIN and len(given) else LARGEST_TABLE
    if size > largest or (len(given) and needed > c.codes.shape[1]):
        return 0.0, UNRELIABLE, 0
    t = c.tallies
    found = count(c, x, y, given)
    m = margins(t, found, c.bins)
    if question != TEST and question != GAIN:
        return float(found), m.df, m.rows
    if m.rows < MIN_ROWS or (len(given) and needed > m.rows):
        return 0.0, UNRELIABLE, m.rows

    if question == TEST:
        statistic = g2(t, found, m, c.n_log_n)
        if needed > m.rows:
            # Leaving such pairs untested would join all columns of many levels. In a sparse table
            # G² overstates where Pearson's statistic does not, and the reverse: take the smaller.
            other = pearson(t, found, m.rows)
            statistic = other if other < statistic else statistic
        return statistic, m.df, m.rows

    # A table with a line for every few rows learns repeated rows by heart, not a dependence.
    if len(given) and m.x_totals > _FEWEST_LINES + m.rows // _ROWS_A_LINE:
        return 0.0, UNRELIABLE, m.rows
    levels = c.levels[y]
    tabulate(d, y, c.codes[y], levels, c.bins)
    if c.has_blanks[x] or not c.memo[SCORED]:
        c.memo[SCORED] = not c.has_blanks[x]
        d.memo[BASE] = family_score(d, levels, t[Y_TOTALS], m.y_totals, t[TOTALS], m.totals)
    gained = family_score(d, levels, t[CELLS], found, t[X_TOTALS], m.x_totals) - d.memo[BASE]
    return gained, found, m.rows
