"""PC-stable (Colombo and Maathuis 2014), the baseline."""

from __future__ import annotations

from functools import partial

from distmb.learners.ibn_mb import network_limits, search_neighbours
from distmb.learners.learned import Drafts
from distmb.learners.orientation import orient, spanning_forest
from distmb.learners.run import Run
from distmb.learners.screen import screen
from distmb.learners.v_structures import v_structures
from distmb.local.pc_stable import pc_skeleton


def pc_stable(
    run: Run,
    alpha: float | None = None,
    *,
    budget: float | None = None,
    max_condition_size: int | None = None,
) -> Drafts:
    """Thin the graph with ever larger separators, freezing the neighbours at each size."""
    limits = network_limits(run, alpha, budget, max_condition_size)
    associates = screen(run, limits.log_alpha)
    yield partial(spanning_forest, run, associates)
    searches, edges = pc_skeleton(associates, limits, partial(search_neighbours, run))
    store = v_structures(run, searches, edges, limits, confirm=False)
    yield partial(orient, run, searches, edges, store)
