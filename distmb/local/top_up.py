"""The top-up finds what a blanket leaves out: columns that still tell about the target.

A target that follows a rule of many inputs has a table too large for any score or reliable test.
Most of its strata are pure, though, and a test on the few others can still see an input.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distmb.data.table import MAX_LEVELS, Table
from distmb.local.questions import Members, Questions
from distmb.stats.chi_square import log_p
from distmb.stats.counts import counts_of, list_cells
from distmb.stats.statistics import TableStatistics, indices

_CONFIRMED = 5  # at most so many of the best by G², at each step


def top_up(ask: Questions, target: int, members: list[int]) -> Members:
    """Go on growing as IAMB does, with a test for sparse tables. For discrete variables only."""
    levels, found = ask.data.table.levels, Members()
    if not levels[[target, *members]].all():
        return found
    sparse = ask.statistics.workspace.shared(_without_reliability, ask.data.table)
    counts = counts_of(sparse.workspace, sparse.table)
    possible = ask.outside(target, [*members, *ask.knowledge.kept_apart(target)]) & (levels > 0)
    while True:
        others, given = possible.nonzero()[0], [*members, *found]
        outcomes = sparse.scan(target, others, given)
        best = outcomes.log_p.argsort(kind="stable")[:_CONFIRMED]
        confirmed = {
            int(others[i]): max(
                outcomes.log_p.item(i),
                log_p(
                    _pearson(list_cells(counts, others[i], target, indices(given))),
                    int(outcomes.df[i]),
                ),
            )
            for i in best[outcomes.log_p[best] <= ask.log_alpha]
        }
        if min(confirmed.values(), default=0.0) > ask.log_alpha:
            ask.statistics.add_work(sparse.take_work())
            return found
        v = min(confirmed, key=confirmed.__getitem__)
        found[v], possible[v] = confirmed[v], False


def _without_reliability(table: Table) -> TableStatistics:
    columns = tuple(replace(column, kind="categorical") for column in table.columns)
    return TableStatistics(replace(table, columns=columns), rows_per_cell=0)


def _pearson(cells: np.ndarray) -> float:
    """Pearson's statistic, with each stratum scaled by (n - 1) / n.

    Given the margins, its mean under independence is then exactly the degrees of freedom, however
    few rows a stratum has. That of G² is far above them.
    """
    n, y, x, stratum = cells.T
    stratum = np.unique(stratum, return_inverse=True)[1]

    def totals(level: np.ndarray) -> np.ndarray:
        group = np.unique(stratum * (MAX_LEVELS + 1) + level, return_inverse=True)[1]
        return np.bincount(group, n)[group]

    shares = np.bincount(stratum, n / totals(x) * n / totals(y))
    return float((np.bincount(stratum, n) - 1) @ (shares - 1))
