"""Rows in time: their order, their gaps, and each variable's past as columns of its own."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distmb.data.rows.cases import Cases, Context, lagged_name
from distmb.data.rows.notes import RowNotes
from distmb.data.rows.times import JITTER
from distmb.data.table import MIN_ROWS, MISSING

_MOST_CELLS = 2**31
_FEWEST_SERIES = 10  # to resample whole ones


class Timeline(NamedTuple):
    """The rows in time, series by series, and how many unbroken steps lead up to each."""

    order: np.ndarray
    past: np.ndarray

    @classmethod
    def of(cls, order: np.ndarray, follows: np.ndarray) -> Timeline:
        """`follows` says, for each row but the first, whether it continues the one before."""
        steps = np.arange(len(order))
        starts = np.where(np.append(False, follows)[: len(order)], 0, steps)
        return cls(order, steps - np.maximum.accumulate(starts))


def timeline(notes: RowNotes, rows: int) -> Timeline:
    """For lags. A series is broken at each gap."""
    groups = np.zeros(rows, int) if notes.groups is None else notes.groups
    times = np.arange(rows) if notes.times is None else notes.times
    order = np.lexsort((times, groups))
    follows = np.diff(groups[order]) == 0
    if notes.times is None or not follows.any():
        return Timeline.of(order, follows)
    gaps = np.diff(times[order])
    if not gaps[follows].all():
        raise ValueError(
            "time: several rows of a series have the same time; if the table holds several series, "
            "name the column that tells them apart with groups= (--groups)"
        )
    return Timeline.of(order, follows & (abs(gaps / notes.step - 1) <= 2 * JITTER))


def shifted(values: np.ndarray, past: np.ndarray, lag: int, blank: float) -> np.ndarray:
    """What each row of a timeline held so many steps before, or `blank` if it has no such past."""
    earlier = np.roll(values, lag)
    earlier[past < lag] = blank
    return earlier


def with_lags(cases: Cases, past: np.ndarray, lags: int) -> Cases:
    """The cases must be in the timeline's order. Rows with too short a past only serve as past."""
    table, usable = cases.table, past >= lags
    if usable.sum() < MIN_ROWS:
        raise ValueError(
            f"with lags={lags}, only {usable.sum()} rows have that many unbroken steps behind, "
            f"and {MIN_ROWS} are needed; use fewer lags, or time=True (--in-order) to ignore gaps"
        )
    if table.codes.size * lags > _MOST_CELLS:
        raise ValueError(f"lags={lags} would make more than {_MOST_CELLS:,} cells; use fewer")
    names, contexts = set(table.names), []
    for lag in range(1, lags + 1):
        for v, column in enumerate(table.columns[: cases.variables]):
            if (name := lagged_name(column.name, lag)) in names:
                raise ValueError(f"lags= needs the name {name!r} for the past; rename that column")
            codes = shifted(table.codes[v], past, lag, MISSING)
            contexts.append(
                Context(v, replace(column, name=name), codes, table.scale(v), lag, False)
            )
    return cases.with_contexts(contexts).take(usable)


def blocks(rows: int, groups: np.ndarray | None) -> np.ndarray:
    """What the bootstrap draws from rows in time: whole series if many, else stretches."""
    if groups is not None and len(np.unique(groups)) >= _FEWEST_SERIES:
        return groups
    return np.arange(rows) // int(max(1, min(2 * rows ** (1 / 3), rows / 20)))
