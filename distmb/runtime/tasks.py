"""What a backend is handed, and what it gives back."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from time import perf_counter
from typing import Any, NamedTuple, Protocol

Task = Callable[..., Any]
Entry = tuple[int, Any]  # An item, after its position in the map.

TICK = 0.1  # Seconds that a backend may wait before it lets the runner look at the clock.


@dataclass(frozen=True, eq=False)
class Shared:
    """A handle on an object that every worker holds."""

    value: Any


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

    def run(
        self, task: Task, args: Sequence[Any], entries: list[Entry]
    ) -> Generator[list[Outcome], None, None]:
        """Yield outcomes as they come, or none after a tick. Closing drops the work left."""


def attempt(task: Task, args: Sequence[Any], entry: Entry) -> Outcome:
    position, item = entry
    start = perf_counter()
    try:
        result = task(*args, item)
    except (Exception, SystemExit) as error:
        return Outcome(position, None, 0.0, error)
    return Outcome(position, result, perf_counter() - start)


def drain(finished: SimpleQueue[Outcome]) -> list[Outcome]:
    """The outcomes that have arrived, after waiting a tick at most for the first."""
    try:
        first = finished.get(timeout=TICK)
    except Empty:
        return []
    return [first, *(finished.get() for _ in range(finished.qsize()))]
