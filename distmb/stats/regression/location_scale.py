"""The regression of a continuous child: a mean and a spread that follow the parents, and noise.

A parent of many levels has a shrunken effect for each, as in a mixed model, in place of indicators.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MAX_LEVELS, Table
from distmb.jit import helper, vectorised
from distmb.stats.partial_correlation import NO_CURVES, PAYING_CURVES
from distmb.stats.regression.design import (
    MODIFIERS,
    MOST_MODIFIERS,
    RESPONSE,
    ROWS,
    TERMS,
    Design,
    build,
    design_of,
    least_squares,
)
from distmb.stats.regression.noise import Noise, best_likelihood, gaussian_likelihood, new_noise
from distmb.stats.regression.responses import Responses, responses_of
from distmb.stats.regression.vectors import add_scaled, dot, exp, f32, fill, standardise
from distmb.stats.routines import Bound
from distmb.stats.terms import Terms, terms_of
from distmb.stats.workspace import Workspace

# The forms of the model: straight and Gaussian; or flexible, in the child's codes or its values.
STRAIGHT, BY_CODE, BY_VALUE = range(3)
MOST_EFFECTS = 6  # parents of many levels
FEW_LEVELS = 8  # up to so many, a parent has indicators
SPREAD_LIMIT = 2.5  # on the log of the spread, either way
_BACKFITS = 6
_SPREAD_STEPS = 6


class Effects(NamedTuple):
    """Shrunken effects, with a row for each parent of many levels."""

    parents: np.ndarray  # padded with -1
    values: np.ndarray
    sums: np.ndarray  # scratch, by level
    counts: np.ndarray


class Spread(NamedTuple):
    """The log of the noise's scale: a weight for each modifier, and a last for the fitted mean."""

    weights: np.ndarray
    fitted_sd: np.ndarray  # one number
    logs: np.ndarray
    soft_fitted: np.ndarray
    scaled: np.ndarray  # the residuals, each over its spread
    sizes: np.ndarray


class Fit(NamedTuple):
    """The routine's state, from which `fit` reads the model. Units are the child's deviation."""

    terms: Terms
    levels: np.ndarray
    responses: Responses
    design: Design
    effects: Effects
    spread: Spread
    noise: Noise
    others: np.ndarray  # scratch: the parents that have terms
    adjusted: np.ndarray


def location_scale(workspace: Workspace, table: Table) -> Bound:
    """Given a form for x, it returns the log-likelihood of the child's codes, less all costs."""
    rows = table.rows
    effects = Effects(
        np.empty(MOST_EFFECTS + 1, np.int64),
        np.empty((MOST_EFFECTS, MAX_LEVELS)),
        np.empty(MAX_LEVELS),
        np.empty(MAX_LEVELS),
    )
    state = Fit(
        workspace.shared(terms_of, table),
        np.where(table.is_kind("categorical"), table.levels, 0),
        workspace.shared(responses_of, table),
        design_of(workspace, table),
        effects,
        Spread(np.empty(MOST_MODIFIERS + 1), np.empty(1), *np.empty((4, rows), f32)),
        new_noise(rows),
        np.empty(len(table.columns), np.int64),
        np.empty(rows, f32),
    )
    return workspace.bind(_fit, state)


