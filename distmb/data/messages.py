"""The wording that warnings and errors share."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterable, Sequence
from difflib import get_close_matches


class DataWarning(UserWarning):
    """Something about the table that the user should know; the run goes on."""


def warn(message: str) -> None:
    """Give a `DataWarning` that points at the user's own line, however deep the call."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").split(".")[0] in ("distmb", "contextlib"):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)


def unknown(what: str, name: object, choices: Iterable[object]) -> ValueError:
    """The error for a name that is not among the choices, with the nearest one."""
    names = [str(choice) for choice in choices]
    folded = {choice.casefold(): choice for choice in names}
    if nearest := get_close_matches(str(name).casefold(), folded, n=1):
        return ValueError(f"unknown {what} {name!r}; did you mean {folded[nearest[0]]!r}?")
    return ValueError(f"unknown {what} {name!r}; choose from {listing(names, 30)}")


def listing(items: Sequence[object], most: int = 8) -> str:
    """The first few items, quoted, and how many more there are."""
    shown = ", ".join(map(repr, items[:most]))
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
