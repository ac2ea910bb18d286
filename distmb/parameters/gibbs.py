"""One step of Gibbs sampling: draw a variable's hidden cells afresh, given everything else."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from distmb.parameters.families import Linear, draw, log_sum_exp, pick
from distmb.parameters.joint import Columns, Parameters

MOST_LEVELS = 32  # are all weighed; of more, only some are tried
TRIES = 7
_BATCH_CELLS = 2**19


class Conditional(NamedTuple):
    """Values that a variable may take, and their probabilities: the first axis is the points."""

    points: np.ndarray
    probabilities: np.ndarray


def redraw(
    model: Parameters,
    values: Columns,
    name: str,
    rows: np.ndarray,
    rng: np.random.Generator,
    inactive: Mapping[str, np.ndarray],
    coldness: float = 1.0,
) -> None:
    """Replace these rows of `values[name]`. A family does not count in its `inactive` rows.

    With a `coldness` below 1, a variable of few levels is drawn more evenly than it should be.
    """
    children = model.touching[name]
    scope = {other for child in children for other in model.scope(child)}
    widest = max(map(model.cost, children))
    step = _BATCH_CELLS // (min(model.sizes[name] or TRIES, MOST_LEVELS) * widest) + 1
    for start in range(0, len(rows), step):
        batch = rows[start : start + step]
        local = {other: values[other][batch] for other in scope}
        active = {child: ~inactive[child][batch] for child in children if child in inactive}
        if all(isinstance(model.families[child], Linear) for child in children):
            mean, sd = gaussian_conditional(model, local, name, children, active)
            values[name][batch] = mean + sd * rng.standard_normal(len(batch))
            continue
        points, probabilities = conditional(model, local, name, children, active, rng, coldness)
        chosen = pick(probabilities, rng.random(len(batch)))
        values[name][batch] = np.broadcast_to(points, probabilities.shape)[
            chosen, np.arange(len(batch))
        ]


def conditional(
    model: Parameters,
    values: Columns,
    name: str,
    children: list[str],
    active: Mapping[str, np.ndarray],
    rng: np.random.Generator,
    coldness: float = 1.0,
) -> Conditional:
    """Every level; or else the present value and some draws from the variable's own family.

    Choosing among those by the children's likelihood leaves the posterior as it is (Andrieu,
    Doucet and Holenstein 2010), whatever the families' form.
    """
    present = values[name]
    if 0 < model.sizes[name] <= MOST_LEVELS:
        points = np.arange(model.sizes[name]).reshape(-1, *[1] * present.ndim)
    else:
        family = model.families[name]
        tries = draw(
            family, [values[u] for u in family.parents], rng.random((TRIES, *present.shape))
        )
        points, coldness = np.concatenate([present[None], tries]), 1.0
        children = [child for child in children if child != name]
    logs = coldness * log_weights(model, values, name, points, children, active)
    return Conditional(points, np.exp(logs - log_sum_exp(logs)))


def log_weights(
    model: Parameters,
    values: Columns,
    name: str,
    points: np.ndarray,
    children: list[str],
    active: Mapping[str, np.ndarray],
) -> np.ndarray:
    """The log density that these families give, were the variable at each of the points."""
    logs, trial = np.zeros((len(points), *values[name].shape)), values | {name: points}
    for child in children:
        density = model.log_density(child, trial.__getitem__)
        is_partial = child in active and not active[child].all()
        logs += np.where(active[child], density, 0) if is_partial else density
    return logs


def gaussian_conditional(
    model: Parameters,
    values: Columns,
    name: str,
    children: list[str],
    active: Mapping[str, np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the standard deviation that these linear families give to a variable."""
    precision, pull = np.zeros(values[name].shape), np.zeros(values[name].shape)
    for child in children:
        family = model.families[child]
        assert isinstance(family, Linear)
        # Its own family always counts a little, so that no row is left without any.
        share = np.maximum(active.get(child, True), 1e-2 * (child == name))
        rate = family.gradient(child).get(name, 0)
        precision += share * rate**2
        pull -= share * rate * family.residual(values[child], [values[u] for u in family.parents])
    return values[name] + pull / precision, 1 / np.sqrt(precision)
