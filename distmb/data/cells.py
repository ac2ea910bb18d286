"""What one cell means: a blank, a number, a truth value or a label."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from unicodedata import normalize

import numpy as np

from distmb.data.messages import unknown

Meaning = str | int | float | bool

EXACT = 2**53  # Past this, floats skip whole numbers.
EVERY = "*"  # In `types=` and `missing=`, the key that stands for the whole table.
DEFAULT_MISSING = ("NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "?", "*", ".")


def _number(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}' \u2019]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[$€£¥]? ?([-+]?)[$€£¥]?({digits}) ?[%$€£¥]?", re.ASCII)


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_PLAIN = {".": str.maketrans("", "", ",' \u2019"), ",": str.maketrans(",", ".", ".' \u2019")}
_ASCII = {0x2212: ord("-")} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_TRUTH = {"true": True, "false": False}
# A failed formula, as spreadsheets export it in any language: #DIV/0!, #NAME?, #WERT!, Err:502.
_FAILED_FORMULA = re.compile(r"#[¡¿]?[A-Z]{3,}(?:/0)?[!?]|Err:5\d\d")


def tidy(text: str) -> str:
    """Text without padding, doubled spaces or a second way to spell the same character."""
    if not text.isascii():
        text = normalize("NFC", text).translate(_ASCII).strip("\ufeff\u200b")
    return " ".join(text.split())


def parse_number(text: str, decimal: str = ".") -> float | None:
    """The number that tidy text spells, with any grouping, currency or percent sign."""
    if text[:1] + text[-1:] == "()" or text[-1:] == "-":  # An accountant's negatives.
        size = text.strip("()-")
        text = f"-{size}" if len(size) > 2 else text  # "(1)" and "3-" are labels.
    match = NUMBER[decimal].fullmatch(text)
    return float(match[1] + match[2].translate(_PLAIN[decimal])) if match else None


def unquoted(text: str) -> str:
    """Tidy text. Quotes that follow padding in a file reach us as part of the cell."""
    text = tidy(text)
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == '"' else text


def meaning(cell: Any, decimal: str = ".") -> Meaning:
    """One value for every way to hold a cell: 1, 1.0 and " 1" are all 1."""
    if type(cell) is int:
        return cell
    if isinstance(cell, bool | np.bool_):
        return bool(cell)
    if not isinstance(cell, str):
        if isinstance(cell, Integral):
            return int(cell)
        if isinstance(cell, Real | Decimal):
            real = float(cell)
            return int(real) if real.is_integer() and abs(real) < EXACT else real
        cell = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)
    text = unquoted(cell)
    if text.isdecimal() and len(text) < 100:  # Long ids would collide as floats.
        return int(text)
    number = None if text.isalpha() else parse_number(text, decimal)
    return _TRUTH.get(text.lower(), text) if number is None else meaning(number)


def spelling(cell: Any) -> str:
    """A cell as a label: "3.1" and "3.10" differ, but 1, 1.0 and " 1" do not."""
    return unquoted(cell) if isinstance(cell, str) else str(meaning(cell))


def is_number(value: Meaning) -> bool:
    return not isinstance(value, str | bool)


@dataclass(frozen=True)
class Blanks:
    """The cells of a column that mean missing. An empty cell and a failed formula always do."""

    words: frozenset[str]
    numbers: tuple[float, ...]

    @classmethod
    def of(cls, markers: Iterable[Any]) -> Blanks:
        values = [meaning(marker) for marker in markers]
        words = frozenset({"", *(value for value in values if isinstance(value, str))})
        return cls(words, tuple(float(value) for value in values if is_number(value)))

    def __contains__(self, value: Meaning) -> bool:
        if isinstance(value, str):
            return value in self.words or bool(_FAILED_FORMULA.fullmatch(value))
        return is_number(value) and value in self.numbers

    @property
    def none(self) -> bool:
        """Whether the user has said that every filled cell is a value."""
        return len(self.words) == 1 and not self.numbers

    def plus(self, markers: Iterable[Any]) -> Blanks:
        more = Blanks.of(markers)
        return Blanks(self.words | more.words, self.numbers + more.numbers)

    def erase(self, values: np.ndarray) -> np.ndarray:
        """The numbers with NaN for each marker."""
        if not self.numbers:
            return values
        # In the cells' own precision, since 999.9 is another number as a float32.
        markers = np.array(self.numbers, values.dtype if values.dtype.kind == "f" else float)
        marked = np.isin(values, markers)
        return np.where(marked, np.nan, values) if marked.any() else values


_USUAL = Blanks.of(DEFAULT_MISSING)


@dataclass(frozen=True)
class Missing:
    """What `missing=` says: the blanks of the whole table, and of the columns that it names."""

    everywhere: Blanks
    by_column: Mapping[str, Blanks]

    @classmethod
    def of(cls, missing: Any = None) -> Missing:
        """A list replaces the usual markers. In a dict, a column's list adds to the table's.

        A column with an empty list has no markers at all.
        """
        lists = _marker_lists(missing)
        everywhere = Blanks.of(lists.pop(EVERY)) if EVERY in lists else _USUAL
        by_column = {}
        for name, markers in lists.items():
            own = Blanks.of(markers)
            by_column[name] = own if own.none else everywhere.plus(markers)
        return cls(everywhere, by_column)

    def check_names(self, names: Sequence[str]) -> None:
        if self.by_column and (strangers := self.by_column.keys() - names):
            raise ValueError(f"missing: {unknown('column', min(strangers), names)}")

    def __getitem__(self, name: str) -> Blanks:
        return self.by_column.get(name, self.everywhere)


def both_missing(first: Any, second: Any) -> dict[str, list]:
    """A value for `missing=` that has the markers of two others."""
    lists = {EVERY: list(DEFAULT_MISSING)} | _marker_lists(first)
    for name, markers in _marker_lists(second).items():
        lists[name] = lists.get(name, []) + markers
    return lists


def _marker_lists(missing: Any) -> dict[str, list]:
    if missing is None:
        return {}
    lists = {}
    for name, markers in missing.items() if isinstance(missing, Mapping) else [(EVERY, missing)]:
        single = isinstance(markers, str) or not isinstance(markers, Iterable)
        lists[str(name)] = [markers] if single else list(markers)
    return lists
