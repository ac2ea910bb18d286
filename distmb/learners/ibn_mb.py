"""IBN-MB: GenPC once per variable, the symmetry check, the spouse search, then orientation."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from distmb.data.knowledge import Constraints
from distmb.graph.skeleton import Associates, Searches, symmetry_check
from distmb.learners.reducer import orient, v_structures
from distmb.learners.run import Arrays, Learned, Run, default_alpha
from distmb.learners.screen import screen
from distmb.local.backward import GEN_PC, Limits, Policy, Search, backward_pc
from distmb.stats.evidence import Evidence


def ibn_mb(
    run: Run,
    alpha: float | None = None,
    *,
    budget: float | None = None,
    max_condition_size: int | None = None,
) -> Learned:
    """Learn a network from independence tests. Exact, up to equivalence, under the oracle."""
    alpha = alpha or default_alpha(run.size**2 / 2)
    limits = Limits.of(run.evidence, alpha, budget, max_condition_size)
    searches = search_neighbours(run, screen(run, limits.log_alpha), limits)
    return assemble(run, searches, symmetry_check(searches), limits)


def assemble(
    run: Run, searches: Searches, edges: np.ndarray, limits: Limits, confirm: bool = True
) -> Learned:
    store = v_structures(run, searches, edges, limits, confirm)
    return orient(run, searches, edges, store)


def search_neighbours(
    run: Run, associates: Associates, limits: Limits, policy: Policy = GEN_PC
) -> Searches:
    search = partial(backward_pc, policy=policy)
    found = run.each_variable("neighbours", search_one, run.constraints, associates, limits, search)
    return Searches(associates.lists, *found)


def search_one(
    evidence: Evidence,
    constraints: Constraints,
    associates: Associates,
    limits: Limits,
    search: Callable[..., Search],
    target: int,
) -> Arrays:
    """One search like `backward_pc`, with its results in the order of the target's list."""
    links = associates.strongest_first(target)
    candidates, log_p = associates.lists.other[links], associates.log_p[links]
    # Of two variables that are not joined, one is separated from the other by its own parents.
    may_separate = constraints.allows(candidates, np.array(target)) if constraints else None
    found = search(
        *(evidence, target, candidates, log_p, limits),
        required=associates.required(links),
        may_separate=may_separate,
    )
    back = np.argsort(links)
    return tuple(part[back] for part in found)
