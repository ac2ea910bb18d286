"""GS (Margaritis and Thrun 1999): a whole network from any algorithm's blankets."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import REQUIRED, Associates, Searches, symmetry_check
from distmb.learners.blankets.found import Found
from distmb.learners.blankets.search import BlanketRun
from distmb.learners.learned import Drafts
from distmb.learners.orientation import orient, spanning_forest
from distmb.learners.run import Run
from distmb.learners.screen import Pairs, associates_of
from distmb.learners.v_structures import v_structures
from distmb.local.questions import Members
from distmb.local.separators import Limits, Search, find_separators
from distmb.stats.statistics import Statistics, indices


def gs(
    algorithm: Callable[..., list[Found]],
    run: Run,
    alpha: float | None = None,
    *,
    budget: float | None = None,
    max_condition_size: int | None = None,
    **own: Any,
) -> Drafts:
    """Join two variables in each other's blanket, unless part of the smaller one separates them."""
    job = BlanketRun(run, run.size**2 / 2, alpha, budget, max_condition_size)
    blankets = [found.members for found in algorithm(job, list(range(run.size)), **own)]
    yield lambda: spanning_forest(run, _associates(run, blankets, mutual=False))
    associates = _associates(run, blankets, mutual=True)
    arguments = associates, _strongest_first(blankets), job.limits
    found = run.each_variable("separators", _separate, *arguments, returns=Search)
    searches = Searches(associates.lists, *found)
    edges = symmetry_check(searches)
    store = v_structures(run, searches, edges, job.limits)
    yield partial(orient, run, searches, edges, store)


def _strongest_first(blankets: list[Members]) -> Adjacency:
    members = [v for blanket in blankets for v in sorted(blanket, key=blanket.__getitem__)]
    return Adjacency.of_sizes(indices([len(blanket) for blanket in blankets]), indices(members))


def _associates(run: Run, blankets: list[Members], mutual: bool) -> Associates:
    """The pairs that knowledge requires, and those that it allows and the blankets hold."""
    weaker = {
        (a, b): max(log_p, blankets[b].get(a, log_p))
        for a, members in enumerate(blankets)
        for b, log_p in members.items()
        if (a < b if a in blankets[b] else not mutual)
    }
    a, b = indices(list(weaker)).reshape(-1, 2).T
    log_p = np.minimum(np.array(list(weaker.values()), float), 0)
    allowed = run.constraints.allows_edge(a, b)
    return associates_of(run, [Pairs(a[allowed], b[allowed], log_p[allowed])])


def _separate(
    statistics: Statistics, associates: Associates, blankets: Adjacency, limits: Limits, v: int
) -> Search:
    """Test v's links to those with a larger blanket. The others are left to their other end."""
    others, log_p = associates.lists.of(v), associates.log_p[associates.lists.span(v)].copy()
    size, sizes = len(blankets.of(v)), blankets.start[others + 1] - blankets.start[others]
    untested = log_p != REQUIRED
    mine = untested & ((size < sizes) | ((size == sizes) & (v < others)))
    search = find_separators(statistics, v, others[mine].tolist(), blankets.of(v).tolist(), limits)
    kept = np.ones(len(others), bool)
    separators = np.full((len(others), search.separators.shape[1]), -1, np.int32)
    kept[mine], untested[mine], separators[mine] = search.kept, search.untested, search.separators
    log_p[mine] = np.maximum(log_p[mine], search.log_p)
    return Search(kept, untested, log_p, separators)
