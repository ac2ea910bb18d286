"""Options are checked here, before any work, so that the layers below can trust them."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from numbers import Integral, Real
from typing import Any

import numpy as np

from distmb.data.messages import unknown
from distmb.data.rows.design import OPTIONS as DESIGN
from distmb.data.rows.design import Design
from distmb.front.problem import READING, RUNNING
from distmb.learners.catalog import LEARNERS, NEED_THE_ROWS

Rule = tuple[Callable[[Any], bool], str]


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool)


def _whole(least: int) -> Rule:
    return (
        lambda value: _number(value) and isinstance(value, Integral) and int(value) >= least,
        f"a whole number, {least} or more",
    )


def _or_inf(rule: Rule) -> Rule:
    return (
        lambda value: (_number(value) and value == math.inf) or rule[0](value),
        f"{rule[1]}, or inf",
    )


_LEVEL: Rule = lambda value: _number(value) and 0 < value < 1, "between 0 and 1"
_SHARE: Rule = lambda value: _number(value) and 0 <= value <= 1, "from 0 to 1"
_SWITCH: Rule = lambda value: isinstance(value, bool | np.bool_), "True or False"

# An option that means something else to one algorithm is listed under both their names.
RULES: dict[str, Rule] = {
    "alpha": _LEVEL,
    "alpha_reg": _LEVEL,
    "bootstrap": _whole(0),
    "budget": _or_inf(_whole(0)),
    "effort": (lambda value: _number(value) and 0 < value <= 1000, "above 0 and at most 1000"),
    "fbed: k": _or_inf(_whole(0)),
    "interleaved": _SWITCH,
    "kiamb: k": _SHARE,
    "koller-sahami: k": _whole(0),
    "lam": _SHARE,
    "max_condition_size": _whole(0),
    "n_keep": _whole(1),
    "refine": _SWITCH,
    "score": (lambda value: str(value).lower() in ("bdeu", "mit"), "'bdeu' or 'mit'"),
    "seed": _whole(0),
    "symmetry": _SWITCH,
    "test": (callable, "a function (frame, x, y, given) that returns a p-value"),
    "top_up": _SWITCH,
}


def check_values(**options: Any) -> None:
    """None stands for the default."""
    for name, value in options.items():
        if value is not None:
            _check(name, value)


def check_learning(algorithm: str = "hybrid", **options: Any) -> None:
    """Refuse what `distmb.learn` would, for callers that have work to do before they call it."""
    common = {"alpha", "seed", "knowledge", "bootstrap", *DESIGN, *RUNNING}
    _, options = choose_score(algorithm, options.pop("score", None), options)
    choose_algorithm(algorithm, LEARNERS, {k: v for k, v in options.items() if k not in common})
    check_values(**options)
    Design.of(options)


def choose_score(algorithm: str, score: Any, own: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The kind of score, and the algorithm's options, since two have a `score` of their own."""
    if score is None or score in ("flexible", "linear"):
        return score or "flexible", own
    if algorithm not in ("dmb", "rpdmb"):
        raise unknown("score", score, ("flexible", "linear"))
    return "flexible", own | {"score": score}


def _check(name: str, value: Any) -> None:
    if name in RULES and not RULES[name][0](value):
        raise ValueError(f"{name} must be {RULES[name][1]}, not {value!r}")


def choose_algorithm(
    name: str,
    catalog: Mapping[str, Callable[..., Any]],
    options: Mapping[str, Any],
    stand_in: bool = False,
) -> Callable[..., Any]:
    """The algorithm of this name, if it takes these options of its own.

    `stand_in` says that an Oracle or a user's test answers in place of the rows.
    """
    if not isinstance(name, str) or name not in catalog:
        raise unknown("algorithm", name, catalog)
    if stand_in and name in NEED_THE_ROWS:
        raise ValueError(f"{name} needs a table and the built-in tests; try ipc-mb")
    own = _own_options(catalog[name])
    for option, value in options.items():
        if option not in own:
            known = [*own, "alpha", "score", "seed", "knowledge", *DESIGN, *READING, *RUNNING[:-1]]
            raise ValueError(f"{name}: {unknown('option', option, known)}")
        if value is not None or own[option] is not None:
            _check(option if option in RULES else f"{name}: {option}", value)
    for option, default in own.items():
        if default is inspect.Parameter.empty and option not in options:
            raise ValueError(f"{name} needs the option {option} (--set {option}=...)")
    return catalog[name]


@cache
def _own_options(algorithm: Callable[..., Any]) -> dict[str, Any]:
    """Its keyword-only parameters and their defaults; and those of what it passes `**own` to."""
    parameters = inspect.signature(algorithm).parameters.values()
    own = {p.name: p.default for p in parameters if p.kind is p.KEYWORD_ONLY}
    if isinstance(algorithm, partial) and any(p.kind is p.VAR_KEYWORD for p in parameters):
        return _own_options(algorithm.args[0]) | own
    return own
