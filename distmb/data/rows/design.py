"""What the user says about how the rows were collected."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Integral
from typing import Any

import numpy as np

from distmb.data.messages import unknown

MAX_LAGS = 1000
_NAMING = ("counts", "weights", "groups", "time", "interventions")


@dataclass(frozen=True)
class Design:
    """The options of that name, checked. All but `lags` name a column; `time` may be a switch."""

    counts: str | None = None
    weights: str | None = None
    groups: str | None = None
    time: str | bool | None = None
    lags: int = 0
    interventions: str | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Design:
        """Other options are ignored, and None stands for the default."""
        given = {key: options[key] for key in OPTIONS if options.get(key) is not None}
        for key in given.keys() & _NAMING:
            is_switch = isinstance(given[key], bool | np.bool_)
            if is_switch and key == "time":
                given[key] = bool(given[key])
            elif is_switch or not (np.isscalar(given[key]) or isinstance(given[key], tuple)):
                raise ValueError(f"{key}= takes the name of one column of the table")
            else:
                given[key] = str(given[key])
        lags = given.get("lags", 0)
        if (
            isinstance(lags, bool)
            or not isinstance(lags, Integral)
            or not 0 <= int(lags) <= MAX_LAGS
        ):
            raise ValueError(f"lags must be a whole number from 0 to {MAX_LAGS}, not {lags!r}")
        design = replace(cls(**given), lags=int(lags))
        if design.lags and design.time is False:
            raise ValueError("lags= needs rows in time, but time=False calls them independent")
        if design.counts and design.is_series:
            raise ValueError("a row of a series is one moment, so counts= cannot go with time=")
        if len(set(design.columns.values())) < len(design.columns):
            raise ValueError(f"{' and '.join(design.columns)} must each name a column of its own")
        return design

    @property
    def columns(self) -> dict[str, str]:
        """By option, the column that it names. Such a column is not a variable."""
        return {key: name for key in _NAMING if isinstance(name := getattr(self, key), str)}

    @property
    def is_series(self) -> bool:
        return bool(self.lags) or self.time is True or isinstance(self.time, str)

    @property
    def vouches_for_rows(self) -> bool:
        """Whether the user has called the rows independent, so that nothing is looked for."""
        return self.time is False or self.counts is not None

    def settings(self) -> dict[str, Any]:
        """The options that were given."""
        given = ((f.name, getattr(self, f.name), f.default) for f in fields(self))
        return {key: value for key, value, default in given if value != default}

    def check_names(self, names: Sequence[str]) -> None:
        for key, name in self.columns.items():
            if name not in names:
                raise ValueError(f"{key}: {unknown('column', name, names)}")


OPTIONS = tuple(f.name for f in fields(Design))
