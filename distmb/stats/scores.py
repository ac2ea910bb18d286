"""The classical local scores of a child given its parents; larger is better."""

from __future__ import annotations

import math
from collections.abc import Collection
from functools import lru_cache

import numpy as np

from distmb.stats.bdeu import family_gains
from distmb.stats.counts import STRATUM, Counts, N, index_counts, new_counts
from distmb.stats.dispatch import SCORES
from distmb.stats.evidence import TableEvidence, Variables, indices

EQUIVALENT_ROWS = 1.0  # of BDeu's prior
MIT_LEVEL = 1e-4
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


def bdeu_gains(
    evidence: TableEvidence, child: int, others: Variables, parents: list[int]
) -> np.ndarray:
    """What a discrete child's BDeu score gains by each of the others as one more parent."""
    configurations = math.prod(map(float, evidence.table.levels[parents]))
    return _gains(evidence, child, others, parents, EQUIVALENT_ROWS / configurations)


def mit_gains(
    evidence: TableEvidence, child: int, others: Variables, parents: list[int]
) -> np.ndarray:
    """The same for MIT (de Campos 2006): G², less a chi-square quantile for each parent."""
    levels = evidence.table.levels
    own, given = int(levels[child]), levels[parents].tolist()
    kinds, kind = np.unique(levels[others], return_inverse=True)
    after = np.array([_mit_penalty(own, *sorted([*given, r])) for r in kinds.tolist()])
    penalty = after[kind] - _mit_penalty(own, *sorted(given))
    return 2 * _gains(evidence, child, others, parents, 0.0) - penalty


@lru_cache(4096)
def _mit_penalty(child_levels: int, *parent_levels: int) -> float:
    from scipy.special import chdtri

    levels = np.array(parent_levels[::-1], float)
    df = (child_levels - 1) * (levels - 1) * np.cumprod(levels) / levels
    return float(chdtri(df, MIT_LEVEL).sum())


def _gains(
    evidence: TableEvidence, child: int, others: Variables, parents: list[int], prior: float
) -> np.ndarray:
    def family_scratch() -> Counts:
        return new_counts(
            evidence.shared(index_counts, evidence.table.codes, evidence.table.levels)
        )

    counts, out = evidence.scratch(family_scratch), np.empty(len(others))
    family_gains(counts, indices(others), child, indices(parents), prior, out)
    evidence.data.tally[SCORES] += len(others)
    return out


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
