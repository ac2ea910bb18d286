"""The gather: one-sided searches become a skeleton, with a separator for each pair that fell."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency

REQUIRED = -1e300  # the log p-value of an edge that knowledge requires


class Associates(NamedTuple):
    """Mutual, sorted lists, with each link's marginal log p-value."""

    lists: Adjacency
    log_p: np.ndarray

    def strongest_first(self, v: int) -> np.ndarray:
        """v's links."""
        return self.lists.start[v] + np.argsort(self.log_p[self.lists.span(v)], kind="stable")

    def required(self, links: np.ndarray) -> np.ndarray:
        return self.log_p[links] == REQUIRED


class Searches(NamedTuple):
    """What each variable's search made of its candidates, with an entry for each link."""

    candidates: Adjacency
    kept: np.ndarray
    untested: np.ndarray
    log_p: np.ndarray
    separators: np.ndarray  # a row a link, padded with -1

    @classmethod
    def before_any_test(cls, associates: Associates) -> Searches:
        lists, log_p = associates
        every = np.ones(len(log_p), bool)
        return cls(lists, every, log_p != REQUIRED, log_p.copy(), np.empty((len(every), 0), int))

    def mirror(self) -> np.ndarray:
        """Each link's counterpart in the other variable's list, or -1 if it has none."""
        return self.candidates.find(self.candidates.other, self.candidates.owner)

    def separator(self, a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The separator of each pair from a's search, else from b's; and whether there is one."""
        ahead, back = self.candidates.find(np.array([a, b]), np.array([b, a]))
        known = ahead >= 0
        link = np.where(self.kept[ahead[known]], back[known], ahead[known])
        separators = np.full((len(a), self.separators.shape[1]), -1)
        separators[known] = self.separators[link]
        return separators, known


def symmetry_check(searches: Searches) -> np.ndarray:
    """Which links both searches kept.

    Near-copies X and W can each explain away the other's tie to T: T drops W for X, and X drops T
    for W. No faithful distribution does that, and T would lose both, so the edge T - X stays.
    """
    candidates, kept, _, _, separators = searches
    mirror = searches.mirror()
    mirrored = mirror >= 0
    mutual = kept & mirrored & kept[mirror]
    if not separators.shape[1]:
        return mutual
    # The variable that separated each dropped link by itself, if one did.
    alone = np.where((separators[:, 1:] < 0).all(axis=1), separators[:, 0], -1)
    links = np.flatnonzero(kept & mirrored & (alone[mirror] >= 0))
    rival = candidates.find(candidates.owner[links], alone[mirror[links]])
    restored = links[(rival >= 0) & (alone[rival] == candidates.other[links])]
    mutual[restored] = mutual[mirror[restored]] = True
    return mutual
