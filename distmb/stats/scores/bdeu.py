"""BDeu (Buntine 1991): the marginal likelihood of a table under a uniform Dirichlet prior."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from distmb.data.table import Table
from distmb.jit import helper
from distmb.stats.counts import (
    LARGEST_TABLE,
    Counts,
    N,
    count,
    counts_of,
    table_size,
)
from distmb.stats.routines import Bound
from distmb.stats.workspace import Workspace

EQUIVALENT_ROWS = 1.0  # the prior's weight


def bdeu(workspace: Workspace, table: Table) -> Bound:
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
    prior = EQUIVALENT_ROWS / size
    after = _log_rising(table.cells, prior) - _log_rising(table.x_totals, prior * levels[child])
    prior *= levels[x]
    before = _log_rising(table.y_totals, prior) - _log_rising(table.strata, prior * levels[child])
    return after - before, len(table.cells), table.rows


@helper
def _log_rising(entries: np.ndarray, prior: float) -> float:
    total = -len(entries) * math.lgamma(prior)
    for i in range(len(entries)):
        total += math.lgamma(prior + entries[i, N])
    return total
