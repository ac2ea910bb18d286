"""The ways in which a run stops short."""

from __future__ import annotations

from typing import Any


class TaskError(RuntimeError):
    """A task failed. The message names what it worked on, and the cause."""


class RemoteError(Exception):
    """An exception on a worker, as text, since not every exception survives pickling."""


class ClusterError(ValueError):
    """The cluster cannot do the job. The message says why, and the way out."""


class OutOfTime(Exception):
    """The time limit passed during a map; `results` has None for its unfinished items."""

    def __init__(self, results: list[Any]) -> None:
        super().__init__(results)
        self.results = results

    def __str__(self) -> str:
        return "the time limit has passed"


class Abandoned(BaseException):
    """Ends a task whose result is no longer wanted, from a map that is nested in it.

    It is no `Exception`, so that the task cannot take it for a failure or make do with a part of
    its work.
    """


def describe(error: BaseException) -> str:
    if isinstance(error, RemoteError):
        return str(error)
    return f"{type(error).__name__}: {error}".removesuffix(": ")
