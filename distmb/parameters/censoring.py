"""Measurements with a limit of detection: find them, and draw the values that it hides.

Where a variable sits at its floor or ceiling, it no longer separates its neighbours, and they seem
to act on each other. A floor need not hide anything, though: a sale of zero is just zero. The two
are told apart by whether the neighbours still move together in those rows. Hidden values are drawn
from a Gaussian copula by stochastic EM (Hoff 2007), each column given its Markov blanket.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distmb.data import grid, storage
from distmb.data.table import MIN_ROWS, Table
from distmb.graph.adjacency import Adjacency
from distmb.parameters.copula import fitted_scores, has_order, ordered_blankets

_LEAST_SHARE = 0.02  # of the rows; a smaller pile hides too little to matter
_EVIDENCE = 4.0  # standard errors
_SEPARATED = 0.15  # Neighbours with a larger partial correlation have an edge of their own.
_SWEEPS = 25


class Limit(NamedTuple):
    """The rows at one end of a column. `side` is -1 for a floor and 1 for a ceiling."""

    rows: np.ndarray
    side: int


def uncensored(table: Table, parents: Adjacency, among: np.ndarray, seed: int) -> Table | None:
    """The table with hidden values drawn, or None if no limit among these variables hides any.

    It must have no blanks, and its rows must be in an order that does not depend on the source's.
    """
    limits = {v: _limits(table.codes[v]) for v in among[table.levels[among] == 0].tolist()}
    limits = {v: found for v, found in limits.items() if found}
    if not limits:
        return None
    near, ordered = parents.both_ways(), has_order(table)
    evidence = {
        v: _hidden_variation(table, v, near.of(v)[ordered[near.of(v)]], found)
        for v, found in limits.items()
    }
    # One column seldom settles it. But limits come from the instrument, which columns share.
    pooled = np.clip(list(evidence.values()), -3.5, 3.5).sum() / np.sqrt(
        max(sum(z != 0 for z in evidence.values()), 1)
    )
    hiding = [v for v, z in evidence.items() if max(z, pooled) > _EVIDENCE]
    if not hiding:
        return None
    blankets = ordered_blankets(table, parents, hiding)
    scores = _draw(table, blankets, limits, np.random.default_rng(seed))
    codes, scales = (
        storage.stack([table.codes]),
        [table.scale(v) for v in range(len(table.columns))],
    )
    for v in hiding:
        (codes[v],), (scales[v],) = grid.place_evenly(scores[v][None])
    return replace(table, codes=codes, scales=tuple(scales))


def _limits(codes: np.ndarray) -> list[Limit]:
    """The ends that hold far more rows than any value between them."""
    least = max(_LEAST_SHARE * len(codes), MIN_ROWS)
    ends = [Limit(codes == codes.min(), -1), Limit(codes == codes.max(), 1)]
    if all(end.rows.sum() < least for end in ends):
        return []
    inside = np.unique_counts(codes[~ends[0].rows & ~ends[1].rows]).counts
    least = max(least, 5 * inside.max()) if len(inside) >= MIN_ROWS else np.inf
    return [end for end in ends if end.rows.sum() >= least]


def _hidden_variation(table: Table, v: int, neighbours: np.ndarray, limits: list[Limit]) -> float:
    """By how many standard errors the neighbours agree more at a limit than given a known v."""
    at_limit = np.any([limit.rows for limit in limits], axis=0)
    largest = max((limit.rows for limit in limits), key=np.count_nonzero)
    if len(neighbours) < 2:
        return 0.0
    own = _standardised(table.codes[[v]][:, ~at_limit])[0]
    known = _standardised(table.codes[neighbours][:, ~at_limit])
    slopes = known @ own / len(own)
    held = _standardised(known - np.outer(slopes, own))
    hidden = _standardised(table.codes[neighbours][:, largest])
    agreement = held @ held.T / held.shape[1]
    excess = hidden @ hidden.T / hidden.shape[1] - agreement
    expected = np.triu(np.outer(slopes, slopes), 1) * (abs(agreement) < _SEPARATED)
    variance = (1 / hidden.shape[1] + 1 / held.shape[1]) / table.facts.worth
    return float((excess * expected).sum() / np.sqrt(variance * (expected**2).sum() + 1e-12))


def _standardised(rows: np.ndarray) -> np.ndarray:
    centred = rows - rows.mean(axis=1, keepdims=True)
    return centred / (centred.std(axis=1, keepdims=True) + 1e-9)


def _draw(
    table: Table,
    blankets: dict[int, list[int]],
    limits: dict[int, list[Limit]],
    rng: np.random.Generator,
) -> dict[int, np.ndarray]:
    """Normal scores of these variables and their blankets, with the former's hidden ones drawn."""
    involved = sorted({*blankets, *(u for members in blankets.values() for u in members)})
    scores = {v: grid.normal_scores(table.codes[v]) for v in involved}
    for _ in range(_SWEEPS):
        for v, members in blankets.items():
            fitted = fitted_scores(scores, v, members)
            sd = (scores[v] - fitted).std() + 1e-6
            for rows, side in limits[v]:
                # Mirrored, so that a ceiling is a floor too.
                bound, mean = grid.normal_quantile(rows.mean()), -side * fitted[rows]
                share = rng.random(len(mean)) * grid.normal_share((bound - mean) / sd)
                scores[v][rows] = -side * np.minimum(mean + sd * grid.normal_quantile(share), bound)
    return scores
