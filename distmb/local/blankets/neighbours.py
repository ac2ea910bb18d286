"""One variable's search for its neighbours, and the test for a collider."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distmb.local.backward import Search
from distmb.local.blankets.inquiry import Inquiry, Members, padded, unpadded
from distmb.stats.evidence import indices

# Called like `backward_pc`, with its policy already given.
OneSided = Callable[..., Search]
# Two variables, a neighbour of both, and the separator of the two if one is on record.
Triple = tuple[int, int, int, list[int] | None]

MOST_SEPARATORS = 512  # on record for a variable, which bounds memory when all pairs depend
_CONFIRMATION = 0.01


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


def neighbourhood(search: OneSided, ask: Inquiry, target: int) -> Neighbourhood:
    """Screen the target's candidates, and run a one-sided search over them."""
    certain, apart = ask.marginal(target, ask.required_neighbours(target)), ask.kept_apart(target)
    ranked = ask.dependents(target, ask.outside(target, [*certain, *apart]).nonzero()[0])
    candidates = indices([*certain, *ranked.variables])
    log_p = np.array([*certain.values(), *ranked.log_p], float)
    required = np.arange(len(candidates)) < len(certain)
    found = search(ask.evidence, target, candidates, log_p, ask.limits, required=required)
    kept, dropped = found.kept.nonzero()[0], (~found.kept).nonzero()[0]
    kept = kept[found.log_p[kept].argsort(kind="stable")]
    complete = np.array([not apart and len(dropped) <= MOST_SEPARATORS])
    dropped = dropped[candidates[dropped[:MOST_SEPARATORS]].argsort()]
    separated = candidates[dropped], found.separators[dropped]
    return Neighbourhood(candidates[kept], found.log_p[kept], *separated, complete)


def colliders(ask: Inquiry, triples: list[Triple], pools: dict[int, list[int]]) -> np.ndarray:
    """For each a, child and b: the log p-value that shows a collider, or else NaN.

    Adding the child to a separator of a and b must make them dependent. A separator that is not
    on record is sought in a's pool.
    """
    wanted: dict[int, dict[int, None]] = {}
    for a, _, b, separator in triples:
        if separator is None:
            wanted.setdefault(a, {})[b] = None
    found = {}
    for a, others in wanted.items():
        search = ask.separators(a, list(others), pools[a])
        for b, kept, row in zip(others, search.kept, search.separators, strict=True):
            found[a, b] = None if kept else unpadded(row)
    tested, sets = [], []
    for i, (a, child, b, separator) in enumerate(triples):
        separator = found[a, b] if separator is None else separator
        if separator is not None and child not in separator:
            tested.append(i)
            sets.append([*separator, child])
    log_p = np.full(len(triples), np.nan)
    if tested:
        ends = indices([triples[i][:3:2] for i in tested])
        log_p[tested] = ask.evidence.tests(ends[:, 1:], ends[:, 0], padded(sets)).log_p
    log_p[log_p > ask.looser(_CONFIRMATION)] = np.nan
    return log_p
