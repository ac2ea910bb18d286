"""Name the columns of a text file or sheet, and trim what lies around its data."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from distmb.data.files.header import SKIP_HINT, UNNAMED
from distmb.data.files.options import ReadOptions
from distmb.data.files.text_cells import with_values
from distmb.data.messages import listing, warn

_TOTAL = re.compile(r"(?:grand )?(?:totals?|sum|all):?", re.IGNORECASE)


def finish_table(
    frame: pd.DataFrame, header: Sequence[str], options: ReadOptions, decimal: str
) -> pd.DataFrame:
    """From the cells under a header to a table like one that pandas would hold."""
    frame = _without_spare_rows(_named(frame, header, options))
    frame = _without_totals(with_values(frame, options, decimal))
    return frame if options.transpose else _with_saved_times(frame)


def clean_name(cell: str) -> str:
    return cell.strip().lstrip("\ufeff")


def _named(frame: pd.DataFrame, header: Sequence[str], options: ReadOptions) -> pd.DataFrame:
    """Name the columns, and drop the nameless empty ones around a table."""
    names = list(map(clean_name, header))
    spare = {i for i, name in enumerate(names) if not name and _is_blank(frame.iloc[:, i]).all()}
    kept = [i for i in range(len(names)) if i not in spare]
    sure = options.skip_rows is not None or options.header
    if not sure and (nameless := [i + 1 for i in kept[1:] if not names[i]]):
        raise ValueError(
            f"column {nameless[0]} has no name in the header {listing(header, 4)}; {SKIP_HINT}, "
            "and if there is none, pass header=False (--no-header)"
        )
    frame = frame.iloc[:, kept] if spare else frame
    return frame.set_axis([names[i] or f"{UNNAMED}{n}" for n, i in enumerate(kept)], axis=1)


def _is_blank(series: pd.Series) -> pd.Series:
    if series.dtype.kind != "O":
        return series.isna()
    return series.isna() | (series.astype(str).str.strip() == "")


def _without_spare_rows(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop empty rows, and the header where joining two files has repeated it."""
    empty = frame.index
    for position in range(frame.shape[1]):
        if (empty := empty[_is_blank(frame.iloc[empty, position])]).empty:
            break
    spare = empty.union(_repeated_headers(frame))
    return frame if spare.empty else frame.drop(index=spare).reset_index(drop=True)


def _repeated_headers(frame: pd.DataFrame) -> pd.Index:
    """The rows that spell the names. If a name is a cell in any other row too, they are data."""
    none, repeats = frame.index[:0], None
    for name, series in frame.items():
        if name.startswith(UNNAMED):
            continue
        rows = frame.index[series == name] if series.dtype.kind == "O" else none
        if rows.empty or not (repeats is None or rows.equals(repeats)):
            return none
        repeats = rows
    return none if repeats is None or frame.shape[1] < 2 else repeats


def _without_totals(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop a last row that is called a total and holds the sums of the rows above."""
    if len(frame) < 3 or not _TOTAL.fullmatch(str(frame.iloc[-1, 0])):
        return frame
    numbers = frame.select_dtypes("number")
    last, sums = numbers.iloc[-1], numbers.iloc[:-1].sum()
    if not (np.isclose(last, sums, rtol=1e-3) & (sums != 0)).any():
        return frame
    warn("left out the last row, which holds totals")
    return frame.iloc[:-1]


def _with_saved_times(frame: pd.DataFrame) -> pd.DataFrame:
    """Timestamps in a first column without a name were an index, and become it again."""
    if frame.empty or frame.columns[0] != f"{UNNAMED}0":
        return frame
    first = frame.iloc[:, 0]
    if first.dtype.kind == "M" or pd.api.types.infer_dtype(first) in ("date", "datetime"):
        return frame.set_axis(pd.DatetimeIndex(first).rename(None))
    return frame
