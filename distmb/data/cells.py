"""What one cell means: a blank, a number, a truth value or a label."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Integral, Real
from typing import Any
from unicodedata import normalize

import numpy as np

from distmb.data.table import Level

EXACT = 2**53  # Past this, floats skip whole numbers.
DEFAULT_MISSING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "?", "*")


def _number(point: str, group: str) -> re.Pattern[str]:
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:[{group}' \u2019]\d{{3}})+)"
    digits = rf"(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?"
    return re.compile(rf"[$€£¥]? ?([-+]?)[$€£¥]?({digits}) ?[%$€£¥]?", re.ASCII)


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
_PLAIN = {".": str.maketrans("", "", ",' \u2019"), ",": str.maketrans(",", ".", ".' \u2019")}
_ASCII = {0x2212: ord("-")} | {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)}
_TRUTH = {"true": True, "false": False}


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


def meaning(cell: Any) -> Level:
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
    text = tidy(cell)
    if len(text) > 1 and text[0] == text[-1] == '"':  # Quotes after padding reach us as text.
        text = text[1:-1].strip()
    if text.isdecimal() and len(text) < 100:  # Long ids would collide as floats.
        return int(text)
    number = parse_number(text)
    return _TRUTH.get(text.lower(), text) if number is None else meaning(number)


def is_number(value: Level) -> bool:
    return not isinstance(value, str | bool)


@dataclass(frozen=True)
class Blanks:
    """The cells that mean missing. An empty cell always does."""

    words: frozenset[str]
    numbers: tuple[float, ...]

    @classmethod
    def of(cls, missing: Any = None) -> Blanks:
        if missing is None:
            missing = DEFAULT_MISSING
        elif isinstance(missing, str) or not isinstance(missing, Iterable):
            missing = [missing]
        elif isinstance(missing, dict):
            raise ValueError("missing= takes one list of markers for the whole table")
        markers = [meaning(marker) for marker in missing]
        words = frozenset({"", *(m for m in markers if isinstance(m, str))})
        return cls(words, tuple(float(m) for m in markers if is_number(m)))

    def __contains__(self, value: Level) -> bool:
        return value in self.words or (is_number(value) and value in self.numbers)

    def erase(self, values: np.ndarray) -> np.ndarray:
        """The numbers with NaN for each marker."""
        if self.numbers and (marked := np.isin(values, np.array(self.numbers))).any():
            return np.where(marked, np.nan, values)
        return values
