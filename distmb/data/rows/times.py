"""Read a column of times, and find the step between them."""

from __future__ import annotations

import warnings

import numpy as np
import pandas as pd

from distmb.data.cells import spelling

JITTER = 0.25  # of a step: months differ by less, and so do most clocks
_REGULAR = 0.9  # the share of steps that must be whole multiples of the usual one


def read_times(series: pd.Series, step: float | None = None) -> np.ndarray:
    """As `as_times`, but every row must have a time."""
    times = as_times(series, step)
    if not (known := np.isfinite(times)).all():
        raise ValueError(
            f"time: {series.name!r} must hold a number or a date in every row, all written alike, "
            f"but holds {spelling(series.iloc[known.argmin()])!r}"
        )
    return times


def as_times(series: pd.Series, step: float | None = None) -> np.ndarray:
    """Numbers as they are, and dates as seconds from the first; NaN for anything else.

    A `step` that is known helps to tell the day from the month.
    """
    if series.empty:
        return np.empty(0)
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(series.dtype.categories.dtype if series.notna().all() else object)
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    if series.dtype.kind in "iuf":
        return (series - series.min()).to_numpy(float, na_value=np.nan)
    if series.dtype.kind in "mM":
        return (series - series.min()).dt.total_seconds().to_numpy(float, na_value=np.nan)
    first = series.head(1).astype(str)
    if not first.str.match(r"\s*\d|\w{3,9}\.? \d").all():
        return np.full(len(series), np.nan)  # Parsing free text as dates would be slow.
    year_first = first.str.match(r"\s*\d{4}").all()  # Then the month always comes next.
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on the format that it infers.
        readings = [
            as_times(pd.to_datetime(series, errors="coerce", utc=True, dayfirst=dayfirst))
            for dayfirst in ((False,) if year_first else (False, True))
        ]
    # 01/02/2020 may be either. The right reading fails least, and then has the evenest steps.
    return min(
        readings, key=lambda t: (np.isnan(t).sum(), _odd_steps(t, step), np.ptp(np.nan_to_num(t)))
    )


def even_step(times: np.ndarray, groups: np.ndarray | None) -> float | None:
    """The step between a series' rows; None if no two follow each other. Gaps are allowed."""
    groups = np.zeros(len(times), int) if groups is None else groups
    order = np.lexsort((times, groups))
    gaps = np.diff(times[order])[np.diff(groups[order]) == 0]
    if not len(gaps) or not gaps.all():  # `timeline` refuses rows that share a time.
        return None
    step = _usual_step(gaps)
    if np.mean(abs(gaps / step - np.maximum(np.rint(gaps / step), 1)) <= JITTER) < _REGULAR:
        raise ValueError(
            "time: the steps are uneven, so a lag has no one length; resample the table to even "
            "steps, or use time=True (--in-order) to count each row as one step"
        )
    return step


def _usual_step(gaps: np.ndarray) -> float:
    """The middle of the short gaps: the long ones may be most, where many rows are lost."""
    return float(np.median(gaps[gaps < 1.5 * np.quantile(gaps, 0.2, method="lower")]))


def _odd_steps(times: np.ndarray, step: float | None) -> int:
    """How many gaps between distinct times are not the step or, if none is known, the usual one."""
    gaps = np.diff(np.unique(times[np.isfinite(times)]))
    if not len(gaps):
        return 0
    return int(np.count_nonzero(abs(gaps / (step or _usual_step(gaps)) - 1) > JITTER))
