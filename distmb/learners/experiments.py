"""The directions that experiments fix (Hauser and Bühlmann 2012)."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distmb.data.constraints import Constraints
from distmb.data.table import MIN_ROWS, Table
from distmb.graph.adjacency import Adjacency
from distmb.stats.statistics import Statistics, TableStatistics, indices


def fixed_by_experiments(table: Table, arcs: Adjacency) -> np.ndarray:
    """For each arc, whether some rows had one of its ends set by hand and not the other."""
    fixed, masks = np.zeros(len(arcs.other), bool), table.facts.set_by_hand
    if masks:
        untouched, names = np.zeros(table.rows, bool), table.names
        for arc, (a, b) in enumerate(zip(arcs.other.tolist(), arcs.owner.tolist(), strict=True)):
            if names[a] in masks or names[b] in masks:
                differ = masks.get(names[a], untouched) != masks.get(names[b], untouched)
                fixed[arc] = np.count_nonzero(differ) * table.facts.worth >= MIN_ROWS
    return fixed


def with_experiments(
    constraints: Constraints, statistics: Statistics, skeleton: Adjacency
) -> Constraints:
    """For the learners without a score: the knowledge, and the direction of each such edge.

    Setting the effect breaks an edge and setting the cause does not. So a parent tells more about
    its child, where that was not set, than the child tells about the parent.
    """
    if not isinstance(statistics, TableStatistics) or not statistics.table.facts.set_by_hand:
        return constraints
    a, b = skeleton.owner, skeleton.other
    free = (a < b) & constraints.allows(a, b) & constraints.allows(b, a)
    wrong = [
        (v, u) if statistics.gains(v, [u]) > statistics.gains(u, [v]) else (u, v)
        for u, v in np.column_stack([a, b])[
            free & fixed_by_experiments(statistics.table, skeleton)
        ].tolist()
    ]
    return replace(
        constraints, forbidden=np.vstack([constraints.forbidden, indices(wrong).reshape(-1, 2)])
    )
