"""Answers about a table of several kinds of column: by counts where they serve, else linear."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.stats.counts import table_size
from distmb.stats.dispatch import COUNT, GAIN, Answer, Data, ask

# With fewer rows a cell than this, a trend in an ordinal column is easier to see than its table.
_ORDINAL_ROWS_PER_CELL = 20


class Mixed(NamedTuple):
    """`counted` marks the variables that the score treats as categories."""

    discrete: Data
    linear: Data
    levels: np.ndarray
    ordinal: np.ndarray
    counted: np.ndarray
    rows: int
    scratch: np.ndarray


def new_mixed(table: Table, discrete: Data, linear: Data) -> Mixed:
    ordinal = np.array([column.kind == "ordinal" for column in table.columns])
    sparse = ordinal & (table.levels**3 * _ORDINAL_ROWS_PER_CELL > table.rows)
    counted = (table.levels > 0) & ~sparse
    scratch = np.empty(len(ordinal), np.int64)
    return Mixed(discrete, linear, table.levels, ordinal, counted, table.rows, scratch)


def answer_mixed(
    state: Sequence[Mixed], question: int, x: int, y: int, given: np.ndarray
) -> Answer:
    discrete, linear, levels, is_ordinal, counted, rows, scratch = state[0]
    if question == GAIN:
        # One joint model, so that gains add up: counts for the categories, and a regression of the
        # numbers on them. Between two categories, the numbers add a difference of linear gains.
        if not (counted[x] and counted[y]):
            return ask(linear, GAIN, x, y, given)
        size = 0
        for i in range(len(given)):
            scratch[size] = given[i]
            size += counted[given[i]]
        gained, df, used = ask(discrete, GAIN, x, y, scratch[:size])
        if size == len(given) or df < 0:
            return gained, df, used
        whole, work, used = ask(linear, GAIN, x, y, given)
        return (
            gained + whole - ask(linear, GAIN, x, y, scratch[:size])[0],
            work if work < 0 else df + 2 * work,
            used,
        )

    cells = table_size(levels, x, y, given)  # 0 with a continuous variable
    ordinal = is_ordinal[x] or is_ordinal[y]
    for i in range(len(given)):
        ordinal |= is_ordinal[given[i]]
    if cells and (question == COUNT or not ordinal or cells * _ORDINAL_ROWS_PER_CELL <= rows):
        answer = ask(discrete, question, x, y, given)
        if answer[1] >= 0:
            return answer
    return ask(linear, question, x, y, given)
