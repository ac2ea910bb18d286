"""The G² test for columns with levels, with the degrees of freedom of the observed strata."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MIN_ROWS, Table
from distmb.jit import helper
from distmb.stats.counts import (
    LARGEST_TABLE,
    X_TOTAL,
    Counted,
    Counts,
    N,
    Y,
    count,
    counts_of,
    table_size,
)
from distmb.stats.routines import UNRELIABLE, Bound
from distmb.stats.workspace import Workspace

ROWS_PER_CELL = 5.0  # A conditional test with fewer is unreliable.


class _State(NamedTuple):
    counts: Counts
    rows_per_cell: float
    worth: float  # of a row, in cases


def g2(workspace: Workspace, table: Table, rows_per_cell: float) -> Bound:
    return workspace.bind(
        _test, _State(counts_of(workspace, table), rows_per_cell, table.facts.worth)
    )


def _test(state: Sequence[_State], x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
    counts, rows_per_cell, worth = state[0]
    size = table_size(counts.data.levels, x, y, given)
    needed = rows_per_cell * size / worth
    if size > LARGEST_TABLE or (len(given) and needed > counts.data.codes.shape[1]):
        return 0.0, UNRELIABLE, 0
    table = count(counts, x, y, given)
    if table.rows * worth < MIN_ROWS or (len(given) and needed > table.rows):
        return 0.0, UNRELIABLE, table.rows
    statistic = 2 * information(table, counts.data.n_log_n)
    if needed > table.rows:
        # Leaving such pairs untested would join all columns of many levels. In a sparse table
        # G² overstates where Pearson's statistic does not, and the reverse: take the smaller.
        other = _pearson(table)
        statistic = other if other < statistic else statistic
    return statistic * worth, table.df, table.rows


@helper
def information(table: Counted, n_log_n: np.ndarray) -> float:
    """The rows times the conditional mutual information of x and y, which is half of G²."""
    total = 0.0
    for i in range(len(table.cells)):
        total += n_log_n[table.cells[i, N]]
    for i in range(len(table.x_totals)):
        total -= n_log_n[table.x_totals[i, N]]
    for i in range(len(table.y_totals)):
        total -= n_log_n[table.y_totals[i, N]]
    for i in range(len(table.strata)):
        total += n_log_n[table.strata[i, N]]
    return total if total > 0 and table.df else 0.0


@helper
def _pearson(table: Counted) -> float:
    """For a table of one stratum."""
    cells, total, y = table.cells, 0.0, 0
    for i in range(len(cells)):
        y += table.y_totals[y, Y] != cells[i, Y]
        x_total, y_total = table.x_totals[cells[i, X_TOTAL], N], table.y_totals[y, N]
        total += cells[i, N] * cells[i, N] / (x_total * y_total)
    return table.rows * (total - 1)
