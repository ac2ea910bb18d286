"""The tests for a table of several kinds of column: G² where it serves, else a regression."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.stats.chi_square import log_p
from distmb.stats.counts import table_size
from distmb.stats.routines import UNRELIABLE, Bound, Routine, call
from distmb.stats.tests.g2 import g2
from distmb.stats.workspace import Workspace

# Ordinal columns are tested by their trend, and by their table too if that is not sparse. The table
# then gets a twentieth of the level.
_ORDINAL_ROWS_PER_CELL = 20
_TABLE_HANDICAP = 6.0


class _State(NamedTuple):
    g2: Routine
    regression: Routine
    levels: np.ndarray
    is_ordinal: np.ndarray
    cases: float


def mixed(
    regression: Callable[..., Bound], workspace: Workspace, table: Table, rows_per_cell: float
) -> Bound:
    state = _State(
        workspace.part(g2, table, rows_per_cell).routine,
        workspace.part(regression, table, rows_per_cell).routine,
        table.levels,
        table.is_kind("ordinal"),
        table.rows * table.facts.worth,
    )
    return workspace.bind(_test, state)


def _test(state: Sequence[_State], x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
    s = state[0]
    cells = table_size(s.levels, x, y, given)  # 0 with a continuous variable
    ordinal = s.is_ordinal[x] or s.is_ordinal[y]
    for i in range(len(given)):
        ordinal |= s.is_ordinal[given[i]]
    by_table, table_df, rows = 0.0, UNRELIABLE, 0
    if cells and (not ordinal or cells * _ORDINAL_ROWS_PER_CELL <= s.cases):
        by_table, table_df, rows = call(s.g2, x, y, given)
        if table_df != UNRELIABLE and not ordinal:
            return by_table, table_df, rows
    statistic, df, rows = call(s.regression, x, y, given)
    if table_df > 0 and df != UNRELIABLE:
        by_table -= _TABLE_HANDICAP
        if log_p(by_table, table_df) < log_p(statistic, df):
            return by_table, table_df, rows
    return statistic, df, rows
