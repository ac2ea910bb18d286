"""Run tasks on threads of this process."""

from __future__ import annotations

import math
import os
from collections import deque
from collections.abc import Callable, Generator
from functools import cache
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from distmb.background import delaying_exit
from distmb.runtime.blas import one_blas_thread
from distmb.runtime.tasks import TICK, Outcome, Shared, Work, attempt, drain, follow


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

    A map that ends early does not wait for the others. Each ends its task, or leaves it at the
    next item of a nested map.
    """

    bytes_sent = 0

    def __init__(self, width: int) -> None:
        self.width = width
        self._calls: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._started = 0

    def share(self, value: Any, source: Shared | None = None) -> Shared:
        return Shared(value, source)

    def compute(self, delayed: Any) -> None:
        return None

    def run(self, work: Work) -> Generator[list[Outcome], None, None]:
        args = [
            follow([h.value for h in a.lineage()]) if isinstance(a, Shared) else a
            for a in work.args
        ]
        waiting = deque(work.entries)
        finished: SimpleQueue[Outcome] = SimpleQueue()
        closed = False

        def should_stop() -> bool:
            return closed or work.should_stop()

        def run_next() -> bool:
            try:
                entry = waiting.popleft()
            except IndexError:
                return False
            outcome = attempt(work.task, args, entry, should_stop)
            if outcome is not None:
                finished.put(outcome)
            return outcome is not None

        def run_all() -> None:
            with delaying_exit(), one_blas_thread():  # This thread may outlast the runner.
                while run_next():
                    pass

        try:
            self._enlist(run_all, min(self.width, len(waiting)) - 1)
            while True:
                run_next()
                yield drain(finished, 0 if should_stop() else TICK)
        finally:
            closed = True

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
