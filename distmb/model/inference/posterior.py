"""Send each row to the cheapest method that is right for it."""

from __future__ import annotations

import warnings
from collections.abc import Callable

import numpy as np

from distmb.data.grid import is_blank
from distmb.data.messages import DataWarning
from distmb.model.inference.elimination import eliminate
from distmb.model.inference.query import Columns, Parameters, Query, ask
from distmb.model.inference.sampling import given_blanket, simulate
from distmb.parameters.families import Linear


def posterior(
    model: Parameters, target: str, read: Callable[[str], np.ndarray], rows: int
) -> np.ndarray:
    """The target's level probabilities, or its mean and variance, with a column for each row."""
    result = np.full((model.sizes[target] or 2, rows), np.nan)
    if not rows:
        return result
    query = ask(model, target, read, rows)

    def anywhere(masks: Columns, wanted: Callable[[str], object]) -> np.ndarray:
        chosen = (mask for name, mask in masks.items() if wanted(name))
        return np.logical_or.reduce([np.zeros(rows, bool), *chosen])

    def fill(method: Callable[[Query], np.ndarray], chosen: np.ndarray) -> None:
        chosen = np.flatnonzero(chosen & np.isnan(result[0]))
        if len(chosen):
            result[:, chosen] = method(query if len(chosen) == rows else query.take(chosen))

    continuous = anywhere(query.hidden, lambda name: not model.sizes[name])
    nonlinear = anywhere(query.active, lambda name: not isinstance(model.families[name], Linear))
    fill(_solve, ~nonlinear)
    fill(given_blanket, ~anywhere(query.hidden, lambda name: name != target))
    fill(eliminate, ~continuous)
    if (np.isnan(result[0]) & ~continuous).any():
        warnings.warn(
            "some rows have too many blanks to sum out exactly; their results come from sampling",
            DataWarning,
            stacklevel=2,
        )
    fill(simulate, np.ones(rows, bool))
    return result


def log_likelihood(model: Parameters, values: Columns) -> np.ndarray:
    """The log density of each row's known cells.

    For any value x of a blank cell, p(known) = p(known, x) / p(x | known). So blanks are filled
    in one variable at a time, which asks only for posteriors. Categorical variables go first:
    what is then left has one mode, and is Gaussian unless it has categorical children.
    """
    values = {name: column.copy() for name, column in values.items()}
    informative = model.informative({name: is_blank(values[name]) for name in values})
    total = np.zeros(len(next(iter(values.values()))))
    for name in sorted(model.families, key=lambda name: not model.sizes[name]):
        rows = np.flatnonzero(is_blank(values[name]) & informative[name])
        found = posterior(model, name, _reader(values, rows), len(rows))
        if model.sizes[name]:
            values[name][rows] = found.argmax(axis=0)
            total[rows] -= np.log(found.max(axis=0))
        else:
            values[name][rows] = found[0]
            total[rows] += 0.5 * np.log(2 * np.pi * found[1])
    for name, rows in informative.items():
        total[rows] += model.log_density(name, _reader(values, rows))
    return total


def _reader(values: Columns, rows: np.ndarray) -> Callable[[str], np.ndarray]:
    return lambda name: values[name][rows]


def _solve(query: Query) -> np.ndarray:
    from distmb.model.inference.gaussian import solve  # SciPy's solver is slow to import.

    return solve(query)
