"""One run of a learner: what it works with, and the one way in which it fans out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import numpy as np

from distmb.data.constraints import Constraints
from distmb.learners.learned import Drafts, Learned
from distmb.learners.remote import Outline, RemoteStatistics
from distmb.runtime.map import OutOfTime, Runner, TaskError, serial
from distmb.stats.statistics import Statistics, TableStatistics
from distmb.stats.work import Work

T = TypeVar("T")
Record = TypeVar("Record")  # a task's result: a named tuple of arrays, or one array

# A task has a few variables at least, unless they come to so many rows; and it never has many.
_FEW, _ROWS_A_TASK, _MANY = 5, 50_000, 48


class Run:
    """A search's statistics and knowledge, where it runs, and the work that it has done."""

    def __init__(
        self, runner: Runner, statistics: Statistics, constraints: Constraints, seed: int = 0
    ) -> None:
        self.runner, self.statistics, self.constraints = runner, statistics, constraints
        self.seed = seed
        self.size = len(statistics)
        self.work = Work.none()
        self.partial = False  # whether the time limit has cut anything short
        if isinstance(statistics, RemoteStatistics):
            self.is_remote, self._shared = True, statistics.handle
        else:
            self.is_remote, self._shared = False, runner.share(statistics)

    @property
    def data(self) -> TableStatistics:
        """The statistics, for the learners that are only ever given a table."""
        assert isinstance(self.statistics, TableStatistics)
        return self.statistics

    def inline(self) -> Run:
        """The same search with no time limit: in this thread, if the table is here."""
        runner = self.runner.limited() if self.is_remote else serial()
        return Run(runner, self.statistics, self.constraints, self.seed)

    def ask(self, function: Callable[..., T], *args: Any) -> T:
        """`function(statistics, *args)`, wherever the table is. The driver reads cells only so."""
        if self.is_remote:
            return self.runner.ask(function, self._shared, *args)
        return function(self.statistics, *args)

    def derive(self, function: Callable[..., Any], *args: Any) -> Any:
        """Like `ask`, for a function that gives other statistics or None. They stay where made."""
        if not self.is_remote:
            return function(self.statistics, *args)
        handle = self.runner.derive(function, self._shared, *args)
        outline = self.runner.ask_all(_outline, handle)[0]
        return outline and RemoteStatistics(outline, handle)

    @contextmanager
    def on(self, statistics: Statistics, constraints: Constraints | None = None) -> Iterator[Run]:
        """A run in the same place on other statistics, whose work counts towards this one's."""
        knowledge = self.constraints if constraints is None else constraints
        other = Run(self.runner, statistics, knowledge, self.seed)
        try:
            yield other
        finally:
            same = statistics.names == self.statistics.names
            self.add_work(other.work if same else Work.none()._replace(counts=other.work.counts))
            self.partial |= other.partial

    def best(self, drafts: Drafts) -> Learned:
        """A learner's last network: its result or, if time runs out, its best so far."""
        latest: Callable[[], Learned] = partial(Learned.empty, self.size)
        try:
            for draft in drafts:
                latest = draft
        except OutOfTime:
            self.partial = True
        return latest()

    def even_out_of_time(
        self, step: Callable[[Run, Learned], Learned], learned: Learned
    ) -> Learned:
        """Apply a short last step, which is done in this thread if the time limit has passed."""
        with suppress(OutOfTime):
            return step(self, learned)
        return step(self.inline(), learned)

    def map(
        self,
        phase: str,
        task: Callable[..., Record],
        items: Sequence[Any],
        *args: Any,
        label: Callable[[Any], str],
        returns: Any = np.ndarray,
        or_unfinished: bool = False,
    ) -> list[Any]:
        """`task(statistics, *args, item)` for each item. `returns` is the type of its result.

        At the time limit this raises `OutOfTime` or, with `or_unfinished`, gives None for the
        items that are left.
        """
        try:
            results = self.runner.map(
                phase, _with_work, items, self._shared, task, *args, label=label
            )
        except OutOfTime as stop:
            if not or_unfinished:
                raise
            self.partial, results = True, stop.results
        self.add_work(*(Work(*result[:2]) for result in results if result))
        rebuild = getattr(returns, "_make", lambda arrays: arrays[0])
        return [rebuild(result[2:]) if result else None for result in results]

    def each_variable(
        self,
        phase: str,
        task: Callable[..., Record],
        *args: Any,
        returns: Any = np.ndarray,
        variables: np.ndarray | None = None,
    ) -> Record:
        """`task(statistics, *args, v)` for each variable, with the results joined in order."""
        blocks = self.blocks(variables)
        arguments = phase, task, args
        return join(
            self.map(phase, _each_variable, blocks, *arguments, label=self.label, returns=returns)
        )

    def blocks(self, variables: np.ndarray | None = None) -> list[np.ndarray]:
        todo = np.arange(self.size) if variables is None else variables
        return [todo[part] for part in self.parts(len(todo))]

    def parts(self, count: int) -> list[slice]:
        """Of so many variables: few enough to keep overhead small, and enough for many workers."""
        shortest = min(_ROWS_A_TASK // max(self.statistics.rows, 1), _FEW)
        step = min(max(1, shortest, math.isqrt(count) // 2), _MANY)
        return [slice(start, min(start + step, count)) for start in range(0, count, step)]

    def label(self, variables: Any) -> str:
        first, last = (repr(self.statistics.names[variables[end]]) for end in (0, -1))
        return first if first == last else f"{first} to {last}"

    def add_work(self, *work: Work) -> None:
        self.work = Work.total([self.work, *work])


def default_alpha(comparisons: float) -> float:
    """The level at which pure noise passes about half a test of so many."""
    return 0.5 / max(comparisons, 50)


def join(records: Sequence[Any]) -> Any:
    """Concatenate records field by field, padding tables of unequal width with -1."""
    if isinstance(records[0], np.ndarray):
        return _concatenate(records)
    return type(records[0])._make(map(_concatenate, zip(*records, strict=True)))


def _concatenate(parts: Sequence[np.ndarray]) -> np.ndarray:
    if parts[0].ndim == 1 or len({part.shape[1] for part in parts}) == 1:
        return np.concatenate(parts)
    shape = sum(map(len, parts)), max(part.shape[1] for part in parts)
    table, start = np.full(shape, -1, parts[0].dtype), 0
    for part in parts:
        table[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return table


def _outline(statistics: TableStatistics | None, is_first: bool) -> Outline | None:
    return Outline.of(statistics) if is_first and statistics is not None else None


def _with_work(statistics: Statistics, task: Callable[..., Any], *args: Any) -> tuple[Any, ...]:
    """A task's work and then its result, as the flat arrays that a checkpoint stores."""
    statistics.take_work()  # A task that failed or was cancelled may have left some.
    result = task(statistics, *args)
    return *statistics.take_work(), *(result if isinstance(result, tuple) else [result])


def _each_variable(
    statistics: Statistics, phase: str, task: Callable[..., Any], args: tuple, block: np.ndarray
) -> Any:
    results = []
    for v in block.tolist():
        try:
            results.append(task(statistics, *args, v))
        except Exception as error:
            raise TaskError(f"{phase} failed for {statistics.names[v]!r}: {error!r}") from error
    return join(results)
