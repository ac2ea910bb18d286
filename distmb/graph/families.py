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
        values = self.values[self.sets.links_of(variables)]
        return Families(self.candidates.select(variables), self.sets.select(variables), values)

    def updated(self, variables: np.ndarray, new: Families) -> Families:
        """With new families for these variables."""
        source = np.arange(self.sets.size)
        source[variables] = self.sets.size + np.arange(len(variables))
        values = np.append(self.values, new.values)
        both = Families(self.candidates.joined(new.candidates), self.sets.joined(new.sets), values)
        return both.select(source)

    def masks_of(self, chosen: np.ndarray) -> np.ndarray:
        """For each variable, the mask of its chosen candidates."""
        masks = np.zeros(self.sets.size, np.int64)
        np.add.at(masks, self.candidates.owner[chosen], 1 << self.places()[chosen])
        return masks

    def best_under(self, parents: Adjacency) -> np.ndarray:
        """The choice that gives each variable its best set among these parents."""
        allowed = self.masks_of(parents.find(self.candidates.owner, self.candidates.other) >= 0)
        (fitting,) = (self.sets.other & ~np.repeat(allowed, self.sets.degrees) == 0).nonzero()
        return fitting[fitting.searchsorted(self.sets.start[:-1])]

    def penalised(self, more: float) -> Families:
        """With each parent costing so much more."""
        values = self.values - more * np.bitwise_count(self.sets.other)
        order = np.lexsort((-values, self.sets.owner))
        return Families(
            self.candidates, self.sets._replace(other=self.sets.other[order]), values[order]
        )

    def places(self) -> np.ndarray:
        """Each candidate's bit."""
        candidates = self.candidates
        return np.arange(len(candidates.other)) - candidates.start[candidates.owner]

    def members(self, masks: np.ndarray) -> np.ndarray:
        """For each candidate, whether its variable's mask holds it."""
        return masks[self.candidates.owner] >> self.places() & 1 > 0

    def parents(self, choice: np.ndarray) -> Adjacency:
        chosen = self.candidates.where(self.members(self.sets.other[choice]))
        return Adjacency.of_pairs(chosen.size, chosen.owner, chosen.other)
