"""What a discrete family's BDeu score, or its log-likelihood, gains by one more parent."""

from __future__ import annotations

import math

import numpy as np

from distmb.jit import helper, kernel
from distmb.stats.counts import (
    CELLS,
    LARGEST_TABLE,
    TOTALS,
    X_TOTALS,
    Y_TOTALS,
    Counts,
    N,
    count,
    margins,
    table_size,
)


@kernel
def family_gains(
    c: Counts, xs: np.ndarray, child: int, parents: np.ndarray, prior: float, out: np.ndarray
) -> None:
    """Each x's gain, on the rows complete for it and the family.

    `prior` is the pseudo-count of one configuration of `parents`; with 0, the gains are those of
    the log-likelihood.
    """
    t, n_log_n, cell_prior = c.tallies, c.n_log_n, prior / c.levels[child]
    base, base_rows = 0.0, -1
    for i in range(len(xs)):
        x = xs[i]
        if table_size(c.levels, x, child, parents) > LARGEST_TABLE:
            out[i] = -math.inf
            continue
        found = count(c, x, child, parents)
        m = margins(t, found, c.bins)
        if c.has_blanks[x] or m.rows != base_rows:
            base_rows = -1 if c.has_blanks[x] else m.rows
            base = _total(t[Y_TOTALS][: m.y_totals], cell_prior, n_log_n)
            base -= _total(t[TOTALS][: m.totals], prior, n_log_n)
        cells = _total(t[CELLS][:found], cell_prior / c.levels[x], n_log_n)
        out[i] = cells - _total(t[X_TOTALS][: m.x_totals], prior / c.levels[x], n_log_n) - base


@helper
def _total(entries: np.ndarray, prior: float, n_log_n: np.ndarray) -> float:
    total = -len(entries) * math.lgamma(prior) if prior else 0.0
    for i in range(len(entries)):
        total += math.lgamma(prior + entries[i, N]) if prior else n_log_n[entries[i, N]]
    return total
