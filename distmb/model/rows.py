"""A user's rows, read as a model's columns."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import zip_longest
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distmb.data.cells import Missing, both_missing
from distmb.data.files.read import read_table
from distmb.data.files.spreadsheet import escape
from distmb.data.grid import is_blank
from distmb.data.messages import listing, unknown, warn
from distmb.data.rows.design import OPTIONS as DESIGN
from distmb.data.rows.design import Design
from distmb.data.rows.notes import RowNotes, amounts, read_notes
from distmb.data.rows.series import timeline
from distmb.data.rows.weights import rows_of_counts
from distmb.data.table import Column
from distmb.data.types.known import BLANK, UNSEEN, column_values, text_types
from distmb.model.series import Past

_READING = ("missing", "transpose", "decimal", "skip_rows", "header", "encoding")


def _folded(name: str) -> str:
    return name.strip().casefold()


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", _folded(name))


def _outline(name: str) -> str:
    """What a slip leaves alone. With other digits or another initial, it is another column."""
    return _letters(name)[:1] + re.sub(r"\D", "", name)


def _is_slip(typed: str, meant: str) -> bool:
    """Whether they differ by marks, and by one letter more, less, wrong or swapped at most."""
    a, b = _letters(typed), _letters(meant)
    if max(len(a), len(b)) < 3:
        return a == b != ""
    same = next((i for i, (x, y) in enumerate(zip_longest(a, b)) if x != y), len(a))
    rest, other = a[same:], b[same:]
    is_swap = rest[:2] == other[1::-1] and rest[2:] == other[2:]
    # A last letter that differs often names a sibling, as in lane_a and lane_b.
    is_wrong = rest[1:] == other[1:] and not re.search(r"[\W_]\w$|[a-z][A-Z]$", meant)
    return is_swap or is_wrong or other in (rest, rest[1:]) or rest == other[1:]


class Rows:
    """Reads a column when asked for it, and remembers what it had to take as blank."""

    def __init__(
        self, data: Any, columns: Mapping[str, Column], missing: Any, /, **reading: Any
    ) -> None:
        if strangers := reading.keys() - _READING:
            raise unknown("option", min(strangers), _READING)
        if isinstance(data, pd.Series):
            data = data.to_dict()
        if isinstance(data, dict) and not any(map(pd.api.types.is_list_like, data.values())):
            data = [data]  # A single row.
        if (more := reading.pop("missing", None)) is not None:
            Missing.of(more).check_names(list(columns))
            missing = both_missing(missing, more)
        types = text_types(columns.values()) if isinstance(data, str | PathLike) else None
        self.frame = read_table(data, missing=missing, types=types, **reading)
        self.columns = columns
        self.missing = missing
        self._pasts: Mapping[str, Past] = {}
        self._absent: list[str] = []
        self._unseen: list[str] = []

    def __len__(self) -> int:
        return len(self.frame)

    def header(self, name: str) -> str | None:
        """A column's name in the rows: as it is, as our CSV guards it, or in another case."""
        for exact in name, escape(name):
            if exact in self.frame:
                return exact
        others = self._headers.get(_folded(name), [])
        return others[0] if len(others) == 1 and self._spellings[_folded(name)] == 1 else None

    @cached_property
    def _headers(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for header in self.frame.columns:
            found.setdefault(_folded(header), []).append(header)
        return found

    @cached_property
    def _spellings(self) -> Counter[str]:
        return Counter(map(_folded, self.columns))

    def lacking(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if self.header(name) is None]

    def refuse_misspelt(self, names: Sequence[str]) -> None:
        """Refuse an unknown column whose name is a slip away from one of these that is lacking."""
        if not (lacking := self.lacking(names)):
            return
        alike: dict[str, list[str]] = {}
        for name in lacking:
            alike.setdefault(_outline(name), []).append(name)
        known = {self.header(name) for name in self.columns}
        for header in (header for header in self.frame.columns if header not in known):
            if near := [name for name in alike.get(_outline(header), ()) if _is_slip(header, name)]:
                raise ValueError(
                    f"{unknown('column', header, near)} Correct its name, or drop the column"
                )

    def in_order(self, names: Iterable[str]) -> list[str]:
        """Those that the rows have, in the rows' order."""
        place = {header: i for i, header in enumerate(self.frame.columns)}
        present = (name for name in names if self.header(name) is not None)
        return sorted(present, key=lambda name: place[self.header(name)])

    def design(self, settings: Mapping[str, Any], options: Mapping[str, Any]) -> Design:
        """The network's, less any columns that these rows lack, and changed by the options."""
        given = Design.of(options)
        given.check_names(list(self.frame))
        lacking = [
            key for key, name in Design.of(settings).columns.items() if name not in self.frame
        ]
        return Design.of({**settings, **dict.fromkeys(lacking), **given.settings()})

    def notes(self, design: Design, step: float | None = None) -> RowNotes:
        return read_notes(design, self.frame.__getitem__, self.frame.index, self.columns, step)

    def follow(self, pasts: Mapping[str, Past], settings: Mapping[str, Any]) -> None:
        """Take the rows for a series, so that these lagged columns can be read too."""
        design = replace(self.design(settings, {}), counts=None, weights=None, interventions=None)
        self._pasts, self.series = pasts, self.notes(design, settings.get("step"))
        self.timeline = timeline(self.series, len(self))
        series = 1 if self.series.groups is None else len(np.unique(self.series.groups))
        if len(self) > series and not self.timeline.past.any():
            warn(
                "no row follows another by the step in time that the network was learned with, "
                "so their past counts as blank"
            )

    def read(self, name: str) -> np.ndarray:
        if past := self._pasts.get(name):
            return past.values(self.read(past.of), self.timeline)
        column, header = self.columns[name], self.header(name)
        if header is None:
            self._absent.append(name)
            return np.full(len(self), BLANK if column.levels else np.nan)
        series = self.frame[header]
        if column.levels and tuple(getattr(series.dtype, "categories", ())) == column.levels:
            return series.array.codes
        values = column_values(series, column, self.missing)
        if not column.levels:
            return values
        values = values.astype(np.min_scalar_type(-len(column.levels)))
        if (unseen := values == UNSEEN).any():
            escaped = replace(column, levels=tuple(map(escape, column.levels)))
            values[unseen] = column_values(series[unseen], escaped, self.missing)
        if (unseen := values == UNSEEN).any():
            self._unseen.append(f"{series.iloc[unseen.argmax()]} in {name}")
        return values

    def warn(self) -> None:
        for what, found in (
            ("columns that the rows lack", self._absent),
            ("levels that the network has not seen", self._unseen),
        ):
            if found:
                warn(f"{what} count as blank: {listing(list(dict.fromkeys(found)))}")


class Training(NamedTuple):
    """The columns that a model is fitted to, and the notes on their rows."""

    values: dict[str, np.ndarray]
    notes: RowNotes

    def take(self, rows: np.ndarray) -> Training:
        return Training({name: v[rows] for name, v in self.values.items()}, self.notes.take(rows))


def read_training(
    data: Any, columns: Sequence[Column], settings: Mapping[str, Any], options: Mapping[str, Any]
) -> Training:
    """Every column that was not set aside; each must be there, and hold some value.

    `options` are those of reading, and any of the design that differ from the network's.
    """
    used = {column.name: column for column in columns if column.kind != "ignored"}
    if strangers := options.keys() - {*_READING, *DESIGN}:
        raise unknown("option", min(strangers), [*_READING, *DESIGN])
    reading = {name: value for name, value in options.items() if name not in DESIGN}
    rows = Rows(
        data, {column.name: column for column in columns}, settings.get("missing"), **reading
    )
    if lacking := rows.lacking(list(used)):
        raise ValueError(f"the data lacks columns of the network: {listing(lacking)}")
    values = {name: rows.read(name) for name in used}
    if empty := [name for name in used if is_blank(values[name]).all()]:
        raise ValueError(f"the data has none of the network's values for {listing(empty)}")
    rows.warn()
    design = rows.design(settings, options)
    if "weights" in settings and not design.weights:
        warn(f"the rows lack {settings['weights']!r}, so they are not weighted")
    step = settings.get("step") if design.time == settings.get("time") else None
    training = Training(values, rows.notes(design, step))
    if design.counts is None:
        return training
    cases, worth = rows_of_counts(amounts(rows.frame[design.counts], "counts"), rows.frame.shape[1])
    training = training.take(cases)
    return training._replace(notes=replace(training.notes, worth=worth))
