"""Read a column of new rows as a column that is already known."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distmb.data.cells import Blanks, meaning
from distmb.data.messages import listing
from distmb.data.table import Column
from distmb.data.types import labels

BLANK = -1
UNSEEN = -2


def column_values(series: pd.Series, column: Column, missing: Any = None) -> np.ndarray:
    """Level positions (`BLANK`, `UNSEEN`), or floats (NaN if blank) for a continuous column."""
    blanks = Blanks.of(missing)
    if column.kind == "continuous":
        numbers = _numbers(series, column.name, blanks)
        if np.isinf(numbers).any():
            raise labels.infinity_error(column.name)
        return numbers
    # A known level is never a blank, even if it is spelled like one.
    inverse, values = labels.distinct(series, Blanks.of(()))
    find = labels.finder([meaning(level) for level in column.levels])
    exact = {str(level): i for i, level in enumerate(column.levels)}

    def position(value: Any) -> int:
        if value is None or (value in blanks and str(value) not in exact):
            return BLANK
        found = find(value)
        return UNSEEN if found is None else found

    return np.array([*map(position, values), BLANK])[inverse]


def _numbers(series: pd.Series, name: str, blanks: Blanks) -> np.ndarray:
    if series.dtype.kind in "iuf":
        return blanks.erase(series.to_numpy(float, na_value=np.nan))
    if series.dtype.kind in "mM":
        return labels.seconds(series)
    inverse, values = labels.distinct(series, blanks)
    used = [values[i] for i in np.unique(inverse[inverse >= 0])]
    if words := sorted(value for value in used if isinstance(value, str)):
        raise ValueError(
            f"column {name!r} must hold numbers, but holds {listing(words, 3)}; "
            "correct those cells, or list them in missing= (--missing)"
        )
    return labels.as_floats(values)[inverse]
