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
        marked = np.zeros(self.parents.size, bool)
        _mark(*self.children, v, marked, np.empty(len(marked), np.int64))
        return marked


@kernel
def _mark(
    start: np.ndarray, children: np.ndarray, v: int, marked: np.ndarray, found: np.ndarray
) -> None:
    marked[v], found[0] = True, v
    done, count = 0, 1
    while done < count:
        for link in range(start[found[done]], start[found[done] + 1]):
            if not marked[children[link]]:
                marked[children[link]], found[count] = True, children[link]
                count += 1
        done += 1
