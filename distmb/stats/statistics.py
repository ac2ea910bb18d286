"""What searches ask their questions of: a test and a score on a table, or a stand-in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from distmb.data import grid
from distmb.data.table import Table
from distmb.jit import kernel
from distmb.stats.chi_square import log_p
from distmb.stats.counts import BITSET_LEVELS
from distmb.stats.routines import Bound, Routine, gain, run_test
from distmb.stats.scores.catalog import SCORES, WHOLE_FAMILIES, usual_score
from distmb.stats.terms import Terms, terms_of
from distmb.stats.tests.catalog import usual_test
from distmb.stats.tests.g2 import ROWS_PER_CELL
from distmb.stats.tests.guards import guarded_test
from distmb.stats.tests.prescreen import may_depend
from distmb.stats.twins import scored_table, twins_of
from distmb.stats.work import Work
from distmb.stats.workspace import Workspace

T = TypeVar("T")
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
    """A table with its test and its scores. Unless `flexible`, they see only straight lines."""

    def __init__(
        self, table: Table, flexible: bool = True, rows_per_cell: float = ROWS_PER_CELL
    ) -> None:
        super().__init__()
        self.table, self.flexible, self.rows_per_cell = table, flexible, float(rows_per_cell)
        self.names, self.rows = table.names, table.rows
        self.test_name, self.score_name = usual_test(table, flexible), usual_score(table)

    @classmethod
    def by_score(cls, table: Table, score: str) -> TableStatistics:
        """For the option `score`. Straight lines need the values as they are, not normal scores."""
        return cls(grid.evenly_spaced(table), flexible=False) if score == "linear" else cls(table)

    def of(self, table: Table) -> TableStatistics:
        """The same choices on another table, such as a part of this one."""
        return TableStatistics(table, self.flexible, self.rows_per_cell)

    def straight(self) -> TableStatistics:
        return TableStatistics(self.table, False, self.rows_per_cell)

    def content(self) -> tuple[Any, ...]:
        table, facts = self.table, self.table.facts
        knots = [scale.values for scale in table.scales if scale and scale.is_warped]
        kinds = [column.kind for column in table.columns]
        by_row = [facts.clusters, *facts.set_by_hand, *facts.set_by_hand.values()]
        return kinds, table.codes, *knots, facts.worth, *by_row

    @property
    def derived_bytes(self) -> int:
        """About what a process needs beside the table: a bitset for each level."""
        levels = self.table.levels
        return int(self.rows * levels[levels <= BITSET_LEVELS].sum() / 8)

    @property
    def test(self) -> Routine:
        tests = self.workspace.part(guarded_test, self.test_name, self.table, self.rows_per_cell)
        return tests[-1].routine

    def may_depend(self, ys: range, xs: range, log_alpha: float) -> np.ndarray:
        return may_depend(self.workspace, self.scored, self.test_name, ys, xs, log_alpha)

    def score(self, name: str | None = None) -> Routine:
        """By default, the straight score by gains. Give it a child as `as_child` numbers it."""
        return self.part(SCORES[name or self.score_name]).routine

    def part(self, make: Callable[[Workspace, Table], Bound]) -> Bound:
        """This thread's instance of a score or a regression, whose state can be read."""
        return self.workspace.part(make, self.scored)

    def shared(self, make: Callable[[Table], T]) -> T:
        return self.workspace.shared(make, self.scored)

    def as_child(self, v: int) -> int:
        """v or, if experiments set it, a twin that is blank in those rows."""
        return self._twins.get(v, v)

    @cached_property
    def gains_add_up(self) -> bool:
        """Whether all gains of a child rest on the same rows, so that they add in any order."""
        return not self.table.has_blanks.any()

    @property
    def terms(self) -> Terms:
        return self.shared(terms_of)

    def gains(
        self, child: int, others: Variables, parents: Variables = (), score: str | None = None
    ) -> np.ndarray:
        """What the child's score gains by each of the others as one more parent."""
        if score in WHOLE_FAMILIES:
            before = self.family_score(child, parents, score)
            return np.array(
                [self.family_score(child, [*parents, x], score) - before for x in others]
            )
        out = np.empty(len(others))
        _gain_each(self.score(score), indices(others), self.as_child(child), indices(parents), out)
        return out

    def family_score(self, child: int, parents: Variables, score: str | None = None) -> float:
        """What the child's score gains by all its parents."""
        if score not in WHOLE_FAMILIES:
            steps = (self.gains(child, [x], parents[:i], score) for i, x in enumerate(parents))
            return float(sum(step.item() for step in steps))
        return evaluate(self.score(score), 0, self.as_child(child), sorted(parents))

    @cached_property
    def _twins(self) -> dict[int, int]:
        return twins_of(self.table)

    @property
    def scored(self) -> Table:
        return scored_table(self.workspace, self.table)


def evaluate(routine: Routine, x: int, child: int, parents: Variables) -> float:
    """Call a score or a regression once."""
    out = np.empty(1)
    _gain_each(routine, indices([x]), int(child), indices(parents), out)
    return out.item()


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
