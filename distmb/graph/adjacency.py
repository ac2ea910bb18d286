"""A list of variables for each variable, in two flat arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np


class Adjacency(NamedTuple):
    """Variable v's list is `other[start[v] : start[v + 1]]`.

    An entry is also called a link. Callers keep what they know about links in arrays alongside.
    """

    start: np.ndarray
    other: np.ndarray

    @classmethod
    def empty(cls, size: int) -> Adjacency:
        return cls(np.zeros(size + 1, np.int64), np.empty(0, np.int64))

    @classmethod
    def of_sizes(cls, sizes: np.ndarray, other: np.ndarray) -> Adjacency:
        return cls(np.concatenate([[0], np.cumsum(sizes)]), other.astype(np.int64, copy=False))

    @classmethod
    def of_pairs(cls, size: int, owners: np.ndarray, others: np.ndarray) -> Adjacency:
        """Sorted lists without repeats."""
        keys = np.sort(owners.astype(np.int64) * size + others)
        owners, others = np.divmod(keys[np.diff(keys, prepend=-1) > 0], size)
        return cls.of_sizes(np.bincount(owners, minlength=size), others)

    @property
    def size(self) -> int:
        return len(self.start) - 1

    @property
    def degrees(self) -> np.ndarray:
        return self.start[1:] - self.start[:-1]

    @property
    def owner(self) -> np.ndarray:
        return np.repeat(np.arange(self.size), self.degrees)

    def span(self, v: int) -> slice:
        return slice(self.start[v], self.start[v + 1])

    def of(self, v: int) -> np.ndarray:
        return self.other[self.start[v] : self.start[v + 1]]

    def lists(self) -> list[list[int]]:
        other, start = self.other.tolist(), self.start.tolist()
        return [other[start[v] : start[v + 1]] for v in range(self.size)]

    def where(self, keep: np.ndarray) -> Adjacency:
        return Adjacency(np.concatenate([[0], np.cumsum(keep)])[self.start], self.other[keep])

    def links_of(self, variables: np.ndarray) -> np.ndarray:
        """The links of these variables, list after list."""
        sizes = self.start[variables + 1] - self.start[variables]
        return np.arange(sizes.sum()) + np.repeat(
            self.start[variables] - sizes.cumsum() + sizes, sizes
        )

    def select(self, variables: np.ndarray) -> Adjacency:
        """The lists of these variables, in their order. The entries keep their numbers."""
        sizes = self.start[variables + 1] - self.start[variables]
        return Adjacency.of_sizes(sizes, self.other[self.links_of(variables)])

    def joined(self, other: Adjacency) -> Adjacency:
        """These lists, and then the other's."""
        start = np.append(self.start, other.start[1:] + self.start[-1])
        return Adjacency(start, np.append(self.other, other.other))

    def reversed(self) -> Adjacency:
        return Adjacency.of_pairs(self.size, self.other, self.owner)

    def both_ways(self) -> Adjacency:
        """Of a DAG's parents: its skeleton."""
        owner, other = self.owner, self.other
        return Adjacency.of_pairs(self.size, np.append(owner, other), np.append(other, owner))

    def with_neighbours(self, chosen: np.ndarray) -> np.ndarray:
        """A mask of variables, widened by one link in either direction."""
        wider, owner = chosen.copy(), self.owner
        wider[owner[chosen[self.other]]] = wider[self.other[chosen[owner]]] = True
        return wider

    def components(self, connection: str) -> np.ndarray:
        """The number of each variable's "weak" or "strong" component."""
        from scipy.sparse import csgraph, csr_array  # Slow to import, and only large graphs ask.

        links = np.ones(len(self.other), np.int8), self.other, self.start
        matrix = csr_array(links, shape=(self.size, self.size))
        return csgraph.connected_components(matrix, connection=connection)[1]

    def arcs_on_cycles(self) -> np.ndarray:
        component = self.components("strong")
        return component[self.owner] == component[self.other]

    def find(self, owners: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The link of each pair, or -1. The lists must be sorted."""
        keys = np.append(self.owner * self.size + self.other, self.size**2)
        wanted = owners * self.size + others
        at = np.searchsorted(keys, wanted)
        return np.where(keys[at] == wanted, at, -1)

    def differs(self, other: Adjacency) -> np.ndarray:
        """For each variable, whether its two sorted lists differ."""
        different = self.degrees != other.degrees
        different[self.owner[other.find(self.owner, self.other) < 0]] = True
        return different

    def two_links(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every a, v, b such that v lists a before b."""
        links, owner = np.arange(len(self.other)), self.owner
        later = self.start[owner + 1] - links - 1
        first = np.repeat(links, later)
        second = first + 1 + np.arange(len(first)) - np.repeat(np.cumsum(later) - later, later)
        return self.other[first], owner[first], self.other[second]
