"""Columns in saved files. A level that JSON lacks is an object that names its type."""

from __future__ import annotations

import math
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.table import Column, Level


def to_saved(column: Column) -> Column:
    label = None if column.label is None else _encode(column.label)
    return replace(column, levels=tuple(map(_encode, column.levels)), label=label)


def from_saved(saved: Column) -> Column:
    """The column with its own levels again, which must fit its kind."""
    try:
        label = None if saved.label is None else _decode(saved.label)
        column = replace(saved, levels=tuple(map(_decode, saved.levels)), label=label)
    except (ValueError, TypeError, LookupError, ArithmeticError, RecursionError):
        raise ValueError(f"a level of {saved.name!r} cannot be read") from None
    categorical = column.kind in ("categorical", "ordinal")
    fits = column.kind == "ignored" or categorical == bool(column.levels)
    if not fits or len(set(column.levels)) < len(column.levels):
        raise ValueError(f"the levels of {column.name!r} are repeated or do not fit its kind")
    return column


def _encode(level: Level) -> Any:
    """An object of any other class is saved as its text, by which new rows still find it."""
    match level:
        case np.number() | np.bool_() | np.str_():
            return _encode(level.item())
        case float() if not math.isfinite(level):
            return {"float": str(level)}
        case None:  # Only within a tuple.
            return {"none": ""}
        case str() | int() | float():
            return level
        case tuple():
            return {"tuple": list(map(_encode, level))}
        case pd.Interval():
            return {"interval": [_encode(level.left), _encode(level.right), level.closed]}
        case datetime():
            # zoneinfo calls the name `key`; pytz, which pandas 2 uses, calls it `zone`.
            zone = getattr(level.tzinfo, "key", getattr(level.tzinfo, "zone", None))
            return {"timestamp": [level.isoformat(), zone]}
        case date():
            return {"date": level.isoformat()}
        case time():
            return {"time": level.isoformat()}
        case timedelta():
            return {"duration": str(pd.Timedelta(level))}
        case pd.Period():
            return {"period": [level.ordinal, level.freqstr]}
        case Decimal():
            return {"decimal": str(level)}
        case bytes():
            return {"bytes": level.hex()}
    return str(level)


def _decode(saved: Any) -> Level:
    match saved:
        case str() | int() | float():
            return saved
        case {"float": str(text)}:
            return float(text)
        case {"none": _}:
            return None
        case {"tuple": list(parts)}:
            return tuple(map(_decode, parts))
        case {"interval": [left, right, closed]}:
            return pd.Interval(_decode(left), _decode(right), closed)
        case {"timestamp": [str(text), zone]}:
            return pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text)
        case {"date": str(text)}:
            return date.fromisoformat(text)
        case {"time": str(text)}:
            return time.fromisoformat(text)
        case {"duration": str(text)}:
            return pd.Timedelta(text)
        case {"period": [int(ordinal), str(frequency)]}:
            return pd.Period(ordinal=ordinal, freq=frequency)
        case {"decimal": str(text)}:
            return Decimal(text)
        case {"bytes": str(text)}:
            return bytes.fromhex(text)
    raise ValueError("not a level")
