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
