"""CSV and its kin. The first lines tell the layout, and Arrow reads the cells."""

from __future__ import annotations

import codecs
import csv
import io
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from distmb.data.files.aligned import aligned_rows
from distmb.data.files.dialect import ALIGNED, find_decimal, find_delimiter
from distmb.data.files.header import SKIP_HINT, Rows, filled, find_header, usual_width
from distmb.data.files.margins import clean_name, finish_table
from distmb.data.files.options import ReadOptions
from distmb.data.types import numerals

HEAD_LINES = 100
HEAD_CHARACTERS = 2**19
DECIMAL_WITNESSES = 500
MAX_LINE = 2**28
ENCODING_HINT = "name its encoding with encoding= (--encoding), such as cp1252 or utf-16"

Source: TypeAlias = Path | pa.Buffer


@dataclass(frozen=True)
class Plan:
    """What Arrow is told. `types` has the columns whose type it need not guess."""

    skip: int
    width: int
    encoding: str
    delimiter: str
    decimal: str
    blanks: frozenset[str]
    types: dict[int, pa.DataType]
    block_size: int


def read_delimited(path: Path, options: ReadOptions) -> pd.DataFrame:
    skip = options.skip_rows or 0
    lines = first_lines(path, options.encoding, skip)
    delimiter = find_delimiter(lines) or ("\t" if ".tsv" in path.suffixes else ",")
    if delimiter != ALIGNED:
        return _read_table(path, lines, delimiter, skip, options)
    with open_text(path, options.encoding) as text:
        rows = aligned_rows(islice(text, skip, None))
    csv.writer(tabbed := io.StringIO(), delimiter="\t").writerows(rows)
    source = pa.py_buffer(tabbed.getvalue().encode())
    lines = first_lines(source, "utf-8", 0)
    return _read_table(source, lines, "\t", 0, replace(options, encoding="utf-8"))


def read_rows(path: Path) -> list[list[str]]:
    """The filled rows of a small UTF-8 file, each cell as it is spelled."""
    delimiter = find_delimiter(first_lines(path, "utf-8", 0)) or ","
    with open_text(path, "utf-8") as text:
        rows = aligned_rows(text) if delimiter == ALIGNED else csv.reader(text, delimiter=delimiter)
        return [row for row in rows if filled(row)]


@contextmanager
def open_text(source: Source, encoding: str) -> Iterator[IO[str]]:
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    # The limit on a cell is one for the whole process, so it is raised and never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    try:
        with io.TextIOWrapper(pa.input_stream(source), codec, newline="") as text:
            yield text
    except UnicodeError:
        raise _not_text(encoding) from None


def first_lines(source: Source, encoding: str, skip: int) -> list[str]:
    """Many short lines or a few long ones. The lines of one quoted cell count once."""
    lines, rows, size, quoted = [], 0, 0, False
    with open_text(source, encoding) as text:
        for line in islice(iter(lambda: text.readline(MAX_LINE), ""), skip, None):
            if len(line) == MAX_LINE:
                raise ValueError(f"a line is over the limit of {MAX_LINE:,} characters")
            if "\0" in line:
                raise ValueError(f"it holds NUL bytes; if it is text, {ENCODING_HINT}")
            lines.append(line)
            size += len(line)
            quoted ^= line.count('"') % 2 == 1
            rows += not quoted or size > 8 * HEAD_CHARACTERS  # A stray quote is never closed.
            if rows > HEAD_LINES or (rows > 12 and size > HEAD_CHARACTERS):
                break
    return lines


def _not_text(encoding: str) -> ValueError:
    return ValueError(f"it is not {encoding} text; {ENCODING_HINT}")


def _read_table(
    source: Source, lines: list[str], delimiter: str, skip: int, options: ReadOptions
) -> pd.DataFrame:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    rows, starts = [], [0]
    for row in reader:
        rows.append(row)
        starts.append(reader.line_num)
    header = find_header(rows, options)
    body = [row for row in rows[header.end :] if any(map(str.strip, row))]
    if not body:
        raise ValueError("it has a header but no rows")
    names = _fit_header(header.names, body)
    blanks = options.missing.everywhere.words
    whole_rows = (row for row in body if len(row) == len(names))
    columns = [set(cells) - blanks for cells in zip(*whole_rows, strict=True)]
    labelled = [clean_name(name) in options.labels for name in names]
    unlabelled = (cells for cells, label in zip(columns, labelled, strict=True) if not label)
    decimal = options.decimal or find_decimal(islice(unlabelled, DECIMAL_WITNESSES), delimiter)
    types = {}
    for i, cells in enumerate(columns):
        own_blanks = clean_name(names[i]) in options.missing.by_column
        if own_blanks or labelled[i]:
            types[i] = pa.string()
        elif (known := _column_type(cells, len(body))) is not None:
            types[i] = known
    block_size = min(max(2**22, 2**10 * len(names)), 2**26)
    plan = Plan(
        skip + starts[header.end],
        len(names),
        options.encoding,
        delimiter,
        decimal,
        blanks,
        types,
        block_size,
    )
    table = _read_cells(source, plan)
    _check_text(source, table, plan)
    frame = table.to_pandas(date_as_object=False)
    del table
    pa.default_memory_pool().release_unused()  # Or Arrow keeps a second copy's worth of memory.
    return finish_table(frame, names, options, decimal)


