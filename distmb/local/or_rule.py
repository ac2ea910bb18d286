"""The neighbours of MBOR and HPC: find a small superset, then let either side vouch for an edge."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from distmb.local.genpc import GEN_PC, backward_pc
from distmb.local.neighbourhood import Neighbourhood, neighbourhood
from distmb.local.questions import Members, Questions, unpadded
from distmb.local.separators import Limits, Search, SeparatorSearch
from distmb.stats.statistics import Statistics

Grower = Callable[[Questions, int, np.ndarray | None], Members]


def neighbours_within(
    grow: Grower,
    ask: Questions,
    target: int,
    within: np.ndarray | None = None,
    only: int | None = None,
) -> Members:
    """The members of the target's blanket that no subset of that blanket separates from it.

    With `only`, the other members are not examined.
    """
    members = grow(ask, target, within)
    certain, apart = (
        ask.knowledge.required_neighbours(target),
        set(ask.knowledge.kept_apart(target)),
    )
    suspects = [v for v in members if v not in certain and v not in apart and only in (None, v)]
    search = ask.separators(target, suspects, members)
    weakest = np.where(search.log_p > -np.inf, search.log_p, [members[v] for v in suspects])
    found = zip(suspects, search.kept, weakest.tolist(), strict=True)
    return {v: members[v] for v in certain} | {v: log_p for v, kept, log_p in found if kept}


def or_rule(grow: Grower, ask: Questions, target: int) -> Members:
    """Those that the target takes for neighbours within a superset, and those that take it."""
    first = neighbourhood(_by_single_variables, ask, target)
    superset = ~ask.outside(target, [*first.kept.tolist(), *_possible_spouses(ask, target, first)])

    def neighbours(v: int, only: int | None = None) -> Members:
        return neighbours_within(grow, ask, v, superset & ask.outside(v), only)

    members = neighbours(target)
    for v in first.kept.tolist():
        if v not in members and target in (theirs := neighbours(v, only=target)):
            members[v] = theirs[target]
    return members


def _by_single_variables(
    statistics: Statistics,
    target: int,
    candidates: np.ndarray,
    log_p: np.ndarray,
    limits: Limits,
    required: np.ndarray,
) -> Search:
    limits = limits._replace(max_size=min(limits.max_size, 1))
    return backward_pc(statistics, target, candidates, log_p, limits, GEN_PC, required=required)


def _possible_spouses(ask: Questions, target: int, first: Neighbourhood) -> set[int]:
    """What one of the first neighbours makes dependent, unless another such variable undoes it."""
    dropped, separators = first.dropped.tolist(), [unpadded(row) for row in first.separators]
    unrelated = ask.outside(target, [*first.kept.tolist(), *dropped]).nonzero()[0]
    limits = ask.limits._replace(max_size=min(ask.limits.max_size, 2))
    spouses: set[int] = set()
    for x in first.kept.tolist():
        if not ask.knowledge.allows(target, x):
            continue
        ranked = ask.dependents(target, unrelated, [x])
        sets = {y: [*z, x] for y, z in zip(dropped, separators, strict=True) if x not in z}
        tested = zip(sets, ask.each(target, list(sets), list(sets.values())), strict=True)
        found = ranked.variables + [y for y, log_p in tested if log_p <= ask.log_alpha]
        places = list(range(len(found)))
        search = SeparatorSearch(
            ask.statistics, target, [*found, x], np.zeros(len(found) + 1), limits
        )
        spouses.update(found[i] for i in search.purge(places[::-1], places, newest=len(found)))
    return spouses
