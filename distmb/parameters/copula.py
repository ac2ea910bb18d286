"""A column given its Markov blanket, in a Gaussian copula: enough to draw a few hidden values."""

from __future__ import annotations

import numpy as np

from distmb.data.table import Table
from distmb.graph.adjacency import Adjacency


def has_order(table: Table) -> np.ndarray:
    return ~table.is_kind("categorical") | (table.levels == 2)


def ordered_blankets(
    table: Table, parents: Adjacency, variables: list[int]
) -> dict[int, list[int]]:
    """Each variable's blanket, less the members that have no normal scores."""
    children, ordered, blankets = parents.reversed(), has_order(table), {}
    for v in variables:
        spouses = [parents.of(child) for child in children.of(v)]
        members = np.unique(np.concatenate([parents.of(v), children.of(v), *spouses]))
        blankets[v] = members[ordered[members] & (members != v)].tolist()
    return blankets


def fitted_scores(
    scores: dict[int, np.ndarray],
    v: int,
    blanket: list[int],
    rows: np.ndarray | slice = slice(None),
) -> np.ndarray:
    """What the blanket expects of v in every row, by least squares on these rows."""
    x = np.array([np.ones(len(scores[v])), *(scores[u] for u in blanket)])
    used = x[:, rows]
    return np.linalg.lstsq(used @ used.T, used @ scores[v][rows])[0] @ x
