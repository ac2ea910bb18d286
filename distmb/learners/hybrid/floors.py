"""Arcs that owe their place to a limit of detection.

Where a variable sits at its floor or ceiling its true value is hidden, so it no longer separates
its neighbours, and they seem to act on each other. A test may keep only the rows where it was
measured: that biases nothing, since the test is conditioned on it anyway. An arc whose ends are
separated on those rows is dropped.
"""

from __future__ import annotations

from itertools import combinations, islice

import numpy as np

from distmb.data.table import MISSING, Table
from distmb.graph.adjacency import Adjacency
from distmb.learners.hybrid import tuning
from distmb.learners.run import Run
from distmb.stats.statistics import TableStatistics


def owed_to_floors(run: Run, parents: Adjacency, flexible: np.ndarray, penalty: float) -> np.ndarray:
    """A mask of arcs."""
    owed = np.zeros(len(parents.other), bool)
    children = np.flatnonzero(flexible & (parents.degrees > 0))
    if len(children):
        owed[np.isin(parents.owner, children)] = run.each_variable(
            "strengths", _judge_parents, parents, parents.both_ways(), penalty, variables=children
        )
    return owed


def _judge_parents(
    statistics: TableStatistics, parents: Adjacency, near: Adjacency, penalty: float, v: int
) -> np.ndarray:
    table, own = statistics.table, parents.of(v).tolist()
    clipped = {}
    for w in near.of(v).tolist():
        if (rows := statistics.workspace.shared(_clipped_rows, table, w)) is not None:
            clipped[w] = rows
    owed = np.zeros(len(own), bool)
    for i, u in enumerate(own if clipped else ()):
        between = sorted(clipped.keys() & {*near.of(u).tolist(), *own} - {u})
        others = [w for w in own if w != u]
        sets = [s for size in (1, 2, 3) for s in islice(combinations(between, size), 10)]
        for given in dict.fromkeys([tuple(others), *sets, *(tuple(sorted({*s, *others})) for s in sets)]):
            if hidden := [clipped[w] for w in given if w in clipped]:
                owed[i] = owed[i] or _vanishes(statistics, v, u, list(given), ~np.any(hidden, axis=0), penalty)
    return owed


def _vanishes(
    statistics: TableStatistics, v: int, u: int, given: list[int], measured: np.ndarray, penalty: float
) -> bool:
    """Whether a dependence that these rows should be enough to show is absent from them."""
    expected = statistics.gains(v, [u], given).item() * measured.mean()
    if expected < 0:
        return False
    clear = statistics.of(statistics.table.select([v, u, *given]).take(measured))
    found = clear.gains(0, [1], range(2, len(clear))).item()
    return -np.inf < found < min(penalty, expected / 4)


def _clipped_rows(table: Table, v: int) -> np.ndarray | None:
    """The rows at an end of a measurement that holds far more of them than any value inside."""
    codes = table.codes[v]
    if table.levels[v]:
        return None
    values, counts = np.unique(codes[codes != MISSING], return_counts=True)
    least = max(tuning.FLOOR_SHARE * len(codes), 5 * counts[1:-1].max(initial=len(codes) // 1000))
    ends = values[[0, -1]][counts[[0, -1]] > least]
    return np.isin(codes, ends) if len(ends) and len(values) > 2 else None
