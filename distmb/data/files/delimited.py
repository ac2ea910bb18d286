"""CSV and its kin. Python's sniffer names the delimiter, and Arrow reads the cells."""

from __future__ import annotations

import codecs
import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from distmb.data.cells import parse_number, tidy
from distmb.data.files.header import SKIP_HINT, Rows, filled, find_header, name_columns, usual_width

DELIMITERS = "\t;,|"
HEAD_LINES = 100
HEAD_CHARACTERS = 2**19
MAX_LINE = 2**25
ENCODING_HINT = "name its encoding with encoding= (--encoding), such as cp1252 or utf-16"


def read_delimited(
    path: Path, decimal: str | None, skip_rows: int | None, encoding: str, missing: Collection[str]
) -> tuple[pd.DataFrame, str]:
    """The table in a text file, and its decimal mark."""
    try:
        lines = list(_head(path, encoding, skip_rows or 0))
    except UnicodeError:
        raise ValueError(f"it is not {encoding} text; {ENCODING_HINT}") from None
    delimiter = _delimiter(lines, path)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    numbered = [(row, reader.line_num) for row in reader]
    rows = [row for row, _ in numbered]
    top = find_header(rows, None if skip_rows is None else 0)
    body = [row for row in rows[top + 1 :] if filled(row)]
    if not body:
        raise ValueError("it has a header but no rows")
    header = _fit_header(rows[top], body)
    decimal = decimal or _decimal(body, delimiter)
    options: dict[str, Any] = {
        "skip": (skip_rows or 0) + numbered[top][1],
        "width": len(header),
        "encoding": encoding,
        "delimiter": delimiter,
        "decimal": decimal,
        "missing": missing,
    }
    try:  # Codes would take four times the memory as Arrow's usual int64.
        table = _read(path, _small_integers(body), **options)
    except pa.ArrowInvalid:
        table = _read(path, (), **options)
    _check_text(table, encoding)
    frame = table.to_pandas(date_as_object=False)
    del table
    pa.default_memory_pool().release_unused()  # Or Arrow keeps a second copy's worth of memory.
    return name_columns(frame, header, sure=skip_rows is not None), decimal


def header_delimiter(path: Path) -> str:
    """The delimiter of a UTF-8 file whose first line is its header."""
    return _delimiter(list(islice(_head(path, "utf-8", 0), 1)), path)


def _head(path: Path, encoding: str, skip: int) -> Iterator[str]:
    """The first lines: many short ones or a few long ones."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    with io.TextIOWrapper(pa.input_stream(path), codec, newline="") as text:
        size = 0
        for number, line in enumerate(iter(lambda: text.readline(MAX_LINE), ""), -skip):
            if len(line) == MAX_LINE:
                raise ValueError(f"a line is over the limit of {MAX_LINE:,} characters")
            if "\0" in line:
                raise ValueError(f"it holds NUL bytes; if it is text, {ENCODING_HINT}")
            if number >= 0:
                yield line
                size += len(line)
            if number >= HEAD_LINES or (number >= 12 and size > HEAD_CHARACTERS):
                return


def _delimiter(lines: list[str], path: Path) -> str:
    # With the quoted cells out of sight, the sniffer goes by how evenly a character occurs.
    bare = re.sub(r'"[^"]*"|["\']', "x", "".join(lines))
    lines = [line for line in re.split(r"[\r\n]+", bare) if line.strip()]
    sniffer = csv.Sniffer()
    sniffer.preferred = list(DELIMITERS)
    below_titles = lines[len(lines) // 2 :]
    for sample, choices in (lines, DELIMITERS), (below_titles, DELIMITERS), (lines, " "):
        with suppress(csv.Error):
            return sniffer.sniff("\n".join(sample), choices).delimiter
    return "\t" if ".tsv" in path.suffixes else ","


def _fit_header(header: Sequence[str], body: Rows) -> Sequence[str]:
    """Allow for a trailing delimiter, and for R, which leaves the row names out of the header."""
    width = usual_width(body)
    if len(header) == width or (len(header) > width and not filled(header[width:])):
        return header[:width]
    if len(header) < width and not any(filled(row[len(header) :]) for row in body):
        return [*header, *[""] * (width - len(header))]
    if len(header) == width - 1 and len({row[0] for row in body}) == len(body):
        return ["", *header]
    raise ValueError(
        f"the header starting {header[0][:40]!r} has {len(header)} cells but the rows have "
        f"{width}; {SKIP_HINT}"
    )


def _decimal(body: Rows, delimiter: str) -> str:
    """The one mark under which the first rows' numbers can be read."""
    only = {".": 0, ",": 0}
    either = ""
    for cell in {cell for row in body for cell in row[:500] if "," in cell or "." in cell}:
        point, comma = (parse_number(tidy(cell), mark) for mark in only)
        if (point is None) != (comma is None):
            only["." if comma is None else ","] += 1
        elif point != comma and (delimiter == ";" or (delimiter != "," and "," in cell)):
            either = max(either, cell)
    if either and not any(only.values()):
        raise ValueError(
            f"{either!r} may have a decimal mark or a thousands separator; "
            "name the decimal mark with decimal= (--decimal . or --decimal ,)"
        )
    return max(only, key=only.__getitem__)


def _small_integers(body: Rows) -> list[int]:
    cells = map("".join, zip(*body, strict=False))
    return [i for i, text in enumerate(cells) if text.isdecimal() and len(text) <= 2 * len(body)]


def _read(
    path: Path,
    small: Collection[int],
    *,
    skip: int,
    width: int,
    encoding: str,
    delimiter: str,
    decimal: str,
    missing: Collection[str],
) -> pa.Table:
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(delimiter, "").strip(" \t\x1a"):
            return "skip"
        ragged.append(row)
        return "error"

    reading = pyarrow.csv.ReadOptions(
        use_threads=False,  # Threads lose the rows' numbers.
        block_size=min(max(2**22, 2**10 * width), 2**26),
        skip_rows=skip,
        column_names=list(map(str, range(width))),
        encoding=encoding,
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types=dict.fromkeys(map(str, small), pa.int16()),
        null_values=list(missing),
        strings_can_be_null=False,
        decimal_point=decimal,
        true_values=[],
        false_values=[],
    )
    try:
        with pa.input_stream(path) as stream:
            return pyarrow.csv.read_csv(stream, reading, parsing, converting)
    except UnicodeError:
        raise ValueError(f"it is not {encoding} text; {ENCODING_HINT}") from None
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise ValueError(
            f"row {ragged[0].number} has {ragged[0].actual_columns} cells where the header has "
            f"{width}; correct or remove it: {ragged[0].text[:60]!r}"
        ) from None


def _check_text(table: pa.Table, encoding: str) -> None:
    """Arrow keeps undecodable cells as bytes, and lets an open quote swallow the rest."""
    if pa.binary() in table.schema.types:
        raise ValueError(f"it is not {encoding} text; {ENCODING_HINT}")
    last = table.column(-1)[-1].as_py()
    if isinstance(last, str) and last.endswith(("\n", "\r")):
        raise ValueError(f"the quote before {last[:40]!r} is never closed")
