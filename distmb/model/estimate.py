"""Estimate each family from the rows that are complete for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from math import prod

import numpy as np

from distmb.model.families import Arrays, Family, Linear, Logistic, Sparse, Tabular, Term, row_key
from distmb.model.fitted import Model
from distmb.model.network import Network
from distmb.model.regression import Design, Groups, linear_terms, logistic_terms
from distmb.model.rows import is_blank

DENSE_CELLS = 2**14  # A table up to this size is stored in full.
MAX_WEIGHTS = 20_000  # For the regression that a table is shrunk towards.
STRENGTHS = 2.0 ** np.arange(7, -3, -1)
THIN_ROW = 20  # A table's row with fewer cases gains from what other rows know.
THIN_SHARE = 0.02  # That is worth a regression if this share of the cases lies in such rows.
RIDGE = 1.0
MIN_SD = 1e-4  # Relative to the child's spread; keeps an exact sum from having infinite density.


def fit(network: Network, values: Mapping[str, np.ndarray]) -> Model:
    """Estimate the family of every column in `values`."""
    sizes = {column.name: len(column.levels) for column in network.columns}
    parents: dict[str, list[str]] = {name: [] for name in values}
    for source, target in sorted(network.edges[["source", "target"]].itertuples(index=False)):
        parents[target].append(source)
    families = {}
    for child, names in parents.items():
        scope = [*names, child]
        families[child] = estimate(
            tuple(names), [values[name] for name in scope], [sizes[name] for name in scope]
        )
    return Model(network, families)


def estimate(names: tuple[str, ...], values: Arrays, sizes: Sequence[int]) -> Family:
    """The family with parents `names`. In `values` and `sizes` the child comes last.

    A size is a number of levels, or 0 for a continuous variable.
    """
    known = values[-1][~is_blank(values[-1])]
    complete = ~np.logical_or.reduce([is_blank(column) for column in values])
    if not complete.all():
        values = [column[complete] for column in values]
    *parents, child = values
    if not sizes[-1]:
        return _linear(names, parents, child, sizes, known)
    marginal = (np.bincount(known, minlength=sizes[-1]) + 0.5) / (len(known) + sizes[-1] / 2)
    if not names:
        return Tabular((), marginal)
    if all(sizes):
        return _table(names, values, sizes, np.log(marginal))
    if not len(child):
        return Logistic(names, (Term((), np.log(marginal)),))
    design = Design(parents, sizes, _singles(names))
    terms = logistic_terms(design, child, np.ones(len(child)), np.log(marginal), RIDGE)
    return Logistic(names, terms)


def _linear(
    names: tuple[str, ...],
    parents: Arrays,
    child: np.ndarray,
    sizes: Sequence[int],
    known: np.ndarray,
) -> Linear:
    known = known if len(known) else np.zeros(1)
    spread = float(known.std(ddof=1) if np.ptp(known) else MIN_SD * (abs(known[0]) or 1))
    used = (len(np.unique(x)) - 1 if size else 1 for x, size in zip(parents, sizes, strict=False))
    spare = len(child) - 1 - sum(used)
    if not names or spare < 2 or not len(child):
        return Linear(names, (Term((), np.array([known.mean()])),), spread)
    terms = linear_terms(Design(parents, sizes, _singles(names)), child)
    errors = Linear(names, terms, 1.0).residual(child, parents)
    return Linear(names, terms, max(float(np.sqrt((errors**2).sum() / spare)), MIN_SD * spread))


def _table(
    names: tuple[str, ...], values: Arrays, sizes: Sequence[int], base: np.ndarray
) -> Tabular | Sparse:
    """Counts, shrunk towards the child's marginal or, where they are thin, towards a regression."""
    cells, counts = _count(values, sizes)
    *parents, child = cells.T
    row = np.cumsum(np.diff(cells[:, :-1], axis=0, prepend=-1).any(axis=1)) - 1
    totals = np.bincount(row, counts)[row]
    prior = Logistic(names, (Term((), base),))
    if counts[totals < THIN_ROW].sum() > THIN_SHARE * counts.sum() and (groups := _effects(sizes)):
        design = Design(parents, sizes, groups)
        prior = Logistic(names, logistic_terms(design, child, counts, base, RIDGE))
    strength = _best_strength(counts, totals, np.exp(prior.log_density(child, parents)))
    table = Sparse(prior, strength, cells, counts)
    if prod(sizes) > max(DENSE_CELLS, 4 * len(cells)):
        return table
    return Tabular(names, table.distribution(np.indices(sizes[:-1], sparse=True)))


def _count(values: Arrays, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The combinations of levels that occur, sorted, and how often each does."""
    if prod(sizes) <= max(DENSE_CELLS, len(values[0])):
        counts = np.bincount(np.ravel_multi_index(tuple(values), sizes))
        seen = np.flatnonzero(counts)
        return np.column_stack(np.unravel_index(seen, sizes)), counts[seen]
    _, first, counts = np.unique(row_key(values), return_index=True, return_counts=True)
    return np.column_stack([column[first] for column in values]), counts


def _best_strength(counts: np.ndarray, totals: np.ndarray, prior: np.ndarray) -> float:
    """The weight of the prior that best predicts each case from the others."""
    strengths = STRENGTHS[:, None]
    left_out = np.log((counts - 1 + strengths * prior) / (totals - 1 + strengths))
    return float(STRENGTHS[(left_out * counts).sum(axis=1).round(6).argmax()])


def _effects(sizes: Sequence[int]) -> Groups:
    """The richest regression that is simpler than the table itself and not too large."""
    parents = range(len(sizes) - 1)
    for order in range(min(ORDER, len(parents) - 1), 0, -1):
        groups = [group for n in range(order) for group in combinations(parents, n + 1)]
        if sum(prod(sizes[i] for i in group) for group in groups) * sizes[-1] <= MAX_WEIGHTS:
            return groups
    return []


ORDER = 2


def _singles(names: Sequence[str]) -> Groups:
    return [(i,) for i in range(len(names))]
