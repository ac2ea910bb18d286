"""The tests for a table of several kinds of column: by strata where they serve, else a regression.

Ordered levels are tested for a trend within the strata (Mantel 1963), which needs far fewer rows
than their table, and assumes nothing about how the given variables act.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MIN_ROWS, Table
from distmb.jit import helper
from distmb.stats.chi_square import log_p
from distmb.stats.counts import STRATUM, Counts, N, X, Y, count, counts_of, table_size
from distmb.stats.partial_correlation import allowing_for_rare_values
from distmb.stats.routines import UNRELIABLE, Bound, Routine, call
from distmb.stats.terms import Terms, terms_of
from distmb.stats.tests.g2 import g2
from distmb.stats.workspace import Workspace

# Ordinal columns are tested by their trend, and by their table too if that is not sparse. The table
# then gets a twentieth of the level.
_ORDINAL_ROWS_PER_CELL = 20
_TABLE_HANDICAP = 6.0


class _State(NamedTuple):
    g2: Routine
    regression: Routine
    counts: Counts
    terms: Terms
    is_ordinal: np.ndarray
    worth: float
    rows_per_stratum: float


def mixed(
    regression: Callable[..., Bound], workspace: Workspace, table: Table, rows_per_cell: float
) -> Bound:
    state = _State(
        workspace.part(g2, table, rows_per_cell).routine,
        workspace.part(regression, table, rows_per_cell).routine,
        counts_of(workspace, table),
        workspace.shared(terms_of, table),
        table.is_kind("ordinal"),
        table.facts.worth,
        2 * rows_per_cell,
    )
    return workspace.bind(_test, state)


def _test(state: Sequence[_State], x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
    s = state[0]
    levels, cases = s.counts.data.levels, s.counts.data.codes.shape[1] * s.worth
    cells = table_size(levels, x, y, given)  # 0 with a continuous variable
    ordinal = s.is_ordinal[x] or s.is_ordinal[y]
    has_trend = (s.is_ordinal[x] or levels[x] == 2) and (s.is_ordinal[y] or levels[y] == 2)
    table_only = not ordinal or (not has_trend and len(given) > 0)
    by_table, table_df, rows = 0.0, UNRELIABLE, 0
    if cells and (table_only or cells * _ORDINAL_ROWS_PER_CELL <= cases):
        by_table, table_df, rows = call(s.g2, x, y, given)
        if table_df != UNRELIABLE and table_only:
            return by_table, table_df, rows
    strata = cells / (levels[x] * levels[y]) if cells else math.inf
    if ordinal and has_trend and len(given) and strata * s.rows_per_stratum <= cases:
        table = count(s.counts, x, y, given)
        rows, df = table.rows, 1 if table.rows * s.worth >= MIN_ROWS else UNRELIABLE
        statistic = _trend(table.cells) * s.worth
        statistic = allowing_for_rare_values(statistic, s.terms, x, y, rows * s.worth + 1)
    else:
        statistic, df, rows = call(s.regression, x, y, given)
    if table_df > 0 and df != UNRELIABLE:
        by_table -= _TABLE_HANDICAP
        if log_p(by_table, table_df) < log_p(statistic, df):
            return by_table, table_df, rows
    return statistic, df, rows


@helper
def _trend(cells: np.ndarray) -> float:
    """The squared sum of the strata's covariances, over its variance under independence."""
    total = variance = n = sx = sy = sxx = syy = sxy = 0.0
    for i in range(len(cells)):
        rows, x, y = float(cells[i, N]), cells[i, X], cells[i, Y]
        n, sx, sy = n + rows, sx + rows * x, sy + rows * y
        sxx, syy, sxy = sxx + rows * x * x, syy + rows * y * y, sxy + rows * x * y
        if i == len(cells) - 1 or cells[i + 1, STRATUM] != cells[i, STRATUM]:
            if n > 1:
                total += sxy - sx * sy / n
                variance += (sxx - sx * sx / n) * (syy - sy * sy / n) / (n - 1)
            n = sx = sy = sxx = syy = sxy = 0.0
    return total * total / variance if variance > 1e-9 else 0.0