def _fit(
    state: Sequence[Fit], form: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    s = state[0]
    d, worth, many, few = s.design, s.terms.worth, 0, 0
    for i in range(len(parents)):
        v = parents[i]
        if s.levels[v] > FEW_LEVELS and many < MOST_EFFECTS and not s.terms.blank_pattern[v]:
            s.effects.parents[many] = v
            many += 1
        else:
            s.others[few] = v
            few += 1
    s.effects.parents[many] = -1
    by_value = int(form == BY_VALUE)
    cost = build(
        d, child, s.others[:few], NO_CURVES if form == STRAIGHT else PAYING_CURVES, by_value
    )
    rows = d.sizes[ROWS]
    if cost == math.inf:
        return -math.inf, 1, rows
    if many:
        cost += _fit_effects(s, many)

    sd = d.sd[RESPONSE]
    residuals, step = d.residuals[:rows], s.responses.step[child, by_value] / sd
    change = _fit_spread(s.spread, d, worth) if form != STRAIGHT else math.inf
    best = -math.inf
    # With the spread first, and again if it wins, so that the noise left in the state is the best.
    for turn in range(3):
        with_spread = turn != 1
        if with_spread and change == math.inf:
            continue
        if form == STRAIGHT:
            best = gaussian_likelihood(s.noise, residuals, step, worth)
            break
        found = best_likelihood(
            s.noise, s.spread.scaled[:rows] if with_spread else residuals, step, worth
        )
        found -= change if with_spread else 0.0
        if turn == 1 and found >= best:
            best = found
            for k in range(len(s.spread.weights)):
                s.spread.weights[k] = 0.0
            break
        best = found if found > best else best
    per_case = s.responses.log_slope[child] * by_value - math.log(sd)
    effort = rows * (12 + d.sizes[TERMS] + 12 * many) // 64
    return best + rows * worth * per_case - cost, effort, rows


@helper
def _fit_effects(s: Fit, many: int) -> float:
    """Fit the effects and the other terms in turn. Returns the effects' cost in likelihood."""
    d, e = s.design, s.effects
    rows, size, worth = d.sizes[ROWS], d.sizes[TERMS], s.terms.worth
    residuals, adjusted, kept = d.residuals[:rows], s.adjusted[:rows], d.kept
    fill(adjusted, 0.0)
    add_scaled(adjusted, 1.0, d.x[RESPONSE][:rows])
    occam = shrinkage = 0.0
    for sweep in range(_BACKFITS if size or many > 1 else 1):
        occam = shrinkage = 0.0
        for k in range(many):
            codes, levels, values = s.terms.codes[e.parents[k]], s.levels[e.parents[k]], e.values[k]
            for level in range(levels):
                e.sums[level] = e.counts[level] = 0.0
                values[level] = values[level] if sweep else 0.0
            squares = 0.0
            for i in range(rows):
                level = codes[kept[i]]
                own = residuals[i] + values[level]
                e.sums[level] += own * worth
                e.counts[level] += worth
                squares += own * own * worth
            ratio = _variance_ratio(e.sums[:levels], e.counts[:levels], squares, rows * worth)
            for level in range(levels):
                effect = e.sums[level] * ratio / (1 + e.counts[level] * ratio)
                e.sums[level], values[level] = effect - values[level], effect
                occam += math.log1p(e.counts[level] * ratio) / 2
                shrinkage += effect * effect / ratio
            for i in range(rows):
                residuals[i] -= e.sums[codes[kept[i]]]
                adjusted[i] -= e.sums[codes[kept[i]]]
        least_squares(d.x, d.factor, adjusted, d.weights[:size], residuals)
    cases, left = rows * worth, dot(residuals, residuals) * worth + 1e-9
    return occam + cases / 2 * math.log1p(shrinkage / left) + many * math.log(cases) / 2


@helper
def _variance_ratio(sums: np.ndarray, counts: np.ndarray, squares: float, cases: float) -> float:
    """The effects' variance over the noise's, by the analysis of variance."""
    between = used = spread = 0.0
    for level in range(len(sums)):
        if counts[level]:
            between += sums[level] ** 2 / counts[level]
            used += 1
            spread += counts[level] ** 2 / cases
    within = (squares - between + 1e-6 * cases) / (cases - used + 1)
    ratio = (between / within - used + 1) / (cases - spread + 1e-9)
    return ratio if ratio > 1e-6 else 1e-6


@helper
def _fit_spread(spread: Spread, d: Design, worth: float) -> float:
    """Let the residuals' size follow the modifiers that pay, the best first.

    Returns the cost, which includes the change of scale; or infinity if none pays.
    """
    rows, count = d.sizes[ROWS], d.sizes[MODIFIERS]
    residuals, logs, fitted = d.residuals[:rows], spread.logs[:rows], spread.soft_fitted[:rows]
    scaled, sizes, price = spread.scaled[:rows], spread.sizes[:rows], math.log(rows * worth) / 2 + 1
    for k in range(count + 1):
        spread.weights[k] = 0.0
    spread.fitted_sd[0] = _soft_fitted(d.x[RESPONSE][:rows], residuals, fitted)
    fill(logs, 0.0)
    used, total = 0, 0.0
    for step in range(_SPREAD_STEPS + 1):
        total = _rescale(residuals, logs, scaled, sizes)
        variation = standardise(sizes)
        best, best_net, best_slope = -1, 0.5, 0.0
        for k in range(count + 1 if step < _SPREAD_STEPS else 0):
            slope = dot(sizes, d.modifiers[k] if k < count else fitted) / rows
            net = rows * worth * slope * slope / 2 - (0.0 if spread.weights[k] else price)
            if net > best_net:
                best, best_net, best_slope = k, net, slope
        if best < 0:
            break
        used += not spread.weights[best]
        weight = best_slope * variation[1] / variation[0]
        spread.weights[best] += weight
        add_scaled(logs, weight, d.modifiers[best] if best < count else fitted)
    return used * price + worth * total if used else math.inf


@vectorised
def _soft_fitted(y: np.ndarray, residuals: np.ndarray, out: np.ndarray) -> float:
    """The fitted mean in its own deviations, bent to stay within 2.5. Returns that deviation."""
    for i in range(len(out)):
        out[i] = y[i] - residuals[i]
    sd = math.sqrt(dot(out, out) / len(out)) + 1e-3
    for i in range(len(out)):
        out[i] = soften(out[i] * f32(1 / sd))
    return sd


@helper
def soften(z: np.ndarray) -> np.ndarray:
    return z / np.sqrt(f32(0.7) + f32(0.16) * z * z)


@vectorised
def _rescale(
    residuals: np.ndarray, logs: np.ndarray, scaled: np.ndarray, sizes: np.ndarray
) -> float:
    """Divide by the spread, and note each size, with outliers capped. Returns the sum of logs."""
    total, mean, limit = f32(0), f32(0), f32(SPREAD_LIMIT)
    for i in range(len(residuals)):
        log = limit if logs[i] > limit else -limit if logs[i] < -limit else logs[i]
        scaled[i] = residuals[i] * exp(-log)
        total += log
        mean += abs(scaled[i])
    cap = f32(5) * mean / f32(len(residuals))
    for i in range(len(residuals)):
        sizes[i] = abs(scaled[i]) if abs(scaled[i]) < cap else cap
    return float(total)
