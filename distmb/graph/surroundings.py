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
        """The variables, each after its parents. Those on or below a cycle are left out."""
        waiting, order = (
            self.parents.degrees.astype(np.int32),
            np.empty(self.parents.size, np.int64),
        )
        roots = np.flatnonzero(waiting == 0)
        order[: len(roots)] = roots
        return order[: _spread(*self.children, waiting, order, len(roots))]

    def strong_components(self) -> np.ndarray:
        """A number for each variable, which those on a common cycle share."""
        from scipy.sparse import csgraph, csr_array  # Slow to import, and seldom needed.

        start, other = self.parents
        matrix = csr_array((np.ones(len(other)), other, start), shape=(len(start) - 1,) * 2)
        return csgraph.connected_components(matrix, connection="strong")[1]

    def relatives(self, v: int) -> list[int]:
        """Children, spouses, then grandparents and siblings; with repeats, and v among them."""
        parents, children = self
        mine = children.of(v)[:_CROWD].tolist()
        found = [*mine, *(u for child in mine for u in parents.of(child).tolist())]
        for parent in parents.of(v).tolist():
            found += parents.of(parent).tolist() + children.of(parent)[: _CROWD // 3].tolist()
        return found


class Descendants:
    """Tells who descends from whom, at a cost that follows the descendants and not the graph."""

    def __init__(self, around: Surroundings) -> None:
        self._children = around.children
        self._waiting = np.ones(around.children.size, np.int32)
        self._found = np.empty(around.children.size, np.int64)

    def among(self, v: int, others: np.ndarray) -> np.ndarray:
        """Which of the others are v, or descend from it."""
        self._waiting[v], self._found[0] = 0, v
        count = _spread(*self._children, self._waiting, self._found, 1)
        below = self._waiting[others] <= 0
        self._waiting[self._found[:count]] = 1
        return below


@kernel
def _spread(
    start: np.ndarray, children: np.ndarray, waiting: np.ndarray, found: np.ndarray, count: int
) -> int:
    """From the first `count` found, find each child once it has waited for enough parents."""
    done = 0
    while done < count:
        for link in range(start[found[done]], start[found[done] + 1]):
            waiting[children[link]] -= 1
            if not waiting[children[link]]:
                found[count] = children[link]
                count += 1
        done += 1
    return count
