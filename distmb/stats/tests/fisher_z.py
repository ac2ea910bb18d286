"""Fisher's z test of a partial correlation, and Bartlett's test where a side has several terms."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from distmb.data.table import Table
from distmb.stats.covariance import Covariances, covariances_of, partial_dependence
from distmb.stats.routines import UNRELIABLE, Bound
from distmb.stats.workspace import Workspace


def fisher_z(workspace: Workspace, table: Table, rows_per_cell: float) -> Bound:
    return workspace.bind(_test, covariances_of(workspace, table))


def _test(
    state: Sequence[Covariances], x: int, y: int, given: np.ndarray
) -> tuple[float, int, int]:
    found = partial_dependence(state[0], x, y, given)
    if not found.reliable:
        return 0.0, UNRELIABLE, found.rows
    if found.df == 1:
        z = math.log1p(math.sqrt(-math.expm1(-found.loss))) + found.loss / 2  # atanh(r)
        return (found.rows - found.given_terms - 3) * z * z, 1, found.rows
    return found.spare_rows * found.loss, found.df, found.rows
