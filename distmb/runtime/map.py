"""The one map helper: the same tasks on threads or on a Dask cluster."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from numbers import Real
from time import perf_counter
from typing import Any

from distmb.runtime.backends import check_place, open_backend
from distmb.runtime.bars import show_progress
from distmb.runtime.blas import one_blas_thread
from distmb.runtime.checkpoint import Checkpoint
from distmb.runtime.errors import Abandoned, OutOfTime, TaskError, describe
from distmb.runtime.monitor import Monitor
from distmb.runtime.tasks import Backend, Outcome, Recipe, Shared, Task, Work, enclosing_stop
from distmb.runtime.threads import Threads

__all__ = ["OutOfTime", "Runner", "Shared", "TaskError", "open_runner", "serial"]

FIGURES = (
    "maps",
    "seconds",
    "task_seconds",
    "longest_task",
    "tasks",
    "bytes_sent",
    "bytes_returned",
)


class Runner:
    """Maps tasks over items. Use it from one thread.

    Attributes
    ----------
    phases : dict
        For each phase, a dict of `FIGURES`: maps made, wall time, summed and longest task time,
        tasks run (not those read from a checkpoint), bytes that left the driver, and bytes of
        results.
    """

    def __init__(
        self,
        backend: Backend,
        monitor: Monitor,
        deadline: float = math.inf,
        checkpoint: Checkpoint | None = None,
    ) -> None:
        self.phases: dict[str, dict[str, float]] = {}
        self._backend = backend
        self._monitor = monitor
        self._deadline = deadline
        self._checkpoint = checkpoint

    @property
    def width(self) -> int:
        """The number of threads at work. It may change, so items must not depend on it."""
        return self._backend.width

    def share(self, value: Any) -> Shared:
        """Have each worker hold one copy of an object, for as long as the handle lives."""
        return self._backend.share(value)

    def derive(self, function: Task, source: Shared, *args: Any) -> Shared:
        """Have each worker make `function(source, *args)` for itself, on first use."""
        return self._backend.share(Recipe(function, args), source)

    def compute(self, delayed: Any) -> Shared | None:
        """Share the result of a Dask graph, which the cluster computes. None if it cannot."""
        return self._backend.compute(delayed)

    def ask(self, function: Task, *args: Any) -> Any:
        """`function(*args)` on some worker, outside the time limit and the checkpoint."""
        return self._aside(function, args, [()])[0]

    def ask_all(self, function: Task, *args: Any) -> list[Any]:
        """`function(*args, is_first)` for each thread, so that all workers derive at once."""
        return self._aside(function, args, [(number == 0,) for number in range(self.width)])

    def _aside(self, function: Task, args: Sequence[Any], items: list[tuple]) -> list[Any]:
        results = self.limited().map(
            "table", _call, items, function, *args, label=lambda _: "a worker"
        )
        return [result for (result,) in results]

    def limited(
        self,
        time_limit: float | None = None,
        checkpoint: str | os.PathLike[str] | None = None,
        fingerprint: Callable[[], dict[str, str]] | None = None,
    ) -> Runner:
        """A runner in the same place, with these options of `open_runner` in place of its own."""
        runner = Runner(self._backend, self._monitor, *_limits(time_limit, checkpoint, fingerprint))
        runner.phases = self.phases
        return runner

    def map(
        self,
        phase: str,
        task: Task,
        items: Iterable[Any],
        *args: Any,
        label: Callable[[Any], str] = str,
    ) -> list[Any]:
        """Return `task(*args, item)` for each item, in order.

        Parameters
        ----------
        phase : str
            The name under which progress and timings are kept.
        task : callable
            A module-level function without side effects that returns a tuple of arrays.
        items : iterable
            With a checkpoint, each run must make the same maps over the same items.
        *args
            Handles from `share` are replaced by their objects. The rest travel once.
        label : callable
            Names an item in an error.

        Raises
        ------
        TaskError
            If a task fails.
        OutOfTime
            If the time limit passes first. A task that it cut short counts as unfinished.
        """
        enclosing_task_stopped = enclosing_stop.get()

        def should_stop() -> bool:
            out_of_time = perf_counter() >= self._deadline
            return out_of_time or self._monitor.cancelled or enclosing_task_stopped()

        items = list(items)
        results: dict[int, Any] = {}
        with ExitStack() as stack:
            figures = stack.enter_context(self._measure(phase))
            record = None
            if self._checkpoint:
                record = stack.enter_context(closing(self._checkpoint.next_map(phase, len(items))))
                results = record.load()
            self._monitor.check()
            self._monitor.advance(phase, len(results), len(items))
            entries = [entry for entry in enumerate(items) if entry[0] not in results]
            work = Work(phase, task, args, entries, should_stop)
            stream = stack.enter_context(closing(self._backend.run(work)))
            while len(results) < len(items) and not should_stop():
                outcomes = next(stream)
                new = {o.position: o.result for o in outcomes if o.error is None}
                results.update(new)
                if record:
                    record.add(new)
                for outcome in outcomes:
                    if outcome.error is not None:
                        _fail(phase, label(items[outcome.position]), outcome.error)
                    _count(figures, outcome)
                self._monitor.advance(phase, len(new))
                self._monitor.check()
        self._monitor.check()
        if enclosing_task_stopped():
            raise Abandoned
        ordered = [results.get(position) for position in range(len(items))]
        if len(results) < len(items):
            self._checkpoint = None  # Later maps no longer match those of a full run.
            raise OutOfTime(ordered)
        return ordered

    @contextmanager
    def _measure(self, phase: str) -> Iterator[dict[str, float]]:
        figures = self.phases.setdefault(phase, dict.fromkeys(FIGURES, 0))
        start, sent = perf_counter(), self._backend.bytes_sent
        try:
            yield figures
        finally:
            figures["maps"] += 1
            figures["seconds"] += perf_counter() - start
            figures["bytes_sent"] += self._backend.bytes_sent - sent


def _call(function: Task, *args: Any) -> tuple[Any]:
    *shared, own = args
    return (function(*shared, *own),)


def _fail(phase: str, name: str, error: BaseException) -> None:
    if isinstance(error, TaskError):
        raise error
    raise TaskError(f"{phase} failed for {name}: {describe(error)}") from error


def _count(figures: dict[str, float], outcome: Outcome) -> None:
    figures["tasks"] += 1
    figures["task_seconds"] += outcome.seconds
    figures["longest_task"] = max(figures["longest_task"], outcome.seconds)
    figures["bytes_returned"] += sum(getattr(array, "nbytes", 0) for array in outcome.result)


def serial() -> Runner:
    """A runner that works inline, for use inside a task.

    When that task's run is out of time, cancelled or interrupted, this runner's maps end the whole
    task at their next item. So do those of any runner opened in a task. Outside a task, there is
    no time limit.
    """
    return Runner(Threads(1), Monitor())


@contextmanager
def open_runner(
    *,
    threads: int | None = None,
    workers: int | None = None,
    client: Any = None,
    progress: bool | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
    fingerprint: Callable[[], dict[str, str]] | None = None,
    time_limit: float | None = None,
    monitor: Monitor | None = None,
) -> Iterator[Runner]:
    """Open a runner, and afterwards close whatever it opened.

    Meanwhile linear algebra keeps to one thread, here and in the tasks on workers.

    Parameters
    ----------
    threads : int, optional
        Threads in this process (default: every usable core), or in each worker (default: 1).
    workers : int, optional
        Start this many worker processes, on loopback.
    client : distributed.Client or str, optional
        An existing cluster. With none of these three, the active client is used if there is one.
    progress : bool, optional
        Whether long work shows bars. By default it does in a terminal or a notebook.
    checkpoint : path, optional
        A folder for finished tasks.
    fingerprint : callable, optional
        Returns the data digest and settings that a checkpoint must match.
    time_limit : float, optional
        Seconds from now after which maps raise `OutOfTime`.
    monitor : Monitor, optional
        Lets another thread follow or cancel the run.
    """
    check_place(threads, workers, client)
    deadline, store = _limits(time_limit, checkpoint, fingerprint)
    monitor = monitor or Monitor()
    with (
        show_progress(monitor, progress),
        open_backend(threads, workers, client, monitor) as place,
        one_blas_thread(),
    ):
        yield Runner(place, monitor, deadline, store)


def _limits(
    time_limit: Any, checkpoint: Any, fingerprint: Callable[[], dict[str, str]] | None
) -> tuple[float, Checkpoint | None]:
    deadline = perf_counter() + _seconds(time_limit)
    return deadline, None if checkpoint is None else Checkpoint(checkpoint, (fingerprint or dict)())


def _seconds(time_limit: Any) -> float:
    if time_limit is None:
        return math.inf
    if not isinstance(time_limit, Real) or not float(time_limit) >= 0:
        raise ValueError(f"time_limit must be a number of seconds, not {time_limit!r}")
    return float(time_limit)
