"""Take library size out of a count matrix.

When some rows were counted more deeply than others, every column rises and falls with that
depth, and independent genes would all be joined. Each column is therefore replaced by its
standardised residual from a smooth curve of depth. The residuals are not ranked: among the zeros
they fall as depth rises, and ranks would blow that up into dependence again.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping

import numpy as np

from distmb.data.grid import normal_scores, to_grid
from distmb.data.shapes import Tally
from distmb.data.table import split

CORRECTED = "corrected for library size"
MIN_COLUMNS = 20
WITNESSES = 64
CLIP = 5.0


def correct(codes: np.ndarray, matrix: Mapping[int, Tally]) -> bool:
    """Replace the counts' codes by residuals if the matrix shows a library size; say if it did."""
    if len(matrix) < MIN_COLUMNS or not _shows_depth(codes, matrix):
        return False
    depth = normal_scores(_depth(codes, matrix))
    basis = _tents(depth)
    total, squares = np.zeros(len(depth)), 0.0
    for _, block in _blocks(codes, matrix):
        residuals = np.nan_to_num(_residuals(block, basis))
        total += residuals.sum(axis=0)
        squares += (residuals**2).sum()
    # Depth is measured from these very columns, so removing all of it leaves each pair with a
    # correlation near -1 / columns. Hand back just enough of it to cancel that.
    covariance = (total @ total - squares) / (len(depth) * len(matrix) * (len(matrix) - 1))
    refund = np.sqrt(max(-covariance, 0)) * depth
    for variables, block in _blocks(codes, matrix):
        codes[variables] = to_grid(_residuals(block, basis) + refund)
    return True


def _blocks(
    codes: np.ndarray, matrix: Mapping[int, Tally]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The logarithms of the counts, a few columns at a time."""
    for batch in split(list(matrix), codes.shape[1]):
        yield batch, np.log1p([matrix[v].expand(codes[v]) for v in batch])


def _shows_depth(codes: np.ndarray, matrix: Mapping[int, Tally]) -> bool:
    """Whether even the weakly related pairs of well-filled columns lean positive."""
    fullest = sorted(matrix, key=lambda v: -sum(matrix[v].counts[1:]))[:WITNESSES]
    logs = np.concatenate([block for _, block in _blocks(codes, {v: matrix[v] for v in fullest})])
    centred = np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True))
    pairs = np.corrcoef(centred)[np.triu_indices(len(logs), 1)]
    # Among independent columns the lower quartile is 0.67 standard errors below zero.
    return bool(np.quantile(pairs, 0.25) * np.sqrt(codes.shape[1]) > -0.2)


def _depth(codes: np.ndarray, matrix: Mapping[int, Tally]) -> np.ndarray:
    """Each row's total, in logarithms so that no one column rules it. A blank counts as usual."""
    total = np.zeros(codes.shape[1])
    for _, block in _blocks(codes, matrix):
        total += np.nansum(block - np.nanmean(block, axis=1, keepdims=True), axis=0)
    return total.round(6)  # Equal totals stay tied, whatever the order of the sum.


def _tents(depth: np.ndarray) -> np.ndarray:
    """A basis of piecewise-linear curves of depth, with more pieces for more rows."""
    knots = np.linspace(depth.min(), depth.max(), int(np.clip(len(depth) ** 0.25, 2, 12)) + 1)
    return np.array([np.interp(depth, knots, peak) for peak in np.eye(len(knots))])


def _residuals(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    seen = ~np.isnan(block)
    grams = np.stack([seen @ (basis * tent).T for tent in basis], axis=1)
    moments = np.nan_to_num(block) @ basis.T
    weights = np.linalg.solve(grams + 1e-6 * np.eye(len(basis)), moments[..., None])[..., 0]
    residuals = block - weights @ basis
    squares = np.nan_to_num(residuals) ** 2
    overall = squares.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True) + 1e-12
    # Deep rows vary more in every column at once, which would inflate chance correlations.
    variance = (squares @ basis.T + 10 * overall) / (seen @ basis.T + 10) @ basis
    return np.clip(residuals / np.sqrt(np.maximum(variance, overall / 4)), -CLIP, CLIP)
