"""What searches ask their questions of: a test and a score on a table, or a stand-in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from distmb.data.table import MISSING, Table
from distmb.jit import kernel
from distmb.stats.chi_square import log_p
from distmb.stats.counts import BITSET_LEVELS
from distmb.stats.covariance import MOST_INDICATORS
from distmb.stats.routines import Routine, gain, run_test
from distmb.stats.scores.catalog import SCORES, usual_score
from distmb.stats.tests.catalog import TESTS, usual_test
from distmb.stats.tests.g2 import ROWS_PER_CELL
from distmb.stats.tests.prescreen import may_depend
from distmb.stats.work import Work
from distmb.stats.workspace import Workspace

Variables = Sequence[int] | np.ndarray


class Outcomes(NamedTuple):
    """One entry a test. `log_p` is NaN where the test would be unreliable."""

    log_p: np.ndarray
    statistic: np.ndarray
    df: np.ndarray
    rows: np.ndarray


def indices(variables: Any) -> np.ndarray:
    """Variables in the one array type that kernels are compiled for."""
    return np.ascontiguousarray(variables, np.int64)


class Statistics:
    """Independence tests on variables that are numbered in the order of `names`.

    Threads may share one: each gets its own scratch space and its own record of work.
    """

    names: list[str]
    rows = 0
    exact = False  # never wrong, so searches need no budget

    def __init__(self) -> None:
        self.workspace = Workspace()

    def __len__(self) -> int:
        return len(self.names)

    @property
    def test(self) -> Routine:
        raise NotImplementedError

    def content(self) -> tuple[Any, ...]:
        """All that the answers depend on besides the names, as arrays or values with a repr."""
        raise NotImplementedError

    def run(self, search: Callable[..., Any], *args: Any) -> Any:
        """Call a kernel whose first argument is the test."""
        return search(self.test, *args)

    def tests(self, xs: Any, ys: Any, given: Any, cutoff: float = 0.0) -> Outcomes:
        """Test each y against its row of `xs`, given its row of `given`; both padded with -1.

        A log p-value above `cutoff` may come back as 0.
        """
        xs = indices(xs)
        out = Outcomes(*np.zeros((4, xs.size)))
        self.run(_test_each, xs, indices(ys), indices(given), cutoff, np.zeros(128), out)
        return out

    def scan(
        self, target: int, others: Variables, given: Variables = (), cutoff: float = 0.0
    ) -> Outcomes:
        """Test the target against each of the others, given one set."""
        return self.tests(indices(others)[None], [target], [given], cutoff)

    def may_depend(self, ys: range, xs: range, log_alpha: float) -> np.ndarray:
        """For each y and x > y, false only if a marginal test would find no dependence."""
        return np.ones((len(ys), len(xs)), bool)

    def take_work(self) -> Work:
        """What this thread has done since it last asked."""
        counts, noted = self.workspace.scratch(Work.none).counts, self.workspace.scratch(_noted)
        own = Work.none()._replace(counts=counts.copy())
        work = Work.total([own, *noted]) if noted else own
        counts[:] = Work.none().counts
        noted.clear()
        return work

    def add_work(self, work: Work) -> None:
        self.workspace.scratch(_noted).append(work)

    def note_untestable(self, a: Any, b: np.ndarray) -> None:
        if len(b):
            pairs = np.column_stack(np.broadcast_arrays(a, b))
            self.add_work(Work.none()._replace(untestable=pairs))


def _noted() -> list[Work]:
    return []


class TableStatistics(Statistics):
    """A table, with a test and a score that are chosen by name or else by its kinds of column."""

    def __init__(
        self,
        table: Table,
        test: str | None = None,
        score: str | None = None,
        rows_per_cell: float = ROWS_PER_CELL,
    ) -> None:
        super().__init__()
        self.table = table
        self.names, self.rows = table.names, table.rows
        self.rows_per_cell = float(rows_per_cell)
        self._chosen = test, score
        self.test_name, self.score_name = test or usual_test(table), score or usual_score(table)

    @property
    def test(self) -> Routine:
        return self.workspace.part(TESTS[self.test_name], self.table, self.rows_per_cell).routine

    @property
    def score(self) -> Routine:
        return self.score_named(self.score_name)

    def score_named(self, name: str) -> Routine:
        return self.workspace.part(SCORES[name], self.table).routine

    def of(self, table: Table) -> TableStatistics:
        """The same choices on another table, such as a part of this one."""
        return TableStatistics(table, *self._chosen, self.rows_per_cell)

    def content(self) -> tuple[Any, ...]:
        return [column.kind for column in self.table.columns], self.table.codes

    @property
    def derived_bytes(self) -> int:
        """About what a process needs beside the table: bitsets, and any indicator columns."""
        levels = self.table.levels
        mixed = len(self.table.kinds) > 1
        columns = np.clip(levels - 1, 1, MOST_INDICATORS).sum() if mixed else 0
        return int(self.rows * (levels[levels <= BITSET_LEVELS].sum() / 8 + 2 * columns))

    @cached_property
    def gains_add_up(self) -> bool:
        """Whether all gains rest on the same rows, so that their order is of no account."""
        return bool(self.table.codes.min() != MISSING)

    def may_depend(self, ys: range, xs: range, log_alpha: float) -> np.ndarray:
        return may_depend(self.workspace, self.table, ys, xs, log_alpha)

    def gains(
        self, child: int, others: Variables, parents: Variables = (), score: str | None = None
    ) -> np.ndarray:
        """What the child's score gains by each of the others as one more parent."""
        out = np.empty(len(others))
        routine = self.score_named(score or self.score_name)
        _gain_each(routine, indices(others), child, indices(parents), out)
        return out

    def family_score(self, child: int, parents: Variables, score: str | None = None) -> float:
        """What the child's score gains by all its parents."""
        steps = (self.gains(child, [x], parents[:i], score) for i, x in enumerate(parents))
        return float(sum(step.item() for step in steps))


@kernel
def _test_each(
    test: Routine,
    xs: np.ndarray,
    ys: np.ndarray,
    given: np.ndarray,
    cutoff: float,
    fell_short: np.ndarray,
    out: Outcomes,
) -> None:
    # The tail costs more than a small test. So `fell_short` remembers, by degrees of freedom, the
    # largest statistic with a log p-value above `cutoff`; smaller ones are reported as p = 1.
    for i in range(len(ys)):
        size = 0
        while size < given.shape[1] and given[i, size] >= 0:
            size += 1
        for j in range(xs.shape[1]):
            if xs[i, j] < 0:
                continue
            statistic, df, rows = run_test(test, xs[i, j], ys[i], given[i][:size])
            remembered = 0 <= df < len(fell_short)
            value = 0.0 if remembered and statistic <= fell_short[df] else log_p(statistic, df)
            if remembered and cutoff < value < 0:
                fell_short[df] = statistic
            at = i * xs.shape[1] + j
            out.log_p[at] = value
            out.statistic[at] = statistic
            out.df[at] = df
            out.rows[at] = rows


@kernel
def _gain_each(
    score: Routine, xs: np.ndarray, child: int, parents: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(xs)):
        out[i] = gain(score, xs[i], child, parents).value
