"""CSV whose text stays text in a spreadsheet.

A cell that would start a formula gets an apostrophe in front. So does one that already looks like
such a guarded cell, which makes the change reversible.
"""

from __future__ import annotations

import csv
import re
from typing import IO, Any

import numpy as np
import pandas as pd

BLOCK_CELLS = 2**22

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_NEGATIVE_NUMBER = re.compile(r"-([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")


def escape(cell: Any) -> Any:
    risky = isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell)
    return f"'{cell}" if risky else cell


def unescape(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and escape(cell[1:]) == cell else cell


def write_csv(frame: pd.DataFrame, stream: IO[str]) -> None:
    """Write a table without its index, guarding every name and cell."""
    header = [escape(str(name)) for name in frame.columns]
    columns = [_texts(column) for _, column in frame.items()]
    # The writer quotes a cell for a carriage return only if lines end in one.
    returns = "\r" in "".join(header) or any("\r" in "".join(texts) for texts, _ in columns)
    writer = csv.writer(stream, lineterminator="\r\n" if returns else "\n")
    writer.writerow(header)
    step = BLOCK_CELLS // max(len(columns), 1) + 1
    for start in range(0, len(frame), step):
        block = [texts[codes[start : start + step]].tolist() for texts, codes in columns]
        writer.writerows(zip(*block, strict=True))


def _texts(column: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct value's text, and each cell's position among them (-1, the last, if blank)."""
    codes, values = column.factorize()
    guard = str if values.dtype.kind in "biuf" else lambda value: escape(str(value))
    texts = np.array([*map(guard, values.tolist()), ""], object)
    return texts, codes.astype(np.min_scalar_type(-len(texts)))
