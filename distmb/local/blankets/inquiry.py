"""The questions that every blanket algorithm asks, and what knowledge answers in advance."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from distmb.data.knowledge import Constraints
from distmb.local.backward import Limits, Search
from distmb.local.blankets.sieve import find_separators
from distmb.stats.evidence import Evidence, Outcomes, TableEvidence, Variables, indices

# Variables in the order of their admission, each with the log p-value that keeps it.
Members = dict[int, float]
Scan = Callable[[Evidence, int, list[int], float, np.ndarray], Outcomes]


class Terms(NamedTuple):
    """What all the searches of one run share."""

    limits: Limits
    knowledge: Constraints | None
    seed: int
    corrected: bool  # alpha is the default, which allows for the number of columns


class Ranked(NamedTuple):
    """Variables, the strongest first. `information` is proportional to mutual information."""

    variables: list[int]
    log_p: list[float]
    information: list[float]


def scan_here(
    evidence: Evidence, target: int, given: list[int], cutoff: float, others: np.ndarray
) -> Outcomes:
    return evidence.tests(others[None], [target], [given], cutoff)


def padded(sets: Collection[Collection[int]]) -> np.ndarray:
    """Sets as the rows of a table, filled up with -1."""
    width = max(map(len, sets), default=0)
    return indices([[*row, *[-1] * (width - len(row))] for row in sets]).reshape(len(sets), width)


def unpadded(row: np.ndarray) -> list[int]:
    return [v for v in row.tolist() if v >= 0]


class Inquiry:
    """One search's access to the evidence and the knowledge.

    `scan` may spread a long scan over all cores. Pairs that have too few rows even for a
    marginal test are noted in `untestable`.
    """

    def __init__(self, evidence: Evidence, terms: Terms, scan: Scan = scan_here) -> None:
        self.evidence, self._scan = evidence, scan
        self.limits, self.knowledge, self.seed, self.corrected = terms
        self.log_alpha = self.limits.log_alpha
        self.untestable: list[tuple[int, int]] = []

    @property
    def data(self) -> TableEvidence:
        """The evidence, for the algorithms that are only ever given a table."""
        assert isinstance(self.evidence, TableEvidence)
        return self.evidence

    def scan(
        self, target: int, others: Variables, given: Collection[int] = (), cutoff: float = 0.0
    ) -> Outcomes:
        """Test the target against each of the others; a log p above `cutoff` may become 0."""
        others = indices(others)
        outcomes = self._scan(self.evidence, target, list(given), cutoff, others)
        if not given:
            self.untestable += [(target, v) for v in others[np.isnan(outcomes.log_p)].tolist()]
        return outcomes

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
        return self.evidence.tests(xs, [target] * len(others), padded(sets)).log_p.tolist()

    def given_the_rest(self, target: int, some: list[int], members: Members) -> list[float]:
        return self.each(target, some, [[v for v in members if v != x] for x in some])

    def separators(self, target: int, others: list[int], pool: Collection[int]) -> Search:
        return find_separators(self.evidence, target, others, list(pool), self.limits)

    def marginal(self, target: int, others: list[int]) -> Members:
        """The others with their marginal log p-values, or 0 where there is none."""
        if not others:
            return {}
        log_p = np.nan_to_num(self.scan(target, others).log_p)
        return dict(zip(others, log_p.tolist(), strict=True))

    def outside(self, target: int, members: Collection[int] = ()) -> np.ndarray:
        """A mask of all the variables but the target and these."""
        mask = np.ones(len(self.evidence), bool)
        mask[[target, *members]] = False
        return mask

    def required_parents(self, v: int) -> list[int]:
        arcs = self.knowledge.required if self.knowledge is not None else None
        return [] if arcs is None else arcs[arcs[:, 1] == v, 0].tolist()

    def required_children(self, v: int) -> list[int]:
        arcs = self.knowledge.required if self.knowledge is not None else None
        return [] if arcs is None else arcs[arcs[:, 0] == v, 1].tolist()

    def required_neighbours(self, v: int) -> list[int]:
        return self.required_parents(v) + self.required_children(v)

    def required_members(self, target: int) -> list[int]:
        """The part of the blanket that the required arcs make certain."""
        spouses = [v for c in self.required_children(target) for v in self.required_parents(c)]
        return sorted({*self.required_neighbours(target), *spouses} - {target})

    def allows(self, parent: int, child: int) -> bool:
        return self.knowledge is None or bool(self.knowledge.allows(parent, child))

    def kept_apart(self, target: int) -> list[int]:
        """The variables that knowledge joins to the target in neither direction."""
        if self.knowledge is None:
            return []
        every, allows = np.arange(len(self.evidence)), self.knowledge.allows
        return np.flatnonzero(~(allows(every, target) | allows(target, every))).tolist()

    def may_share_a_child(self, a: int, b: int, among: np.ndarray) -> bool:
        among = among[(among != a) & (among != b)]
        if self.knowledge is None:
            return bool(len(among))
        return bool((self.knowledge.allows(a, among) & self.knowledge.allows(b, among)).any())

    def possible_members(self, target: int) -> np.ndarray:
        """A mask of the variables that knowledge lets be a neighbour or a spouse."""
        apart = self.kept_apart(target)
        every = np.arange(len(self.evidence) if apart else 0)
        return self.outside(
            target, [v for v in apart if not self.may_share_a_child(target, v, every)]
        )

    def obeying(self, target: int, members: Members) -> Members:
        """Without the members that are kept apart from the target and cannot be its spouses."""
        apart = [v for v in self.kept_apart(target) if v in members]
        if not apart:
            return members
        adjacent, every = self.separators(target, apart, members).kept, indices(list(members))
        false = {
            v
            for v, joined in zip(apart, adjacent, strict=True)
            if joined or not self.may_share_a_child(target, v, every)
        }
        return {v: log_p for v, log_p in members.items() if v not in false}

    def looser(self, level: float) -> float:
        """ln alpha, for a few tests that only confirm: the default need not be so strict there."""
        return max(self.log_alpha, math.log(level)) if self.corrected else self.log_alpha
