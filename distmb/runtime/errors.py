"""The ways in which a run stops short."""

from __future__ import annotations

from concurrent.futures import CancelledError
from typing import Any


class TaskError(RuntimeError):
    """A task failed. The message names what it worked on, and the cause."""


class ClusterError(ValueError):
    """The cluster cannot do the job. The message says why, and the way out."""


class Cancelled(CancelledError):
    """The job was cancelled."""


class OutOfTime(Exception):
    """The time limit passed during a map; `results` has None for its unfinished items."""

    def __init__(self, results: list[Any]) -> None:
        super().__init__(results)
        self.results = results

    def __str__(self) -> str:
        return "the time limit has passed"
