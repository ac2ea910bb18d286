"""The two questions that searches ask, answered in the way that suits each kind of data.

A search calls `test` or `gain` and is written once. Compiled, it gets the kernel for its data's
type; uncompiled, it asks any object with a `measure` method, such as the oracle.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from distmb.jit import by_data_type, helper
from distmb.stats.counts import Counts, table_size
from distmb.stats.dirichlet import Dirichlet, dirichlet_gain
from distmb.stats.g2 import g2
from distmb.stats.linear import Moments, linear_gain, linear_test
from distmb.stats.tail import log_p

TESTS, SKIPPED, SCORES, FEWEST_ROWS = range(4)  # the slots of `tally`

# With fewer rows a cell than this, a trend in an ordinal column is easier to see than its table.
_ORDINAL_ROWS_PER_CELL = 10


class Discrete(NamedTuple):
    tally: np.ndarray
    rows_per_cell: float
    counts: Counts
    dirichlet: Dirichlet


class Linear(NamedTuple):
    tally: np.ndarray
    moments: Moments


class Mixed(NamedTuple):
    tally: np.ndarray
    rows_per_cell: float
    counts: Counts
    dirichlet: Dirichlet
    moments: Moments
    ordinal: np.ndarray


Data = Any  # one of the three above, or an object with `tally` and `measure`
Measured = tuple[float, int, int]  # a chi-square statistic, its degrees of freedom, the rows used


@helper
def _countable(data: Mixed, x: int, y: int, given: np.ndarray) -> bool:
    size = table_size(data.counts.levels, x, y, given)  # 0 with a continuous variable
    ordinal = data.ordinal[x] or data.ordinal[y]
    for i in range(len(given)):
        ordinal |= data.ordinal[given[i]]
    return size > 0 and (not ordinal or size * _ORDINAL_ROWS_PER_CELL <= data.counts.codes.shape[1])


def _mixed_measure(data: Mixed, x: int, y: int, given: np.ndarray) -> Measured:
    if _countable(data, x, y, given):
        measured = g2(data.counts, x, y, given, data.rows_per_cell)
        if measured[1] >= 0:
            return measured
    return linear_test(data.moments, x, y, given)


def _mixed_gain(data: Mixed, x: int, child: int, parents: np.ndarray) -> tuple[float, int]:
    if _countable(data, x, child, parents):
        return dirichlet_gain(data.counts, data.dirichlet, x, child, parents)
    return linear_gain(data.moments, x, child, parents)


@by_data_type(
    {
        Discrete: lambda data, x, y, given: g2(data.counts, x, y, given, data.rows_per_cell),
        Linear: lambda data, x, y, given: linear_test(data.moments, x, y, given),
        Mixed: _mixed_measure,
    }
)
def measure(data: Data, x: int, y: int, given: np.ndarray) -> Measured:
    return data.measure(x, y, given)


@by_data_type(
    {
        Discrete: lambda data, x, child, parents: dirichlet_gain(
            data.counts, data.dirichlet, x, child, parents
        ),
        Linear: lambda data, x, child, parents: linear_gain(data.moments, x, child, parents),
        Mixed: _mixed_gain,
    }
)
def gain(data: Data, x: int, child: int, parents: np.ndarray) -> tuple[float, int]:
    """What the child's score gains by the further parent x, and the rows that this rests on."""
    raise NotImplementedError("scores exist only compiled")


@helper
def record(tally: np.ndarray, df: int, rows: int) -> None:
    tally[SKIPPED if df < 0 else TESTS] += 1
    if df >= 0 and rows < tally[FEWEST_ROWS]:
        tally[FEWEST_ROWS] = rows


@helper
def test(data: Data, x: int, y: int, given: np.ndarray) -> tuple[float, float]:
    """The log p-value (NaN if unreliable) and the statistic. Runs with one y and `given` are cheap."""
    statistic, df, rows = measure(data, x, y, given)
    record(data.tally, df, rows)
    return log_p(statistic, df), statistic
