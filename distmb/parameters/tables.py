"""The smoothed table of a child whose parents all have levels."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np

from distmb.parameters.families import Logistic, Sparse, Tabular, row_key
from distmb.parameters.terms import Arrays, Term

DENSE_CELLS = 2**14  # A table up to this size is stored in full.
MAX_WEIGHTS = 20_000  # For the regression that a table is shrunk towards.
STRENGTHS = 2.0 ** np.arange(7, -3, -1)  # Imagined cases a row; a tie goes to the first.
THIN_ROW = 20  # A table's row with fewer cases gains from what other rows know.
THIN_SHARE = 0.02  # That is worth a regression if this share of the cases lies in such rows.


def marginal(codes: np.ndarray, levels: int, worth: float) -> np.ndarray:
    counts = np.bincount(codes[codes >= 0], minlength=levels) * worth + 0.5
    return counts / counts.sum()


def smoothed_table(
    names: tuple[str, ...], codes: np.ndarray, sizes: Sequence[int], worth: float
) -> Tabular | Sparse:
    """Counts, shrunk towards the child's marginal or towards a regression, if that is better.

    In `codes` and `sizes` the child comes last. Only complete rows are counted.
    """
    shares = marginal(codes[-1], sizes[-1], worth)
    if not names:
        return Tabular((), shares)
    cells, counts, totals = _cells(codes, sizes, worth)
    *parents, child = cells.T
    prior = Logistic(names, (Term((), np.log(shares)),))
    score, strength = _best_strength(counts, totals, shares[child])
    thin = counts[totals < THIN_ROW].sum() > THIN_SHARE * counts.sum()
    if thin and len(names) > 1 and sum(sizes[:-1]) * sizes[-1] <= MAX_WEIGHTS:
        from distmb.parameters import additive_prior  # SciPy is slow to import.

        design = additive_prior.Design(parents, sizes)
        additive = Logistic(
            names, additive_prior.logistic_terms(design, child, counts, np.log(shares))
        )
        chances = additive_prior.left_out(design, child, counts, additive.distribution(parents))
        if (found := _best_strength(counts, totals, chances))[0] >= score:
            prior, strength = additive, found[1]
    return _dense_if_small(Sparse(prior, strength, cells, counts), sizes)


def with_exceptions(
    trend: Logistic, codes: np.ndarray, sizes: Sequence[int], worth: float
) -> Logistic | Tabular | Sparse:
    """The counts shrunk towards a regression or, if they tell next to nothing more, that alone."""
    cells, counts, totals = _cells(codes, sizes, worth)
    *parents, child = cells.T
    _, strength = _best_strength(counts, totals, np.exp(trend.log_density(child, parents)))
    if strength == STRENGTHS[0]:
        return trend
    return _dense_if_small(Sparse(trend, strength, cells, counts), sizes)


def _dense_if_small(table: Sparse, sizes: Sequence[int]) -> Tabular | Sparse:
    if prod(sizes) > max(DENSE_CELLS, 4 * len(table.cells)):
        return table
    return Tabular(table.parents, table.distribution(np.indices(sizes[:-1], sparse=True)))


def _cells(
    codes: np.ndarray, sizes: Sequence[int], worth: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cells that complete rows fill, with each one's cases and those of its table row."""
    complete = codes if codes.min() >= 0 else codes[:, (codes >= 0).all(axis=0)]
    cells, counts = _count(list(complete), sizes)
    counts = counts * worth
    row = np.cumsum(np.diff(cells[:, :-1], axis=0, prepend=-1).any(axis=1)) - 1
    return cells, counts, np.bincount(row, counts)[row]


def _count(values: Arrays, sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """The combinations of levels that occur, sorted, and how often each does."""
    if prod(sizes) <= max(DENSE_CELLS, len(values[0])):
        index = np.zeros(
            len(values[0]), np.promote_types(np.min_scalar_type(-prod(sizes) - 1), np.int16)
        )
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
    strengths, one = STRENGTHS[:, None], np.minimum(counts, 1)
    logs = np.log((counts - one + strengths * prior) / (totals - one + strengths))
    scores = (logs * counts).sum(axis=1).round(6)
    return scores.max(), float(STRENGTHS[scores.argmax()])
