"""The one way in for a table, from a file or from memory."""

from __future__ import annotations

import csv
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from distmb.data.cells import spelling
from distmb.data.files.formats import read_file
from distmb.data.files.header import UNNAMED
from distmb.data.files.lazy import LazyTable
from distmb.data.files.locations import downloaded, is_url
from distmb.data.files.matrix import Matrix
from distmb.data.files.memory import from_memory
from distmb.data.files.options import ReadOptions
from distmb.data.files.text_cells import with_values
from distmb.data.messages import listing


def read_table(source: Any, **reading: Any) -> pd.DataFrame:
    """A table as a DataFrame with distinct names, all of them strings. It keeps its index.

    Parameters
    ----------
    source : path, DataFrame, Arrow table, AnnData or array
        A path names a local file or folder, in a format that `formats` lists. Parquet may also be
        at a URL that fsspec opens.
    transpose : bool
        The variables are the rows, named by the first column or the index.
    decimal : {".", ","}, optional
    skip_rows : int, optional
        The lines above the header.
    header : bool, optional
        Whether the first row holds the names. Without one, they are "0", "1" and so on.
    encoding : str, default UTF-8
    missing : list or dict, optional
        As for `encode`. A text file's columns of numbers come back with these words blank;
        all other columns keep them.
    types : dict, optional
        As for `encode`. In a text file, a column named as categorical keeps its spelling.
    """
    with open_table(source, ReadOptions.of(**reading)) as table:
        if isinstance(table, pd.DataFrame):
            return table
        with blaming(source):
            return table.whole()


@contextmanager
def open_table(source: Any, options: ReadOptions) -> Iterator[pd.DataFrame | LazyTable]:
    """The table, with its variables as columns and its names checked."""
    with ExitStack() as stack:
        if is_url(source):
            with blaming(source):
                path: Path | None = stack.enter_context(downloaded(source))
        else:
            path = _as_path(source)
        yield stack.enter_context(_opened(source, path, options))


@contextmanager
def _opened(
    source: Any, path: Path | None, options: ReadOptions
) -> Iterator[pd.DataFrame | LazyTable]:
    with blaming(source):
        table = from_memory(source) if path is None else read_file(path, options)
    if isinstance(table, pd.DataFrame):
        frame = _arranged(table, options)
        # A file's text was typed by column, but its variables are the rows.
        yield with_values(frame, options, ".") if path and options.transpose else frame
        return
    with closing(table):
        if isinstance(table, Matrix):
            table = table.transposed() if options.transpose else table
        elif options.transpose or options.decimal == ",":
            with blaming(source):
                frame = table.whole()
            yield _arranged(frame, options)
            return
        column_names(table.names)
        yield table


@contextmanager
def blaming(source: object) -> Iterator[None]:
    """Turn whatever a reader raises into a ValueError that names the source."""
    try:
        yield
    except MemoryError:
        raise
    except (ValueError, OSError, EOFError, csv.Error, pa.ArrowException) as error:
        is_path = isinstance(source, str | os.PathLike)
        name = source if is_path else f"the {type(source).__name__} as a table"
        raise ValueError(f"cannot read {name}: {error}") from error


def column_names(labels: Sequence[Any]) -> list[str]:
    names = list(map(str, labels))
    if not names:
        raise ValueError("the table has no columns")
    if len(set(names)) < len(names):
        twice = [name for name, count in Counter(names).items() if count > 1]
        raise ValueError(f"duplicate column names: {listing(twice)}; give each its own name")
    return names


def _as_path(source: Any) -> Path | None:
    if not isinstance(source, str | os.PathLike):
        return None
    path = Path(source).expanduser()
    if not path.exists():
        raise ValueError(f"no such file: {source}")
    return path


def _arranged(frame: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    if options.transpose:
        frame = _transposed(frame)
    frame = frame.set_axis(column_names(frame.columns.tolist()), axis=1)
    return with_values(frame, options, ",") if options.decimal == "," else frame


def _transposed(frame: pd.DataFrame) -> pd.DataFrame:
    if isinstance(frame.index, pd.RangeIndex) and frame.shape[1]:
        label, first = frame.columns[0], frame.iloc[:, 0]
        numbered = isinstance(label, str) and first.dtype.kind in "iu" and first.is_unique
        if first.dtype.kind == "O" or numbered or str(label).startswith(UNNAMED):
            names = [cell.strip() if isinstance(cell, str) else spelling(cell) for cell in first]
            frame = frame.iloc[:, 1:].set_axis(names)
    return pd.DataFrame(frame.to_numpy().T, columns=frame.index, copy=False)
