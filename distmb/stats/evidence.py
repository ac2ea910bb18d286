"""What a search asks its questions of: a table, or something that stands in for one."""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from distmb.data.table import MISSING, Table
from distmb.stats import batches
from distmb.stats.counts import BITSET_LEVELS, CELLS, ROW, index_counts, new_counts
from distmb.stats.dirichlet import new_dirichlet
from distmb.stats.discrete import Discrete, answer_discrete
from distmb.stats.dispatch import FEWEST_ROWS, Data, Pinned
from distmb.stats.linear import MOST_INDICATORS, answer_linear, index_moments, new_moments
from distmb.stats.mixed import answer_mixed, new_mixed
from distmb.stats.prescreen import may_associate, may_correlate

Variables = Sequence[int] | np.ndarray

ROWS_PER_CELL = 5.0
_WIDE = 128  # variables; with fewer, a prescreen saves less than it takes to load
_NO_ROWS_YET = 2**62


class Outcomes(NamedTuple):
    """One entry a test. `log_p` is NaN where the test would be unreliable."""

    log_p: np.ndarray
    statistic: np.ndarray
    df: np.ndarray
    rows: np.ndarray


def indices(variables: Any) -> np.ndarray:
    """Variables in the one array type that kernels are compiled for."""
    return np.ascontiguousarray(variables, np.int64)


def empty_tally() -> np.ndarray:
    return np.array([0, 0, 0, _NO_ROWS_YET])


def add_tallies(tallies: Sequence[np.ndarray]) -> np.ndarray:
    stacked = np.array([empty_tally(), *tallies])
    return np.append(stacked[:, :FEWEST_ROWS].sum(axis=0), stacked[:, FEWEST_ROWS].min())


class Evidence:
    """Answers independence tests about variables numbered in the order of `names`.

    Threads may share one: each gets its own scratch space and its own tally of the work done.
    """

    names: list[str]
    rows = 0
    exact = False  # never wrong, so searches need no budget

    def __init__(self) -> None:
        self._local = threading.local()
        self._lock = threading.Lock()
        self._derived: dict[str, Any] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Evidence.__init__(self)
        vars(self).update(state)

    def __len__(self) -> int:
        return len(self.names)

    def _new_data(self) -> Data:
        raise NotImplementedError

    def content(self) -> tuple[Any, ...]:
        """All that the answers depend on besides the names, as arrays or values with a repr."""
        raise NotImplementedError

    def shared(self, make: Callable[..., Any], *args: Any) -> Any:
        """This process's result of `make(*args)`, made once."""
        with self._lock:
            if make.__name__ not in self._derived:
                self._derived[make.__name__] = make(*args)
            return self._derived[make.__name__]

    def scratch(self, make: Callable[[], Any]) -> Any:
        """This thread's result of `make`, made once."""
        store = vars(self._local)
        if make.__name__ not in store:
            store[make.__name__] = make()
        return store[make.__name__]

    @property
    def data(self) -> Data:
        return self.scratch(self._new_data)

    def run(self, kernel: Callable[..., Any], *args: Any) -> Any:
        """Call a kernel whose first argument is the data."""
        return kernel(self.data, *args)

    def take_tally(self) -> np.ndarray:
        """The work that this thread has done since it last asked."""
        tally = self.data.tally.copy()
        self.data.tally[:] = empty_tally()
        return tally

    def add_tally(self, tally: np.ndarray) -> None:
        """Count work that was done on evidence derived from this."""
        self.data.tally[:] = add_tallies([self.data.tally, tally])

    def tests(self, xs: Any, ys: Any, given: Any, cutoff: float = 0.0) -> Outcomes:
        """Test each y against its row of `xs`, given its row of `given`; both padded with -1.

        A log p-value above `cutoff` may come back as 0.
        """
        xs = indices(xs)
        out = np.zeros((4, *xs.shape))
        self.run(
            batches.test_each,
            xs,
            indices(ys),
            indices(given),
            cutoff,
            np.zeros(128),
            out,
        )
        return Outcomes._make(out.reshape(4, -1))

    def may_depend(self, ys: range, xs: range, log_alpha: float) -> np.ndarray:
        """For each y and x > y, false only if a marginal test would find no dependence."""
        return np.ones((len(ys), len(xs)), bool)

    def scan(self, target: int, others: Variables, given: Variables = ()) -> Outcomes:
        """Test the target against each of the others, given one set."""
        return self.tests(indices(others)[None], [target], [given])


