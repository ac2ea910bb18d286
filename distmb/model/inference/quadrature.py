"""Posteriors where one continuous cell is hidden, by adaptive numerical integration.

The midpoint rule runs over a coordinate in which the variable's own family is well spread out, even
if it has point masses. Cells that may hold much of the posterior are then cut in three, again and
again, which finds every peak, however narrow.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.model.inference.query import Effort, Query, Weighted
from distmb.parameters.families import LOG_SQRT_2PI, Binned, Flexible, Linear, Logistic
from distmb.parameters.gibbs import gaussian_conditional, log_weights

_MOST_ROUNDS = 16
_SMOOTH_SHARE = 0.3  # The rule is exact for a smooth peak that is no narrower than its cells.
_CELLS_A_CLASS = 8  # A class of several values starts with a grid's cells over this.


class _Cells(NamedTuple):
    """Arrays of cells by rows."""

    centres: np.ndarray
    widths: np.ndarray
    values: np.ndarray
    heights: np.ndarray  # the log of the integrand at the centre


def integrate(query: Query, effort: Effort) -> Weighted:
    """Every row hides the same one variable."""
    (name,) = query.hidden
    families = [query.model.families[child] for child in query.model.touching[name]]
    is_smooth = all(isinstance(family, Linear | Logistic) for family in families)
    largest = _SMOOTH_SHARE if is_smooth and not query.as_sampled else effort.largest_share
    cells = _evaluate(query, name, *_first_grid(query, name, effort))
    rows, finished = np.arange(query.rows), []
    for _ in range(_MOST_ROUNDS):
        bounds = _upper_bounds(cells)
        coarse = bounds.max(axis=0) > largest * bounds.sum(axis=0)
        if not coarse.any():
            break
        finished.append((rows[~coarse], _Cells(*(array[:, ~coarse] for array in cells))))
        rows, cells = rows[coarse], _Cells(*(array[:, coarse] for array in cells))
        cells = _cut(query.take(rows), name, cells, bounds[:, coarse], effort.grid // 4)
    finished.append((rows, cells))

    values = np.zeros((len(cells.values), query.rows))
    logs = np.full(values.shape, -np.inf)
    for rows, cells in finished:
        values[: len(cells.values), rows] = cells.values
        logs[: len(cells.values), rows] = cells.heights + np.log(cells.widths)
    found = {u: values if u == name else query.values[u][None] for u in query.targets}
    return Weighted(np.arange(query.rows), found, logs)


def _first_grid(query: Query, name: str, effort: Effort) -> tuple[np.ndarray, np.ndarray]:
    """Centres and widths, each as one column."""
    if isinstance(family := query.model.families[name], Binned):
        counts = np.where(family.lows < family.highs, effort.grid // _CELLS_A_CLASS, 1)
        widths = (1 / counts).repeat(counts)
        return (widths.cumsum() - widths / 2)[:, None], widths[:, None]
    centres, width = np.linspace(-effort.reach, effort.reach, effort.grid, retstep=True)
    return centres[:, None], np.full((effort.grid, 1), width)


def _evaluate(query: Query, name: str, centres: np.ndarray, widths: np.ndarray) -> _Cells:
    model, family = query.model, query.model.families[name]
    parents, children = [query.values[u] for u in family.parents], query.families_of(name)
    if isinstance(family, Binned):  # The coordinate is the class, plus the place within it.
        which = centres.astype(np.intp)
        values = family.value_in(which, centres - which)
        heights, children = family.classes.log_density(which, parents), children[1:]
    elif isinstance(family, Flexible):  # It is the normal score.
        values = family.at_score(parents, centres)
        heights, children = -0.5 * centres**2 - LOG_SQRT_2PI, children[1:]
    else:  # It is in standard deviations of the product of the linear families.
        linear = [child for child in children if isinstance(model.families[child], Linear)]
        mean, sd = gaussian_conditional(model, query.values, name, linear, query.active)
        values = mean + sd * centres
        heights = np.log(sd) + log_weights(model, query.values, name, values, [name], {})
        children = children[1:]
    if query.as_sampled:
        assert isinstance(family, Linear | Flexible | Binned)
        values = family.support.keep(values)
    heights = heights + log_weights(model, query.values, name, values, children, query.active)
    return _Cells(*np.broadcast_arrays(centres, widths, values, heights))


def _upper_bounds(cells: _Cells) -> np.ndarray:
    """About the most that each cell may hold, relative to the others."""
    padded = np.pad(cells.heights, ((1, 1), (0, 0)), "edge")
    before, here, after = padded[:-2], padded[1:-1], padded[2:]
    # A parabola's peak tops the highest point on a grid by an eighth of the larger drop, at most.
    is_peak = here >= np.maximum(before, after)
    peaks = here + is_peak * (here - np.minimum(before, after)) / 8
    bounds = peaks.copy()
    np.maximum(bounds[1:], peaks[:-1], out=bounds[1:])
    np.maximum(bounds[:-1], peaks[1:], out=bounds[:-1])
    return np.exp(bounds - bounds.max(axis=0)) * cells.widths


def _cut(query: Query, name: str, cells: _Cells, bounds: np.ndarray, count: int) -> _Cells:
    """Cut the cells with the largest bounds in three, and keep all in order."""
    chosen = np.argsort(-bounds, axis=0, kind="stable")[:count]
    centres = np.take_along_axis(cells.centres, chosen, axis=0)
    thirds = np.take_along_axis(cells.widths, chosen, axis=0) / 3
    np.put_along_axis(cells.widths, chosen, thirds, axis=0)
    sides = np.vstack([centres - thirds, centres + thirds])
    added = _evaluate(query, name, sides, np.vstack([thirds, thirds]))
    joined = _Cells(*map(np.vstack, zip(cells, added, strict=True)))
    order = joined.centres.argsort(axis=0, kind="stable")
    return _Cells(*(np.take_along_axis(array, order, axis=0) for array in joined))
