"""Give the cells of a text file the types that a DataFrame would hold.

In a file all cells are text, so a column of numerals becomes numbers unless its spelling matters.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from distmb.data.cells import EXACT, Blanks, is_number, meaning, unquoted
from distmb.data.files.options import ReadOptions
from distmb.data.types import numerals


def with_values(frame: pd.DataFrame, options: ReadOptions, decimal: str) -> pd.DataFrame:
    """The table with its columns of text as numbers, truth values or tidy labels."""
    frame = frame.copy(deep=False)
    for position, (name, dtype) in enumerate(frame.dtypes.items()):
        if dtype.kind in "iuf" or not pd.api.types.is_string_dtype(dtype):
            continue
        column = frame.iloc[:, position].array
        cells = column.unique().dropna().tolist()
        values = _values(cells, str(name), options, decimal)
        if values is not cells:
            places, _ = column.factorize()  # In the same order as `unique`, with -1 for a blank.
            typed = pd.Series([*values, None] if (places < 0).any() else values)
            frame.isetitem(position, typed.array.take(places))
    return frame


def _values(cells: list, name: str, options: ReadOptions, decimal: str) -> list:
    """What each distinct cell becomes. The same list comes back if none changes."""
    blanks = options.missing[name]
    tidied = [unquoted(cell) if isinstance(cell, str) else cell for cell in cells]
    labels = cells if tidied == cells else tidied
    if decimal == "." and any(_is_word(cell, blanks) for cell in tidied[:20]):
        return labels  # The common case, settled without parsing a whole column of free text.
    meanings = [meaning(cell, decimal) for cell in tidied]
    values = [None if isinstance(value, str) and value in blanks else value for value in meanings]
    filled = [value for value in values if value is not None]
    if filled and all(isinstance(value, bool) for value in filled):
        return values
    texts = [
        cell
        for cell, value in zip(tidied, values, strict=True)
        if isinstance(cell, str) and value is not None
    ]
    if _spelling_matters(texts, name, options):
        return labels
    numbers = sum(map(is_number, filled))
    if numbers == len(filled):
        if any(isinstance(value, int) and abs(value) > EXACT for value in filled):
            return labels  # Long ids would collide as floats.
        return [np.nan if value is None else value for value in values]
    # Among numbers with decimal commas, it is the stray text that an error should name.
    return meanings if decimal == "," and numbers > len(filled) / 2 else labels


def _is_word(cell: Any, blanks: Blanks) -> bool:
    value = meaning(cell)
    return isinstance(value, str) and value not in blanks


def _spelling_matters(texts: list[str], name: str, options: ReadOptions) -> bool:
    if name in options.labels:
        return not all(map(numerals.is_plain, texts))
    if options.decimal is None and numerals.are_ticks(texts):
        return True
    return numerals.are_labels(texts) or any(map(numerals.is_padded, texts))
