"""Put continuous columns on the int16 grid, and remember how.

A skewed column, or one with far outliers, would crowd most of its values into a few points of an
even grid. Its points are spaced like its normal scores instead. Either way a `Scale` leads back to
the values, so the searches can use both.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distmb.data import storage
from distmb.data.table import MISSING, Column, RowFacts, Scale, Table, split

HALF_RANGE = 32766
# Irrational, so that whole numbers in other units never sit on a rounding tie.
NUDGE = 2**0.5 / 1000
STANDARD_ERRORS = 4
KNOT_SPACING = 0.3  # in standard deviations of the normal scores
_TAIL_ROWS = 8  # beyond the last inner knot

# Interpolating this is finer than the grid, and spares a run the import of scipy.special.
_Z = np.linspace(-7, 7, 4001)
_BELOW = np.array([math.erfc(-z / 2**0.5) / 2 for z in _Z.tolist()])
_ENDS = np.array([-HALF_RANGE, HALF_RANGE], float)


def place(values: np.ndarray) -> tuple[np.ndarray, list[Scale]]:
    """Grid codes for each row of floats, and its scale."""
    codes, scales = place_evenly(values)
    for i in np.flatnonzero(is_wild(codes)):
        scales[i] = _normal_scale(values[i])
        codes[i] = encode_values(scales[i], values[i])
    return codes, scales


def place_evenly(values: np.ndarray) -> tuple[np.ndarray, list[Scale]]:
    ends = np.column_stack([np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)])
    return to_grid(values), [Scale(pair, _ENDS) for pair in ends]


def encode_values(scale: Scale, values: np.ndarray) -> np.ndarray:
    """Values past either end of the scale get its last code."""
    places = np.rint(np.interp(values / 2, scale.values / 2, scale.codes) + NUDGE)
    return np.fmax(places, MISSING).astype(np.int16)


def decode_values(scale: Scale, codes: np.ndarray) -> np.ndarray:
    return np.where(codes == MISSING, np.nan, 2 * np.interp(codes, scale.codes, scale.values / 2))


def _normal_scale(values: np.ndarray) -> Scale:
    """Knots at evenly spaced normal scores. Tied values share their mid-rank."""
    ascending = np.sort(values[values == values])
    rows = len(ascending)
    steps = np.arange(0, -float(normal_quantile(_TAIL_ROWS / rows)), KNOT_SPACING)
    lower = np.append((normal_share(-steps) * rows).astype(int), [2, 0])
    knots = np.unique(ascending[np.append(lower, rows - 1 - lower)])
    ranks = (ascending.searchsorted(knots) + ascending.searchsorted(knots, "right")) / 2
    codes = to_grid(normal_quantile(ranks / rows)[None])[0]
    distinct = np.append(True, np.diff(codes.astype(int)) > 0)
    return Scale(knots[distinct], codes[distinct].astype(float))


def normal_quantile(share: np.ndarray | float) -> np.ndarray:
    return np.asarray(np.interp(share, _BELOW, _Z))


def normal_share(z: np.ndarray) -> np.ndarray:
    return np.interp(z, _Z, _BELOW)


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


class Moments(NamedTuple):
    """An entry for each column. `kurtosis` is the excess over a normal distribution's."""

    rows: np.ndarray
    mean: np.ndarray
    sd: np.ndarray
    skew: np.ndarray
    kurtosis: np.ndarray

    def standard_error(self) -> np.ndarray:
        """Of a normal sample's skew. That of its kurtosis is twice as large."""
        return np.sqrt(6 / self.rows)


def moments(codes: np.ndarray) -> Moments:
    centred, rows = centre(codes)
    squares = centred * centred
    variance = np.maximum(squares.sum(axis=1) / rows, 1e-9)
    skew = np.einsum("ij,ij->i", squares, centred) / rows / variance**1.5
    kurtosis = np.einsum("ij,ij->i", squares, squares) / rows / variance**2 - 3
    seen = np.arange(len(codes)), codes.argmax(axis=1)
    return Moments(rows, codes[seen] - centred[seen], np.sqrt(variance), skew, kurtosis)


def is_wild(codes: np.ndarray) -> np.ndarray:
    """Which rows are more skewed or heavy-tailed than a normal sample could be."""
    found = moments(codes)
    bound = STANDARD_ERRORS * found.standard_error()
    return (abs(found.skew) > bound) | (found.kurtosis > 2 * bound)


def normal_scores(values: np.ndarray) -> np.ndarray:
    """The normal quantile of each value's rank. Ties share their mid-rank; NaN stays."""
    seen = values == values
    _, position, counts = np.unique(values[seen], return_inverse=True, return_counts=True)
    scores = np.full(len(values), np.nan)
    scores[seen] = normal_quantile((counts.cumsum() - counts / 2) / seen.sum())[position]
    return scores


def evenly_spaced(table: Table) -> Table:
    """The table with every continuous column on an even grid, as a straight line needs it."""
    warped = [v for v, scale in enumerate(table.scales) if scale and scale.is_warped]
    if not warped:
        return table
    codes, scales = storage.stack([table.codes]), list(table.scales)
    for batch in split(warped, table.rows):
        values = np.array([decode_values(table.scale(v), codes[v]) for v in batch])
        codes[batch], even = place_evenly(values)
        for v, scale in zip(batch, even, strict=True):
            scales[v] = scale
    return replace(table, codes=codes, scales=tuple(scales))


def even_codes(scale: Scale) -> np.ndarray:
    """Where a scale's knots would lie on an even grid."""
    half = scale.values / 2
    return ((half - half[0]) / (half[-1] - half[0]) * 2 - 1) * HALF_RANGE


def table_of(columns: Sequence[Column], values: Sequence[np.ndarray], facts: RowFacts) -> Table:
    """Encode columns whose types are known. A level is its position, and negative if blank."""
    codes = np.empty((len(columns), len(values[0])), np.int16)
    scales: list[Scale | None] = [None] * len(columns)
    for v, column in enumerate(columns):
        if column.levels:
            codes[v] = np.where(values[v] < 0, np.int16(MISSING), values[v])
        else:
            (codes[v],), (scales[v],) = place(values[v][None])
    return Table(tuple(columns), codes, tuple(scales), facts)


def values_of(table: Table, v: int) -> np.ndarray:
    """The reverse, up to the grid's precision."""
    return (
        table.codes[v].copy() if table.levels[v] else decode_values(table.scale(v), table.codes[v])
    )


def is_blank(values: np.ndarray) -> np.ndarray:
    return np.isnan(values) if values.dtype.kind == "f" else values < 0
