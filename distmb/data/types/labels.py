"""Columns of anything but plain numbers: which cells are one level, and in what order."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.cells import Blanks, Meaning, is_number, meaning, parse_number, spelling
from distmb.data.messages import listing
from distmb.data.table import MAX_LEVELS, Level
from distmb.data.types import numerals, scales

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


@dataclass(frozen=True)
class Cells:
    """A column's distinct cells: as the user holds them, what they mean and how often they occur.

    `places` has each row's position in these lists, or -1. A blank has the meaning None.
    """

    places: np.ndarray
    objects: list[Any]
    meanings: list[Meaning | None]
    counts: list[int]

    @classmethod
    def of(cls, series: pd.Series, blanks: Blanks) -> Cells:
        if isinstance(series.dtype, pd.CategoricalDtype):
            places, distinct = series.array.codes.astype(np.intp), series.dtype.categories
        else:
            try:
                places, distinct = series.array.factorize()
            except (TypeError, NotImplementedError):
                raise ValueError(
                    f"column {series.name!r} holds lists or records, not single values; "
                    "flatten it, or set it aside with types= (--types)"
                ) from None
        objects = distinct.tolist()
        if series.dtype == np.float32:  # Through text, so that 0.1 stays 0.1.
            objects = [float(str(np.float32(cell))) for cell in objects]
        meanings = [None if value in blanks else value for value in map(meaning, objects)]
        counts = np.bincount(places + 1, minlength=len(objects) + 1)[1:].tolist()
        return cls(places, objects, meanings, counts)

    def used(self) -> list[int]:
        """The positions of all but blanks and unused categories."""
        return [i for i, value in enumerate(self.meanings) if value is not None and self.counts[i]]

    def count_meanings(self) -> Counter[Meaning]:
        total: Counter[Meaning] = Counter()
        for value, count in zip(self.meanings, self.counts, strict=True):
            if value is not None and count:
                total[value] += count
        return total

    def texts(self) -> set[str]:
        return {spelling(self.objects[i]) for i in self.used() if isinstance(self.objects[i], str)}

    def as_floats(self) -> np.ndarray:
        """Each row's number, or NaN."""
        numbers = [None if isinstance(value, str) else value for value in self.meanings]
        return np.array([*numbers, None], float)[self.places]

    def commonest_first(self) -> list[int]:
        return sorted(self.used(), key=lambda i: (-self.counts[i], str(self.objects[i])))

    def level(self, i: int) -> Level:
        """A cell as the user holds it. Blanks make floats of whole numbers, which is undone."""
        cell = self.objects[i]
        return self.meanings[i] if isinstance(cell, float | np.number | np.bool_) else cell

    def levels_by_meaning(self) -> dict[Any, Level]:
        return {self.meanings[i]: self.level(i) for i in reversed(self.commonest_first())}

    def group_spellings(self) -> list[list[int]]:
        """The cells of each level, which differ in case or a full stop; the commonest is first."""
        spellings = {i: spelling(self.objects[i]) for i in self.commonest_first()}
        fold = _folder(spellings.values())
        groups: dict[str, list[int]] = {}
        for i, text in spellings.items():
            groups.setdefault(fold(text), []).append(i)
        return sorted(groups.values(), key=min)


def seconds(series: pd.Series) -> np.ndarray:
    """Durations, or dates since 1970, as numbers."""
    if series.dtype.kind == "M":
        series = pd.to_datetime(series, utc=True) - pd.Timestamp(0, tz="UTC")
    return series.dt.total_seconds().to_numpy(float, na_value=np.nan)


