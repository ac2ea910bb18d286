"""Many tests or scores in one call, without the GIL."""

from __future__ import annotations

import numpy as np

from distmb.jit import kernel
from distmb.stats.dispatch import COUNT, Data, ask, gain, measure
from distmb.stats.tail import log_p

LOG_P, STATISTIC, DF, ROWS = range(4)  # the rows of `test_each`'s output


@kernel
def test_each(
    data: Data,
    xs: np.ndarray,
    ys: np.ndarray,
    given: np.ndarray,
    cutoff: float,
    fell_short: np.ndarray,
    out: np.ndarray,
) -> None:
    """Test each y against its row of `xs`, given its row of `given`. Both are padded with -1.

    The tail costs more than a small test, so `fell_short` remembers by degrees of freedom the
    largest statistic with a log p-value above `cutoff`; smaller ones are reported as p = 1.
    """
    for i in range(len(ys)):
        size = 0
        while size < given.shape[1] and given[i, size] >= 0:
            size += 1
        for j in range(xs.shape[1]):
            if xs[i, j] < 0:
                continue
            statistic, df, rows = measure(data, xs[i, j], ys[i], given[i][:size])
            remembered = 0 <= df < len(fell_short)
            value = 0.0 if remembered and statistic <= fell_short[df] else log_p(statistic, df)
            if remembered and cutoff < value < 0:
                fell_short[df] = statistic
            out[LOG_P, i, j] = value
            out[STATISTIC, i, j] = statistic
            out[DF, i, j] = df
            out[ROWS, i, j] = rows


@kernel
def gain_each(data: Data, xs: np.ndarray, child: int, parents: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(xs)):
        out[i] = gain(data, xs[i], child, parents)[0]


@kernel
def count_cells(data: Data, x: int, y: int, given: np.ndarray) -> int:
    return int(ask(data, COUNT, x, y, given)[0])
