"""Fisher's z test of a partial correlation, and Bartlett's test where a side has several terms."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from distmb.data.table import Table
from distmb.jit import helper
from distmb.stats.partial_correlation import (
    NO_CURVES,
    Dependence,
    PartialCorrelation,
    allowing_for_rare_values,
    dependence,
    partial_correlation_of,
)
from distmb.stats.routines import UNRELIABLE, Bound
from distmb.stats.workspace import Workspace


def fisher_z(workspace: Workspace, table: Table, rows_per_cell: float) -> Bound:
    return workspace.bind(_test, partial_correlation_of(workspace, table))


def _test(
    state: Sequence[PartialCorrelation], x: int, y: int, given: np.ndarray
) -> tuple[float, int, int]:
    found = dependence(state[0], x, y, given, NO_CURVES)
    if not found.reliable:
        return 0.0, UNRELIABLE, found.rows
    statistic = allowing_for_rare_values(line_statistic(found), state[0].terms, x, y, found.cases)
    return statistic, found.df, found.rows


@helper
def line_statistic(found: Dependence) -> float:
    if found.df != 1:
        return found.spare * found.loss
    z = math.log1p(math.sqrt(-math.expm1(-found.loss))) + found.loss / 2  # atanh(r)
    return (found.cases - found.given_terms - 3) * z * z
