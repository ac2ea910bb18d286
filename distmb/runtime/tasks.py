"""What a backend is handed, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any, NamedTuple, Protocol, TypeVar

from distmb.runtime.errors import Abandoned

T = TypeVar("T")
Task = Callable[..., Any]
Entry = tuple[int, Any]  # An item, after its position in the map.
StopSignal = Callable[[], bool]  # Whether the work is no longer wanted.

TICK = 0.1  # Seconds that a backend may wait before it lets the runner look at the clock.

# The stop signal of the task that this thread is in. Maps nested in that task obey it.
enclosing_stop: ContextVar[StopSignal] = ContextVar("enclosing_stop", default=lambda: False)


@dataclass(frozen=True, eq=False)
class Shared:
    """A handle on an object that every worker holds."""

    value: Any


@dataclass(frozen=True)
class Work:
    """What is left to do of one map: `task(*args, item)` for the item of each entry."""

    phase: str
    task: Task
    args: Sequence[Any]
    entries: list[Entry]
    should_stop: StopSignal


class Outcome(NamedTuple):
    position: int
    result: Any
    seconds: float
    error: BaseException | None = None


class Backend(Protocol):
    """A place where tasks run."""

    @property
    def bytes_sent(self) -> int:
        """The bytes that have left this process so far."""

    @property
    def width(self) -> int:
        """The number of threads at work."""

    def share(self, value: Any) -> Shared:
        """Hand an object to the workers."""

    def run(self, work: Work) -> Generator[list[Outcome], None, None]:
        """Yield outcomes as they come, or none after a tick. Closing stops the work left."""


def attempt(
    task: Task, args: Sequence[Any], entry: Entry, should_stop: StopSignal
) -> Outcome | None:
    """Run one task. One that is stopped has no outcome: it is unfinished, not failed."""
    if should_stop():
        return None
    position, item = entry
    start = perf_counter()
    token = enclosing_stop.set(should_stop)
    try:
        result = task(*args, item)
    except Abandoned:
        return None
    except (Exception, SystemExit) as error:
        return Outcome(position, None, 0.0, error)
    finally:
        enclosing_stop.reset(token)
    return Outcome(position, result, perf_counter() - start)


def drain(queue: SimpleQueue[T], patience: float = TICK) -> list[T]:
    """All that has arrived, after waiting so many seconds at most for the first."""
    try:
        first = queue.get(timeout=patience)
    except Empty:
        return []
    return [first, *(queue.get() for _ in range(queue.qsize()))]
