"""Notice a table of frequencies that came without `counts=`."""

from __future__ import annotations

import re
from collections.abc import Collection

import numpy as np
import pandas as pd

from distmb.data import grid
from distmb.data.table import Table, digest_rows

_NAME = re.compile(
    r"(?i)freq\w*|counts?|n|n_?(obs|rows|cases)|num(ber)?|cases|size|total|weights?|0"
)
_EXPECTED_REPEATS = 4
_UNEVEN = 0.7  # Frequencies vary by at least this share of their mean; a trial's yields seldom do.


def refuse_frequencies(table: Table, typed: Collection[str]) -> None:
    """Such a table lists each combination once, so taken as cases it shows no dependence at all."""
    numbers = np.flatnonzero(table.levels == 0).tolist()
    if len(numbers) > 1 or len(table.columns) < 3:
        return
    for v in numbers or [
        v for v, name in enumerate(table.names) if name != "0" and _NAME.fullmatch(name)
    ]:
        name, is_named = table.names[v], bool(_NAME.fullmatch(table.names[v]))
        others = table.select(np.delete(np.arange(len(table.columns)), v)).codes
        if name in typed or table.has_blanks[v] or not pd.Index(digest_rows(others)).is_unique:
            continue
        if _are_counts(table, v, is_named) and _should_repeat(others, is_named):
            raise ValueError(
                f"no two rows are alike but for {name!r}, as in a table of frequencies; if it "
                f"counts the cases, pass counts={name!r} (--counts), and if it is a measurement, "
                f"types={{{name!r}: 'continuous'}} (--types)"
            )


def _are_counts(table: Table, v: int, is_named: bool) -> bool:
    if table.levels[v]:
        return all(isinstance(level, int) and level >= 0 for level in table.columns[v].levels)
    knots, values = table.scale(v).values, grid.values_of(table, v)
    are_whole = knots[0] >= 0 and not (knots % 1).any()
    return are_whole and (is_named or bool(values.std() > _UNEVEN * values.mean()))


def _should_repeat(codes: np.ndarray, is_named: bool) -> bool:
    """Whether independent cases would have repeated a row."""
    rows = codes.shape[1]
    chances = [((np.unique_counts(column).counts / rows) ** 2).sum() for column in codes]
    if rows**2 / 2 * np.prod(chances) >= _EXPECTED_REPEATS:
        return True
    return is_named and pd.Index(digest_rows(codes[1:])).duplicated().sum() >= 3 * _EXPECTED_REPEATS
