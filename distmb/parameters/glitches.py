"""Wild values that are faults of measurement: find them, and draw what they may have hidden.

A true shock reaches a variable's children, and a glitch does not. Left in, glitches bend every
curve at its ends, and that can turn an arc round.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distmb.data import grid, storage
from distmb.data.table import Table
from distmb.graph.adjacency import Adjacency
from distmb.parameters.copula import fitted_scores, ordered_blankets

_FENCE = 2  # times the distance from the median to the outer decile, beyond that decile
_MOST_SHARE = 0.05  # of the rows; more wild values are the column's own shape
_IGNORED = 0.3  # Neighbours that follow less than this share of the way have not followed.
_EVIDENCE = 3.0  # standard errors
# Inside the fence, a glitch has such a normal score, and misses the expected by so many deviations.
_TAIL, _MISFIT = 1.5, 3.5


class _Suspect(NamedTuple):
    """A column with wild values, in normal scores. The last three sum over those values."""

    wild: np.ndarray
    scores: np.ndarray
    fitted: np.ndarray  # from its blanket
    followed: float  # how far the blanket went along
    expected: float  # the same, were they like the other values
    variance: float  # of `followed`, were they glitches


def without_glitches(
    table: Table, parents: Adjacency, among: np.ndarray, seed: int
) -> Table | None:
    """The table with glitches drawn anew, or None if these variables' wild values seem real.

    It must have no blanks, and its rows must be in an order that does not depend on the source's.
    """
    wild = {v: _wild(table, v) for v in among.tolist() if table.scale(v).is_warped}
    wild = {v: rows for v, rows in wild.items() if 0 < rows.mean() < _MOST_SHARE}
    blankets = ordered_blankets(table, parents, list(wild))
    scores = {u: grid.normal_scores(table.codes[u]) for u in set(wild).union(*blankets.values())}
    suspects = {v: _examine(scores, v, blankets[v], wild[v]) for v in wild if blankets[v]}
    # Only children can tell, and a few wild values a column seldom settle it. So pool them.
    has_children = np.bincount(parents.other, minlength=parents.size) > 0
    witnesses = [suspect for v, suspect in suspects.items() if has_children[v]]
    error = np.sqrt(sum(w.variance for w in witnesses) / table.facts.worth)
    if sum(w.followed - _IGNORED * w.expected for w in witnesses) >= -_EVIDENCE * error:
        return None

    codes = storage.stack([table.codes])
    scales = [table.scale(v) for v in range(len(table.columns))]
    rng = np.random.default_rng(seed)
    for v, suspect in suspects.items():
        if suspect.followed < 2 * _IGNORED * suspect.expected:
            values = _mended(grid.values_of(table, v), suspect, rng)
            (codes[v],), (scales[v],) = grid.place(values[None])
    return replace(table, codes=codes, scales=tuple(scales))


def _wild(table: Table, v: int) -> np.ndarray:
    values = grid.values_of(table, v)
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    if not low < middle < high:  # Beside a pile of zeros, every amount would look wild.
        return np.zeros(len(values), bool)
    reach = _FENCE * max(high - middle, middle - low)
    return (values < low - reach) | (values > high + reach)


def _examine(
    scores: dict[int, np.ndarray], v: int, blanket: list[int], wild: np.ndarray
) -> _Suspect:
    own, fitted = scores[v], fitted_scores(scores, v, blanket, rows=~wild)
    slope = fitted[~wild] @ own[~wild] / (own[~wild] @ own[~wild] + 1e-9)
    squares = own[wild] @ own[wild]
    followed = fitted[wild] @ own[wild]
    return _Suspect(wild, own, fitted, followed, slope * squares, fitted.var() * squares)


def _mended(values: np.ndarray, suspect: _Suspect, rng: np.random.Generator) -> np.ndarray:
    residuals = suspect.scores - suspect.fitted
    sd = residuals[~suspect.wild].std()
    in_a_tail = abs(suspect.scores) > _TAIL
    bad = suspect.wild | (in_a_tail & (residuals * np.sign(suspect.scores) > _MISFIT * sd))
    drawn = rng.normal(suspect.fitted[bad], sd)
    values[bad] = np.quantile(values[~bad], grid.normal_share(drawn))
    return values
