"""A user's rows, read as a model's columns."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.messages import DataWarning, listing
from distmb.data.read import read_table
from distmb.data.table import Column
from distmb.data.values import BLANK, UNSEEN, column_values
from distmb.model.spreadsheet import escape


def is_blank(values: np.ndarray) -> np.ndarray:
    return np.isnan(values) if values.dtype.kind == "f" else values < 0


class Rows:
    """Reads a column when asked for it, and remembers what it had to take as blank."""

    def __init__(
        self, data: Any, columns: Mapping[str, Column], missing: Any, **reading: Any
    ) -> None:
        self.frame = read_table(data, **reading)
        self.columns = columns
        self.missing = missing
        self._absent: list[str] = []
        self._unseen: list[str] = []

    def __len__(self) -> int:
        return len(self.frame)

    def series(self, name: str) -> pd.Series | None:
        """The column of that name, or of the name that distmb's own CSV files give it."""
        return self.frame.get(name if name in self.frame else escape(name))

    def lacking(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self.frame and escape(name) not in self.frame]

    def read(self, name: str) -> np.ndarray:
        column, series = self.columns[name], self.series(name)
        if series is None:
            self._absent.append(name)
            return np.full(len(self), BLANK if column.levels else np.nan)
        if column.levels and tuple(getattr(series.dtype, "categories", ())) == column.levels:
            return series.array.codes
        values = column_values(series, column, self.missing)
        if not column.levels:
            return values
        values = values.astype(np.min_scalar_type(-len(column.levels)))
        if (unseen := values == UNSEEN).any():
            escaped = replace(column, levels=tuple(map(escape, column.levels)))
            values[unseen] = column_values(series[unseen], escaped, self.missing)
        if (unseen := values == UNSEEN).any():
            self._unseen.append(f"{series.iloc[unseen.argmax()]} in {name}")
        return values

    def warn(self) -> None:
        for what, found in (
            ("columns that the rows lack", self._absent),
            ("levels that the network has not seen", self._unseen),
        ):
            if found:
                warnings.warn(f"{what} count as blank: {listing(found)}", DataWarning, stacklevel=3)


def training_values(
    data: Any, columns: Sequence[Column], missing: Any, reading: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    """Every column that was not set aside; each must be there, and hold some value."""
    used = {column.name: column for column in columns if column.kind != "ignored"}
    rows = Rows(data, used, missing, **reading)
    if lacking := rows.lacking(list(used)):
        raise ValueError(f"the data lacks columns of the network: {listing(lacking)}")
    values = {name: rows.read(name) for name in used}
    if empty := [name for name in used if is_blank(values[name]).all()]:
        raise ValueError(f"the data has none of the network's values for {listing(empty)}")
    rows.warn()
    return values
