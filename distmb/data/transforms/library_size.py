"""Take library size out of a count matrix.

When some rows were counted more deeply than others, every column rises and falls with that
depth, and independent genes would all be joined. Each column is therefore replaced by its
standardised residual from a smooth curve of depth. The residuals are not ranked: among the zeros
they fall as depth rises, and ranks would blow that up into dependence again.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from distmb.data.grid import normal_scores, to_grid
from distmb.data.table import split
from distmb.data.types.histogram import Histogram

CORRECTED = "corrected for library size"
MIN_COLUMNS = 20
WITNESSES = 64
CLIP = 5.0


def correct(codes: np.ndarray, matrix: Mapping[int, Histogram]) -> bool:
    """Replace the counts' codes by residuals if the matrix shows a library size; say if it did."""
    if len(matrix) < MIN_COLUMNS or not _shows_depth(codes, matrix):
        return False
    rough = _tents(_depth(codes, matrix, np.log1p))
    depth = _depth(codes, matrix, lambda counts: _weighted(counts, rough))
    basis = _tents(depth)
    noise = np.concatenate(
        [_noise(_weighted(counts, rough), basis) for _, counts in _blocks(codes, matrix)]
    )
    # Depth is measured from these very columns, so removing all of it leaves two of them with a
    # correlation of minus the root of their shares in it. Hand back enough to cancel that.
    share = dict(zip(matrix, np.minimum(noise / noise.sum(), 0.9), strict=True))
    for variables, counts in _blocks(codes, matrix):
        refund = np.array([[np.sqrt(share[v] / (1 - share[v]))] for v in variables])
        codes[variables] = to_grid(_residuals(np.log1p(counts), basis) + refund * depth)
    return True


def _blocks(
    codes: np.ndarray, matrix: Mapping[int, Histogram]
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for batch in split(list(matrix), codes.shape[1]):
        yield batch, np.array([matrix[v].expand(codes[v]) for v in batch])


def _shows_depth(codes: np.ndarray, matrix: Mapping[int, Histogram]) -> bool:
    """Whether even the weakly related pairs of well-filled columns lean positive."""
    fullest = sorted(matrix, key=lambda v: -sum(matrix[v].counts[1:]))[:WITNESSES]
    logs = np.log1p([matrix[v].expand(codes[v, :: codes.shape[1] // 10**5 + 1]) for v in fullest])
    centred = np.nan_to_num(logs - np.nanmean(logs, axis=1, keepdims=True))
    pairs = np.corrcoef(centred)[np.triu_indices(len(logs), 1)]
    # Among independent columns the lower quartile is 0.67 standard errors below zero.
    return bool(np.nanquantile(pairs, 0.25) * np.sqrt(logs.shape[1]) > -0.2)


def _depth(
    codes: np.ndarray, matrix: Mapping[int, Histogram], term: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """The normal scores of the rows' totals of `term(counts)`, scaled up for their blanks."""
    total, expected = np.zeros((2, codes.shape[1]))
    for _, counts in _blocks(codes, matrix):
        terms = term(counts)
        total += np.nansum(terms, axis=0)
        expected += (np.nanmean(terms, axis=1, keepdims=True) * ~np.isnan(terms)).sum(axis=0)
    # Rounded, so that equal totals stay tied whatever the order of the sum.
    return normal_scores((total / np.maximum(expected, 1e-9)).round(8))


def _weighted(counts: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Counts weighted by what they tell of depth: fully if Poisson, less if they vary more."""
    mean = np.nanmean(counts, axis=1)
    return counts * (mean / np.maximum(_noise(counts, basis), mean))[:, None]


def _noise(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    return np.nanmean(_detrended(block, basis) ** 2, axis=1) + 1e-12


def _tents(depth: np.ndarray) -> np.ndarray:
    """A basis of piecewise-linear curves of depth, with more pieces for more rows."""
    knots = np.linspace(depth.min(), depth.max(), int(np.clip(len(depth) ** 0.25, 2, 12)) + 1)
    return np.array([np.interp(depth, knots, peak) for peak in np.eye(len(knots))])


def _detrended(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each row less its least-squares curve of depth."""
    blank = np.isnan(block)
    gram = basis @ basis.T + 1e-6 * np.eye(len(basis))
    if blank.any():
        gram = gram - np.stack([blank @ (basis * tent).T for tent in basis], axis=1)
    moments = np.where(blank, 0, block) @ basis.T
    return block - np.linalg.solve(gram, moments[..., None])[..., 0] @ basis


def _residuals(block: np.ndarray, basis: np.ndarray) -> np.ndarray:
    seen = ~np.isnan(block)
    residuals = _detrended(block, basis)
    squares = np.nan_to_num(residuals) ** 2
    overall = squares.sum(axis=1, keepdims=True) / seen.sum(axis=1, keepdims=True) + 1e-12
    # Deep rows vary more in every column at once, which would inflate chance correlations.
    variance = (squares @ basis.T + 10 * overall) / (seen @ basis.T + 10) @ basis
    return np.clip(residuals / np.sqrt(np.maximum(variance, overall / 4)), -CLIP, CLIP)
