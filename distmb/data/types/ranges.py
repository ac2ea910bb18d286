"""The order of labels that hold numbers: "20-29", "<5", "2 weeks", "1 = poor" or "Stage II"."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

UNITS = {
    **dict.fromkeys(["s", "sec", "second"], 1),
    **dict.fromkeys(["min", "minute"], 60),
    **dict.fromkeys(["h", "hr", "hour"], 3_600),
    "day": 86_400,
    **dict.fromkeys(["wk", "week"], 604_800),
    **dict.fromkeys(["mo", "month"], 2_629_800),
    **dict.fromkeys(["yr", "year"], 31_557_600),
    **dict.fromkeys(["mg", "ml", "mm"], 1e-3),
    **dict.fromkeys(["k", "kg", "km", "kb", "kbps", "thousand"], 1e3),
    **dict.fromkeys(["mb", "mbps", "million"], 1e6),
    **dict.fromkeys(["gb", "gbps", "billion", "bn"], 1e9),
    "tb": 1e12,
}
ROMAN = ["0", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix", "x"]

_BELOW = r"[<≤]=?|under|below|(?:less|fewer|younger|lt)(?: than)?|up ?to|at most"
_ABOVE = r"[>≥]=?|over|above|(?:more|greater|older|gt)(?: than)?|at least"
_RANK = r"stage|grade|level(?= )|tier|phase|wave|aged?|year|week|day|q|quartile|quintile|decile"
_NUMBER = r"(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?(?:e[-+]?\d+)?|inf\b"
_LABEL = re.compile(
    rf"(?:(?:{_RANK}) ?)?(?:(?P<below>{_BELOW})|(?P<above>{_ABOVE})|from|between)? ?[(\[$€£¥]? ?"
    rf"(?P<first>-?(?:{_NUMBER}))(?P<rest>.*)"
)
_OR_LESS = re.compile(r"(?:or|and) (?:less|fewer|under|below|younger)")
_OR_MORE = re.compile(r"\+|plus|more|(?:or|and) (?:over|above|older|up)")
_RANKED_IN_ROMAN = re.compile(rf"(?:(?:{_RANK}|class) ?)?([ivx]+)([a-c]?)")
_NUMERALS_ALONE = re.compile(r"[-+]?[\d., ]+")


class Place(NamedTuple):
    """Where a label starts; -1 or 1 if it lies below or above that; and where it ends."""

    start: float
    side: int = 0
    end: float = 0


def places(labels: Sequence[str]) -> list[Place] | None:
    """Each label's place, if all have one and no two share it."""
    if all(map(_NUMERALS_ALONE.fullmatch, labels)):
        return None  # Numerals that were not taken as numbers are codes, or ticked options.
    found: list[Place] = []
    for label in labels:
        if (place := _place(label)) is None or place in found:
            return None
        found.append(place)
    return found


def _place(label: str) -> Place | None:
    text = re.sub(r"(?<=\d)M\b", " million", label).casefold().replace("_", " ")
    if text in ("none", "never", "zero"):
        return Place(0, -2)
    if (roman := _RANKED_IN_ROMAN.fullmatch(text)) and roman[1] in ROMAN:
        return Place(ROMAN.index(roman[1]), 0, ord(roman[2] or " "))
    if text.startswith(("(", "[")):  # In an interval, the comma never groups thousands.
        text = text.replace(",", ", ")
    if not (match := _LABEL.fullmatch(text)):
        return None
    rest = match["rest"]
    start, unit = float(match["first"].replace(",", "")), _unit(rest)
    if second := re.search(_NUMBER, rest):
        end, last_unit = float(second[0].replace(",", "")), _unit(rest[second.end() :])
        # In "10-20k" both ends are thousands, but not in "500-1k".
        unit = unit or (last_unit if start <= end else None)
        return Place(start * (unit or 1), 0, end * (last_unit or 1))
    if match["below"] or _OR_LESS.search(rest):
        return Place(start * (unit or 1), -1)
    return Place(start * (unit or 1), int(bool(match["above"] or _OR_MORE.search(rest))))


def _unit(text: str) -> float | None:
    word = re.match(r"\+? ?([a-z]+)", text)
    return UNITS.get(word[1], UNITS.get(word[1].removesuffix("s"))) if word else None
