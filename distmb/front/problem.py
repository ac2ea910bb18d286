"""From what the user gave to what a search needs, and from its work to the user's record."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from functools import partial
from os import PathLike
from typing import Any

import numpy as np

from distmb.data.constraints import Constraints
from distmb.data.copies import find_copies
from distmb.data.encode import Dataset, encode
from distmb.data.files.read import read_table
from distmb.data.knowledge import Knowledge
from distmb.data.messages import DataWarning, listing, plural
from distmb.data.table import Column, Table
from distmb.learners.run import Run
from distmb.model.stats import Stats
from distmb.runtime.map import open_runner
from distmb.stats.oracle import Oracle, UserStatistics, UserTest
from distmb.stats.statistics import Statistics, TableStatistics
from distmb.stats.work import FEWEST_ROWS, SCORES, SKIPPED, TESTS

# The keywords that `pose` and `open_run` take, for callers that pass them on unseen.
READING = ("types", "missing", "transpose", "decimal", "skip_rows", "header", "encoding")
RUNNING = ("time_limit", "checkpoint", "progress", "threads", "workers", "client", "monitor")


@dataclass(frozen=True)
class Problem:
    """`copies` maps each column left out as a copy to the one that is searched in its place."""

    columns: tuple[Column, ...]
    statistics: Statistics
    constraints: Constraints
    rows: int = 0
    copies: dict[str, str] = field(default_factory=dict)

    @contextmanager
    def open_run(self, settings: dict[str, Any], **running: Any) -> Iterator[Run]:
        with open_runner(fingerprint=partial(self.fingerprint, settings), **running) as runner:
            yield Run(runner, self.statistics, self.constraints, settings["seed"])

    def fingerprint(self, settings: dict[str, Any]) -> dict[str, str]:
        """What a checkpoint must share with this run."""
        statistics, c = self.statistics, self.constraints
        knowledge = _digest(*(np.asarray(getattr(c, f.name)).tolist() for f in fields(c)))
        return {
            "data": _digest(statistics.names, *statistics.content()),
            "knowledge": knowledge,
            **{name: repr(value) for name, value in settings.items()},
        }

    def stats(self, run: Run, seconds: float) -> Stats:
        names, counts = self.statistics.names, run.work.counts.tolist()
        untestable = tuple((names[a], names[b]) for a, b in run.work.untestable.tolist())
        if untestable:
            warn(
                f"{plural(len(untestable), 'pair')} of columns share too few rows to be tested, "
                f"so an edge may be missing: {listing(untestable, 3)}"
            )
        if run.partial:
            warn("the time limit ended the search; this is the best result so far")
        return Stats(
            tests=counts[TESTS],
            seconds=seconds,
            skipped=counts[SKIPPED],
            scores=counts[SCORES],
            rows=self.rows,
            fewest_rows=min(self.rows, counts[FEWEST_ROWS]),
            partial=run.partial,
            untestable=untestable,
            phases=run.runner.phases,
        )


def warn(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=4)


def as_knowledge(knowledge: Knowledge | str | PathLike[str] | None) -> Knowledge:
    if isinstance(knowledge, str | PathLike):
        return Knowledge.read(knowledge)
    if not isinstance(knowledge, Knowledge | None):
        raise ValueError("knowledge must be a distmb.Knowledge or the path of a TOML file")
    return knowledge or Knowledge()


def pose(
    data: Any,
    *,
    knowledge: Knowledge | str | PathLike[str] | None,
    test: UserTest | None,
    types: Any = None,
    missing: Any = None,
    **reading: Any,
) -> Problem:
    """Read and encode the data, and number the knowledge."""
    knowledge = as_knowledge(knowledge)
    if isinstance(data, Oracle):
        columns = tuple(Column(name, "categorical") for name in data.parents)
        return Problem(columns, data, knowledge.constraints(data.names))
    if test:
        data, reading = read_table(data, types=types, missing=missing, **reading), {}
    if not isinstance(data, Dataset):
        dataset = encode(data, types=types, missing=missing, **reading)
    else:
        dataset = data
    table = dataset.table
    ignored = [column.name for column in dataset.columns if column.kind == "ignored"]
    constraints = knowledge.constraints(table.names, ignored)
    if test:
        statistics = UserStatistics(test, data, table.names)
        return Problem(dataset.columns, statistics, constraints, table.rows)
    copies = _foldable_copies(table, constraints)
    if copies:
        warn(
            "copies carry no news, so each is joined to its original alone: "
            + listing([f"{copy} = {original}" for copy, original in copies.items()], 20)
        )
        searched = [v for v, name in enumerate(table.names) if name not in copies]
        table, constraints = table.select(searched), constraints.select(searched)
    return Problem(dataset.columns, TableStatistics(table), constraints, table.rows, copies)


def _foldable_copies(table: Table, constraints: Constraints) -> dict[str, str]:
    """Each would explain the other's edges away. Those that knowledge tells apart both stay."""
    in_arcs = set(np.append(constraints.required, constraints.forbidden).tolist())
    names, copies = table.names, {}
    for group in find_copies(table):
        originals: dict[tuple[int, bool], int] = {}
        for v in group:
            # A copy hangs from its original, so knowledge must allow that arc.
            standing = constraints.tiers[v], constraints.may_be_parent[v]
            original = v if v in in_arcs else originals.setdefault(standing, v)
            if original != v and constraints.allows(original, v) and constraints.max_parents:
                copies[names[v]] = names[original]
    return copies


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.data if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()
