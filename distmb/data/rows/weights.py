"""Counts and survey weights, both as rows that are repeated. So no kernel needs to know of them."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from distmb.data.table import RowFacts, Table

_MOST_ROWS, _MOST_CELLS = 2**22, 2**26  # Larger counts are scaled down, which hardly rounds them.
_PRECISION = 2**20  # Weights are rounded to this share of the largest, so that units do not show.


def rows_of_counts(counts: np.ndarray, columns: int) -> tuple[np.ndarray, float]:
    """The expanded table's rows, and the cases that each is worth."""
    room = max(min(_MOST_ROWS, _MOST_CELLS // columns), 4 * len(counts))
    copies = counts
    if counts.sum() > room:
        copies = np.maximum(np.rint(counts * (room / counts.sum())), counts > 0)
    return np.repeat(np.arange(len(counts)), copies.astype(int)), float(counts.sum() / copies.sum())


def rows_of_weights(
    table: Table, weights: np.ndarray, at_least: int = 0
) -> tuple[np.ndarray, RowFacts]:
    """Rows of the weighted population, by systematic resampling, and the facts about them.

    Together they are worth Kish's effective sample size, so weights add no evidence.
    """
    order = table.rows_by_content
    order = order[np.lexsort((weights[order], table.digests[order]))]
    whole = np.rint(weights[order] / weights.max() * _PRECISION).astype(np.int64)
    size = max(2 * np.count_nonzero(whole), at_least)
    copies = np.diff(np.rint(whole.cumsum() / whole.sum() * size).astype(int), prepend=0)
    if (exact := whole // np.gcd.reduce(whole)).sum() <= size:
        copies = exact
    rows, facts = np.repeat(order, copies), table.facts
    effective = whole.sum() ** 2.0 / (whole**2.0).sum()
    clusters = np.repeat(np.arange(len(order)), copies) if copies.max() > 1 else None
    if facts.clusters is not None:
        clusters = facts.clusters[rows]
    return rows, replace(
        facts.take(rows), worth=facts.worth * effective / len(rows), clusters=clusters
    )
