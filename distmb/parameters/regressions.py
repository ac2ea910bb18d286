"""Fit a family by the score's own regression, and restate the result in the user's units."""

from __future__ import annotations

import numpy as np

from distmb.data import grid
from distmb.parameters.families import Binned, Family, Flexible, Graded, Linear, Logistic, Support
from distmb.parameters.noise import Gaussian, Noise, Shaped
from distmb.parameters.tables import marginal
from distmb.parameters.terms import AnyTerm, Curve, Product, Term
from distmb.stats import terms as shapes
from distmb.stats.regression import design as slots
from distmb.stats.regression import location_scale, logistic, noise
from distmb.stats.regression.responses import CATEGORY
from distmb.stats.statistics import TableStatistics

_KNOTS = np.linspace(-4, 4, 65)  # of a curve, in standard deviations


class Reader:
    """Turns the standardised terms of the design that was last built into terms on values."""

    def __init__(
        self, statistics: TableStatistics, parents: list[int], design: slots.Design
    ) -> None:
        self.table, self.terms, self.parents, self.design = (
            statistics.table,
            statistics.terms,
            parents,
            design,
        )
        self.names = tuple(statistics.names[u] for u in parents)
        self.rows, self.size, self.modifiers = design.sizes.tolist()

    def regression(self, weights: np.ndarray, intercept: np.ndarray) -> tuple[AnyTerm, ...]:
        """`weights` has a row for each of the design's terms, and a column for each output."""
        d = self.design
        ids, mean, sd = d.origin[: self.size, slots.TERM], d.mean[: self.size], d.sd[: self.size]
        weights = weights / sd[:, None]
        found = self.additive(ids, weights, intercept - mean @ weights)
        for k in np.flatnonzero(ids == slots.PRODUCT):
            left, right = (self._modifier(m) for m in d.origin[k, [slots.LEFT, slots.RIGHT]])
            found.append(Product(left, right, weights[k]))
        return tuple(found)

    def additive(
        self, ids: np.ndarray, weights: np.ndarray, intercept: np.ndarray
    ) -> list[AnyTerm]:
        """The constant, and one term for each parent. The weights are on the terms' own codes."""
        found: list[AnyTerm] = []
        for position, u in enumerate(self.parents):
            own = (ids != slots.PRODUCT) & (self.terms.variable[ids] == u)
            if not own.any():
                continue
            term = self._term(position, ids[own], weights[own], 0.0)
            if isinstance(term, Curve) and len(term.knots) == 2:  # A straight line.
                intercept = intercept + term.values[0] - term.knots[0] * term.slopes
                term = Term((position,), term.slopes)
            found.append(term)
        return [Term((), intercept), *found]

    def _modifier(self, m: int) -> Term | Curve:
        d = self.design
        position = self.parents.index(self.terms.variable[d.modifier_term[m]])
        weight = np.array([[1 / d.modifier_sd[m]]])
        return self._term(
            position, d.modifier_term[m : m + 1], weight, -d.modifier_mean[m] * weight[0]
        )

    def _term(
        self, position: int, ids: np.ndarray, weights: np.ndarray, offset: np.ndarray | float
    ) -> Term | Curve:
        u = self.parents[position]
        if levels := self.table.levels[u]:
            return Term(
                (position,),
                self._heights(u, ids, np.arange(levels, dtype=float)) @ weights + offset,
            )
        scale, shape = self.table.scale(u), self.terms.shape[ids]
        straight = shape == (shapes.VALUE if scale.is_warped else shapes.LINE)
        codes = scale.codes[[0, -1]]
        if not straight.all():
            inner = self.terms.mean[u] + self.terms.sd[u] * _KNOTS
            codes = np.unique(np.append(scale.codes, np.rint(inner).clip(*codes)))
        # Past the data, only the straight part goes on.
        rise = 2 * grid.HALF_RANGE / (scale.values[-1] - scale.values[0])
        values = self._heights(u, ids, codes) @ weights + offset
        knots, first = np.unique(np.interp(codes, scale.codes, scale.values), return_index=True)
        slopes = rise * weights[straight].sum(axis=0)
        if not straight.all():  # Among curves, a line's weight says little of the ends.
            slopes = slopes * 0
        return Curve(position, knots, values[first], slopes)

    def _heights(self, u: int, ids: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """What each of these terms is at each of these codes."""
        terms, scale, heights = self.terms, self.table.scale(u), []
        for shape, detail in zip(terms.shape[ids], terms.detail[ids], strict=True):
            if shape == shapes.INDICATOR:
                heights.append(codes == detail)
            elif shape == shapes.CURVE:
                heights.append(
                    shapes.CURVE_HEIGHT
                    * shapes.curve((codes - terms.mean[u]) / terms.sd[u], detail)
                )
            elif shape == shapes.VALUE:
                heights.append(np.interp(codes, scale.codes, grid.even_codes(scale)))
            else:
                heights.append(codes)
        return np.array(heights, float).T


def read_location_scale(
    statistics: TableStatistics,
    fit: location_scale.Fit,
    child: int,
    parents: list[int],
    form: int,
    values: np.ndarray,
) -> Linear | Flexible:
    d, scale = fit.design, statistics.table.scale(child)
    reader = Reader(statistics, parents, d)
    terms = reader.regression(d.weights[: reader.size, None].copy(), np.zeros(1))
    for k, u in enumerate(fit.effects.parents.tolist()):
        if u < 0:
            break
        terms += (Term((parents.index(u),), fit.effects.values[k, : fit.levels[u], None].copy()),)

    ends = slice(None) if form == location_scale.BY_CODE else [0, -1]
    knots, heights = (
        scale.values[ends],
        (scale.codes[ends] - d.mean[slots.RESPONSE]) / d.sd[slots.RESPONSE],
    )
    weights = fit.spread.weights[: reader.modifiers + 1] * (form != location_scale.STRAIGHT)
    centre, unit, width = fit.noise.found.tolist()
    cases = reader.rows * fit.terms.worth
    unit *= np.sqrt(cases / max(cases - reader.size - 1, 1))  # Fitted terms flatter the residuals.
    plain = [term for term in terms if isinstance(term, Term)]
    if len(knots) == 2 and len(plain) == len(terms) and not weights.any() and not width:
        per_height = (knots[1] - knots[0]) / (heights[1] - heights[0])
        constant = Term((), knots[0] + (plain[0].weights - heights[0]) * per_height)
        others = (Term(term.positions, term.weights * per_height) for term in plain[1:])
        return Linear(
            reader.names, (constant, *others), float(unit * per_height), Support.of(values)
        )

    used = np.flatnonzero(weights[:-1])
    by_code = (weights[used] / d.modifier_sd[used])[:, None]
    spread = reader.additive(d.modifier_term[used], by_code, -d.modifier_mean[used] @ by_code)
    shape: Noise = Gaussian(unit)
    if width:
        residuals = (fit.spread.scaled if weights.any() else d.residuals)[: reader.rows]
        shares = fit.noise.shares.astype(float)
        shape = Shaped(
            centre,
            noise.SQUEEZE * unit,
            shares / shares.sum(),
            float(residuals.min()),
            float(residuals.max()),
        )
    by_mean = float(weights[-1]), float(fit.spread.fitted_sd[0])
    return Flexible(
        reader.names, terms, knots, heights, tuple(spread), by_mean, shape, Support.of(values)
    )


def read_logistic(
    statistics: TableStatistics,
    fit: logistic.Fit,
    child: int,
    parents: list[int],
    values: np.ndarray,
) -> Family:
    table, scored = statistics.table, statistics.as_child(child)
    reader, classes = Reader(statistics, parents, fit.design), fit.responses.classes[scored]
    size, bounds, levels = reader.size, fit.responses.bounds[scored, :classes], table.levels[child]
    if table.columns[child].kind == "categorical":
        if fit.responses.kind[scored] == CATEGORY:
            each = fit.parameters[: classes * (size + 1)].reshape(classes, size + 1).T
        else:
            each = np.column_stack(
                [np.zeros(size + 1), np.append(fit.parameters[:size], -fit.parameters[size])]
            )
        # Levels that share the last class share its probability, as they do the rows.
        class_of = np.full(levels, classes - 1)
        class_of[bounds] = np.arange(classes)
        shares = marginal(table.codes[child], levels, fit.terms.worth)
        within = np.log(shares / np.bincount(class_of, shares)[class_of])
        return Logistic(
            reader.names, reader.regression(each[:-1, class_of], each[-1, class_of] + within)
        )

    terms = reader.regression(fit.parameters[:size, None].copy(), np.zeros(1))
    cuts = fit.parameters[size] + np.append(
        0, np.exp(fit.parameters[size + 1 : size + classes - 1]).cumsum()
    )
    if levels:
        # A level that has no class of its own gets a cut between those around it.
        below = marginal(table.codes[child], levels, fit.terms.worth).cumsum()[:-1]
        odds = np.log(below / (1 - below))
        known = odds[bounds[:-1]]
        cuts = np.interp(odds, known, cuts) + odds - odds.clip(known[0], known[-1])
        return Graded(reader.names, terms, cuts + 1e-9 * np.arange(len(cuts)))
    seen = fit.terms.codes[scored] != grid.MISSING
    which, ascending = np.sort(bounds.searchsorted(table.codes[child][seen])), np.sort(values[seen])
    starts = which.searchsorted(np.arange(classes))
    lows, highs = ascending[starts], np.maximum.reduceat(ascending, starts)
    means = (np.add.reduceat(ascending, starts) / np.bincount(which)).clip(lows, highs)
    return Binned(
        Graded(reader.names, terms, cuts + 1e-9 * np.arange(len(cuts))),
        lows,
        means,
        highs,
        Support.of(values),
    )
