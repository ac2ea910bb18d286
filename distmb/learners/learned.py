"""What a learner gives: a DAG by variable number."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency


class Learned(NamedTuple):
    """A DAG as each variable's parents, with an entry for each arc in the other arrays."""

    parents: Adjacency
    directed: np.ndarray
    strength: np.ndarray
    untested: np.ndarray
    confidence: np.ndarray | None = None
    direction_confidence: np.ndarray | None = None
    effect: np.ndarray | None = None
    rows: np.ndarray | None = None

    @classmethod
    def empty(cls, size: int) -> Learned:
        return cls(Adjacency.empty(size), np.empty(0, bool), np.empty(0), np.empty(0, bool))

    def where(self, keep: np.ndarray) -> Learned:
        """Only these arcs."""
        parents, *by_arc = self
        kept = [None if values is None else values[keep] for values in by_arc]
        return Learned._make([parents.where(keep), *kept])

    def arcs(self) -> Arcs:
        return Arcs(
            self.parents.other, self.parents.owner, self.directed, self.strength, self.untested
        )


class Arcs(NamedTuple):
    """The same as flat arrays, sorted by head and tail, which a task can return."""

    tails: np.ndarray
    heads: np.ndarray
    directed: np.ndarray
    strength: np.ndarray
    untested: np.ndarray

    def learned(self, size: int) -> Learned:
        parents = Adjacency.of_sizes(np.bincount(self.heads, minlength=size), self.tails)
        return Learned(parents, self.directed, self.strength, self.untested)


# A learner yields better and better networks, and the last is its result. Each comes as a function
# that builds it, since only the one that is last when time runs out is ever needed.
Drafts = Iterator[Callable[[], Learned]]
