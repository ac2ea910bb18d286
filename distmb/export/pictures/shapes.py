"""The shape of each curved relation in a fitted model.

A shape is the child's expected value as one parent runs through its usual range, with the other
parents held at typical values. A model keeps no rows, so both come from rows that it draws.
"""

from __future__ import annotations

from numbers import Real
from typing import NamedTuple

import numpy as np

from distmb.data.table import Column
from distmb.model.network import Model
from distmb.parameters.families import Continuous, Family, Linear, draw
from distmb.parameters.terms import Arrays

DRAWS = 400
POINTS = 25
USUAL = (0.02, 0.98)  # quantiles of the parent
VISIBLE = 0.05  # A bend or a turn that is a smaller share of the curve's height does not count.


class Shape(NamedTuple):
    """`heights` are at even steps from `first` to `last`, which are numbers or levels.

    `quantity` words what they are, and comes before the child's name.
    """

    first: float | str
    last: float | str
    heights: list[float]
    quantity: str
    turns: bool


def shapes_of(model: Model) -> dict[tuple[str, str, int], Shape]:
    """By source, target and lag. Straight relations, and those with no order, are left out."""
    columns = {column.name: column for column in model.columns}
    shapes, drawn = {}, None
    for row in model.edges.to_dict("records"):
        source, child, lag = columns[row["source"]], columns[row["target"]], row.get("lag", 0)
        family = model.families[child.name]
        if not _can_bend(source, child, family):
            continue
        drawn = drawn or _draw_rows(model)
        parent = f"{source.name} (t-{lag})" if lag else source.name
        held = {name: drawn[name].typical for name in family.parents}
        if shape := _shape(source, child, family, held | {parent: _steps(source, drawn[parent])}):
            shapes[source.name, child.name, lag] = shape
    return shapes


def _can_bend(source: Column, child: Column, family: Family) -> bool:
    if child.kind == "categorical" and len(child.levels) != 2:
        return False
    if source.kind == "continuous":
        return not isinstance(family, Linear)
    return source.kind == "ordinal" and len(source.levels) > 2


class _Values(NamedTuple):
    typical: np.ndarray
    low: float
    high: float


def _draw_rows(model: Model) -> dict[str, _Values]:
    ordinal = {column.name for column in model.columns if column.kind == "ordinal"}
    rng, even = np.random.default_rng(0), (np.arange(DRAWS) + 0.5) / DRAWS
    rows: dict[str, np.ndarray] = {}
    found = {}
    for name, family in model.families.items():
        values = draw(family, [rows[parent] for parent in family.parents], rng.permutation(even))
        rows[name] = values = (
            family.support.keep(values) if isinstance(family, Continuous) else values
        )
        if isinstance(family, Continuous) or name in ordinal:
            typical = np.sort(values)[DRAWS // 2]
        else:
            typical = np.bincount(values).argmax()
        found[name] = _Values(np.array([typical]), *np.quantile(values, USUAL))
    return found


def _steps(source: Column, values: _Values) -> np.ndarray:
    if source.levels:
        return np.arange(len(source.levels))
    first, last = _rounded(np.array([values.low, values.high]), 2)
    return np.linspace(first, last, POINTS)


def _shape(
    source: Column, child: Column, family: Family, parents: dict[str, np.ndarray]
) -> Shape | None:
    values = np.broadcast_arrays(*(parents[name] for name in family.parents))
    heights, quantity = _expected(child, family, values)
    visible = VISIBLE * np.ptp(heights)
    line = np.linspace(heights[0], heights[-1], len(heights))
    if not np.abs(heights - line).max() > visible > 1e-9 * np.abs(heights).max():
        return None
    rise = (heights - np.minimum.accumulate(heights)).max()
    fall = (np.maximum.accumulate(heights) - heights).max()
    steps = max(parents.values(), key=len)
    first, last = (
        map(str, (source.levels[0], source.levels[-1])) if source.levels else steps[[0, -1]]
    )
    return Shape(first, last, _rounded(heights, 3), quantity, bool(min(rise, fall) > visible))


def _expected(child: Column, family: Family, parents: Arrays) -> tuple[np.ndarray, str]:
    if isinstance(family, Continuous):
        heights, quantity = family.mean(parents), "Mean of"
    elif len(child.levels) == 2:
        heights, quantity = (
            family.distribution(parents)[..., 1],
            f"Chance of “{child.levels[1]}” in",
        )
    elif all(isinstance(level, Real) for level in child.levels):
        heights, quantity = family.distribution(parents) @ np.array(child.levels, float), "Mean of"
    else:
        heights = family.distribution(parents) @ np.arange(1, len(child.levels) + 1)
        quantity = f"Mean level (1 is “{child.levels[0]}”) of"
    return np.broadcast_to(heights, parents[0].shape), quantity


def _rounded(values: np.ndarray, digits: int) -> list[float]:
    """To so many digits of their range, which may be narrow beside their size."""
    places = digits - 1 - int(np.floor(np.log10(np.ptp(values) or 1)))
    return [round(value, places) for value in values.tolist()]
