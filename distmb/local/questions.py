"""The questions that blanket algorithms ask about one target, in terms of lists of variables."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.local.separators import Limits, Search, find_separators
from distmb.stats.statistics import Outcomes, Statistics, TableStatistics, Variables, indices

# Variables in the order of their admission, each with the log p-value that keeps it.
Members = dict[int, float]


class Settings(NamedTuple):
    """What all the searches of one run share."""

    limits: Limits
    knowledge: Constraints
    seed: int
    alpha_is_default: bool  # and so already allows for the number of columns


class Ranked(NamedTuple):
    """Variables, the strongest first. `information` is proportional to mutual information."""

    variables: list[int]
    log_p: list[float]
    information: list[float]


def padded(sets: Collection[Collection[int]]) -> np.ndarray:
    """Sets as the rows of a table, filled up with -1."""
    width = max(map(len, sets), default=0)
    return indices([[*row, *[-1] * (width - len(row))] for row in sets]).reshape(len(sets), width)


def unpadded(row: np.ndarray) -> list[int]:
    return [v for v in row.tolist() if v >= 0]


class Questions:
    """One search's access to the tests and the knowledge."""

    def __init__(self, statistics: Statistics, settings: Settings) -> None:
        self.statistics = statistics
        self.limits, self.knowledge, self.seed, self.alpha_is_default = settings
        self.log_alpha = self.limits.log_alpha

    @property
    def data(self) -> TableStatistics:
        """The statistics, for the algorithms that are only ever given a table."""
        assert isinstance(self.statistics, TableStatistics)
        return self.statistics

    def scan(
        self, target: int, others: Variables, given: Collection[int] = (), cutoff: float = 0.0
    ) -> Outcomes:
        """Test the target against each of the others; a log p above `cutoff` may become 0."""
        others = indices(others)
        outcomes = self._scan(target, others, given, cutoff)
        if not given:
            self.statistics.note_untestable(target, others[np.isnan(outcomes.log_p)])
        return outcomes

    def _scan(
        self, target: int, others: np.ndarray, given: Collection[int], cutoff: float
    ) -> Outcomes:
        return self.statistics.scan(target, others, list(given), cutoff)

    def dependents(self, target: int, others: Variables, given: Collection[int] = ()) -> Ranked:
        """Those of the others that depend on the target. Ties go to the larger statistic."""
        others = indices(others)
        log_p, statistic, _, rows = self.scan(target, others, given, self.log_alpha)
        (found,) = (log_p <= self.log_alpha).nonzero()
        if not len(found):
            return Ranked([], [], [])
        found = found[np.lexsort((-statistic[found], log_p[found]))]
        information = statistic[found] / np.maximum(rows[found], 1)
        return Ranked(others[found].tolist(), log_p[found].tolist(), information.tolist())

    def each(self, target: int, others: list[int], sets: list[list[int]]) -> list[float]:
        """The log p-value of each of the others, given a set of its own."""
        if not others:
            return []
        xs = indices(others)[:, None]
        return self.statistics.tests(xs, [target] * len(others), padded(sets)).log_p.tolist()

    def given_the_rest(self, target: int, some: list[int], members: Members) -> list[float]:
        return self.each(target, some, [[v for v in members if v != x] for x in some])

    def separators(self, target: int, others: list[int], pool: Collection[int]) -> Search:
        return find_separators(self.statistics, target, others, list(pool), self.limits)

    def marginal(self, target: int, others: list[int]) -> Members:
        """The others with their marginal log p-values, or 0 where there is none."""
        if not others:
            return {}
        log_p = np.nan_to_num(self.scan(target, others).log_p)
        return dict(zip(others, log_p.tolist(), strict=True))

    def outside(self, target: int, members: Collection[int] = ()) -> np.ndarray:
        """A mask of all the variables but the target and these."""
        mask = np.ones(len(self.statistics), bool)
        mask[[target, *members]] = False
        return mask

    def obeying_knowledge(self, target: int, members: Members) -> Members:
        """Without the members that are kept apart from the target and cannot be its spouses."""
        apart = [v for v in self.knowledge.kept_apart(target) if v in members]
        if not apart:
            return members
        adjacent, every = self.separators(target, apart, members).kept, indices(list(members))
        false = {
            v
            for v, joined in zip(apart, adjacent, strict=True)
            if joined or not self.knowledge.may_share_a_child(target, v, every)
        }
        return {v: log_p for v, log_p in members.items() if v not in false}
