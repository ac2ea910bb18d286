"""Matrices of numbers: sparse, or dense and on disk."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.files.lazy import LazyTable
from distmb.data.files.options import ReadOptions
from distmb.data.table import split

SPARSE_PIECE_CELLS = 2**21
DENSE_PIECE_CELLS = 2**24  # A file is stored by rows, so each piece is a pass over it.


class Matrix(LazyTable):
    """Only a block of columns is ever dense. A cell that is not stored is zero, not blank."""

    def __init__(
        self, cells: Any, names: Sequence[str] | None = None, index: pd.Index | None = None
    ) -> None:
        if len(cells.shape) != 2:
            raise ValueError(f"a table has two dimensions, and this array has {len(cells.shape)}")
        self._sparse = hasattr(cells, "tocsc")
        self._cells = cells.tocsc() if self._sparse else cells
        self.rows, width = cells.shape
        self.names = list(map(str, range(width) if names is None else names))
        self._index = pd.RangeIndex(self.rows) if index is None else index
        self.open_files = ExitStack()

    def read(self, positions: np.ndarray) -> pd.DataFrame:
        block = self._cells[:, positions]
        block = block.toarray(order="F") if self._sparse else np.asarray(block)
        return pd.DataFrame(block, columns=[self.names[i] for i in positions], copy=False)

    def pieces(self, positions: np.ndarray) -> list[np.ndarray]:
        cells = SPARSE_PIECE_CELLS if self._sparse else DENSE_PIECE_CELLS
        return split(positions, self.rows, cells)

    def index(self) -> pd.Index:
        return self._index

    def close(self) -> None:
        self.open_files.close()

    def whole(self) -> pd.DataFrame:
        """A sparse matrix stays sparse."""
        if not self._sparse:
            return super().whole()
        zero = self._cells.dtype.type(0).item()
        columns = [
            pd.arrays.SparseArray(column, fill_value=zero)
            for piece in self.pieces(np.arange(len(self.names)))
            for column in self.read(piece).to_numpy().T
        ]
        frame = pd.DataFrame(dict(enumerate(columns)), index=self._index, copy=False)
        return frame.set_axis(self.names, axis=1)

    def transposed(self) -> Matrix:
        cells = self._cells if self._sparse else np.asarray(self._cells)
        return Matrix(cells.T, self._index.tolist(), pd.Index(self.names))


def read_npy(path: Path, options: ReadOptions) -> pd.DataFrame:
    """A matrix, or records with named fields. Pickled objects are refused: they can run code."""
    array = np.lib.format.open_memmap(path, mode="r")
    if array.ndim != (1 if array.dtype.names else 2):
        raise ValueError(f"a table has two dimensions, and this array has {array.ndim}")
    return pd.DataFrame(np.asarray(array, array.dtype.newbyteorder("=")), copy=False)
