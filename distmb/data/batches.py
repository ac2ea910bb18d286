"""Hand out a table's columns in small batches, so that no step copies the whole."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.cells import Blanks
from distmb.data.read import read_table

BLOCK_CELLS = 2**18
Batch = tuple[np.ndarray, pd.DataFrame]


@dataclass(frozen=True)
class Batches:
    """`read(positions)` yields those columns as (positions, frame), each frame of one dtype."""

    names: list[str]
    rows: int
    read: Callable[[np.ndarray], Iterator[Batch]]


@contextmanager
def open_batches(source: Any, blanks: Blanks, **reading: Any) -> Iterator[Batches]:
    frame = read_table(source, missing=blanks.words, **reading)
    yield Batches(frame.columns.tolist(), len(frame), lambda wanted: _by_dtype(frame, wanted))


def _by_dtype(frame: pd.DataFrame, wanted: np.ndarray) -> Iterator[Batch]:
    alike = defaultdict(list)
    for position, dtype in zip(wanted.tolist(), frame.dtypes.to_numpy()[wanted], strict=True):
        alike[dtype if dtype.kind in "iuf" else None].append(position)
    step = 4 * BLOCK_CELLS // len(frame) + 1
    for positions in alike.values():
        for start in range(0, len(positions), step):
            batch = np.array(positions[start : start + step])
            yield batch, frame.iloc[:, batch]
