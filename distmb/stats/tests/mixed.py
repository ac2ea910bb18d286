"""The test for a table of several kinds of column: G² where it is reliable, else Fisher's z."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.stats.counts import table_size
from distmb.stats.routines import UNRELIABLE, Bound, Routine, call
from distmb.stats.tests.fisher_z import fisher_z
from distmb.stats.tests.g2 import g2
from distmb.stats.workspace import Workspace

# With fewer rows a cell than this, a trend in an ordinal column is easier to see than its table.
ORDINAL_ROWS_PER_CELL = 20


class _State(NamedTuple):
    g2: Routine
    fisher_z: Routine
    levels: np.ndarray
    is_ordinal: np.ndarray
    rows: int


def mixed(workspace: Workspace, table: Table, rows_per_cell: float) -> Bound:
    state = _State(
        workspace.part(g2, table, rows_per_cell).routine,
        workspace.part(fisher_z, table, rows_per_cell).routine,
        table.levels,
        table.is_kind("ordinal"),
        table.rows,
    )
    return workspace.bind(_test, state)


def _test(state: Sequence[_State], x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
    s = state[0]
    cells = table_size(s.levels, x, y, given)  # 0 with a continuous variable
    ordinal = s.is_ordinal[x] or s.is_ordinal[y]
    for i in range(len(given)):
        ordinal |= s.is_ordinal[given[i]]
    if cells and (not ordinal or cells * ORDINAL_ROWS_PER_CELL <= s.rows):
        statistic, df, rows = call(s.g2, x, y, given)
        if df != UNRELIABLE:
            return statistic, df, rows
    return call(s.fisher_z, x, y, given)
