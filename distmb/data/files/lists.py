"""Small files that list names, such as edges or labels. Every cell stays text."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from distmb.data.files.delimited import read_rows
from distmb.data.messages import listing


def read_list(path: Path, wanted: Sequence[set[str]]) -> pd.DataFrame:
    """The rows below the first that has one of these sets of names, or else below row one."""
    rows = read_rows(path)
    if not rows:
        raise ValueError("it is empty")
    headers = ([cell.strip().lower() for cell in row] for row in rows)
    top = next((i for i, names in enumerate(headers) if any(w <= set(names) for w in wanted)), 0)
    names = [cell.strip().lower() for cell in rows[top]]
    body = [row for row in rows[top + 1 :] if row != rows[top]]
    longer = all(len(row) == len(names) + 1 and row[-1].strip() for row in body)
    if longer and all(row[0].isdecimal() for row in body):
        body = [row[1:] for row in body]  # R numbers the rows, and leaves that out of the header.
    for row in body:
        if any(map(str.strip, row[len(names) :])):
            raise ValueError(f"a row has more cells than its header: {listing(row)}")
    cells = [(row + [""] * len(names))[: len(names)] for row in body]
    return pd.DataFrame(cells, columns=names, dtype="str").drop(columns="", errors="ignore")
