"""Codes such as 999 or -9, which stand for a missing value in a column of numbers."""

from __future__ import annotations

import math
import re
from collections.abc import Collection

import numpy as np

from distmb.data.cells import Meaning, is_number

CODES_REMARK = "taken as missing"
ODDS = 2000  # Against real values piling up on a code by chance.
FAR_STEPS = 8

# 99, 999 and so on; 97, 98, 77 and 88, for the kinds of non-answer; 99.9 and its like.
_LARGE = [
    code
    for digits in range(2, 10)
    for nines in [10**digits - 1]
    for code in (nines, nines - 1, nines - 2, nines // 9 * 8, nines // 9 * 7)
] + [99.9, 999.9, 9999.9, 99.99, 999.99, 9999.99]
HIGH = frozenset([7, 8, 9, *_LARGE])
LOW = frozenset([*range(-9, 0), -9.9, -9.99, -999.25, -32768, *(-code for code in _LARGE)])

_PLACEHOLDER = re.compile(r"\.+|\.[a-z]|n[./]?a\.?|null|nan|missing", re.IGNORECASE)
_DASH = re.compile("[-\u2013\u2014]+")


def suspects(low: np.ndarray, high: np.ndarray) -> list[int]:
    """The columns whose least or greatest value calls for a closer look."""
    beyond = np.flatnonzero((low < 0) | (high >= 9))
    if not len(beyond):
        return []
    ends = np.clip(np.array([low[beyond], high[beyond]], float), -1e12, 1e12).round(3).T.tolist()
    return [i for i, (a, b) in zip(beyond.tolist(), ends, strict=True) if a in LOW or b in HIGH]


def find_codes(cells: np.ndarray) -> list[int | float]:
    """The usual codes that repeat in a column and lie apart from all its other values."""
    distinct, counts = np.unique(cells[cells == cells], return_counts=True)
    values = distinct.astype(float)
    first, last = 0, len(values)
    while last - first > 2:  # A code at one end can hide one at the other, by widening the range.
        inside = slice(first, last)
        if high := _codes_at_top(values[inside], counts[inside], 1):
            last -= high
        elif low := _codes_at_top(-values[inside][::-1], counts[inside][::-1], -1):
            first += low
        else:
            break
    codes = [round(code, 3) for code in (*values[:first].tolist(), *values[last:].tolist())]
    return [int(code) if code.is_integer() else code for code in codes]


def _codes_at_top(values: np.ndarray, counts: np.ndarray, sign: int) -> int:
    """How many of the largest values are codes. With the sign -1, the column is upside down."""
    usual = HIGH if sign == 1 else LOW
    run = 0
    while run < len(values) - 2 and round(sign * float(values[-run - 1]), 3) in usual:
        run += 1
    for size in range(run, 0, -1):
        others, code = values[:-size], values[-size]
        near = values[-size:] <= 2 * code - others[-1]  # A distant 999 says nothing about a 9.
        repeats = int(counts[-size:][near].sum())
        if repeats < 2:
            continue
        if sign == -1 and _alone_below_zero(-code, -others[::-1], repeats):
            return size
        if sign == 1 and code < 10:
            minority = repeats < counts.sum() / 2
            plausible = 9 in values and _is_short_scale(others) and minority
            if plausible and _piles_up(code - others[-1], repeats):
                return size
        elif _is_far(code, others, repeats):
            return size
    return 0


def _piles_up(steps: float, repeats: int) -> bool:
    """A real tail would spread its cells over the steps of a gap, not put all on the last."""
    return repeats * math.log(steps) > math.log(ODDS)


def _is_far(code: float, others: np.ndarray, repeats: int) -> bool:
    gap = code - others[-1]
    if gap <= (others[-1] - others[0]) / 2 or _are_prices(others):
        return False
    steps = gap / np.median(np.diff(others))
    return steps >= FAR_STEPS and _piles_up(steps, repeats)


def _is_short_scale(values: np.ndarray) -> bool:
    return values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def _are_prices(values: np.ndarray) -> bool:
    """Whether 99 is one more of 9, 19 and 29."""
    return bool(np.mean(np.floor(values[values != 0]) % 10 == 9) > 0.5)


def _alone_below_zero(code: float, others: np.ndarray, repeats: int) -> bool:
    """Whether a negative code is all that lies below zero, however wide the rest is.

    A small one can also be a step of a scale around zero, or the logarithm of a zero count.
    """
    if others[0] < 0:
        return False
    if code <= -7:
        return True
    steps = (others[0] - code) / np.diff(others[:4]).mean()
    if (others % 1 != 0).any():
        amounts = others[0] == 0 and len(others) > 20
        return amounts or steps >= FAR_STEPS
    # Either past a gap, as -1 is below 1 to 5, or off the scale, as it is below 0, 500, 1000.
    return len(others) > 2 and _piles_up(max(steps, 1 / steps), repeats)


def find_placeholders(values: Collection[Meaning]) -> list[str]:
    """The words such as "null" or "-" in a column that otherwise holds numbers alone."""
    numbers = list(filter(is_number, values))
    words = sorted(str(value) for value in values if not is_number(value))
    # Among amounts with no zero, a dash may be an accountant's zero.
    dashes = 0 in numbers or len(numbers) <= 11
    blank = (_PLACEHOLDER.fullmatch(word) or (dashes and _DASH.fullmatch(word)) for word in words)
    return words if len(numbers) > 1 and all(blank) else []
