"""IBN-MB (2020): a network from independence tests, by one local search for each variable."""

from __future__ import annotations

from functools import partial

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.skeleton import Associates, Searches, symmetry_check
from distmb.learners.learned import Drafts
from distmb.learners.orientation import orient, spanning_forest
from distmb.learners.run import Run, default_alpha, join
from distmb.learners.screen import screen
from distmb.learners.v_structures import v_structures
from distmb.local.genpc import backward_pc
from distmb.local.neighbourhood import OneSided, search_block
from distmb.local.separators import Limits, Search
from distmb.stats.statistics import Statistics, TableStatistics


def ibn_mb(
    run: Run,
    alpha: float | None = None,
    search: OneSided = backward_pc,
    *,
    budget: float | None = None,
    max_condition_size: int | None = None,
) -> Drafts:
    """Exact, up to equivalence, under the oracle. `search` may take the place of GenPC."""
    limits = network_limits(run, alpha, budget, max_condition_size)
    associates = screen(run, limits.log_alpha)
    yield partial(spanning_forest, run, associates)
    searches = search_neighbours(run, associates, limits, search)
    edges = symmetry_check(searches)
    store = v_structures(run, searches, edges, limits)
    yield partial(orient, run, searches, edges, store)


def network_limits(
    run: Run, alpha: float | None, budget: float | None, max_size: int | None
) -> Limits:
    return Limits.of(run.statistics, alpha or default_alpha(run.size**2 / 2), budget, max_size)


def search_neighbours(
    run: Run, associates: Associates, limits: Limits, search: OneSided = backward_pc
) -> Searches:
    """Each variable's one-sided search for its parents and children."""
    # The backward search takes many targets at a call. A test in Python may fail, though, and the
    # error must then name its one variable.
    backward = getattr(search, "func", search) is backward_pc
    together = backward and isinstance(run.statistics, TableStatistics)
    parts = run.parts(run.size) if together else [slice(v, v + 1) for v in range(run.size)]
    found = run.map(
        "neighbours",
        _search_part,
        [(part, associates.part(part)) for part in parts],
        run.constraints,
        limits,
        search,
        label=lambda item: run.label(range(run.size)[item[0]]),
        returns=Search,
    )
    return Searches(associates.lists, *join(found))


def _search_part(
    statistics: Statistics,
    constraints: Constraints,
    limits: Limits,
    search: OneSided,
    item: tuple[slice, Associates],
) -> Search:
    part, associates = item
    targets = np.arange(part.start, part.stop)
    return search_block(statistics, constraints, associates, limits, search, targets)
