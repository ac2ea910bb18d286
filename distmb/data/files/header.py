"""The row of a text file or sheet that names the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from distmb.data.cells import parse_number, tidy
from distmb.data.messages import listing

Rows = Sequence[Sequence[str]]

UNNAMED = "Unnamed: "
SKIP_HINT = "if that is not the header, say how many lines to skip with skip_rows= (--skip-rows)"


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def usual_width(rows: Rows) -> int:
    return Counter(len(row) for row in rows if filled(row)).most_common(1)[0][0]


def find_header(rows: Rows, skip_rows: int | None) -> int:
    """The header's place among a table's first rows: below blank rows and plain titles."""
    sizes = [filled(row) for row in rows]
    if not any(sizes[skip_rows:]):
        raise ValueError("it is empty" if not skip_rows else "skip_rows leaves nothing of it")
    if skip_rows is not None:
        return next(i for i in range(skip_rows, len(rows)) if sizes[i])
    widest, width = max(sizes), usual_width(rows)
    for i, size in enumerate(sizes):
        set_apart = sizes[i + 1 : i + 2] == [0] and size < widest - 1
        short = len(rows[i]) < width - 1 and size <= widest / 2
        if size == widest or (size > (2 if widest > 5 else 1) and not set_apart and not short):
            _refuse_data(rows[i])
            return i
    raise AssertionError("the widest row is always taken")


def _refuse_data(row: Sequence[str]) -> None:
    """Numbers can be names (years, wavelengths), but not repeated ones or stray fractions."""
    numbers = []
    for cell in filter(None, map(tidy, row)):
        if (number := parse_number(cell)) is None:
            return
        numbers.append(number)
    in_order = numbers in (sorted(numbers), sorted(numbers, reverse=True))
    if len(set(numbers)) < len(numbers) or not (in_order or all(n.is_integer() for n in numbers)):
        raise ValueError(
            f"its first row holds numbers ({listing(row, 3)}), not column names; add a header "
            "row, or take these as the names with skip_rows=0 (--skip-rows 0)"
        )


def name_columns(frame: pd.DataFrame, header: Sequence[str], sure: bool) -> pd.DataFrame:
    """Name the columns, and drop the empty rows and nameless empty columns around a table."""
    names = [cell.strip().lstrip("\ufeff") for cell in header]
    spare = {i for i, name in enumerate(names) if not name and _is_blank(frame.iloc[:, i]).all()}
    kept = [i for i in range(len(names)) if i not in spare]
    if not sure and (nameless := [i + 1 for i in kept[1:] if not names[i]]):
        raise ValueError(
            f"column {nameless[0]} has no name in the header {listing(header, 4)}; {SKIP_HINT}"
        )
    frame = frame.iloc[:, kept] if spare else frame
    frame = frame.set_axis([names[i] or f"{UNNAMED}{i}" for i in kept], axis=1)
    return _without_spare_rows(frame)


def _is_blank(series: pd.Series) -> pd.Series:
    if series.dtype.kind != "O":
        return series.isna()
    return series.isna() | (series.astype(str).str.strip() == "")


def _without_spare_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows, and the header where joining two files has repeated it."""
    empty = echoes = frame.index
    for position, name in enumerate(frame.columns):
        if empty.empty and echoes.empty:
            return frame
        series = frame.iloc[:, position]
        empty = empty[_is_blank(series[empty])]
        if not name.startswith(UNNAMED):
            echoes = echoes[series[echoes] == name]
    spare = empty.union(echoes) if frame.shape[1] > 2 else empty
    return frame.drop(index=spare).reset_index(drop=True)
