"""The skeleton of PC-stable (Colombo and Maathuis 2014)."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from distmb.graph.skeleton import Associates, Searches
from distmb.local.genpc import RECOGNIZE_PC, backward_pc
from distmb.local.neighbourhood import OneSided
from distmb.local.separators import Limits, Search

# Runs a one-sided search for every variable, on its associates.
SearchAll = Callable[[Associates, Limits, OneSided], Search | Searches]


def pc_skeleton(
    associates: Associates, limits: Limits, search_all: SearchAll
) -> tuple[Searches, np.ndarray]:
    """Thin a graph with ever larger separators, freezing the neighbours at each size.

    Returns the record of the tests, and a mask of the links that are left.
    """
    searches = Searches.before_any_test(associates)
    edges, mirror = searches.kept.copy(), searches.mirror()
    searches.untested[:] = False
    for size in range(1, limits.max_size + 1):
        left = Associates(associates.lists.where(edges), associates.log_p[edges])
        if left.lists.degrees.max() <= size:
            break
        this_size = limits._replace(budget=limits.budget >> size - 1, max_size=size)
        found = search_all(
            left, this_size, partial(backward_pc, policy=RECOGNIZE_PC, first_size=size)
        )
        separators = np.full((len(edges), size), -1)
        separators[:, :-1] = searches.separators
        separators[edges, : found.separators.shape[1]] = found.separators
        searches = searches._replace(separators=separators)
        searches.kept[edges] = found.kept
        searches.untested[edges] = found.untested
        searches.log_p[edges] = np.maximum(searches.log_p[edges], found.log_p)
        edges = searches.kept & searches.kept[mirror]
        if not this_size.budget:
            break
    return searches, edges
