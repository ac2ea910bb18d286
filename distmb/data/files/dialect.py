"""The delimiter and the decimal mark of a text file, from its first lines."""

from __future__ import annotations

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from distmb.data.cells import parse_number, tidy
from distmb.data.types import numerals

DELIMITERS = "\t;,|"
ALIGNED = "aligned"  # In place of a delimiter: runs of spaces or tabs lie between the cells.
SAMPLE_LINES = 100


def find_delimiter(lines: Sequence[str]) -> str | None:
    """One of `DELIMITERS`, a space or `ALIGNED`; None if the lines hold a single column."""
    # With the quoted cells out of sight, the sniffer goes by how evenly a character occurs.
    bare = re.sub(r'"[^"]*"|["\']', "x", "".join(lines))
    lines = [line for line in re.split(r"[\r\n]+", bare) if line.strip()][:SAMPLE_LINES]
    if not lines:
        return None
    below_titles = lines[len(lines) // 2 :]
    delimiter = _sniff(lines, DELIMITERS) or _sniff(below_titles, DELIMITERS)
    if delimiter is None:
        if _split_evenly(lines, " ") and all(lines[0].split(" ")[1:]):
            return " "
        padded = any(re.search(r"\S\s\s+\S|\S\t+\S", line) for line in lines)
        return ALIGNED if padded or _split_evenly(below_titles, None) else None
    # Commas may lie within aligned numbers, and tabs may pad short cells.
    incidental = delimiter not in lines[0] or (delimiter == "\t" and "\t\t" in lines[0].strip())
    ragged_tabs = delimiter == "\t" and not _split_evenly(lines, "\t")
    return ALIGNED if (incidental or ragged_tabs) and _split_evenly(lines, None) else delimiter


def _sniff(lines: Sequence[str], choices: str) -> str | None:
    sniffer = csv.Sniffer()
    sniffer.preferred = list(choices)
    with suppress(csv.Error):
        return sniffer.sniff("\n".join(lines), choices).delimiter
    return None


def _split_evenly(lines: Sequence[str], delimiter: str | None) -> bool:
    """Whether all lines have the same number of cells. The first may lack one, for row names."""
    first, *others = (len(line.split(delimiter)) for line in lines)
    return first > 1 and set(others) in (set(), {first}, {first + 1})


def find_decimal(columns: Iterable[Collection[str]], delimiter: str) -> str:
    """The one mark under which the numbers can be read, given each column's distinct cells."""
    only = {".": 0, ",": 0}
    either = ""
    for cells in columns:
        marked = [cell for cell in cells if "," in cell or "." in cell]
        if not marked or numerals.are_ticks(cells):
            continue
        if numerals.could_be_ticks(cells):
            either = max(either, *marked)
            continue
        for cell in marked:
            point, comma = (parse_number(tidy(cell), mark) for mark in only)
            if (point is None) != (comma is None):
                only["." if comma is None else ","] += 1
            elif point != comma and (delimiter == ";" or (delimiter != "," and "," in cell)):
                either = max(either, cell)
    if either and not any(only.values()):
        raise ValueError(
            f"{either!r} may have a decimal mark, or a separator of thousands or of ticked "
            "options; name the decimal mark with decimal= (--decimal . or --decimal ,)"
        )
    return max(only, key=only.__getitem__)
