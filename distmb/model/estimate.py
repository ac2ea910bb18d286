"""Estimate each family from the rows that are complete for it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import reduce
from math import prod

import numpy as np
import pandas as pd

from distmb.data.table import Column
from distmb.model.families import Arrays, Family, Linear, Logistic, Sparse, Tabular, Term, row_key
from distmb.model.regression import Design, left_out, linear_terms, logistic_terms
from distmb.model.rows import is_blank

DENSE_CELLS = 2**14  # A table up to this size is stored in full.
MAX_WEIGHTS = 20_000  # For the regression that a table is shrunk towards.
STRENGTHS = 2.0 ** np.arange(7, -3, -1)  # Imagined cases a row; a tie goes to the first.
THIN_ROW = 20  # A table's row with fewer cases gains from what other rows know.
THIN_SHARE = 0.02  # That is worth a regression if this share of the cases lies in such rows.
MIN_SD = 1e-4  # Relative to the child's spread; keeps an exact sum from having infinite density.


def estimate_all(
    columns: Sequence[Column], edges: pd.DataFrame, values: Mapping[str, np.ndarray]
) -> dict[str, Family]:
    """Estimate the family of every column in `values`."""
    sizes = {column.name: len(column.levels) for column in columns}
    parents: dict[str, list[str]] = {name: [] for name in values}
    for source, target in sorted(edges[["source", "target"]].itertuples(index=False)):
        parents[target].append(source)
    families = {}
    for child, names in parents.items():
        scope = [*names, child]
        families[child] = estimate(
            tuple(names), [values[name] for name in scope], [sizes[name] for name in scope]
        )
    return families


def estimate(names: tuple[str, ...], values: Arrays, sizes: Sequence[int]) -> Family:
    """The family with parents `names`. In `values` and `sizes` the child comes last.

    A size is a number of levels, or 0 for a continuous variable.
    """
    known = values[-1]
    if (incomplete := reduce(np.logical_or, map(is_blank, values))).any():
        known, values = known[~is_blank(known)], [column[~incomplete] for column in values]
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
    design = Design(parents, sizes)
    terms = logistic_terms(design, child, np.ones(len(child)), np.log(marginal))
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
    terms = linear_terms(Design(parents, sizes), child)
    errors = Linear(names, terms, 1.0).residual(child, parents)
    return Linear(names, terms, max(float(np.sqrt((errors**2).sum() / spare)), MIN_SD * spread))


def _table(
    names: tuple[str, ...], values: Arrays, sizes: Sequence[int], base: np.ndarray
) -> Tabular | Sparse:
    """Counts, shrunk towards the child's marginal or towards a regression, if that is better."""
    cells, counts = _count(values, sizes)
    *parents, child = cells.T
    row = np.cumsum(np.diff(cells[:, :-1], axis=0, prepend=-1).any(axis=1)) - 1
    totals = np.bincount(row, counts)[row]
    prior = Logistic(names, (Term((), base),))
    score, strength = _best_strength(counts, totals, np.exp(base)[child])
    thin = counts[totals < THIN_ROW].sum() > THIN_SHARE * counts.sum()
    if thin and len(names) > 1 and sum(sizes[:-1]) * sizes[-1] <= MAX_WEIGHTS:
        design = Design(parents, sizes)
        additive = Logistic(names, logistic_terms(design, child, counts, base))
        chances = left_out(design, child, counts, additive.distribution(parents))
        if (found := _best_strength(counts, totals, chances))[0] >= score:
            prior, strength = additive, found[1]
    table = Sparse(prior, strength, cells, counts)
    if prod(sizes) > max(DENSE_CELLS, 4 * len(cells)):
        return table
    return Tabular(names, table.distribution(np.indices(sizes[:-1], sparse=True)))


def _count(values: Arrays, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The combinations of levels that occur, sorted, and how often each does."""
    if prod(sizes) <= max(DENSE_CELLS, len(values[0])):
        index = np.zeros(len(values[0]), np.min_scalar_type(-prod(sizes) - 1))
        for column, size in zip(values, sizes, strict=True):
            index = index * size + column
        counts = np.bincount(index)
        seen = np.flatnonzero(counts)
        return np.column_stack(np.unravel_index(seen, sizes)), counts[seen]
    _, first, counts = np.unique(row_key(values), return_index=True, return_counts=True)
    return np.column_stack([column[first] for column in values]), counts


def _best_strength(
    counts: np.ndarray, totals: np.ndarray, prior: np.ndarray
) -> tuple[float, float]:
    """How well each case can be predicted from the others, and the prior's weight that does it."""
    strengths = STRENGTHS[:, None]
    logs = np.log((counts - 1 + strengths * prior) / (totals - 1 + strengths))
    scores = (logs * counts).sum(axis=1).round(6)
    return scores.max(), float(STRENGTHS[scores.argmax()])
