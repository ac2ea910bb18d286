"""The one map helper."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from time import perf_counter
from typing import Any

from distmb.runtime.errors import OutOfTime, TaskError
from distmb.runtime.monitor import Monitor
from distmb.runtime.tasks import Backend, Outcome, Shared, Task
from distmb.runtime.threads import Threads, usable_cores

__all__ = ["OutOfTime", "Runner", "Shared", "TaskError", "open_runner", "serial"]

FIGURES = ("seconds", "task_seconds", "longest_task", "tasks", "bytes_sent", "bytes_returned")


class Runner:
    def __init__(self, backend: Backend, monitor: Monitor, deadline: float = math.inf) -> None:
        self.phases: dict[str, dict[str, float]] = {}
        self._backend = backend
        self._monitor = monitor
        self._deadline = deadline

    @property
    def width(self) -> int:
        return self._backend.width

    def share(self, value: Any) -> Shared:
        return self._backend.share(value)

    def map(
        self,
        phase: str,
        task: Task,
        items: Iterable[Any],
        *args: Any,
        label: Callable[[Any], str] = str,
    ) -> list[Any]:
        items = list(items)
        results: list[Any] = [None] * len(items)
        figures = self.phases.setdefault(phase, dict.fromkeys(FIGURES, 0))
        start, left = perf_counter(), len(items)
        self._monitor.advance(phase, total=left)
        with closing(self._backend.run(task, args, list(enumerate(items)))) as stream:
            while left and perf_counter() < self._deadline:
                self._monitor.check()
                outcomes = next(stream)
                for outcome in outcomes:
                    if isinstance(outcome.error, TaskError):
                        raise outcome.error
                    if outcome.error:
                        name = label(items[outcome.position])
                        raise TaskError(
                            f"{phase} failed for {name}: {outcome.error!r}"
                        ) from outcome.error
                    results[outcome.position] = outcome.result
                    _count(figures, outcome)
                left -= len(outcomes)
                self._monitor.advance(phase, done=len(outcomes))
        figures["seconds"] += perf_counter() - start
        if left:
            raise OutOfTime(results)
        return results


def _count(figures: dict[str, float], outcome: Outcome) -> None:
    figures["tasks"] += 1
    figures["task_seconds"] += outcome.seconds
    figures["longest_task"] = max(figures["longest_task"], outcome.seconds)


def serial() -> Runner:
    """A runner that works inline, for use inside a task."""
    return Runner(Threads(1), Monitor())


@contextmanager
def open_runner(
    *,
    threads: int | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool | None = None,
    checkpoint: Any = None,
    fingerprint: Callable[[], dict[str, str]] | None = None,
    time_limit: float | None = None,
    monitor: Monitor | None = None,
) -> Iterator[Runner]:
    deadline = perf_counter() + (math.inf if time_limit is None else time_limit)
    with closing(Threads(threads or usable_cores())) as backend:
        yield Runner(backend, monitor or Monitor(), deadline)
