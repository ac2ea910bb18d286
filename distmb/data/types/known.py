"""Read a column of new rows as a column that is already known."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.cells import Blanks, Missing
from distmb.data.messages import listing
from distmb.data.table import Column
from distmb.data.types import labels

BLANK = -1
UNSEEN = -2


def column_values(series: pd.Series, column: Column, missing: Any = None) -> np.ndarray:
    """Level positions (`BLANK`, `UNSEEN`), or floats (NaN if blank) for a continuous column."""
    blanks = Missing.of(missing)[column.name].plus(column.missing_codes)
    if column.kind == "continuous":
        numbers = _numbers(series, column.name, blanks)
        if np.isinf(numbers).any():
            raise labels.infinity_error(column.name)
        return numbers
    cells = labels.Cells.of(series, blanks)
    find = labels.finder(column.levels)
    known = set(map(str, column.levels))

    def position(cell: Any, value: Any) -> int:
        # A known level is never a blank, even if it is spelled like one.
        if value is None and str(cell).strip() not in known:
            return BLANK
        found = find(cell)
        return UNSEEN if found is None else found

    return np.array([*map(position, cells.objects, cells.meanings), BLANK])[cells.places]


def level_index(column: Column) -> pd.Index:
    """The levels as pandas holds them, with a tuple as one label."""
    return pd.Index(column.levels, tupleize_cols=False)


def text_types(columns: Iterable[Column]) -> dict[str, str]:
    """`types=` for reading new rows from a file, so that labels of text keep their spelling."""
    return {c.name: "categorical" for c in columns if any(isinstance(x, str) for x in c.levels)}


def _numbers(series: pd.Series, name: str, blanks: Blanks) -> np.ndarray:
    if series.dtype.kind in "iuf":
        precision = np.float32 if series.dtype == np.float32 else float
        return blanks.erase(series.to_numpy(precision, na_value=np.nan)).astype(float, copy=False)
    if series.dtype.kind in "mM":
        return labels.seconds(series)
    cells = labels.Cells.of(series, blanks)
    if words := sorted(value for value in cells.count_meanings() if isinstance(value, str)):
        raise ValueError(
            f"column {name!r} must hold numbers, but holds {listing(words, 3)}; "
            "correct those cells, or list them in missing= (--missing)"
        )
    return cells.as_floats()
