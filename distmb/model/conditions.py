"""`given=` and `do=`, read as a model's values."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.cells import meaning
from distmb.data.messages import unknown
from distmb.data.table import Column
from distmb.data.types import labels
from distmb.data.types.known import column_values
from distmb.model.inference.limits import Conditions, Ranges, Value


class ValueReader:
    """Reads what a user writes for one column."""

    def __init__(self, column: Column, is_whole: bool = False) -> None:
        self.column, self.is_whole = column, is_whole
        self._positions = {level: i for i, level in enumerate(column.levels)}

    def position(self, cell: Any) -> int | None:
        """Where a cell is among the levels, if it is exactly one of them."""
        try:
            return self._positions.get(cell)
        except TypeError:  # A list, say.
            return None

    def value(self, cell: Any) -> Value:
        name, levels = self.column.name, self.column.levels
        if (found := self.position(cell)) is not None:
            return found
        if _is_blank(cell) or pd.api.types.is_list_like(cell):
            raise ValueError(f"{name!r} takes one value here, not {cell!r}")
        if levels:
            if (found := self._find(cell)) is None:
                raise unknown(f"level of {name!r},", cell, levels)
            return found
        with suppress(ValueError):
            number = column_values(pd.Series([cell]), replace(self.column, missing_codes=()))[0]
            if not math.isnan(number):
                return float(number)
        raise ValueError(f"{name!r} is continuous, so it takes a finite number, not {cell!r}")

    def evidence(self, cell: Any) -> Value | np.ndarray | Ranges | None:
        """A value, a mask of levels or some ranges; None if the cell rules out nothing."""
        if (found := self.position(cell)) is not None:
            return found
        if _is_blank(cell):
            return None
        if isinstance(cell, pd.Interval) and not self.column.levels:
            raise ValueError(f"give the range of {self.column.name!r} as a tuple, (low, high)")
        if not pd.api.types.is_list_like(cell):
            return None if cell in self.column.missing_codes else self.value(cell)
        is_range = isinstance(cell, tuple) and (self._has_order or None in cell)
        if is_range and len(cell) != 2:
            raise ValueError(
                f"a tuple for {self.column.name!r} is a range, (low, high); "
                f"give a choice of values as a list, not as {cell!r}"
            )
        if not self.column.levels:
            return self._range(*cell) if is_range else self._numbers(cell)
        mask = self._levels_between(*cell) if is_range else self._levels(cell)
        if not mask.any():
            raise ValueError(f"the evidence is impossible: no {self.column.name!r} is in {cell!r}")
        return int(mask.argmax()) if mask.sum() == 1 else None if mask.all() else mask

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """The levels as numbers, if they all are."""
        meanings = [x if isinstance(x, Real) else meaning(x) for x in self.column.levels]
        return np.array(meanings, float) if all(isinstance(x, Real) for x in meanings) else None

    @cached_property
    def _find(self) -> Callable[[Any], int | None]:
        return labels.finder(self.column.levels)

    @property
    def _has_order(self) -> bool:
        return self.column.kind != "categorical" or self.numbers is not None

    def _levels(self, cells: Iterable[Any]) -> np.ndarray:
        return np.isin(np.arange(len(self.column.levels)), [self.value(cell) for cell in cells])

    def _levels_between(self, low: Any, high: Any) -> np.ndarray:
        if not self._has_order:
            raise ValueError(
                f"the levels of {self.column.name!r} have no order, so it takes no range; "
                "list the levels that it may have"
            )
        places, ends = np.arange(len(self.column.levels)), self
        if self.numbers is not None:
            places, ends = self.numbers, ValueReader(Column(self.column.name, "continuous"))
        low, high = ends._ends(low, high)
        return (low <= places) & (places <= high)

    def _ends(self, low: Any, high: Any) -> tuple[float, float]:
        least = -math.inf if low is None or low == -math.inf else self.value(low)
        most = math.inf if high is None or high == math.inf else self.value(high)
        if least > most:
            raise ValueError(
                f"the evidence is impossible: the range of {self.column.name!r} runs backwards, "
                f"from {low!r} to {high!r}"
            )
        return least, most

    def _range(self, low: Any, high: Any) -> float | Ranges | None:
        least, most = self._ends(low, high)
        if least == most:
            return least
        if (least, most) == (-math.inf, math.inf):
            return None
        ranges = Ranges(np.array([least]), np.array([most]))
        return Ranges(np.ceil(ranges.lows), np.floor(ranges.highs)) if self.is_whole else ranges

    def _numbers(self, cells: Iterable[Any]) -> float | Ranges:
        values = np.unique([self.value(cell) for cell in cells])
        if len(values) == 1:
            return float(values[0])
        if not len(values) or not self.is_whole or (values % 1).any():
            raise ValueError(
                f"{self.column.name!r} is continuous, so a list of its values has no probability; "
                "give one value, or a range as a tuple, (low, high)"
            )
        # Neighbouring whole numbers make one range.
        apart = np.diff(values) > 1
        return Ranges(values[np.append(True, apart)], values[np.append(apart, True)])


def usable(columns: Mapping[str, Column], name: str) -> Column:
    if name not in columns:
        raise unknown("column", name, columns)
    if columns[name].kind == "ignored":
        raise ValueError(
            f"{name!r} was set aside ({columns[name].reason}), so the network knows nothing of it; "
            "give it a type and learn again"
        )
    return columns[name]


def read_conditions(given: Any, do: Any, reader: Callable[[str], ValueReader]) -> Conditions:
    found = Conditions({}, {}, {})
    for name, cell in _items(do, "do"):
        column = reader(name)
        found.set_by_hand[column.column.name] = column.value(cell)
    for name, cell in _items(given, "given"):
        column = reader(name)
        name, evidence = column.column.name, column.evidence(cell)
        if evidence is None:
            continue
        if name in found.set_by_hand:
            raise ValueError(f"{name!r} is in both given and do; keep it in one of them")
        if isinstance(evidence, int | float):
            found.observed[name] = evidence
        else:
            found.limited[name] = evidence
    return found


def _items(pairs: Any, option: str) -> Iterable[tuple[Any, Any]]:
    if pairs is None:
        return ()
    if not isinstance(pairs, dict | Mapping | pd.Series):
        raise ValueError(f"{option} must be a dict from column to value, not {pairs!r}")
    return pairs.items()


def _is_blank(cell: Any) -> bool:
    return pd.api.types.is_scalar(cell) and pd.isna(cell)
