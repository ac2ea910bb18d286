"""From what the user gave to what a search needs, and from its work to the user's record."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from os import PathLike
from typing import Any

import numpy as np

from distmb.data.constraints import Constraints
from distmb.data.encode import Dataset, encode
from distmb.data.files.read import read_table
from distmb.data.knowledge import Knowledge
from distmb.data.messages import listing, plural, warn
from distmb.data.redundancy import reduce
from distmb.data.rows.arrange import arrange
from distmb.data.rows.cases import Cases
from distmb.data.rows.design import Design
from distmb.data.table import Column
from distmb.learners.run import Run
from distmb.model.stats import Stats
from distmb.runtime.blas import one_blas_thread
from distmb.runtime.map import open_runner
from distmb.stats.oracle import Oracle, UserStatistics, UserTest
from distmb.stats.statistics import Statistics, TableStatistics
from distmb.stats.work import FEWEST_ROWS, SCORES, SKIPPED, TESTS

# The keywords that `pose` and `open_run` take, for callers that pass them on unseen.
READING = ("types", "missing", "transpose", "decimal", "skip_rows", "header", "encoding")
RUNNING = ("time_limit", "checkpoint", "progress", "threads", "workers", "client", "monitor")


@dataclass(frozen=True)
class Problem:
    """What a search needs, and what leads from its variables back to the user's columns.

    Attributes
    ----------
    names, lags : ndarray
        For each variable, the user's column and its lag; `HIDDEN` if it is only a context.
    copies : dict
        From each column left out as a copy to the one that is searched in its place.
    between : Problem, optional
        With a row for each group, if some columns are constant within groups.
    step : float, optional
        With lags and times: the time from one row to the next.
    """

    columns: tuple[Column, ...]
    statistics: Statistics
    constraints: Constraints
    names: np.ndarray
    lags: np.ndarray
    rows: int = 0
    design: Design = field(default_factory=Design)
    copies: dict[str, str] = field(default_factory=dict)
    between: Problem | None = None
    step: float | None = None

    @classmethod
    def plain(
        cls, columns: tuple[Column, ...], statistics: Statistics, constraints: Constraints
    ) -> Problem:
        names, lags = np.array(statistics.names, object), np.zeros(len(statistics), int)
        return cls(columns, statistics, constraints, names, lags, statistics.rows)

    @cached_property
    def variables(self) -> dict[str, int]:
        """The number of each column that is searched."""
        return {name: v for v, name in enumerate(self.names[self.lags == 0].tolist())}

    def series_settings(self) -> dict[str, Any]:
        """What a network with lags must remember in order to continue a series."""
        if not self.design.lags:
            return {}
        names = [column.name for column in self.columns if column.kind != "ignored"]
        constant = [name for name in names if self.copies.get(name, name) not in self.variables]
        return {"step": self.step, "constant_within_groups": constant}

    @contextmanager
    def open_run(self, settings: dict[str, Any], **running: Any) -> Iterator[Run]:
        with open_runner(fingerprint=partial(self.fingerprint, settings), **running) as runner:
            yield Run(runner, self.statistics, self.constraints, settings["seed"])

    def fingerprint(self, settings: dict[str, Any]) -> dict[str, str]:
        """What a checkpoint must share with this run."""
        statistics, c = self.statistics, self.constraints
        knowledge = _digest(*(np.asarray(getattr(c, f.name)).tolist() for f in fields(c)))
        return {
            "data": _digest(
                statistics.names,
                *statistics.content(),
                self.between and self.between.fingerprint({}),
            ),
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


def as_knowledge(knowledge: Knowledge | str | PathLike[str] | None) -> Knowledge:
    if isinstance(knowledge, str | PathLike):
        return Knowledge.read(knowledge)
    if not isinstance(knowledge, Knowledge | None):
        raise ValueError("knowledge must be a distmb.Knowledge or the path of a TOML file")
    return knowledge or Knowledge()


def pose(
    data: Any,
    *,
    knowledge: Knowledge,
    test: UserTest | None,
    score: str,
    design: Design,
    types: Any = None,
    missing: Any = None,
    **reading: Any,
) -> Problem:
    """Read and encode the data, make cases of its rows, and number the knowledge."""
    if (test or isinstance(data, Oracle)) and (design.columns or design.is_series):
        raise ValueError(f"{next(iter(design.settings()))}= needs a table and the built-in tests")
    if isinstance(data, Oracle):
        columns = tuple(Column(name, "categorical") for name in data.parents)
        return Problem.plain(columns, data, knowledge.constraints(data.names))
    if test:
        data, reading = read_table(data, types=types, missing=missing, **reading), {}
    dataset = data
    if not isinstance(data, Dataset):
        dataset = encode(data, types=types, missing=missing, **reading, **design.settings())
    constraints = number_knowledge(knowledge, dataset)
    if test:
        statistics = UserStatistics(test, data, dataset.table.names)
        return replace(Problem.plain(dataset.columns, statistics, constraints), rows=dataset.cases)
    with one_blas_thread():  # Woken threads would go on spinning, and slow the search.
        reduced = reduce(dataset.table, constraints)
        arranged = arrange(reduced.table, dataset.notes, dataset.design)
    for remark in (*dataset.remarks(), *reduced.remarks, *arranged.remarks):
        warn(remark)

    def problem_of(cases: Cases) -> Problem:
        return Problem(
            dataset.columns,
            TableStatistics.by_score(cases.table, score),
            cases.constraints(reduced.constraints),
            np.array(reduced.table.names, object)[cases.source],
            cases.lag,
            dataset.cases,
            dataset.design,
        )

    between = problem_of(arranged.between) if arranged.between else None
    return replace(
        problem_of(arranged.cases), copies=reduced.copies, between=between, step=dataset.notes.step
    )


def number_knowledge(knowledge: Knowledge, dataset: Dataset) -> Constraints:
    ignored = [column.name for column in dataset.columns if column.kind == "ignored"]
    return knowledge.constraints(dataset.table.names, [*ignored, *dataset.design.columns.values()])


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.data if isinstance(part, np.ndarray) else repr(part).encode())
    return digest.hexdigest()
