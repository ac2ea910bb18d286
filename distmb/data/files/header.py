"""The rows of a text file or sheet that name and describe the columns."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from distmb.data.cells import Blanks, Meaning, is_number, meaning, parse_number
from distmb.data.files.options import ReadOptions
from distmb.data.messages import listing, warn
from distmb.data.types.labels import is_date

Rows = Sequence[Sequence[str]]

UNNAMED = "Unnamed: "
SKIP_HINT = "if that is not the header, say how many lines to skip with skip_rows= (--skip-rows)"
MAX_NOTE_ROWS = 3
WITNESSES = 50  # The columns that are asked whether a row is one of data.


class Header(NamedTuple):
    """The names, and the place of the first row of data among the rows that were given."""

    names: Sequence[str]
    end: int


class Fit(Enum):
    """How a cell compares with the cells below it."""

    ALIKE = auto()
    UNSEEN = auto()  # A new label where labels repeat, or a number far from the others.
    MISPLACED = auto()  # Text above numbers or dates.
    UNKNOWN = auto()  # Text above ids or free text.
    BLANK = auto()


def filled(row: Sequence[str]) -> int:
    return sum(map(bool, map(str.strip, row)))


def usual_width(rows: Rows) -> int:
    return Counter(len(row) for row in rows if any(map(str.strip, row))).most_common(1)[0][0]


def find_header(rows: Rows, options: ReadOptions) -> Header:
    """The header among a table's first rows, from which `skip_rows` is already taken."""
    places = [i for i, row in enumerate(rows) if any(map(str.strip, row))]
    if not places:
        raise ValueError("skip_rows leaves nothing of it" if options.skip_rows else "it is empty")
    if options.header is False:
        return Header([str(i) for i in range(usual_width(rows))], places[0])
    top = _below_titles(rows) if options.skip_rows is None else places[0]
    if options.header:
        return Header(rows[top], top + 1)
    # Where files were joined the header comes again, which does not make it data.
    below = [i for i in places if i > top and rows[i] != rows[top]]
    body, blanks = [rows[i] for i in below], options.missing.everywhere
    if options.skip_rows is None and _is_data(rows[top], body, blanks):
        raise ValueError(
            f"its first row ({listing(rows[top], 3)}) looks like data, not column names; add a "
            "header, or pass header=False (--no-header); if it is one, pass header=True (--header)"
        )
    end = top + 1
    if options.transpose:  # Each row is a variable, and may well be unlike the others.
        return Header(rows[top], end)
    for place in below[:MAX_NOTE_ROWS]:
        if not _is_note(rows[place], body[MAX_NOTE_ROWS:], blanks):
            break
        warn(
            f"left out a row under the header that describes the columns: "
            f"{listing([cell[:40] for cell in rows[place]], 3)}; header=True (--header) keeps it"
        )
        end = place + 1
    return Header(rows[top], end)


def _below_titles(rows: Rows) -> int:
    """The place of the first row that is neither blank nor a plain title."""
    sizes = [filled(row) for row in rows]
    widest, width = max(sizes), usual_width(rows)
    for i, size in enumerate(sizes):
        set_apart = sizes[i + 1 : i + 2] == [0] and size < widest - 1
        short = len(rows[i]) < width - 1 and size <= widest / 2
        if size == widest or (size > (2 if widest > 5 else 1) and not set_apart and not short):
            return i
    raise AssertionError("the widest row is always taken")


def _is_data(row: Sequence[str], body: Rows, blanks: Blanks) -> bool:
    """Whether a supposed header is just like the rows below it."""
    if not body or usual_width(body) > len(row):
        return False  # A short header is R's, which leaves out the row names.
    row = row[:WITNESSES]
    numbers = list(filter(is_number, map(_value, row)))
    if len(numbers) == len(row) > len(set(numbers)):
        return True
    if _count_up(np.array(numbers, float)):
        return False
    fits: Counter[Fit] = Counter()
    for column in range(len(row)):
        if (fit := _fit(row, column, body, blanks)) is Fit.MISPLACED:
            return False
        fits[fit] += 1
    return fits[Fit.ALIKE] > fits[Fit.UNSEEN]


def _count_up(numbers: np.ndarray) -> bool:
    """Whether numbers are names by their even steps: positions, years or wavelengths."""
    steps = np.diff(numbers)
    if not len(steps) or not steps[0] or not np.allclose(steps, steps[0]):
        return False
    positions, years = numbers[0] == 0 and steps[0] == 1, 1700 < numbers[0] < 2200
    return len(numbers) > 3 or positions or (years and abs(steps[0]) <= 10)


def _is_note(row: Sequence[str], body: Rows, blanks: Blanks) -> bool:
    """Whether a row holds units or the wording of questions: nothing in it is like the data."""
    fits: Counter[Fit] = Counter()
    for column in range(min(len(row), WITNESSES)):
        if (fit := _fit(row, column, body, blanks)) is Fit.ALIKE or is_number(_value(row[column])):
            return False
        fits[fit] += 1
    lone_unit = fits[Fit.MISPLACED] == 1 and fits[Fit.BLANK] == fits.total() - 1 > 0
    return lone_unit or fits[Fit.MISPLACED] + fits[Fit.UNSEEN] >= 2


def _fit(row: Sequence[str], column: int, body: Rows, blanks: Blanks) -> Fit:
    value = _value(row[column])
    if value in blanks:
        return Fit.BLANK
    below: Counter[Meaning] = Counter()
    for cell, count in Counter(other[column] for other in body if column < len(other)).items():
        if (other := _value(cell)) not in blanks:
            below[other] += count
    if not below:
        return Fit.UNKNOWN
    if value in below:
        return Fit.ALIKE
    if all(map(is_number, below)):
        if is_number(value):
            return Fit.ALIKE if _is_like(float(value), list(map(float, below))) else Fit.UNSEEN
        return Fit.ALIKE if str(value)[0] in "<>≤≥" else Fit.MISPLACED
    if all(map(is_date, below)):
        return Fit.ALIKE if is_date(value) else Fit.MISPLACED
    # The share of labels seen once is the chance that the next row has a new one (Good-Turing).
    once = sum(count == 1 for count in below.values())
    return Fit.UNSEEN if (once + 1) / below.total() < 0.1 else Fit.UNKNOWN


def _value(cell: str) -> Meaning:
    """A cell's meaning under either decimal mark, which is not known yet."""
    value = meaning(cell)
    number = parse_number(value, ",") if isinstance(value, str) else None
    return value if number is None else number


def _is_like(number: float, others: list[float]) -> bool:
    if number.is_integer() and sum(map(float.is_integer, others)) < len(others) / 20:
        return False
    low, high = min(others), max(others)
    return low - (high - low) <= number <= high + (high - low)
