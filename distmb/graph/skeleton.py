"""The gather: one-sided searches become a skeleton, with a separator for each pair that fell."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.sorting import sort_descending
from distmb.jit import kernel

REQUIRED = -1e300  # the log p-value of an edge that knowledge requires


class Associates(NamedTuple):
    """Mutual, sorted lists, with each link's marginal log p-value."""

    lists: Adjacency
    log_p: np.ndarray

    def strongest_first(self) -> np.ndarray:
        """The links, sorted within each list."""
        links = np.arange(len(self.log_p))
        _rank(self.lists.start, -self.log_p, links)
        return links

    def part(self, variables: slice) -> Associates:
        links = slice(self.lists.start[variables.start], self.lists.start[variables.stop])
        return Associates(self.lists.part(variables), self.log_p[links])

    def required(self, links: np.ndarray) -> np.ndarray:
        return self.log_p[links] == REQUIRED


@kernel
def _rank(start: np.ndarray, strength: np.ndarray, links: np.ndarray) -> None:
    for v in range(len(start) - 1):
        sort_descending(links[start[v] : start[v + 1]], strength)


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
        link = self.candidates.find(a, b)
        (known,) = (link >= 0).nonzero()
        back = known[self.kept[link[known]]]
        link[back] = self.candidates.find(b[back], a[back])
        separators = np.full((len(a), self.separators.shape[1]), -1, self.separators.dtype)
        separators[known] = self.separators[link[known]]
        return separators, link >= 0


def symmetry_check(searches: Searches) -> np.ndarray:
    """Which links both searches kept.

    Near-copies X and W can each explain away the other's tie to T: T drops W for X, and X drops T
    for W. No faithful distribution does that, and T would lose both, so the edge T - X stays.
    """
    candidates, kept, _, _, separators = searches
    (links,) = kept.nonzero()
    owner, other = candidates.where(kept).owner, candidates.other[links]
    mirror = candidates.find(other, owner)
    mutual = np.zeros(len(kept), bool)
    mutual[links] = (mirror >= 0) & kept[mirror]
    if not separators.shape[1]:
        return mutual

    def sole_separator(links: np.ndarray) -> np.ndarray:
        """The variable that separated each link by itself, or -1."""
        rows = separators[links]
        return np.where((links >= 0) & (rows[:, 1:] < 0).all(axis=1), rows[:, 0], -1)

    (lost,) = (~mutual[links]).nonzero()
    rival = candidates.find(owner[lost], sole_separator(mirror[lost]))
    restored = lost[sole_separator(rival) == other[lost]]
    mutual[links[restored]] = mutual[mirror[restored]] = True
    return mutual
