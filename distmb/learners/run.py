"""What every pipeline works with, and how it fans out."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from distmb.data.knowledge import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.runtime.map import OutOfTime, Runner, TaskError, serial
from distmb.stats.evidence import Evidence, add_tallies, empty_tally

Arrays = tuple[np.ndarray, ...]
Task = Callable[..., Arrays]


class Learned(NamedTuple):
    """A DAG as each variable's parents, with one entry an arc in the other arrays."""

    parents: Adjacency
    directed: np.ndarray
    strength: np.ndarray
    untested: np.ndarray
    confidence: np.ndarray | None = None
    direction_confidence: np.ndarray | None = None


class Run:
    """One search: its evidence and knowledge, where it runs, and the work it has done."""

    def __init__(
        self, runner: Runner, evidence: Evidence, constraints: Constraints, seed: int = 0
    ) -> None:
        self.runner, self.evidence, self.constraints = runner, evidence, constraints
        self.seed = seed
        self.size = len(evidence)
        self.tally = empty_tally()
        self.untestable = np.empty((0, 2), np.int64)
        self.best_so_far: Callable[[], Learned] | None = None  # for when time runs out
        self.partial = False
        self._shared = runner.share(evidence)

    def inline(self) -> Run:
        """The same search in this thread, with no time limit."""
        return Run(serial(), self.evidence, self.constraints, self.seed)

    @contextmanager
    def using(self, evidence: Evidence) -> Iterator[None]:
        """Ask other evidence on the same variables for a while. Only the work done is kept."""
        before = self.evidence, self._shared, self.untestable, self.best_so_far
        self.evidence, self._shared = evidence, self.runner.share(evidence)
        try:
            yield
        finally:
            self.evidence, self._shared, self.untestable, self.best_so_far = before

    def finish(self, learner: Callable[[Run], Learned]) -> Learned:
        """The learner's network or, if time runs out, the best one so far."""
        try:
            return learner(self)
        except OutOfTime:
            if self.best_so_far is None:
                raise
            self.partial = True
            return self.best_so_far()

    def map(
        self, phase: str, task: Task, items: Sequence[Any], *args: Any, label: Callable[[Any], str]
    ) -> list[Arrays]:
        """`task(evidence, *args, item)` for each item."""
        results = self.runner.map(phase, _tallied, items, self._shared, task, *args, label=label)
        self.tally = add_tallies([self.tally, *(result[-1] for result in results)])
        return [result[:-1] for result in results]

    def each_variable(
        self, phase: str, task: Task, *args: Any, variables: np.ndarray | None = None
    ) -> Arrays:
        """`task(evidence, *args, v)` for each variable, with the results joined in order."""
        blocks = self.blocks(variables)
        return join(self.map(phase, _each_variable, blocks, phase, task, *args, label=self.label))

    def blocks(self, variables: np.ndarray | None = None) -> list[np.ndarray]:
        """Few enough to keep overhead small, and enough to keep many workers busy."""
        todo = np.arange(self.size) if variables is None else variables
        step = max(1, math.isqrt(len(todo)) // 2)
        return [todo[start : start + step] for start in range(0, len(todo), step)]

    def label(self, variables: Any) -> str:
        first, last = (repr(self.evidence.names[variables[end]]) for end in (0, -1))
        return first if first == last else f"{first} to {last}"


def default_alpha(comparisons: float) -> float:
    """The level at which pure noise passes about half a test of so many."""
    return 0.5 / max(comparisons, 50)


def join(results: Sequence[Arrays]) -> Arrays:
    """Concatenate results part by part, padding tables of unequal width with -1."""
    return tuple(map(_concatenate, zip(*results, strict=True)))


def _concatenate(parts: Sequence[np.ndarray]) -> np.ndarray:
    if parts[0].ndim == 1:
        return np.concatenate(parts)
    shape = sum(map(len, parts)), max(part.shape[1] for part in parts)
    table, start = np.full(shape, -1, parts[0].dtype), 0
    for part in parts:
        table[start : start + len(part), : part.shape[1]] = part
        start += len(part)
    return table


def _tallied(evidence: Evidence, task: Task, *args: Any) -> Arrays:
    evidence.take_tally()  # A task that failed or was cancelled may have left some.
    return (*task(evidence, *args), evidence.take_tally())


def _each_variable(evidence: Evidence, phase: str, task: Task, *args: Any) -> Arrays:
    results = []
    for v in args[-1].tolist():
        try:
            results.append(task(evidence, *args[:-1], v))
        except Exception as error:
            raise TaskError(f"{phase} failed for {evidence.names[v]!r}: {error!r}") from error
    return join(results)
