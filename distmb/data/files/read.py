"""Read a file or an in-memory table as a pandas DataFrame."""

from __future__ import annotations

import codecs
import csv
import os
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from distmb.data.cells import Blanks, meaning, parse_number, tidy
from distmb.data.files.header import UNNAMED
from distmb.data.messages import listing

PARQUET = (".parquet", ".pq", ".parq")
EXCEL = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
UNREADABLE = (
    ".zip",
    ".xz",
    ".7z",
    ".json",
    ".jsonl",
    ".sav",
    ".dta",
    ".rds",
    ".h5",
    ".h5ad",
    ".pkl",
)


def read_table(
    source: Any,
    *,
    transpose: bool = False,
    decimal: str | None = None,
    skip_rows: int | None = None,
    encoding: str | None = None,
    missing: Any = None,
) -> pd.DataFrame:
    """A table as a DataFrame with distinct names, all of them strings.

    Parameters
    ----------
    source : path, DataFrame, Arrow table or array
        A path names a local CSV, TSV, Parquet or Excel file, or a folder of Parquet files.
    transpose : bool
        The variables are the rows, named by the first column or the index.
    decimal : {".", ","}, optional
    skip_rows : int, optional
        The lines above the header.
    encoding : str, default UTF-8
    missing : list, optional
        As for `encode`. A text file's columns of numbers come back with these cells blank;
        all other columns keep them.
    """
    _check_options(decimal, skip_rows, encoding)
    if (path := as_path(source)) is None:
        frame = _from_memory(source)
    else:
        with blaming(path):
            frame, decimal = _from_file(
                path, decimal, skip_rows, encoding or "utf-8", Blanks.of(missing).words
            )
    if transpose:
        frame = _transposed(frame)
    frame = frame.set_axis(column_names(frame.columns.tolist()), axis=1)
    return with_points(frame) if decimal == "," else frame


def as_path(source: Any) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source).expanduser()
    if not path.exists():
        remote = "; only local files are read" if ":/" in str(source) else ""
        raise ValueError(f"no such file: {source}{remote}")
    return path


def is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in PARQUET


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Turn whatever a reader raises into a ValueError that names the source."""
    try:
        yield
    except MemoryError:
        raise
    except (ValueError, OSError, csv.Error, pa.ArrowException) as error:
        raise ValueError(f"cannot read {source}: {error}") from error


def column_names(labels: Sequence[Any]) -> list[str]:
    names = list(map(str, labels))
    if not names:
        raise ValueError("the table has no columns")
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"duplicate column names: {listing(twice)}; give each its own name")
    return names


def with_points(frame: pd.DataFrame) -> pd.DataFrame:
    """Respell the text that holds a number with a decimal comma."""

    def respell(cell: Any) -> Any:
        number = parse_number(tidy(cell), ",") if isinstance(cell, str) else None
        return cell if number is None else repr(number)

    frame = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if pd.api.types.is_string_dtype(dtype):
            frame.isetitem(position, frame.iloc[:, position].map(respell))
    return frame


def _check_options(decimal: str | None, skip_rows: int | None, encoding: str | None) -> None:
    if decimal not in (None, ".", ","):
        raise ValueError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    if skip_rows is not None and not (isinstance(skip_rows, int | np.integer) and skip_rows >= 0):
        raise ValueError(f"skip_rows must be a whole number from 0 up, not {skip_rows!r}")
    try:
        "".encode(codecs.lookup(encoding or "utf-8").name)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}; try utf-8, cp1252 or utf-16") from None


def _from_file(
    path: Path, decimal: str | None, skip_rows: int | None, encoding: str, missing: Collection[str]
) -> tuple[pd.DataFrame, str | None]:
    """The table and its decimal mark. Each reader is imported only when it is needed."""
    if path.is_dir():
        from distmb.data.files.parquet import open_parquet

        parts = open_parquet(path)
        return parts.read(parts.names), decimal
    if not path.is_file():
        raise ValueError("it is not a regular file; save the data to a file first")
    if is_parquet(path):
        from pyarrow.parquet import ParquetFile

        with path.open("rb") as stream:
            return ParquetFile(stream).read().to_pandas(date_as_object=False), decimal
    if path.suffix.lower() in EXCEL:
        from distmb.data.files.excel import read_excel

        return read_excel(path, skip_rows), decimal
    if path.suffix.lower() in UNREADABLE:
        raise ValueError("save it as CSV, TSV (plain, .gz or .bz2), Parquet or Excel")
    from distmb.data.files.delimited import read_delimited

    return read_delimited(path, decimal, skip_rows, encoding, missing)


def is_dask(source: Any) -> bool:
    return hasattr(source, "to_delayed") and hasattr(source, "columns")


def _from_memory(source: Any) -> pd.DataFrame:
    if isinstance(source, pd.DataFrame):
        return source
    for method in "compute", "collect", "toarray":  # Dask, lazy Polars, SciPy's sparse arrays.
        if hasattr(type(source), method):
            return _from_memory(getattr(source, method)())
    if isinstance(source, np.ndarray | list | dict):
        with blaming(f"the {type(source).__name__} as a table"):
            return pd.DataFrame(source, copy=False if isinstance(source, np.ndarray) else None)
    if hasattr(source, "columns") and hasattr(source, "to_pandas"):
        return source.to_pandas()
    if hasattr(source, "__arrow_c_stream__") and not isinstance(source, pd.Series):
        return pa.table(source).to_pandas()
    raise ValueError(
        f"cannot read a {type(source).__name__} as a table; "
        "pass a path, a pandas, Polars or Arrow table, or a two-dimensional array"
    )


def _transposed(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame.index, pd.RangeIndex) and frame.shape[1]:
        label, first = frame.columns[0], frame.iloc[:, 0]
        numbered = isinstance(label, str) and first.dtype.kind in "iu" and first.is_unique
        if first.dtype.kind == "O" or numbered or str(label).startswith(UNNAMED):
            names = [cell.strip() if isinstance(cell, str) else meaning(cell) for cell in first]
            frame = frame.iloc[:, 1:].set_axis(names)
    return pd.DataFrame(frame.to_numpy().T, columns=frame.index, copy=False)
