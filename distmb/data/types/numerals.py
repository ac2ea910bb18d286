"""Text that looks like numbers but is not: versions, padded codes and lists of ticked options."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection

MAX_LABELS = 100

_NUMERAL = re.compile(r"\d+(?:\.\d+)?", re.ASCII)
_PLAIN = re.compile(r"-?(?:0|[1-9]\d*)(?:\.0|\.\d*[1-9])?", re.ASCII)
_PADDED = re.compile(r"0\d+", re.ASCII)
_VERSION = re.compile(r"\d+(?:\.(?:\d|[1-3]\d))?", re.ASCII)  # Unlike 2.05, 2.50 or 2.99.
_TICKS = re.compile(r"[1-9]\d?(?:, ?[1-9]\d?)*", re.ASCII)


def is_plain(text: str) -> bool:
    """Whether a number is spelled as a program would print it."""
    return bool(_PLAIN.fullmatch(text))


def is_padded(text: str) -> bool:
    return bool(_PADDED.fullmatch(text))


def could_be_version(text: str) -> bool:
    return bool(_VERSION.fullmatch(text))


def are_labels(texts: Collection[str]) -> bool:
    """Whether distinct numerals are told apart by their zeros, as 3.1 and 3.10 or 7 and 007 are.

    A column of quantities can also spell a number twice, if it was typed by hand or joined from
    two files. Then it has 2 beside 2.0, or many such pairs, or fractions that no version has.
    """
    if not any(text[:1] == "0" or text[-1:] == "0" for text in texts):
        return False
    if len(texts) > MAX_LABELS or not all(map(_NUMERAL.fullmatch, texts)):
        return False
    texts = set(texts)
    if any(f"{text}.0" in texts for text in texts):
        return False
    spellings = Counter(map(float, texts))
    twice = sum(count > 1 for count in spellings.values())
    if twice and len(spellings) < 4:
        return True
    tenth_follows_ninth = any(text.endswith(".10") and f"{text[:-2]}9" in texts for text in texts)
    versions = all(map(could_be_version, texts))
    return versions and (tenth_follows_ninth or 0 < twice <= len(spellings) / 2)


def are_ticks(texts: Collection[str]) -> bool:
    """Whether cells such as "2" and "1,3" are surely lists of ticked options, not fractions."""
    lists = _lists(texts)
    if any(len(options) > 2 for options in lists):
        return True
    alone = {options[0] for options in lists if len(options) == 1}
    pairs = [options for options in lists if len(options) == 2]
    halves = all(second == 5 for _, second in pairs)
    return not halves and all(alone.issuperset(pair) for pair in pairs)


def could_be_ticks(texts: Collection[str]) -> bool:
    """Whether the cells are lists in rising order, which few columns of fractions would be."""
    lists = [options for options in _lists(texts) if len(options) > 1]
    rising = all(options == sorted(options) and options[-1] <= 20 for options in lists)
    return rising and len({options[-1] for options in lists}) > 1


def _lists(texts: Collection[str]) -> list[list[int]]:
    """The options in each cell; nothing unless every cell lists different ones."""
    if not all(map(_TICKS.fullmatch, texts)):
        return []
    lists = [list(map(int, text.split(","))) for text in texts]
    return lists if all(len(set(options)) == len(options) for options in lists) else []
