"""Test a variable against all the columns of a wide table, a block of them to a task."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.learners.run import Run, join
from distmb.stats.statistics import Outcomes, Statistics

COLUMNS_A_TASK = 2048


class Scan(NamedTuple):
    target: int
    others: np.ndarray
    given: Sequence[int]


def scan_in_blocks(run: Run, scans: Sequence[Scan], cutoff: float) -> list[Outcomes]:
    """The outcomes of each scan. A log p-value above `cutoff` may come back as 0."""
    items, bounds = [], [0]
    for scan in scans:
        for start in range(0, max(len(scan.others), 1), COLUMNS_A_TASK):
            items.append(scan._replace(others=scan.others[start : start + COLUMNS_A_TASK]))
        bounds.append(len(items))
    parts = run.map(
        "scan", _scan, items, cutoff, label=lambda s: run.label([s.target]), returns=Outcomes
    )
    return [join(parts[bounds[i] : bounds[i + 1]]) for i in range(len(scans))]


def _scan(statistics: Statistics, cutoff: float, scan: Scan) -> Outcomes:
    return statistics.scan(*scan, cutoff)
