"""PC-stable (Colombo and Maathuis 2014), the baseline."""

from __future__ import annotations

from functools import partial

import numpy as np

from distmb.graph.skeleton import Associates, Searches
from distmb.learners.ibn_mb import assemble, network_limits, search_neighbours
from distmb.learners.run import Learned, Run
from distmb.learners.screen import screen
from distmb.local.backward import RECOGNIZE_PC, backward_pc


def pc_stable(
    run: Run,
    alpha: float | None = None,
    *,
    budget: float | None = None,
    max_condition_size: int | None = None,
) -> Learned:
    """Thin the graph with ever larger separators, freezing the neighbours at each size."""
    limits = network_limits(run, alpha, budget, max_condition_size)
    lists, log_p = associates = screen(run, limits.log_alpha)
    searches = Searches.before_any_test(associates)
    edges, mirror = searches.kept.copy(), searches.mirror()
    searches.untested[:] = False
    for size in range(1, limits.max_size + 1):
        left = Associates(lists.where(edges), log_p[edges])
        if left.lists.degrees.max() <= size:
            break
        step = limits._replace(budget=limits.budget >> size - 1, max_size=size)
        search = partial(backward_pc, policy=RECOGNIZE_PC, first_size=size)
        _, kept, untested, weakest, separators = search_neighbours(run, left, step, search)
        wider = np.pad(searches.separators, [(0, 0), (0, 1)], constant_values=-1)
        wider[edges, : separators.shape[1]] = separators
        searches.kept[edges] = kept
        searches.untested[edges] = untested
        searches.log_p[edges] = np.maximum(searches.log_p[edges], weakest)
        searches = searches._replace(separators=wider)
        edges = searches.kept & searches.kept[mirror]
        if not step.budget:
            break
    return assemble(run, searches, edges, limits, confirm=False)
