"""A user's rows, read as a model's columns."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.cells import Missing, both_missing
from distmb.data.files.read import read_table
from distmb.data.files.spreadsheet import escape
from distmb.data.grid import is_blank
from distmb.data.messages import DataWarning, listing
from distmb.data.table import Column
from distmb.data.types.known import BLANK, UNSEEN, column_values, text_types


def _folded(name: str) -> str:
    return name.strip().casefold()


class Rows:
    """Reads a column when asked for it, and remembers what it had to take as blank."""

    def __init__(
        self, data: Any, columns: Mapping[str, Column], missing: Any, /, **reading: Any
    ) -> None:
        if isinstance(data, pd.Series):
            data = data.to_dict()
        if isinstance(data, dict) and not any(map(pd.api.types.is_list_like, data.values())):
            data = [data]  # A single row.
        if (more := reading.pop("missing", None)) is not None:
            Missing.of(more).check_names(list(columns))
            missing = both_missing(missing, more)
        types = text_types(columns.values()) if isinstance(data, str | PathLike) else None
        self.frame = read_table(data, missing=missing, types=types, **reading)
        self.columns = columns
        self.missing = missing
        self._absent: list[str] = []
        self._unseen: list[str] = []

    def __len__(self) -> int:
        return len(self.frame)

    def header(self, name: str) -> str | None:
        """A column's name in the rows: as it is, as our CSV guards it, or in another case."""
        for exact in name, escape(name):
            if exact in self.frame:
                return exact
        others = self._headers.get(_folded(name), [])
        return others[0] if len(others) == 1 and self._spellings[_folded(name)] == 1 else None

    @cached_property
    def _headers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for header in self.frame.columns:
            found.setdefault(_folded(header), []).append(header)
        return found

    @cached_property
    def _spellings(self) -> Counter[str]:
        return Counter(map(_folded, self.columns))

    def lacking(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if self.header(name) is None]

    def in_order(self, names: Iterable[str]) -> list[str]:
        """As the rows have them; those that they lack come last."""
        place = {header: i for i, header in enumerate(self.frame.columns)}
        return sorted(names, key=lambda name: place.get(self.header(name), len(place)))

    def read(self, name: str) -> np.ndarray:
        column, header = self.columns[name], self.header(name)
        if header is None:
            self._absent.append(name)
            return np.full(len(self), BLANK if column.levels else np.nan)
        series = self.frame[header]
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
                warnings.warn(f"{what} count as blank: {listing(found)}", DataWarning, stacklevel=4)


def training_values(
    data: Any, columns: Sequence[Column], missing: Any, reading: Mapping[str, Any]
) -> dict[str, np.ndarray]:
    """Every column that was not set aside; each must be there, and hold some value."""
    used = {column.name: column for column in columns if column.kind != "ignored"}
    rows = Rows(data, {column.name: column for column in columns}, missing, **reading)
    if lacking := rows.lacking(list(used)):
        raise ValueError(f"the data lacks columns of the network: {listing(lacking)}")
    values = {name: rows.read(name) for name in used}
    if empty := [name for name in used if is_blank(values[name]).all()]:
        raise ValueError(f"the data has none of the network's values for {listing(empty)}")
    rows.warn()
    return values
