"""Hand out a table's columns in small batches, so that no step copies the whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.files.lazy import LazyTable
from distmb.data.files.options import ReadOptions
from distmb.data.files.read import blaming, open_table
from distmb.data.table import BLOCK_CELLS, split

CORNER = 40
Batch = tuple[np.ndarray, pd.DataFrame]


class Batches:
    """A table's `names`, its number of `rows`, and its columns on demand."""

    def __init__(self, table: pd.DataFrame | LazyTable, source: Any) -> None:
        self._table, self._source = table, source
        self._chosen: np.ndarray | None = None
        if isinstance(table, LazyTable):
            self.names, self.rows = table.names, table.rows
        else:
            self.names, self.rows = table.columns.tolist(), len(table)

    def choose(self, rows: np.ndarray) -> None:
        """From now on, give these rows, which may repeat."""
        self._chosen, self.rows = rows, len(rows)

    def _chosen_of(self, whole: Any) -> Any:
        return whole if self._chosen is None else whole.take(self._chosen)

    def index(self) -> pd.Index:
        """The rows' labels or timestamps, as `read_table` would give them."""
        table = self._table
        return self._chosen_of(table.index() if isinstance(table, LazyTable) else table.index)

    def column(self, name: str) -> pd.Series:
        return self.take(np.array([self.names.index(name)])).iloc[:, 0]

    def take(self, positions: np.ndarray) -> pd.DataFrame:
        """A few columns, as one frame."""
        if not isinstance(self._table, LazyTable):
            return self._chosen_of(self._table.take(positions, axis=1))
        with blaming(self._source):
            return self._chosen_of(self._table.read(positions))

    def read(self, wanted: np.ndarray) -> Iterator[Batch]:
        """Those columns as (positions, frame), each frame of one dtype."""
        if not isinstance(self._table, LazyTable):
            for positions, batch in _by_dtype(self._table, wanted):
                yield positions, self._chosen_of(batch)
            return
        for piece in self._table.pieces(wanted):
            for positions, batch in _by_dtype(self.take(piece), np.arange(len(piece))):
                yield piece[positions], batch


@contextmanager
def open_batches(source: Any, **reading: Any) -> Iterator[Batches]:
    """Open a table to learn from. The options are those of `read_table`."""
    with open_table(source, ReadOptions.of(**reading)) as table:
        batches = Batches(table, source)
        if _compares_columns(batches):
            raise ValueError(
                "the table is square and symmetric, like a correlation, covariance or distance "
                "matrix; pass the rows that it was computed from, one for each case"
            )
        yield batches


def _by_dtype(frame: pd.DataFrame, wanted: np.ndarray) -> Iterator[Batch]:
    alike = defaultdict(list)
    for position, dtype in zip(wanted.tolist(), frame.dtypes.to_numpy()[wanted], strict=True):
        alike[dtype if dtype.kind in "iuf" else None].append(position)
    for dtype, positions in alike.items():
        # Narrow integers stay narrow on their way to codes, so more of them fit the cache.
        cells = BLOCK_CELLS * (4 if dtype is not None and dtype.kind != "f" else 1)
        for batch in split(positions, len(frame), cells):
            yield batch, _columns(frame, batch)


def _columns(frame: pd.DataFrame, positions: np.ndarray) -> pd.DataFrame:
    """A slice copies no cells, but it touches every column, which tells in a very wide table."""
    if frame.shape[1] <= 8 * len(positions) and (np.diff(positions) == 1).all():
        whole = len(positions) == frame.shape[1]
        return frame if whole else frame.iloc[:, positions[0] : positions[-1] + 1]
    return frame.take(positions, axis=1)


def _compares_columns(batches: Batches) -> bool:
    """Whether the table has a row for each column and mirrors itself, or is one triangle."""
    row_names = len(batches.names) - batches.rows
    if row_names not in (0, 1) or batches.rows < 3:
        return False
    size = min(batches.rows, CORNER)
    corner = batches.take(np.arange(size) + row_names).head(size)
    cells = corner.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    above = np.triu_indices(size, 1)
    upper, lower = cells[above], cells.T[above]
    if np.isnan(upper).all() or np.isnan(lower).all():
        return bool(np.isfinite(upper).all() or np.isfinite(lower).all())
    # The corner of a sparse table can be all zeros, which mirror each other too.
    varied = len(np.unique(upper[np.isfinite(upper)])) > 2
    return varied and np.allclose(upper, lower, atol=0, equal_nan=True)
