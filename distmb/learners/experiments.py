"""The directions that experiments fix (Hauser and Bühlmann 2012)."""

from __future__ import annotations

import numpy as np

from distmb.data.table import MIN_ROWS, Table
from distmb.graph.adjacency import Adjacency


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
