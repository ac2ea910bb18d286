"""Pose a problem where it will run: workers read Parquet and Dask DataFrames themselves.

Each worker reads and encodes the source, by the same steps as the driver would. So no table has to
travel, and a worker that joins or restarts needs nothing of the others.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from threading import Lock
from typing import Any, NamedTuple

from distmb.data.files.locations import parquet_location, signature
from distmb.data.files.memory import is_dask_frame
from distmb.data.files.read import blaming
from distmb.data.messages import DataWarning, warn
from distmb.front.problem import Problem, pose
from distmb.learners.remote import Outline, RemoteStatistics
from distmb.learners.run import Run
from distmb.runtime.backends import uses_cluster
from distmb.runtime.map import Runner, Shared, open_runner

_recording = Lock()  # Python's record of warnings is one for all threads.


class _Stored(NamedTuple):
    """Parquet, as the driver saw it."""

    location: str
    signature: list[tuple[Any, ...]]


class _Reading(NamedTuple):
    """What one worker made of the source. It has no problem if it refused it, or did not see it."""

    problem: Any = None
    remarks: tuple[str, ...] = ()
    refusal: str | None = None


def workers_can_read(data: Any, running: dict[str, Any]) -> bool:
    place = map(running.get, ("threads", "workers", "client"))
    return uses_cluster(*place) and (is_dask_frame(data) or parquet_location(data) is not None)


@contextmanager
def open_problem(
    data: Any, posing: dict[str, Any], settings: dict[str, Any], **running: Any
) -> Iterator[tuple[Problem, Run]]:
    """`pose(data, **posing)`, and a run of it."""
    if posing["test"] or not workers_can_read(data, running):
        problem = pose(data, **posing)
        with problem.open_run(settings, **running) as run:
            yield problem, run
        return
    stored = None
    if location := parquet_location(data):
        with blaming(data):
            stored = _Stored(location, signature(location))
    time_limit, checkpoint = running.pop("time_limit"), running.pop("checkpoint")
    with open_runner(**running) as runner:
        source = runner.share(stored) if stored else _share_partitions(runner, data)
        reading = source and runner.derive(_read, source, posing)
        if reading and (posed := _posed(runner, reading)):
            problem, fingerprint = posed, partial(runner.ask, _fingerprint, reading, settings)
        else:
            problem = pose(data, **posing)
            fingerprint = partial(problem.fingerprint, settings)
        runner = runner.limited(time_limit, checkpoint, fingerprint)
        yield problem, Run(runner, problem.statistics, problem.constraints, settings["seed"])


def _share_partitions(runner: Runner, frame: Any) -> Shared | None:
    from distmb.data.files.parquet import packed

    return runner.compute(packed(frame))


def _posed(runner: Runner, reading: Shared) -> Problem | None:
    """None unless all the workers see the source: a path may be on the driver's own disk."""
    answers = runner.ask_all(_outlined, reading)
    if refusal := next((answer.refusal for answer in answers if answer.refusal), None):
        raise ValueError(refusal)
    if any(answer.problem is None for answer in answers):
        return None
    outlined, remarks, _ = answers[0]
    for remark in remarks:
        warn(remark)

    def on_driver(problem: Any, is_between: bool) -> Problem:
        handle = runner.derive(_statistics, reading, is_between)
        return replace(problem, statistics=RemoteStatistics(problem.statistics, handle))

    between = outlined.between and on_driver(outlined.between, True)
    return replace(on_driver(outlined, False), between=between)


# The rest runs on workers.


def _read(source: Any, posing: dict[str, Any]) -> _Reading:
    if isinstance(source, _Stored):
        try:
            if signature(source.location) != source.signature:
                return _Reading()
        except ValueError:
            return _Reading()
        source = source.location
    with _recording, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        try:
            problem = pose(source, **posing)
        except ValueError as error:
            return _Reading(refusal=str(error))
    return _Reading(problem, tuple(str(w.message) for w in caught if w.category is DataWarning))


def _outlined(reading: _Reading, is_first: bool) -> _Reading:
    """One outline is enough. The other workers only say whether they have the problem."""

    def outline(problem: Any) -> Problem:
        statistics: Any = Outline.of(problem.statistics)
        between = problem.between and outline(problem.between)
        return replace(problem, statistics=statistics, between=between)

    if reading.problem is None:
        return reading
    return reading._replace(problem=outline(reading.problem)) if is_first else _Reading(True)


def _problem(reading: _Reading) -> Problem:
    if reading.problem is None:
        raise ValueError(
            reading.refusal
            or "a worker does not see the Parquet that the others read; keep it unchanged and "
            "within every worker's reach, or pass a DataFrame"
        )
    return reading.problem


def _statistics(reading: _Reading, is_between: bool) -> Any:
    problem: Any = _problem(reading)
    return (problem.between if is_between else problem).statistics


def _fingerprint(reading: _Reading, settings: dict[str, Any]) -> dict[str, str]:
    return _problem(reading).fingerprint(settings)
