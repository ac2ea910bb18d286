"""MIT (de Campos 2006): G², less a chi-square quantile for each parent."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.graph.sorting import sort_descending
from distmb.jit import helper
from distmb.stats.chi_square import quantile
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

LOG_LEVEL = math.log(1e-4)


class _State(NamedTuple):
    counts: Counts
    members: np.ndarray  # scratch
    quantiles: np.ndarray  # by degrees of freedom; 0 until first needed


def mit(workspace: Workspace, table: Table) -> Bound:
    members = np.empty(len(table.columns) + 1, np.int64)
    return workspace.bind(_gain, _State(counts_of(workspace, table), members, np.zeros(4096)))


def _gain(
    state: Sequence[_State], x: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    counts, members, quantiles = state[0]
    levels, size = counts.data.levels, len(parents)
    if table_size(levels, x, child, parents) > LARGEST_TABLE:
        return -math.inf, 1, 0
    table = count(counts, x, child, parents)
    for i in range(size):
        members[i] = parents[i]
    members[size] = x
    before = _penalty(members[:size], child, levels, quantiles)
    after = _penalty(members[: size + 1], child, levels, quantiles)
    gained = 2 * information(table, counts.data.n_log_n) - after + before
    return gained, len(table.cells), table.rows


@helper
def _penalty(parents: np.ndarray, child: int, levels: np.ndarray, quantiles: np.ndarray) -> float:
    """The parents are taken by decreasing number of levels."""
    sort_descending(parents, levels)
    total, strata = 0.0, 1
    for i in range(len(parents)):
        df = (levels[child] - 1) * (levels[parents[i]] - 1) * strata
        strata *= levels[parents[i]]
        if df < len(quantiles) and quantiles[df]:
            total += quantiles[df]
            continue
        value = quantile(LOG_LEVEL, df)
        if df < len(quantiles):
            quantiles[df] = value
        total += value
    return total
