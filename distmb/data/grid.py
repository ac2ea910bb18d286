"""Put continuous columns on the int16 grid, by value or by rank."""

from __future__ import annotations

import numpy as np

from distmb.data.table import MISSING

HALF_RANGE = 32766
# Irrational, so that whole numbers in other units never sit on a rounding tie.
NUDGE = 2**0.5 / 1000
MAX_SKEW = 1.0
MAX_KURTOSIS = 2.0


def place(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Grid codes for each row of floats, and which rows were replaced by their normal scores.

    Ranks bend a linear relation, so only columns that would mislead a correlation get them.
    """
    codes = to_grid(values)
    ranked = is_wild(codes)
    for v in np.flatnonzero(ranked):
        codes[v] = to_grid(normal_scores(values[v])[None])[0]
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


def is_wild(codes: np.ndarray) -> np.ndarray:
    """Which rows are more skewed or heavy-tailed than both a set bound and chance allow."""
    seen = codes != MISSING
    rows = np.maximum(seen.sum(axis=1), 1)
    centred = codes - (codes.sum(axis=1, where=seen, dtype=np.int64) / rows)[:, None]
    centred *= seen
    squares = centred * centred
    variance = np.maximum(squares.sum(axis=1) / rows, 1e-9)
    skew = np.einsum("ij,ij->i", squares, centred) / rows / variance**1.5
    kurtosis = np.einsum("ij,ij->i", squares, squares) / rows / variance**2 - 3
    error = np.sqrt(6 / rows)  # Of a normal sample's skew; its kurtosis has twice as much.
    return (abs(skew) > np.maximum(MAX_SKEW, 3 * error)) | (
        kurtosis > np.maximum(MAX_KURTOSIS, 6 * error)
    )


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's rank. Ties share their mid-rank; NaN stays."""
    from scipy.special import ndtri

    seen = ~np.isnan(values)
    _, inverse, counts = np.unique(values[seen], return_inverse=True, return_counts=True)
    scores = np.full(len(values), np.nan)
    scores[seen] = ndtri((counts.cumsum() - counts / 2) / len(inverse))[inverse]
    return scores
