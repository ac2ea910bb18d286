"""IBN-MB: GenPC once per variable, the symmetry check, the spouse search, then orientation."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from distmb.data.knowledge import Constraints
from distmb.graph.skeleton import Associates, Searches, symmetry_check
from distmb.learners.reducer import orient, v_structures
from distmb.learners.run import Arrays, Learned, Run, default_alpha, join
from distmb.learners.screen import screen
from distmb.local.backward import Limits, Search, backward_pc
from distmb.stats.evidence import Evidence, TableEvidence


def ibn_mb(
    run: Run,
    alpha: float | None = None,
    *,
    budget: float | None = None,
    max_condition_size: int | None = None,
) -> Learned:
    """Learn a network from independence tests. Exact, up to equivalence, under the oracle."""
    limits = network_limits(run, alpha, budget, max_condition_size)
    searches = search_neighbours(run, screen(run, limits.log_alpha), limits)
    return assemble(run, searches, symmetry_check(searches), limits)


def network_limits(
    run: Run, alpha: float | None, budget: float | None, max_size: int | None
) -> Limits:
    return Limits.of(run.evidence, alpha or default_alpha(run.size**2 / 2), budget, max_size)


def assemble(
    run: Run, searches: Searches, edges: np.ndarray, limits: Limits, confirm: bool = True
) -> Learned:
    store = v_structures(run, searches, edges, limits, confirm)
    return orient(run, searches, edges, store)


def search_neighbours(
    run: Run,
    associates: Associates,
    limits: Limits,
    search: Callable[..., Search] = backward_pc,
    batched: bool = True,
) -> Searches:
    """Each variable's one-sided search.

    `search` is called like `backward_pc`, and if `batched` takes several targets as that does.
    """
    # Python code may fail, and must then name its one variable.
    together = batched and isinstance(run.evidence, TableEvidence)
    blocks = run.blocks() if together else list(np.arange(run.size)[:, None])
    arguments = run.constraints, associates, limits, search
    found = run.map("neighbours", _search_block, blocks, *arguments, label=run.label)
    return Searches(associates.lists, *join(found))


def _search_block(
    evidence: Evidence,
    constraints: Constraints,
    associates: Associates,
    limits: Limits,
    search: Callable[..., Search],
    block: np.ndarray,
) -> Arrays:
    """The results come in the order of the targets' lists."""
    bounds = associates.lists.start[block[0] : block[-1] + 2]
    targets = np.repeat(block, np.diff(bounds))
    links = bounds[0] + np.lexsort((associates.log_p[bounds[0] : bounds[-1]], targets))
    candidates = associates.lists.other[links]
    found = search(
        evidence,
        targets if len(block) > 1 else int(block[0]),
        candidates,
        associates.log_p[links],
        limits,
        required=associates.required(links),
        # Of two variables that are not joined, one is separated from the other by its own parents.
        may_separate=constraints.allows(candidates, targets) if constraints else None,
    )
    back = np.argsort(links)
    return tuple(part[back] for part in found)