def _fit_header(header: Sequence[str], body: Rows) -> Sequence[str]:
    """Allow for a trailing delimiter, and for R, which leaves the row names out of the header."""
    width = usual_width(body)
    if len(header) == width or (len(header) > width and not filled(header[width:])):
        return header[:width]
    if len(header) < width and not any(filled(row[len(header) :]) for row in body):
        return [*header, *[""] * (width - len(header))]
    row_names = [row[0] for row in body]
    if len(header) == width - 1 and len(set(row_names)) == len(body):
        return ["", *header]
    raise ValueError(
        f"the header starting {header[0][:40]!r} has {len(header)} cells but the rows have "
        f"{width}; {SKIP_HINT}"
    )


def _column_type(cells: set[str], rows: int) -> pa.DataType | None:
    """A type in place of Arrow's guess, from the distinct cells of a column's first rows."""
    if not cells:
        return None
    if "".join(cells).isdecimal():
        longest = max(map(len, cells))
        if longest > 15 or (longest > 1 and any(map(numerals.is_padded, cells))):
            return pa.string()  # As numbers, long ids would collide and 007 would lose its zeros.
        return pa.int16() if longest <= 2 else None  # A quarter of the memory of the usual int64.
    if numerals.are_ticks(cells):
        return pa.string()
    if len(cells) > max(rows / 2, 12):
        return None
    # A 3.10 may follow much later, and must not have become 3.1 by then.
    versions = all(map(numerals.could_be_version, cells))
    if (versions and not all(cell.endswith(".0") for cell in cells)) or numerals.are_labels(cells):
        return pa.string()
    return None


def _read_cells(source: Source, plan: Plan) -> pa.Table:
    try:
        return _parse(source, plan)
    except pa.ArrowInvalid as error:
        # The first rows may mislead: a later number is larger, or a later row far longer.
        if "straddl" in str(error) or "Empty CSV" in str(error):
            if plan.block_size >= MAX_LINE:
                raise ValueError(f"a row is over the limit of {MAX_LINE:,} characters") from None
            return _read_cells(source, replace(plan, block_size=8 * plan.block_size))
        text = {i: kind for i, kind in plan.types.items() if kind == pa.string()}
        if "UTF8" in str(error):
            raise _not_text(plan.encoding) from None
        if text == plan.types:
            raise
        return _read_cells(source, replace(plan, types=text))


def _parse(source: Source, plan: Plan) -> pa.Table:
    ragged = []

    def on_ragged(row: Any) -> str:
        if not row.text.replace(plan.delimiter, "").strip(" \t\x1a"):
            return "skip"
        ragged.append(row)
        return "error"

    reading = pyarrow.csv.ReadOptions(
        use_threads=False,  # Threads lose the rows' numbers.
        block_size=min(plan.block_size, 2**30),
        skip_rows=plan.skip,
        column_names=list(map(str, range(plan.width))),
        encoding=plan.encoding,
    )
    parsing = pyarrow.csv.ParseOptions(
        delimiter=plan.delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
    )
    converting = pyarrow.csv.ConvertOptions(
        column_types={str(i): kind for i, kind in plan.types.items()},
        null_values=list(plan.blanks),
        strings_can_be_null=False,
        decimal_point=plan.decimal,
        true_values=[],
        false_values=[],
    )
    try:
        with pa.input_stream(source) as stream:
            return pyarrow.csv.read_csv(stream, reading, parsing, converting)
    except UnicodeError:
        raise _not_text(plan.encoding) from None
    except pa.ArrowInvalid:
        if not ragged:
            raise
        raise ValueError(
            f"row {ragged[0].number} has {ragged[0].actual_columns} cells where the header has "
            f"{plan.width}; correct or remove it: {ragged[0].text[:60]!r}"
        ) from None


def _check_text(source: Source, table: pa.Table, plan: Plan) -> None:
    """Arrow keeps undecodable cells as bytes, and lets an open quote swallow the rest."""
    if pa.binary() in table.schema.types:
        raise _not_text(plan.encoding)
    last = table.column(-1)[-1].as_py()
    if not isinstance(last, str) or not ("\n" in last or "\r" in last):
        return
    # A line added to the file is a row of its own only if the last quote was closed.
    with open_text(source, plan.encoding) as text:
        lines = chain(islice(text, plan.skip, None), ["end"])
        if deque(csv.reader(lines, delimiter=plan.delimiter), maxlen=1)[0] != ["end"]:
            raise ValueError(f"the quote before {last[:40]!r} is never closed")
