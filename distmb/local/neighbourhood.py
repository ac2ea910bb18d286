"""One variable's search for its neighbours, with the separators of what it dropped."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.skeleton import Associates
from distmb.local.questions import Members, Questions, padded, unpadded
from distmb.local.separators import Limits, Search
from distmb.stats.statistics import Statistics, indices

# Called like `backward_pc`, with its policy already given.
OneSided = Callable[..., Search]

MOST_SEPARATORS = 512  # on record for a variable, which bounds memory when all pairs depend


class Neighbourhood(NamedTuple):
    """What a one-sided search kept, strongest first, and what it dropped, in order.

    If the record is `complete`, every other variable is marginally independent.
    """

    kept: np.ndarray
    log_p: np.ndarray
    dropped: np.ndarray
    separators: np.ndarray
    complete: np.ndarray

    @classmethod
    def without_separators(cls, members: Members) -> Neighbourhood:
        kept = sorted(members, key=members.__getitem__)
        log_p = np.array([members[v] for v in kept], float)
        return cls(indices(kept), log_p, indices([]), padded([]), np.array([False]))

    def separator(self, v: int) -> list[int] | None:
        """That of a variable which was not kept, if it is on record."""
        at = self.dropped.searchsorted(v)
        if at < len(self.dropped) and self.dropped[at] == v:
            return unpadded(self.separators[at])
        return [] if self.complete[0] else None


def neighbourhood(search: OneSided, ask: Questions, target: int) -> Neighbourhood:
    """Screen the target's candidates, and run a one-sided search over them."""
    certain, apart = (
        ask.marginal(target, ask.knowledge.required_neighbours(target)),
        ask.knowledge.kept_apart(target),
    )
    ranked = ask.dependents(target, ask.outside(target, [*certain, *apart]).nonzero()[0])
    candidates = indices([*certain, *ranked.variables])
    log_p = np.array([*certain.values(), *ranked.log_p], float)
    required = np.arange(len(candidates)) < len(certain)
    found = search(ask.statistics, target, candidates, log_p, ask.limits, required=required)
    kept, dropped = found.kept.nonzero()[0], (~found.kept).nonzero()[0]
    kept = kept[found.log_p[kept].argsort(kind="stable")]
    complete = np.array([not apart and len(dropped) <= MOST_SEPARATORS])
    dropped = dropped[candidates[dropped[:MOST_SEPARATORS]].argsort()]
    separated = candidates[dropped], found.separators[dropped]
    return Neighbourhood(candidates[kept], found.log_p[kept], *separated, complete)


def search_block(
    statistics: Statistics,
    constraints: Constraints | None,
    associates: Associates,
    limits: Limits,
    search: OneSided,
    block: np.ndarray,
) -> Search:
    """Search for some targets, which `associates` lists. The results follow those lists."""
    targets = np.repeat(block, associates.lists.degrees)
    links = np.lexsort((associates.log_p, targets))
    candidates = associates.lists.other[links]
    found = search(
        statistics,
        targets if len(block) > 1 else int(block[0]),
        candidates,
        associates.log_p[links],
        limits,
        required=associates.required(links),
        # Of two variables that are not joined, one is separated from the other by its own parents.
        may_separate=constraints.allows(candidates, targets) if constraints else None,
    )
    back = np.argsort(links)
    return Search._make(part[back] for part in found)
