"""Rows in time: their order, their gaps, and each variable's past as columns of its own."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distmb.data.rows.cases import Cases, Context, lagged_name
from distmb.data.rows.notes import RowNotes
from distmb.data.table import MIN_ROWS, MISSING

_JITTER = 0.25  # of a step: months differ by less, and so do most clocks
_REGULAR = 0.9  # the share of steps that must be whole multiples of the usual one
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
    """For lags. A series is broken at each gap; times that have no common step are refused."""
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
    steps = gaps / _usual_step(gaps[follows])
    if np.mean(abs(steps - np.maximum(np.rint(steps), 1))[follows] <= _JITTER) < _REGULAR:
        raise ValueError(
            "time: the steps are uneven, so a lag has no one length; resample the table to even "
            "steps, or use time=True (--in-order) to count each row as one step"
        )
    return Timeline.of(order, follows & (abs(steps - 1) <= 2 * _JITTER))


def _usual_step(gaps: np.ndarray) -> float:
    """The middle of the short gaps: the long ones may be most, where many rows are lost."""
    return float(np.median(gaps[gaps < 1.5 * np.quantile(gaps, 0.2, method="lower")]))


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
