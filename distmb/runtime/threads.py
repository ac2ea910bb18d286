"""Run tasks on threads of this process."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Generator, Sequence
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from distmb.runtime.tasks import Entry, Outcome, Shared, Task, attempt, drain


def usable_cores() -> int:
    """The cores that this process may run on, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(cores or 1, _quota()))


@cache
def _quota() -> float:
    try:
        allowed, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
    except (OSError, ValueError):  # No such control, or "max".
        return math.inf
    return allowed / period


class Threads:
    """The calling thread and `width - 1` others, each taking the next item when it is free.

    The others are daemons, which an executor's threads are not: after Ctrl-C the process must not
    wait for a kernel that is still compiling.
    """

    bytes_sent = 0

    def __init__(self, width: int) -> None:
        self.width = width
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._started = 0

    def share(self, value: Any) -> Shared:
        return Shared(value)

    def run(
        self, task: Task, args: Sequence[Any], entries: list[Entry]
    ) -> Generator[list[Outcome], None, None]:
        args = [arg.value if isinstance(arg, Shared) else arg for arg in args]
        waiting, left = deque(entries), len(entries)
        finished: SimpleQueue[Outcome] = SimpleQueue()

        def work_once() -> bool:
            try:
                entry = waiting.popleft()
            except IndexError:
                return False
            finished.put(attempt(task, args, entry))
            return True

        def work() -> None:
            while work_once():
                pass

        try:
            self._enlist(work, min(self.width, left) - 1)
            while left:
                work_once()
                outcomes = drain(finished)
                left -= len(outcomes)
                yield outcomes
        finally:
            waiting.clear()

    def close(self) -> None:
        for _ in range(self._started):
            self._calls.put(None)

    def _enlist(self, work: Callable[[], None], count: int) -> None:
        while self._started < count:
            self._started += 1
            Thread(target=self._serve, name="distmb-task", daemon=True).start()
        for _ in range(count):
            self._calls.put(work)

    def _serve(self) -> None:
        while call := self._calls.get():
            call()
            del call  # Or an idle thread would keep the last map's arguments alive.
