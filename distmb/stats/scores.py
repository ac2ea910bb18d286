"""The classical local scores of a child given its parents; larger is better."""

from __future__ import annotations

import math
from collections.abc import Collection

import numpy as np

from distmb.stats.counts import STRATUM, N
from distmb.stats.evidence import TableEvidence

_TIE = 1e-9


def family_counts(
    evidence: TableEvidence, child: int, parents: Collection[int]
) -> tuple[np.ndarray, np.ndarray, float]:
    """The non-empty cells of a family's table, its rows' totals, and its number of rows."""
    configurations = math.prod(float(evidence.table.levels[v]) for v in parents)
    cells = evidence.cells(child, child, sorted(parents))
    totals = np.bincount(np.unique(cells[:, STRATUM], return_inverse=True)[1], cells[:, N])
    return cells[:, N], totals, configurations


def bic(evidence: TableEvidence, child: int, parents: Collection[int]) -> float:
    """The log-likelihood of a discrete family, less half of ln N for each parameter."""
    cells, totals, configurations = family_counts(evidence, child, parents)
    likelihood = cells @ np.log(cells) - totals @ np.log(totals)
    parameters = configurations * (evidence.table.levels[child] - 1)
    return float(likelihood - math.log(max(totals.sum(), 1)) / 2 * parameters)


def prefers_reverse(
    evidence: TableEvidence, a: int, b: int, parents_of_a: set[int], parents_of_b: set[int]
) -> bool:
    """Whether b -> a has a higher BIC than a -> b, on the rows complete for both families."""
    variables = sorted({a, b, *parents_of_a, *parents_of_b})
    local = evidence.select(variables, complete_rows=True)
    if not local.table.rows:
        return False

    def gain(child: int, parent: int, others: set[int]) -> float:
        child, parent, *given = np.searchsorted(variables, [child, parent, *sorted(others)])
        if local.kinds != {"categorical"}:
            return local.gains(child, [parent], given)[0]
        return bic(local, child, [*given, parent]) - bic(local, child, given)

    forward, reverse = gain(b, a, parents_of_b), gain(a, b, parents_of_a)
    return reverse > forward and not math.isclose(reverse, forward, rel_tol=_TIE, abs_tol=_TIE)
