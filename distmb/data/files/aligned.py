"""Text whose columns are lined up with spaces, as programs print tables."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable

import pandas as pd

from distmb.data.cells import parse_number

_RULE = re.compile(r"[\s+|]*[-=]{3}[-=+|\s]*")


def aligned_rows(text: Iterable[str]) -> list[list[str]]:
    """The cells of each line, with any titles above the table."""
    lines = [line.expandtabs().rstrip() for line in text]
    lines = [line for line in lines if line and not _RULE.fullmatch(line)]
    if lines and lines[0].startswith("# "):  # NumPy writes its header as a comment.
        lines[0] = " " + lines[0][1:]
    rows = list(csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True))
    widths = list(map(len, rows))
    if len(rows) < 2 or (len(set(widths[1:])) == 1 and widths[1] - widths[0] in (0, 1)):
        return rows
    # Some names or cells hold spaces, or are empty, so the places of the cells must tell.
    for titles in range(min(len(lines) - 1, 4)):
        if placed := _by_place(lines[titles:]):
            return placed
    wide_gaps = [re.split(r"\s\s+", line.strip()) for line in lines]
    if len(set(map(len, wide_gaps))) == 1:
        return wide_gaps
    usual = Counter(widths).most_common(1)[0][0]
    start = widths.index(usual)
    for line, width in zip(lines[start:], widths[start:], strict=True):
        if width != usual:
            raise ValueError(
                f"its columns are set apart by spaces, but a row has {width} cells where most "
                f"have {usual}; quote the cells that hold spaces, or use commas: {line[:60]!r}"
            )
    return rows


def _by_place(lines: list[str]) -> list[list[str]] | None:
    """The cells between the gaps that all lines share, if those make a sound table."""
    frame = pd.read_fwf(
        io.StringIO("\n".join(lines)),
        header=None,
        infer_nrows=len(lines),
        dtype=str,
        na_filter=False,
    )
    rows = frame.fillna("").to_numpy().tolist()
    named = len(rows[0]) > 1 and all(rows[0][1:])
    used = all(any(row[i] for row in rows[1:]) for i in range(len(rows[0])))
    run_together = any(_are_numbers(cell.split()) for row in rows for cell in row if " " in cell)
    padded_inside = any("  " in cell for row in rows for cell in row)
    return rows if named and used and not (run_together or padded_inside) else None


def _are_numbers(words: list[str]) -> bool:
    return all(parse_number(word) is not None for word in words)
