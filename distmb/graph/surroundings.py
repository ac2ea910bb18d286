"""What lies around each variable of a DAG, in arrays that travel well."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.jit import kernel

_CROWD = 12  # of a longer list of relatives, only so many are followed further


class Surroundings(NamedTuple):
    parents: Adjacency
    children: Adjacency

    @classmethod
    def of(cls, parents: Adjacency) -> Surroundings:
        return cls(parents, parents.reversed())

    def order(self) -> np.ndarray:
        """The variables, each after its parents."""
        waiting, order = (
            self.parents.degrees.astype(np.int32),
            np.empty(self.parents.size, np.int64),
        )
        roots = np.flatnonzero(waiting == 0)
        order[: len(roots)] = roots
        _spread(*self.children, waiting, order, len(roots))
        return order

    def relatives(self, v: int) -> list[int]:
        """Children, spouses, then grandparents and siblings; with repeats, and v among them."""
        parents, children = self
        mine = children.of(v)[:_CROWD].tolist()
        found = [*mine, *(u for child in mine for u in parents.of(child).tolist())]
        for parent in parents.of(v).tolist():
            found += parents.of(parent).tolist() + children.of(parent)[: _CROWD // 3].tolist()
        return found

    def descendants(self, v: int) -> np.ndarray:
        """A mask that holds v too."""
        waiting, found = np.ones(self.parents.size, np.int32), np.empty(self.parents.size, np.int64)
        waiting[v], found[0] = 0, v
        _spread(*self.children, waiting, found, 1)
        return waiting <= 0


@kernel
def _spread(
    start: np.ndarray, children: np.ndarray, waiting: np.ndarray, found: np.ndarray, count: int
) -> None:
    """From the first `count` found, find each child once it has waited for enough parents."""
    done = 0
    while done < count:
        for link in range(start[found[done]], start[found[done] + 1]):
            waiting[children[link]] -= 1
            if not waiting[children[link]]:
                found[count] = children[link]
                count += 1
        done += 1
