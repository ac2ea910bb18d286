"""The test for a collider: a and b are separated, and adding their common neighbour joins them."""

from __future__ import annotations

import math

import numpy as np

from distmb.stats.statistics import Statistics

# The separator already speaks for a collider. Its test only confirms, so it need not be as strict
# as alpha. In a network a false collider turns two arcs; in a blanket it adds a member.
NETWORK_LEVEL = math.log(0.05)
BLANKET_LEVEL = math.log(0.01)


def collider_log_p(
    statistics: Statistics,
    a: np.ndarray,
    child: np.ndarray,
    b: np.ndarray,
    separators: np.ndarray,
    log_level: float,
) -> np.ndarray:
    """For each triple, the log p-value that shows a collider, or else NaN.

    `separators` has a row for each, padded with -1, which does not hold the child.
    """
    log_p = statistics.tests(a[:, None], b, np.column_stack([child, separators])).log_p
    log_p[log_p > log_level] = np.nan
    return log_p
