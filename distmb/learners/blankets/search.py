"""Run a blanket algorithm's search for each of its targets."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from distmb.learners.blankets.found import Found, MemberArrays
from distmb.learners.run import Run, default_alpha
from distmb.learners.scan import COLUMNS_A_TASK, Scan, scan_in_blocks
from distmb.local.questions import Members, Questions, Settings
from distmb.local.separators import Limits
from distmb.local.top_up import top_up
from distmb.runtime.map import OutOfTime
from distmb.stats.statistics import Outcomes, Statistics
from distmb.stats.work import Work

# Fewer searches than this leave cores idle, so in a wide table their scans are split instead.
FEW_SEARCHES = 4


class BlanketRun:
    """A run with the limits of its tests. Unless alpha is given, it allows for `comparisons`."""

    def __init__(
        self,
        run: Run,
        comparisons: float,
        alpha: float | None,
        budget: float | None,
        max_condition_size: int | None,
    ) -> None:
        self.run, self.knowledge = run, run.constraints
        level = alpha or default_alpha(comparisons)
        self.limits = Limits.of(run.statistics, level, budget, max_condition_size)
        self.settings = Settings(self.limits, run.constraints, run.seed, alpha is None)

    def each(
        self,
        phase: str,
        search: Callable[[Questions, Any], Any],
        items: Sequence[Any],
        returns: Any = np.ndarray,
    ) -> list[Any]:
        """`search(questions, item)` for each item; None for those that the time limit cut off.

        An item is a target, or a tuple that starts with one.
        """
        run = self.run
        is_wide = run.size > 2 * COLUMNS_A_TASK
        if len(items) < FEW_SEARCHES and is_wide and not (run.partial or run.is_remote):
            return [self._in_driver(search, item) for item in items]
        return run.map(
            phase,
            _task,
            items,
            self.settings,
            search,
            label=lambda item: run.label(item[:1] if isinstance(item, tuple) else [item]),
            returns=returns,
            or_unfinished=True,
        )

    def add_knowledge(self, target: int, found: Found, spouses: bool = True) -> Found:
        """Add the members and roles that required arcs make certain.

        Only a search that knows the target's neighbours can call a child's other parent a spouse.
        """
        knowledge = self.knowledge
        if not knowledge:
            return found
        found.roles |= dict.fromkeys(knowledge.required_parents(target), "parent")
        found.roles |= dict.fromkeys(knowledge.required_children(target), "child")
        for child in knowledge.required_children(target) if spouses else ():
            for v in knowledge.required_parents(child):
                if v != target and found.roles.setdefault(v, "spouse") == "spouse":
                    found.via[v] = sorted({child, *found.via.get(v, ())})
        new = [v for v in found.roles if v not in found.members]
        if new:
            members, work = self.run.ask(_marginal, self.settings, target, new)
            found.members |= members
            self.run.add_work(work)
        return found

    def _in_driver(self, search: Callable[[Questions, Any], Any], item: Any) -> Any:
        try:
            return search(_QuestionsOnAllCores(self.run, self.settings), item)
        except OutOfTime:
            self.run.partial = True
            return None
        finally:
            self.run.add_work(self.run.statistics.take_work())


class _QuestionsOnAllCores(Questions):
    """For a search that runs in the driver, and fans out each of its long scans."""

    def __init__(self, run: Run, settings: Settings) -> None:
        super().__init__(run.statistics, settings)
        self._run = run

    def _scan(
        self, target: int, others: np.ndarray, given: Collection[int], cutoff: float
    ) -> Outcomes:
        if len(others) <= COLUMNS_A_TASK:
            return super()._scan(target, others, given, cutoff)
        # This thread takes tasks too, and each of those starts a new record of work.
        self._run.add_work(self.statistics.take_work())
        return scan_in_blocks(self._run, [Scan(target, others, list(given))], cutoff)[0]


def _marginal(
    statistics: Statistics, settings: Settings, target: int, others: list[int]
) -> tuple[Members, Work]:
    return Questions(statistics, settings).marginal(target, others), statistics.take_work()


def _task(
    statistics: Statistics, settings: Settings, search: Callable[[Questions, Any], Any], item: Any
) -> Any:
    return search(Questions(statistics, settings), item)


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
    """Run `algorithm(blanket_run, targets, **own)`.

    By default, noise puts a false member in one blanket out of twenty. The number of targets has
    no say in that, since a target's answer must not depend on the others.
    """
    job = BlanketRun(run, 10 * run.size, alpha, budget, max_condition_size)
    return algorithm(job, targets, **own)


def one_by_one(
    search: Callable[..., Members], job: BlanketRun, targets: list[int], **own: Any
) -> list[Found]:
    """Blankets from a search that has nothing to share between targets."""
    results = job.each("blankets", partial(_members, partial(search, **own)), targets, MemberArrays)
    blankets = []
    for target, result in zip(targets, results, strict=True):
        found = Found({}, finished=False) if result is None else Found(result.members())
        blankets.append(job.add_knowledge(target, found, spouses=False))
    return blankets


def _members(
    search: Callable[[Questions, int], Members], ask: Questions, target: int
) -> MemberArrays:
    return MemberArrays.of(ask.obeying_knowledge(target, search(ask, target)))


def top_up_each(job: BlanketRun, targets: list[int], blankets: list[Found]) -> list[Found]:
    """Add to each blanket the columns that it does not screen off."""
    items = [(t, sorted(found.members)) for t, found in zip(targets, blankets, strict=True)]
    for found, extra in zip(
        blankets, job.each("top-up", _top_up, items, MemberArrays), strict=True
    ):
        if extra is None:
            found.finished = False
        else:
            found.members |= extra.members()
    return blankets


def _top_up(ask: Questions, item: tuple[int, list[int]]) -> MemberArrays:
    return MemberArrays.of(top_up(ask, *item))