def finder(levels: Sequence[Level]) -> Callable[[Any], int | None]:
    """A function that gives a cell's position among the levels, in any spelling."""
    spellings = list(map(spelling, levels))
    fold = _folder(spellings)
    exact = {text: i for i, text in enumerate(spellings)}
    folded = {fold(text): i for i, text in enumerate(spellings)}
    numbers = {
        value: i for i, value in enumerate(map(meaning, levels)) if not isinstance(value, str)
    }

    def find(cell: Any) -> int | None:
        text = spelling(cell)
        if (found := exact.get(text, folded.get(fold(text)))) is not None:
            return found
        value = meaning(cell)
        if isinstance(value, str) or (found := numbers.get(value)) is None:
            return None
        both_text = isinstance(cell, str) and isinstance(levels[found], str)
        return None if both_text and numerals.are_labels([text, spellings[found]]) else found

    return find


def _folder(spellings: Iterable[str]) -> Callable[[str], str]:
    """A function that gives the same text for spellings of the same level."""
    initials = {text.casefold() for text in spellings} in _INITIALS

    def fold(text: str) -> str:
        folded = text.casefold().removesuffix(".").removesuffix(" 00:00:00")
        return text if not initials and _GENOTYPE.fullmatch(folded) else folded

    return fold


def is_date(value: Meaning) -> bool:
    return isinstance(value, str) and bool(_DATE.fullmatch(value))


def refuse_strays(name: str, counts: Mapping[Meaning, int]) -> None:
    """Refuse a column of numbers with a little text in it, such as `<5`.

    Labels that merely include numerals (2, 3, 4, 5more) pass: there the numerals are few and
    whole and the text is common, or the text is as varied as a list of codes.
    """
    numbers = [value for value in counts if is_number(value)]
    words = sorted(str(value) for value in counts if not is_number(value))
    if numerals.are_ticks(texts := list(map(str, counts))) or numerals.could_be_ticks(texts):
        return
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


def unusable(levels: list[Level], seen: int, wanted: bool, declared: bool) -> str:
    """Why a column of labels is set aside, if it is."""
    if len(levels) < 2:
        return "constant" if levels else "empty"
    if wanted:
        return ""
    # Text may be categorical only to save memory, but timestamps were made so on purpose.
    on_purpose = declared and isinstance(levels[0], date)
    if not on_purpose and all(is_date(meaning(level)) for level in levels):
        return "dates"
    if len(levels) > max(seen / 2, 8):
        return "an id or free text"
    return f"over the limit of {MAX_LEVELS:,} levels" if len(levels) > MAX_LEVELS else ""


def given_order(name: str, levels: list[Level], order: Sequence[Level]) -> list[int]:
    """Like the other orders here, the levels' positions from the lowest to the highest."""
    places = list(map(finder(order), levels))
    if absent := [level for level, place in zip(levels, places, strict=True) if place is None]:
        raise ValueError(f"the order given for column {name!r} lacks {listing(absent)}")
    return sorted(range(len(levels)), key=lambda i: places[i] or 0)


def evident_order(levels: list[Level]) -> list[int] | None:
    if not 3 <= len(levels) <= scales.MAX_STEPS:
        return None
    if any(isinstance(level, tuple | date) for level in levels):
        return None  # Their text starts with a number, but they are no steps of a scale.
    spellings = list(map(spelling, levels))
    order = scales.evident_order(frozenset(spellings))
    return None if order is None else list(map(spellings.index, order))


def sorted_order(name: str, levels: list[Level], ordinal: bool) -> list[int]:
    """By value, and then by the alphabet, which is no order for an ordinal column."""
    values = list(map(meaning, levels))
    keys = [(isinstance(v, str), v, str(level)) for v, level in zip(values, levels, strict=True)]
    order = sorted(range(len(levels)), key=keys.__getitem__)
    by_value = not isinstance(values[order[-1]], str) or isinstance(levels[0], date)
    if ordinal and len(levels) > 2 and not by_value:
        raise ValueError(
            f"the order of {listing([levels[i] for i in order])} in column {name!r} is unknown; "
            f"give it as types={{{name!r}: [lowest, ..., highest]}} (--types 'NAME=low<mid<high')"
        )
    return order
