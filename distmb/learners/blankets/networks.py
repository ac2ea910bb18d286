"""Whole networks from the blanket algorithms, through IBN-MB's gather and reducer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import REQUIRED, Associates, Searches, symmetry_check
from distmb.learners.blankets.answers import members_of
from distmb.learners.blankets.fan import Fan
from distmb.learners.ibn_mb import assemble, search_neighbours
from distmb.learners.reducer import spanning_forest
from distmb.learners.run import Arrays, Learned, Run
from distmb.learners.screen import screen
from distmb.local.backward import Limits
from distmb.local.blankets.inquiry import Members
from distmb.local.blankets.neighbours import OneSided
from distmb.local.blankets.sieve import find_separators
from distmb.stats.evidence import Evidence, indices


def from_neighbours(
    search: OneSided,
    run: Run,
    alpha: float | None = None,
    *,
    budget: float | None = None,
    max_condition_size: int | None = None,
) -> Learned:
    """IBN-MB with another one-sided search in place of GenPC."""
    limits = Fan(run, run.size**2 / 2, alpha, budget, max_condition_size).limits
    associates = screen(run, limits.log_alpha)
    searches = search_neighbours(run, associates, limits, search, batched=False)
    return assemble(run, searches, symmetry_check(searches), limits)


def from_blankets(
    algorithm: Callable[..., list[Any]],
    run: Run,
    alpha: float | None = None,
    *,
    budget: float | None = None,
    max_condition_size: int | None = None,
    **own: Any,
) -> Learned:
    """GS (Margaritis and Thrun 1999), with any algorithm's blankets.

    Two variables in each other's blanket are joined unless part of the smaller one separates them.
    """
    fan = Fan(run, run.size**2 / 2, alpha, budget, max_condition_size)
    blankets = [
        members_of(v, b) for v, b in enumerate(algorithm(fan, list(range(run.size)), **own))
    ]
    run.best_so_far = lambda: spanning_forest(run, _associates(run, blankets, mutual=False))
    associates = _associates(run, blankets, mutual=True)
    pools = [sorted(members, key=members.__getitem__) for members in blankets]
    flat = indices([v for pool in pools for v in pool])
    pool_lists = Adjacency.of_sizes(indices([len(pool) for pool in pools]), flat)
    found = run.each_variable("separators", _separate, associates, pool_lists, fan.limits)
    searches = Searches(associates.lists, *found)
    return assemble(run, searches, symmetry_check(searches), fan.limits)


def _associates(run: Run, blankets: list[Members], mutual: bool) -> Associates:
    """The pairs that knowledge requires, and those that it allows and the blankets hold."""
    log_p = {
        (min(a, b), max(a, b)): max(value, blankets[b].get(a, value))
        for a, members in enumerate(blankets)
        for b, value in members.items()
        if a in blankets[b] or not mutual
    }
    log_p |= {(min(arc), max(arc)): REQUIRED for arc in run.constraints.required.tolist()}
    a, b = indices(list(log_p)).reshape(-1, 2).T
    a, b, values = np.append(a, b), np.append(b, a), np.tile(list(log_p.values()), 2)
    (links,) = (run.constraints.allows(a, b) | run.constraints.allows(b, a)).nonzero()
    links = links[np.lexsort((b[links], a[links]))]
    return Associates(Adjacency.of_pairs(run.size, a[links], b[links]), values[links])


def _separate(
    evidence: Evidence, associates: Associates, pools: Adjacency, limits: Limits, v: int
) -> Arrays:
    """v's links. Where the other end has the smaller blanket, v has no objection and no test."""
    others, log_p = associates.lists.of(v), associates.log_p[associates.lists.span(v)].copy()
    size, sizes = len(pools.of(v)), pools.start[others + 1] - pools.start[others]
    untested = log_p != REQUIRED
    mine = untested & ((size < sizes) | ((size == sizes) & (v < others)))
    search = find_separators(evidence, v, others[mine].tolist(), pools.of(v).tolist(), limits)
    kept = np.ones(len(others), bool)
    separators = np.full((len(others), search.separators.shape[1]), -1, np.int32)
    kept[mine], untested[mine], separators[mine] = search.kept, search.untested, search.separators
    log_p[mine] = np.maximum(log_p[mine], search.log_p)
    return kept, untested, log_p, separators
