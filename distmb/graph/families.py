"""Each variable's scored parent sets: all that the order search knows of the data."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency


class Families(NamedTuple):
    """`sets` lists bit masks over each variable's candidates, by decreasing value.

    A graph is a `choice`: for each variable, the place of its set among all sets.
    """

    candidates: Adjacency
    sets: Adjacency
    values: np.ndarray

    @classmethod
    def empty(cls, size: int) -> Families:
        nothing = Adjacency.empty(size)
        return cls(nothing, nothing, np.empty(0))

    def select(self, variables: np.ndarray) -> Families:
        """The families of these variables, in their order. Candidates keep their numbers."""
        values = self._value_lists().select(variables).other
        return Families(self.candidates.select(variables), self.sets.select(variables), values)

    def part(self, variables: slice) -> Families:
        """Like `select`, for a stretch of variables, without a copy."""
        values = self.values[self.sets.start[variables.start] : self.sets.start[variables.stop]]
        return Families(self.candidates.part(variables), self.sets.part(variables), values)

    def updated(self, variables: np.ndarray, new: Families) -> Families:
        """With new families for these variables, which are sorted."""
        return Families(
            self.candidates.updated(variables, new.candidates),
            self.sets.updated(variables, new.sets),
            self._value_lists().updated(variables, new._value_lists()).other,
        )

    def _value_lists(self) -> Adjacency:
        return Adjacency(self.sets.start, self.values)

    def bits(self, variables: np.ndarray, candidates: np.ndarray) -> np.ndarray:
        """Each candidate's bit in its variable's masks, or 0 if it is no candidate."""
        links = self.candidates.find(variables, candidates)
        return (links >= 0).astype(np.int64) << (links - self.candidates.start[variables])

    def masks_of(self, lists: Adjacency) -> np.ndarray:
        """For each variable, the mask of the candidates that are in its list."""
        return lists.union(self.bits(lists.owner, lists.other))

    def members(self, masks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The contents of a mask for each variable, as pairs of a variable and a candidate."""
        owners, links = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        (left,) = masks.nonzero()
        masks = masks[left]
        while len(left):  # Each pass takes every mask's lowest bit.
            lower = masks - 1
            owners.append(left)
            links.append(self.candidates.start[left] + np.bitwise_count(lower & ~masks))
            masks &= lower
            (more,) = masks.nonzero()
            left, masks = left[more], masks[more]
        return np.concatenate(owners), self.candidates.other[np.concatenate(links)]

    def parents(self, choice: np.ndarray) -> Adjacency:
        return Adjacency.of_pairs(len(choice), *self.members(self.sets.other[choice]))

    def penalised(self, more: float) -> Families:
        """With each parent costing so much more."""
        if not more:
            return self
        values = self.values - more * np.bitwise_count(self.sets.other)
        order = np.lexsort((-values, self.sets.owner))
        return Families(
            self.candidates, self.sets._replace(other=self.sets.other[order]), values[order]
        )
