"""Options are checked here, before any work, so that the layers below can trust them."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any

from distmb.data.messages import unknown


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _whole(least: int) -> tuple[Callable[[Any], bool], str]:
    return (
        lambda value: _number(value) and isinstance(value, Integral) and int(value) >= least,
        f"a whole number, {least} or more",
    )


RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "alpha": (lambda value: _number(value) and 0 < value < 1, "between 0 and 1"),
    "bootstrap": _whole(0),
    "budget": (lambda value: value == math.inf or _whole(0)[0](value), "a whole number or inf"),
    "effort": (lambda value: _number(value) and 0 < value <= 1000, "above 0 and at most 1000"),
    "max_condition_size": _whole(0),
    "seed": _whole(0),
    "test": (callable, "a function (frame, x, y, given) that returns a p-value"),
}


def check_values(**options: Any) -> None:
    for name, value in options.items():
        if name in RULES and value is not None and not RULES[name][0](value):
            raise ValueError(f"{name} must be {RULES[name][1]}, not {value!r}")


def choose_algorithm(
    name: str, catalog: Mapping[str, Callable[..., Any]], options: Mapping[str, Any]
) -> Callable[..., Any]:
    """The algorithm of this name, if it takes these options of its own."""
    if not isinstance(name, str) or name not in catalog:
        raise unknown("algorithm", name, catalog)
    parameters = inspect.signature(catalog[name]).parameters
    own = {key: p.default for key, p in parameters.items() if p.kind is p.KEYWORD_ONLY}
    for option in options:
        if option not in own:
            raise ValueError(f"{name}: {unknown('option', option, [*own, 'alpha', 'seed'])}")
    for option, default in own.items():
        if default is inspect.Parameter.empty and option not in options:
            raise ValueError(f"{name} needs the option {option}")
    check_values(**options)
    return catalog[name]
