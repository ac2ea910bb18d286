"""The BIC of a linear regression with Gaussian noise."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from distmb.data.table import Table
from distmb.stats.covariance import Covariances, covariances_of, partial_dependence
from distmb.stats.routines import Bound
from distmb.stats.workspace import Workspace


def gaussian_bic(workspace: Workspace, table: Table) -> Bound:
    return workspace.bind(_gain, covariances_of(workspace, table))


def _gain(
    state: Sequence[Covariances], x: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    found = partial_dependence(state[0], x, child, parents)
    rows = found.rows
    if not found.reliable:
        return -math.inf, 1, rows
    # A term explains more by chance the fewer rows are left to spare.
    penalty = found.df * math.log(rows) * rows / found.spare_rows
    cached = rows == state[0].rows  # With blanks, covariances are seldom in the cache.
    return (rows * found.loss - penalty) / 2, found.all_terms**2 // (16 if cached else 1), rows
