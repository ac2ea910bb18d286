"""The BIC of a table: its log-likelihood, less half of ln N for each parameter."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from distmb.data.table import Table
from distmb.stats.counts import (
    LARGEST_TABLE,
    Counts,
    count,
    counts_of,
    table_size,
)
from distmb.stats.routines import Bound
from distmb.stats.tests.g2 import information
from distmb.stats.workspace import Workspace


def bic(workspace: Workspace, table: Table) -> Bound:
    return workspace.bind(_gain, counts_of(workspace, table))


def _gain(
    state: Sequence[Counts], x: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    counts = state[0]
    levels = counts.data.levels
    size = table_size(levels, x, child, parents)
    if size > LARGEST_TABLE:
        return -math.inf, 1, 0
    table = count(counts, x, child, parents)
    new_parameters = size * (1 - 1 / levels[x]) * (1 - 1 / levels[child])
    penalty = math.log(table.rows + (table.rows == 0)) / 2 * new_parameters
    return information(table, counts.data.n_log_n) - penalty, len(table.cells), table.rows
