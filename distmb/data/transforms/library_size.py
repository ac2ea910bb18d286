"""Take library size out of a table of counts.

When some rows were counted more deeply than others, every column rises and falls with that depth,
and independent genes would all be joined. Whether that is so is put to the data: does the total of
the other columns tell about a column, beyond the few columns that are closest to it? In a chain or
around a hub it does not. If it does, each column is replaced by its residual from a smooth curve of
depth.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from distmb.data import grid
from distmb.data.rows.notes import RowNotes
from distmb.data.rows.order import are_locally_alike
from distmb.data.table import MISSING, Table, split

CORRECTED = "corrected for library size"
_CLOSEST = 3  # columns that get their say before the total
_WITNESSES, _WITNESS_ROWS = 128, 20_000
_CELLS = 2**20  # in a block


def correct(table: Table, eligible: np.ndarray, notes: RowNotes, are_independent: bool) -> Table:
    """The table with residuals for counts, if they show a library size. It overwrites the codes."""
    counts = [
        v
        for v in np.flatnonzero(eligible & (table.levels == 0)).tolist()
        if _may_be_counts(table, v)
    ]
    if len(counts) < 2 * _CLOSEST + 2 or not _shows_depth(table, counts):
        return table
    if not are_independent and _is_series(table.select(counts), notes):
        return table  # Metrics rise and fall together too, but samples do not follow each other.
    # Sums of floats follow the rows' order, so that must not be the source's.
    order = table.rows_by_content
    for v in counts:
        table.codes[v] = table.codes[v, order]
    table = _replace_counts(replace(table, codes=table.codes), counts)
    for v in counts:
        table.codes[v, order] = table.codes[v].copy()
    return table


def _is_series(counts: Table, notes: RowNotes) -> bool:
    """Whether neighbours are alike, by the user's times or else in the rows' own order."""
    if notes.times is not None:
        rows = counts.rows_by_content  # So that ties do not follow the source's order.
        keys = [key[rows] for key in (notes.times, notes.groups) if key is not None]
        counts = counts.take(rows[np.lexsort(keys)])
    return are_locally_alike(counts.codes, np.ones(counts.rows - 1, bool))


def _replace_counts(table: Table, counts: list[int]) -> Table:
    # A factor score: each column counts by what it tells of a rough total.
    rough = _depth(table, counts, np.ones(len(counts), np.float32))
    loading = np.concatenate(
        [block @ rough / table.rows for _, block in _blocks(table, counts)]
    ).clip(0, 0.98)
    depth = _depth(table, counts, loading / (1 - loading**2))
    # Depth is measured from these very columns. Removing all of it would leave two of them with a
    # correlation of minus the root of their shares in it, so each is handed its own share back.
    information = loading**2 / (1 - loading**2)
    share = np.minimum(information / information.sum(), 0.9)
    refund = dict(zip(counts, np.sqrt(share / (1 - share)), strict=True))
    basis, columns, scales = _tents(depth), list(table.columns), list(table.scales)
    for variables, block in _blocks(table, counts):
        blank = table.codes[variables] == MISSING
        residuals = (
            _residuals(block, blank, basis) + np.array([[refund[v]] for v in variables]) * depth
        )
        residuals[blank] = np.nan
        table.codes[variables], even = grid.place_evenly(residuals)
        for v, scale in zip(variables, even, strict=True):
            scales[v] = scale._replace(is_residual=True)
            columns[v] = replace(columns[v], reason=f"{columns[v].reason}; {CORRECTED}")
    return replace(table, columns=tuple(columns), scales=tuple(scales))


def _may_be_counts(table: Table, v: int) -> bool:
    """Counts may be logged or scaled. They are never negative, and have zeros or many ties."""
    values = table.scale(v).values
    if values[0] <= 0 or (values % 1 == 0).all():
        return bool(values[0] >= 0)
    codes = table.codes[v][table.codes[v] != MISSING]
    return len(np.unique(codes)) < min(len(codes), 2000) / 4


def _blocks(table: Table, variables: list[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Standardised columns with zeros for blanks."""
    for batch in split(variables, table.rows, _CELLS):
        block, seen = grid.centre(table.codes[batch], np.float32)
        block /= np.sqrt(np.einsum("ij,ij->i", block, block) / seen + 1e-9).astype(np.float32)[
            :, None
        ]
        yield batch, block


def _shows_depth(table: Table, counts: list[int]) -> bool:
    """Whether most columns follow the total of the others, given their closest few."""
    fullest = sorted(counts, key=lambda v: -np.count_nonzero(table.codes[v] > -grid.HALF_RANGE))
    witnesses = table.select(sorted(fullest[:_WITNESSES]))
    z, _ = grid.centre(witnesses.codes[:, witnesses.rows_by_content[:_WITNESS_ROWS]])
    z /= np.linalg.norm(z, axis=1, keepdims=True) + 1e-9
    correlations, partial = z @ z.T, []
    for v, row in enumerate(correlations):
        closest = np.argsort(-abs(row), kind="stable")[: _CLOSEST + 1]  # v is the first
        picks = np.eye(len(row))[[v, *closest[closest != v][:_CLOSEST]]]
        picks = np.vstack([picks, 1 - picks.sum(axis=0)])
        precision = np.linalg.pinv(picks @ correlations @ picks.T, hermitian=True)
        partial.append(-precision[0, -1] / np.sqrt(precision[0, 0] * precision[-1, -1] + 1e-12))
    # By chance, the lower quartile is 0.67 standard errors below zero, give or take 1.4 / root n.
    quartile = np.quantile(partial, 0.25) * np.sqrt(z.shape[1])
    return bool(quartile > 0.3 + 3 / np.sqrt(len(partial)))


def _depth(table: Table, counts: list[int], weights: np.ndarray) -> np.ndarray:
    """The normal scores of a weighted total. Its sums are exact, so equal rows stay tied."""
    whole = dict(zip(counts, np.rint(weights / weights.max() * 1024).tolist(), strict=True))
    total, seen = np.zeros((2, table.rows))
    for variables, block in _blocks(table, counts):
        own = np.array([whole[v] for v in variables])
        total += own @ np.rint(block * np.float32(64))
        seen += (
            own @ (table.codes[variables] != MISSING)
            if table.has_blanks[variables].any()
            else own.sum()
        )
    return grid.normal_scores(total / np.maximum(seen, 1)).astype(np.float32)


def _tents(depth: np.ndarray) -> np.ndarray:
    """A basis of piecewise-linear curves of depth, with more pieces for more rows."""
    knots = np.linspace(depth.min(), depth.max(), int(np.clip(len(depth) ** 0.25, 2, 12)) + 1)
    return np.array([np.interp(depth, knots, peak) for peak in np.eye(len(knots))])


def _residuals(block: np.ndarray, blank: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """Each column less its curve of depth, and divided by its spread at that depth."""
    gram, seen = basis @ basis.T + 1e-6 * np.eye(len(basis)), basis.sum(axis=1)
    if blank.any():
        gram = gram - np.stack([blank @ (basis * tent).T for tent in basis], axis=1)
        seen = seen - blank @ basis.T
    residuals = block - np.linalg.solve(gram, (block @ basis.T)[..., None])[..., 0] @ basis
    residuals[blank] = 0
    squares = residuals * residuals
    overall = squares.sum(axis=1, keepdims=True) / seen.sum(axis=-1, keepdims=True) + 1e-12
    # Deep rows vary more in every column at once, which would inflate chance correlations.
    variance = np.maximum((squares @ basis.T + 10 * overall) / (seen + 10), overall / 4)
    return residuals * (variance**-0.5 @ basis)
