"""Columns of text: which hold numbers or dates, and which spellings are one level."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from distmb.data.cells import Blanks, is_number, meaning, parse_number
from distmb.data.messages import listing
from distmb.data.table import MAX_LEVELS, Level

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:[.,]\d+)?)? ?(?:[ap]m)? ?(?:z|utc|[-+]\d\d:?\d\d)?"
_DAY = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d\d){1,2}"
    rf"|\d\d?\.?[- ]{_MONTH}[- ]\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}}"
)
_DATE = re.compile(rf"(?:{_DAY})(?:,?[ t]{_TIME})?|\d\d?:\d\d:\d\d(?:\.\d+)?", re.IGNORECASE)
# In a genotype (A, Aa, A/a, AaBb) the case of a letter is its meaning.
_GENOTYPE = re.compile(r"[a-z]|(?:([a-z])[/|]?\1 ?)+")
_INITIALS = ({"y", "n"}, {"m", "f"}, {"t", "f"})


def distinct(series: pd.Series, blanks: Blanks) -> tuple[np.ndarray, list[Level | None]]:
    """Each cell's place in a list of meanings. A blank has the place -1 or the meaning None."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        inverse, cells = series.array.codes.astype(np.intp), series.dtype.categories
    else:
        if series.dtype == np.float32:  # Through text, so that 0.1 stays 0.1.
            series = series.astype(str)
        try:
            inverse, cells = series.array.factorize()
        except (TypeError, NotImplementedError):
            raise ValueError(
                f"column {series.name!r} holds lists or records, not single values; "
                "flatten it, or set it aside with types= (--types)"
            ) from None
    return inverse, [None if value in blanks else value for value in map(meaning, cells.tolist())]


def as_floats(values: Sequence[Level | None]) -> np.ndarray:
    """The meanings as floats, with a last NaN for the place -1."""
    return np.array([*(None if isinstance(v, str) else v for v in values), None], float)


def seconds(series: pd.Series) -> np.ndarray:
    """Durations, or dates since 1970, as numbers."""
    if series.dtype.kind == "M":
        series = pd.to_datetime(series, utc=True) - pd.Timestamp(0, tz="UTC")
    return series.dt.total_seconds().to_numpy(float, na_value=np.nan)


def finder(levels: Sequence[Level]) -> Callable[[Level], int | None]:
    """A function that gives a value's position among the levels, in any spelling."""
    exact = {level: i for i, level in enumerate(levels)}
    fold = _folder(levels)
    folded = {fold(level): i for i, level in enumerate(levels)}
    return lambda value: exact.get(value, folded.get(fold(value)))


def _folder(values: Iterable[Level]) -> Callable[[Level], str]:
    """A function that gives the same text for spellings of the same level."""
    initials = {str(value).casefold() for value in values} in _INITIALS

    def fold(value: Level) -> str:
        folded = str(value).casefold().removesuffix(".")
        return str(value) if not initials and _GENOTYPE.fullmatch(folded) else folded

    return fold


def are_dates(values: Iterable[Level]) -> bool:
    return all(isinstance(value, str) and _DATE.fullmatch(value) for value in values)


def refuse_strays(name: str, counts: Mapping[Level, int]) -> None:
    """Refuse a column of numbers with a little text in it, such as `<5`.

    Labels that merely include numerals (2, 3, 4, 5more) pass: there the numerals are few and
    whole and the text is common, or the text is as varied as a list of codes.
    """
    numbers = [value for value in counts if is_number(value)]
    words = sorted(str(value) for value in counts if not is_number(value))
    commas = [word for word in words if parse_number(word, ",") is not None]
    if len(commas) > max(10, len(words) / 2):
        raise ValueError(
            f"column {name!r} holds numbers such as {commas[0]!r}; "
            "if the comma is the decimal mark, pass decimal=',' (--decimal ,)"
        )
    rows = sum(counts.values())
    strays = rows - sum(counts[number] for number in numbers)
    bounds = all(word[0] in "<>≤≥" for word in words)
    if len(numbers) < 2 or (not bounds and len(words) > max(10, len(numbers) / 10)):
        return
    measured = len(numbers) > 30 or sum(isinstance(number, float) for number in numbers) > 3
    rare = strays <= max(1, rows / 100) and (bounds or len(numbers) > 2)
    if measured or rare or (bounds and len(numbers) > 4):
        raise stray_error(name, words)


def stray_error(name: str, words: list[str]) -> ValueError:
    return ValueError(
        f"column {name!r} holds numbers, but also {listing(words, 3)}; correct those cells, "
        "list them in missing= (--missing), or make the column categorical with types= (--types)"
    )


def infinity_error(name: str) -> ValueError:
    return ValueError(f"column {name!r} holds an infinite value; correct it, or leave it blank")


def spellings(counts: Mapping[Level, int]) -> dict[Level, Level]:
    """Each label's level: the commonest spelling, where they differ in case or a full stop."""
    fold = _folder(counts)
    commonest: dict[str, Level] = {}
    by_count = sorted(counts, key=lambda value: (-counts[value], str(value)))
    return {value: commonest.setdefault(fold(value), value) for value in by_count}


def count_values(values: list[Level | None], counts: list[int]) -> Counter[Level]:
    """Add up the counts of cells that mean the same, without blanks and unused categories."""
    total: Counter[Level] = Counter()
    for value, count in zip(values, counts, strict=True):
        if value is not None and count:
            total[value] += count
    return total


def unusable(levels: list[Level], seen: int, wanted: bool) -> str:
    """Why a column of labels is set aside, if it is."""
    if len(levels) < 2:
        return "constant" if levels else "empty"
    if wanted:
        return ""
    if are_dates(levels):
        return "dates"
    if len(levels) > max(seen / 2, 8):
        return "an id or free text"
    return f"over the limit of {MAX_LEVELS:,} levels" if len(levels) > MAX_LEVELS else ""


def in_given_order(name: str, levels: list[Level], order: Sequence[Level]) -> list[Level]:
    find = finder([meaning(level) for level in order])
    if absent := [level for level in levels if find(level) is None]:
        raise ValueError(f"the order given for column {name!r} lacks {listing(absent)}")
    return sorted(levels, key=lambda level: find(level) or 0)


def by_value(name: str, levels: list[Level], ordinal: bool) -> list[Level]:
    """The levels sorted. The alphabet is no order for an ordinal column."""
    levels = sorted(levels, key=lambda level: (isinstance(level, str), level))
    if ordinal and len(levels) > 2 and isinstance(levels[-1], str):
        raise ValueError(
            f"the order of {listing(levels)} in column {name!r} is unknown; give it as "
            f"types={{{name!r}: [lowest, ..., highest]}} (--types 'NAME=low<mid<high')"
        )
    return levels
