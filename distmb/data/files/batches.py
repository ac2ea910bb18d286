"""Hand out a table's columns in small batches, so that no step copies the whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.files.read import as_path, blaming, column_names, is_dask, is_parquet, read_table
from distmb.data.table import BLOCK_CELLS, split

PIECE_CELLS = 2**24
MAX_PIECES = 8
Batch = tuple[np.ndarray, pd.DataFrame]


@dataclass(frozen=True)
class Batches:
    """`read(positions)` yields those columns as (positions, frame), each frame of one dtype."""

    names: list[str]
    rows: int
    read: Callable[[np.ndarray], Iterator[Batch]]


@contextmanager
def open_batches(source: Any, **reading: Any) -> Iterator[Batches]:
    path = as_path(source)
    in_pieces = is_parquet(path) if path else is_dask(source)
    if not in_pieces or reading.get("transpose"):
        frame = read_table(source, **reading)
        yield Batches(frame.columns.tolist(), len(frame), partial(_by_dtype, frame))
        return

    from distmb.data.files.parquet import open_parquet, spool

    origin = path or "the Dask DataFrame"

    def read(wanted: np.ndarray) -> Iterator[Batch]:
        # Each piece reads every file's footer again, so there are few of them.
        cells = max(PIECE_CELLS, parts.rows * len(wanted) // MAX_PIECES)
        for piece in split(wanted, parts.rows, cells):
            with blaming(origin):
                frame = read_table(parts.read([parts.names[i] for i in piece]), **reading)
            for positions, batch in _by_dtype(frame, np.arange(len(piece))):
                yield piece[positions], batch

    with ExitStack() as stack:
        with blaming(origin):
            parts = open_parquet(path) if path else stack.enter_context(spool(source))
        yield Batches(column_names(parts.names), parts.rows, read)


def _by_dtype(frame: pd.DataFrame, wanted: np.ndarray) -> Iterator[Batch]:
    alike = defaultdict(list)
    for position, dtype in zip(wanted.tolist(), frame.dtypes.to_numpy()[wanted], strict=True):
        alike[dtype if dtype.kind in "iuf" else None].append(position)
    for dtype, positions in alike.items():
        # Narrow integers stay narrow on their way to codes, so more of them fit the cache.
        cells = BLOCK_CELLS * (4 if dtype is not None and dtype.kind != "f" else 1)
        for batch in split(positions, len(frame), cells):
            yield batch, frame.take(batch, axis=1)  # iloc would touch every column.
