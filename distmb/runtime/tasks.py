"""What a backend is handed, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from threading import Lock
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
    """A handle on an object that every worker holds. With a `source`, its value is a `Recipe`."""

    value: Any
    source: Shared | None = None

    def lineage(self) -> list[Shared]:
        """The handles that this one is derived through, from the first down to itself."""
        return [*(self.source.lineage() if self.source else []), self]


class Recipe:
    """An object that each worker makes for itself, once: `function(source, *args)`."""

    def __init__(self, function: Task, args: Sequence[Any]) -> None:
        self._function, self._args = function, args
        self._lock = Lock()
        self._made: list[Any] = []

    def __reduce__(self) -> tuple[Any, ...]:
        return Recipe, (self._function, self._args)

    def made_from(self, source: Any) -> Any:
        with self._lock:
            if not self._made:
                self._made.append(self._function(source, *self._args))
            return self._made[0]


def follow(lineage: Sequence[Any]) -> Any:
    """The object at the end of a handle's lineage, given the values along it."""
    value, *recipes = lineage
    for recipe in recipes:
        value = recipe.made_from(value)
    return value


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

    def share(self, value: Any, source: Shared | None = None) -> Shared:
        """Hand an object to the workers."""

    def compute(self, delayed: Any) -> Shared | None:
        """Share the result of a Dask graph without fetching it, if this backend can."""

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
