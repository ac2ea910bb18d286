"""A list of variables for each variable, in two flat arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from distmb.jit import helper, kernel

_SHORT = 64  # A list of up to so many entries is searched from end to end.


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
        return cls(_starts(sizes), other.astype(np.int64, copy=False))

    @classmethod
    def unfilled(cls, sizes: np.ndarray, dtype: DTypeLike = np.int64) -> Adjacency:
        start = _starts(sizes)
        return cls(start, np.empty(start[-1], dtype))

    @classmethod
    def of_pairs(cls, size: int, owners: np.ndarray, others: np.ndarray) -> Adjacency:
        """Sorted lists without repeats."""
        keys = owners.astype(np.int64) << 32 | others
        keys.sort()
        if (repeated := keys[1:] == keys[:-1]).any():
            keys = keys[np.append(True, ~repeated)]
        return cls.of_sizes(np.bincount(keys >> 32, minlength=size), keys & 0xFFFFFFFF)

    @property
    def size(self) -> int:
        return len(self.start) - 1

    @property
    def degrees(self) -> np.ndarray:
        return self.start[1:] - self.start[:-1]

    @property
    def owner(self) -> np.ndarray:
        return np.arange(self.size).repeat(self.degrees)

    def span(self, v: int) -> slice:
        return slice(self.start[v], self.start[v + 1])

    def of(self, v: int) -> np.ndarray:
        return self.other[self.start[v] : self.start[v + 1]]

    def lists(self) -> list[list[int]]:
        other, start = self.other.tolist(), self.start.tolist()
        return [other[start[v] : start[v + 1]] for v in range(self.size)]

    def where(self, keep: np.ndarray) -> Adjacency:
        (links,) = keep.nonzero()
        return Adjacency(links.searchsorted(self.start), self.other[links])

    def select(self, variables: np.ndarray) -> Adjacency:
        """The lists of these variables, in their order. The entries keep their numbers."""
        sizes = self.start[variables + 1] - self.start[variables]
        chosen = Adjacency.unfilled(sizes, self.other.dtype)
        chosen._fill(chosen.start[:-1], self, self.start[variables], sizes)
        return chosen

    def part(self, variables: slice) -> Adjacency:
        """Like `select`, for a stretch of variables, without a copy."""
        start = self.start[variables.start : variables.stop + 1]
        return Adjacency(start - start[0], self.other[start[0] : start[-1]])

    def updated(self, variables: np.ndarray, new: Adjacency) -> Adjacency:
        """With new lists for these variables, which are sorted."""
        if len(variables) == self.size:
            return new
        sizes = self.degrees
        sizes[variables] = new.degrees
        both = Adjacency.unfilled(sizes, self.other.dtype)
        both._fill(both.start[variables], new, new.start[:-1], new.degrees)
        firsts, ends = np.append(0, variables + 1), np.append(variables, self.size)
        kept = self.start[firsts]
        both._fill(both.start[firsts], self, kept, self.start[ends] - kept)
        return both

    def _fill(self, to: np.ndarray, source: Adjacency, at: np.ndarray, sizes: np.ndarray) -> None:
        # As whole numbers, so that one compiled form serves lists of floats too.
        _copy_stretches(self.other.view(np.int64), to, source.other.view(np.int64), at, sizes)

    def union(self, masks: np.ndarray) -> np.ndarray:
        """For each variable, the union of its links' bit masks, or of their rows of masks."""
        unions = np.zeros((self.size, *masks.shape[1:]), np.int64)
        (listing,) = self.degrees.nonzero()
        unions[listing] = np.bitwise_or.reduceat(masks, self.start[listing])
        return unions

    def masks_of(self, chosen: np.ndarray) -> np.ndarray:
        """For each variable and column of `chosen`, a bit for each link of its list that is."""
        places = np.arange(len(self.other)) - self.start[:-1].repeat(self.degrees)
        return self.union(chosen << places[:, None])

    def reversed(self) -> Adjacency:
        return Adjacency.of_pairs(self.size, self.other, self.owner)

    def both_ways(self) -> Adjacency:
        """Of a DAG's parents: its skeleton."""
        owner, other = self.owner, self.other
        return Adjacency.of_pairs(
            self.size, np.concatenate([owner, other]), np.concatenate([other, owner])
        )

    def with_neighbours(self, chosen: np.ndarray) -> np.ndarray:
        """A mask of variables, widened by one link in either direction."""
        wider, owner = chosen.copy(), self.owner
        wider[owner[chosen[self.other]]] = wider[self.other[chosen[owner]]] = True
        return wider

    def find(self, owners: np.ndarray, others: np.ndarray) -> np.ndarray:
        """The link of each pair, or -1. Lists of more than 64 entries must be sorted."""
        links = np.empty(len(owners), np.int64)
        pairs = np.ascontiguousarray(owners, np.int64), np.ascontiguousarray(others, np.int64)
        _find_links(self.start, self.other, *pairs, links)
        return links

    def differs(self, other: Adjacency) -> np.ndarray:
        """For each variable, whether its two sorted lists differ."""
        different, owner = self.degrees != other.degrees, self.owner
        different[owner[other.find(owner, self.other) < 0]] = True
        return different

    def link_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """Every two links of one list, the earlier one first."""
        links = np.arange(len(self.other))
        later = self.start[1:].repeat(self.degrees) - links - 1
        first = links.repeat(later)
        return first, first + 1 + np.arange(len(first)) - (later.cumsum() - later).repeat(later)

    def two_links(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Every a, v, b such that v lists a before b."""
        first, second = self.link_pairs()
        return self.other[first], self.owner[first], self.other[second]


def _starts(sizes: np.ndarray) -> np.ndarray:
    start = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=start[1:])
    return start


@helper
def find_link(start: np.ndarray, other: np.ndarray, owner: int, wanted: int) -> int:
    low, high = start[owner], start[owner + 1]
    while high - low > _SHORT:
        middle = (low + high) // 2
        low, high = (low, middle) if other[middle] > wanted else (middle, high)
    while low < high and other[np.uint64(low)] != wanted:
        low += 1
    return low if low < high else -1


@kernel
def _find_links(
    start: np.ndarray, other: np.ndarray, owners: np.ndarray, others: np.ndarray, links: np.ndarray
) -> None:
    for i in range(len(links)):
        links[i] = find_link(start, other, owners[i], others[i])


@kernel
def _copy_stretches(
    target: np.ndarray, to: np.ndarray, source: np.ndarray, at: np.ndarray, sizes: np.ndarray
) -> None:
    for i in range(len(sizes)):
        first_to, first_at = to[i], at[i]
        for j in range(sizes[i]):
            target[np.uint64(first_to + j)] = source[np.uint64(first_at + j)]
