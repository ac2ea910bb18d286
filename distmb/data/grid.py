"""Put continuous columns on the int16 grid, by value or by rank."""

from __future__ import annotations

import math

import numpy as np

from distmb.data.table import MISSING

HALF_RANGE = 32766
# Irrational, so that whole numbers in other units never sit on a rounding tie.
NUDGE = 2**0.5 / 1000
STANDARD_ERRORS = 3

# Interpolating this is finer than the grid, and spares a run the import of scipy.special.
_Z = np.linspace(-7, 7, 4001)
_BELOW = np.array([math.erfc(-z / 2**0.5) / 2 for z in _Z.tolist()])


def place(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Grid codes for each row of floats, and which rows were replaced by their normal scores.

    Ranks bend a linear relation, so only columns that would mislead a correlation get them.
    """
    codes = to_grid(values)
    ranked = is_wild(codes)
    if ranked.any():
        codes[ranked] = to_grid(_score_rows(values[ranked]))
    return codes, ranked


def to_grid(values: np.ndarray) -> np.ndarray:
    # Halves, so that the widest range of floats does not overflow.
    low = np.fmin.reduce(values, axis=1, keepdims=True) / 2
    high = np.fmax.reduce(values, axis=1, keepdims=True) / 2
    places = values - (low + high)
    places /= np.where(high > low, high - low, 1)
    places *= HALF_RANGE
    places += NUDGE
    np.rint(places, out=places)
    return np.fmax(places, MISSING, out=places).astype(np.int16, order="C")


def centre(codes: np.ndarray, dtype: type = float) -> tuple[np.ndarray, np.ndarray]:
    """Each row less its mean, with zeros for its blanks, and how many cells it has."""
    blank = codes == MISSING
    gaps = np.bitwise_count(np.packbits(blank, axis=1)).sum(axis=1, dtype=np.int64)
    rows = np.maximum(codes.shape[1] - gaps, 1)
    centred: np.ndarray = codes.astype(dtype)
    centred -= ((codes.sum(axis=1, dtype=np.int64) - MISSING * gaps) / rows).astype(dtype)[:, None]
    if gaps.any():
        centred[blank] = 0
    return centred, rows


def shape(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's number of cells, skew and excess kurtosis."""
    centred, rows = centre(codes)
    squares = centred * centred
    variance = np.maximum(squares.sum(axis=1) / rows, 1e-9)
    skew = np.einsum("ij,ij->i", squares, centred) / rows / variance**1.5
    return rows, skew, np.einsum("ij,ij->i", squares, squares) / rows / variance**2 - 3


def is_wild(codes: np.ndarray) -> np.ndarray:
    """Which rows are more skewed or heavy-tailed than a normal sample could be.

    There is no allowance for mild skew: with enough rows, a mild bend makes false edges too.
    """
    rows, skew, kurtosis = shape(codes)
    bound = STANDARD_ERRORS * np.sqrt(6 / rows)  # Kurtosis has twice the standard error of skew.
    return (abs(skew) > bound) | (kurtosis > 2 * bound)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's rank. Ties share their mid-rank; NaN stays."""
    return _score_rows(values[None])[0]


def _quantile(share: np.ndarray) -> np.ndarray:
    return np.interp(share, _BELOW, _Z)


def _score_rows(block: np.ndarray) -> np.ndarray:
    rows = block.shape[1]
    untied = _quantile((np.arange(rows) + 0.5) / rows)
    scores = np.full(block.shape, np.nan)
    for values, out in zip(block, scores, strict=True):
        seen = np.flatnonzero(values == values)  # Sorting is several times as slow with NaN.
        order = seen[np.argsort(values[seen])]
        ascending = values[order]
        starts = np.flatnonzero(ascending[1:] != ascending[:-1]) + 1
        if len(starts) == rows - 1:
            out[order] = untied
        else:
            edges = np.concatenate([[0], starts, [len(seen)]])
            out[order] = _quantile((edges[:-1] + edges[1:]) / (2 * len(seen))).repeat(
                np.diff(edges)
            )
    return scores
