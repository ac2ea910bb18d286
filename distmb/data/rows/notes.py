"""Read the columns that describe the rows: weights, groups, times and what was set by hand."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.cells import DEFAULT_MISSING, Blanks, spelling
from distmb.data.messages import unknown
from distmb.data.rows.design import Design
from distmb.data.rows.times import as_times, even_step, read_times

_STAMPS = pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex


@dataclass(frozen=True, eq=False)
class RowNotes:
    """Each array has an entry for each row.

    Attributes
    ----------
    worth : float
        The cases that a row stands for. It is 1 unless the counts were too large to write out.
    weights, groups, times : ndarray, optional
        As the design names them. Groups are numbered in the order of their labels.
    step : float, optional
        With lags and times: the time from one row to the next.
    set_by_hand : dict
        For each column that an experiment set, a mask of the rows in which it did.
    clocks, ids : dict
        Columns that are no variables, but may tell the rows' time or group though nobody said so.
    """

    worth: float = 1.0
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    times: np.ndarray | None = None
    step: float | None = None
    set_by_hand: Mapping[str, np.ndarray] = field(default_factory=dict)
    clocks: Mapping[str, np.ndarray] = field(default_factory=dict)
    ids: Mapping[str, np.ndarray] = field(default_factory=dict)

    def take(self, rows: np.ndarray) -> RowNotes:
        def part(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: array[rows] for name, array in value.items()}
            return value[rows] if isinstance(value, np.ndarray) else value

        return RowNotes(**{name: part(value) for name, value in vars(self).items()})


def read_notes(
    design: Design,
    column: Callable[[str], pd.Series],
    index: pd.Index,
    names: Collection[str],
    step: float | None = None,
) -> RowNotes:
    """`column` reads a column by its name, and `names` are those of the variables.

    `step` is that of a network's lags. Without it, the times must show one.
    """
    notes: dict[str, Any] = {}
    if design.weights is not None:
        notes["weights"] = amounts(column(design.weights), "weights")
    if design.groups is not None:
        notes["groups"] = group_numbers(column(design.groups))
        if notes["groups"].min(initial=0) < 0:
            raise ValueError(f"groups: {design.groups!r} has blanks; give every row a group")
    if isinstance(design.time, str):
        notes["times"] = read_times(column(design.time), step)
    elif design.is_series and design.time is None and isinstance(index, _STAMPS):
        notes["times"] = read_times(index.to_series(name="the index"))
    if design.lags and "times" in notes:
        notes["step"] = step or even_step(notes["times"], notes.get("groups"))
    if design.interventions is not None:
        notes["set_by_hand"] = _set_by_hand(column(design.interventions), names)
    return RowNotes(**notes)


def with_hints(notes: RowNotes, index: pd.Index, set_aside: Mapping[str, pd.Series]) -> RowNotes:
    """Add the clocks and ids among the index and the columns that were set aside."""
    clocks, ids = {}, {}
    if isinstance(index, _STAMPS):
        clocks["the index"] = as_times(index.to_series())
    for name, series in set_aside.items():
        may_be_clock = series.dtype.kind not in "iuf" or series.is_unique
        if may_be_clock and np.isfinite(times := as_times(series)).all():
            clocks[repr(name)] = times
        elif (groups := group_numbers(series)).min() >= 0 and groups.max() < len(groups) * 0.7:
            ids[name] = groups
    return replace(notes, clocks=clocks, ids=ids)


def amounts(series: pd.Series, option: str) -> np.ndarray:
    """Counts or weights."""
    values = pd.to_numeric(series, errors="coerce").to_numpy(float, na_value=np.nan)
    fit = np.isfinite(values) & (values >= 0)
    if not fit.all():
        raise ValueError(
            f"{option}: {series.name!r} must hold a number, 0 or more, in every row, "
            f"but holds {spelling(series.iloc[fit.argmin()])!r}"
        )
    if not values.any():
        raise ValueError(f"{option}: {series.name!r} is 0 in every row")
    if option == "counts" and (values % 1).any():
        raise ValueError(
            f"counts: {series.name!r} must hold whole numbers; for survey weights, use weights="
        )
    return values


def group_numbers(series: pd.Series) -> np.ndarray:
    """Numbered by their labels' spelling, which no order of rows changes; -1 for a blank."""
    places, labels = pd.factorize(series)
    spelt = np.array([spelling(label) for label in labels], object)
    numbers = np.unique(spelt, return_inverse=True)[1]
    return np.append(np.where(spelt == "", -1, numbers), -1)[places]


def _set_by_hand(series: pd.Series, names: Collection[str]) -> dict[str, np.ndarray]:
    if series.dtype == object:
        series = series.map(_as_one_cell)
    places, cells = pd.factorize(series)
    masks: dict[str, np.ndarray] = {}
    blanks = Blanks.of(DEFAULT_MISSING)
    for place, cell in enumerate(cells):
        text = spelling(cell)
        for name in [text] if text in names else map(str.strip, text.split(";")):
            if name in names:
                masks[name] = masks.get(name, False) | (places == place)
            elif name not in blanks:
                raise ValueError(
                    f"interventions: each cell of {series.name!r} must be blank, or name the "
                    f"columns that were set, as in 'a;b': {unknown('column', name, sorted(names))}"
                )
    return dict(sorted(masks.items()))


def _as_one_cell(cell: Any) -> Any:
    """A list of names as text, as Parquet and Polars hold them. A tuple may be a name itself."""
    return ";".join(map(spelling, cell)) if isinstance(cell, list | set | np.ndarray) else cell