class TableEvidence(Evidence):
    """Compiled tests and scores, chosen by the kinds of the columns."""

    def __init__(self, table: Table, rows_per_cell: float = ROWS_PER_CELL) -> None:
        super().__init__()
        self.table = table
        self.names, self.rows = table.names, table.rows
        self.rows_per_cell = float(rows_per_cell)
        self.kinds = {column.kind for column in table.columns}

    @property
    def discrete(self) -> bool:
        """Whether every variable has levels."""
        return "continuous" not in self.kinds

    @property
    def derived_bytes(self) -> int:
        """About what a process needs beside the table: bitsets, and any indicator columns."""
        levels = self.table.levels
        columns = 0 if len(self.kinds) == 1 else np.clip(levels - 1, 1, MOST_INDICATORS).sum()
        return int(self.rows * (levels[levels <= BITSET_LEVELS].sum() / 8 + 2 * columns))

    def select(self, variables: Variables, complete_rows: bool = False) -> TableEvidence:
        table = self.table.select(variables)
        if complete_rows:
            table = Table(table.columns, table.codes.compress((table.codes != MISSING).all(0), 1))
        return TableEvidence(table, self.rows_per_cell)

    def content(self) -> tuple[Any, ...]:
        return [column.kind for column in self.table.columns], self.table.codes

    def _discrete(self) -> Pinned:
        codes, levels = self.table.codes, self.table.levels
        counts = new_counts(self.shared(index_counts, codes, levels))
        state = Discrete(counts, new_dirichlet(levels), self.rows_per_cell)
        return Pinned(answer_discrete, state, empty_tally())

    def _linear(self) -> Pinned:
        moments = new_moments(self.shared(index_moments, self.table))
        return Pinned(answer_linear, moments, empty_tally())

    def _mixed(self) -> Pinned:
        parts = self.scratch(self._discrete).data, self.scratch(self._linear).data
        return Pinned(answer_mixed, new_mixed(self.table, *parts), empty_tally())

    def _new_data(self) -> Data:
        if self.kinds == {"categorical"}:
            return self.scratch(self._discrete).data
        return self.scratch(self._linear if self.kinds == {"continuous"} else self._mixed).data

    @cached_property
    def gains_add_up(self) -> bool:
        """Whether all gains rest on the same rows, so that their order is of no account."""
        return bool(self.table.codes.min() != MISSING)

    def may_depend(self, ys: range, xs: range, log_alpha: float) -> np.ndarray:
        if len(self) >= _WIDE and self.kinds == {"categorical"}:
            return may_associate(self.scratch(self._discrete).state.counts, ys, xs, log_alpha)
        if len(self) >= _WIDE and self.kinds == {"continuous"} and self.gains_add_up:
            blocks = (self.table.codes[side.start : side.stop] for side in (ys, xs))
            return may_correlate(next(blocks), next(blocks), log_alpha)
        return super().may_depend(ys, xs, log_alpha)

    def gains(self, child: int, others: Variables, parents: Variables = ()) -> np.ndarray:
        """What the child's score gains by each of the others as one more parent."""
        out = np.empty(len(others))
        self.run(batches.gain_each, indices(others), child, indices(parents), out)
        return out

    def cells(self, x: int, y: int, given: Variables = ()) -> np.ndarray:
        """The non-empty cells of a table, a row each: count, level of y, level of x, stratum."""
        found = self.run(batches.count_cells, x, y, indices(given))
        return self.scratch(self._discrete).state.counts.tallies[CELLS, :found, :ROW].copy()
