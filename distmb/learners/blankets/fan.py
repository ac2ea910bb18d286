"""Run one search for each of many variables, or a few long searches on all cores."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from distmb.learners.run import Arrays, Run, default_alpha, join
from distmb.learners.screen import MOST_UNTESTABLE
from distmb.local.backward import Limits
from distmb.local.blankets.inquiry import Inquiry, Members, Terms, scan_here
from distmb.runtime.map import OutOfTime
from distmb.stats.evidence import Evidence, Outcomes, add_tallies, indices

# Fewer searches than this leave cores idle, so in a wide table their scans are split instead.
FEW_SEARCHES = 4
SCAN_BLOCK = 2048


@dataclass
class Found:
    """One target's blanket. A variable without a role is just a member.

    `via` holds the shared children of each spouse.
    """

    members: Members
    roles: dict[int, str] = field(default_factory=dict)
    via: dict[int, list[int]] = field(default_factory=dict)
    finished: bool = True


class Fan:
    """The waves of one run. Unless alpha is given, it allows for so many comparisons."""

    def __init__(
        self,
        run: Run,
        comparisons: float,
        alpha: float | None,
        budget: float | None,
        max_condition_size: int | None,
    ) -> None:
        self.run = run
        level = alpha or default_alpha(comparisons)
        self.limits = Limits.of(run.evidence, level, budget, max_condition_size)
        self.terms = Terms(self.limits, run.constraints or None, run.seed, alpha is None)
        self.ask = Inquiry(run.evidence, self.terms, self._spread_scan)

    def each(
        self,
        phase: str,
        search: Callable[[Inquiry, Any], Arrays],
        items: Sequence[Any],
        variable: Callable[[Any], int] = int,
    ) -> list[Arrays | None]:
        """`search(inquiry, item)` for each item; None for those that the time limit cut off."""
        run = self.run
        if len(items) < FEW_SEARCHES and run.size > 2 * SCAN_BLOCK and not run.partial:
            return [self._here(search, item) for item in items]
        label = lambda item: run.label([variable(item)])  # noqa: E731
        try:
            results: list[Any] = run.map(phase, _task, items, self.terms, search, label=label)
        except OutOfTime as stop:
            run.partial, results = True, [result and result[:-1] for result in stop.results]
            run.tally = add_tallies([run.tally, *(r[-1] for r in stop.results if r)])
        self._note_untestable([result[-1] for result in results if result])
        return [result and result[:-1] for result in results]

    def add_knowledge(self, target: int, found: Found, spouses: bool = True) -> Found:
        """Add the members and roles that required arcs make certain.

        Only a search that knows the target's neighbours can call a child's other parent a spouse.
        """
        ask = self.ask
        if ask.knowledge is None:
            return found
        found.roles |= dict.fromkeys(ask.required_parents(target), "parent")
        for child in ask.required_children(target):
            found.roles[child] = "child"
        for child in ask.required_children(target) if spouses else ():
            for v in ask.required_parents(child):
                if v != target and found.roles.setdefault(v, "spouse") == "spouse":
                    found.via[v] = sorted({child, *found.via.get(v, ())})
        found.members |= ask.marginal(target, [v for v in found.roles if v not in found.members])
        self._collect()
        return found

    def _here(self, search: Callable[[Inquiry, Any], Arrays], item: Any) -> Arrays | None:
        try:
            return search(self.ask, item)
        except OutOfTime:
            self.run.partial = True
            return None
        finally:
            self._collect()

    def _spread_scan(
        self, evidence: Evidence, target: int, given: list[int], cutoff: float, others: np.ndarray
    ) -> Outcomes:
        if len(others) <= SCAN_BLOCK:
            return scan_here(evidence, target, given, cutoff, others)
        self._collect()  # This thread takes tasks too, and each starts a new tally.
        blocks = np.array_split(others, -(-len(others) // SCAN_BLOCK))
        parts = self.run.map("scan", scan_here, blocks, target, given, cutoff, label=self.run.label)
        return Outcomes._make(join(parts))

    def _collect(self) -> None:
        """Count the work that was done outside any task."""
        self.run.tally = add_tallies([self.run.tally, self.run.evidence.take_tally()])
        self._note_untestable([indices(self.ask.untestable)])
        self.ask.untestable.clear()

    def _note_untestable(self, lists: list[np.ndarray]) -> None:
        if found := [np.sort(pairs) for pairs in lists if len(pairs)]:
            pairs = np.unique(np.concatenate([self.run.untestable, *found]), axis=0)
            self.run.untestable = pairs[:MOST_UNTESTABLE]


def _task(
    evidence: Evidence, terms: Terms, search: Callable[[Inquiry, Any], Arrays], item: Any
) -> Arrays:
    ask = Inquiry(evidence, terms)
    return *search(ask, item), indices(ask.untestable[:MOST_UNTESTABLE])


def find_blankets(
    algorithm: Callable[..., list[Any]],
    run: Run,
    targets: list[int],
    alpha: float | None = None,
    *,
    budget: float | None = None,
    max_condition_size: int | None = None,
    **own: Any,
) -> list[Any]:
    """Run `algorithm(fan, targets, **own)`.

    By default, noise puts a false member in one blanket out of twenty. The number of targets has
    no say in that, since a target's answer must not depend on the others.
    """
    return algorithm(Fan(run, 10 * run.size, alpha, budget, max_condition_size), targets, **own)


def one_by_one(search: Callable[..., Members], fan: Fan, targets: list[int], **own: Any) -> list:
    """Blankets from a search that has nothing to share between targets."""
    results = fan.each("blankets", partial(_members, partial(search, **own)), targets)
    return [
        fan.add_knowledge(target, Found(as_members(result), finished=bool(result)), spouses=False)
        for target, result in zip(targets, results, strict=True)
    ]


def as_arrays(members: Members) -> Arrays:
    return indices(list(members)), np.array(list(members.values()), float)


def as_members(result: Arrays | None) -> Members:
    return dict(zip(result[0].tolist(), result[1].tolist(), strict=True)) if result else {}


def _members(search: Callable[[Inquiry, int], Members], ask: Inquiry, target: int) -> Arrays:
    return as_arrays(ask.obeying(target, search(ask, target)))
