"""Logistic regression: multinomial for a category, and by cumulative odds for ordered classes.

Both are fitted by L-BFGS (Nocedal 1980), with the design's Gram matrix as the first guess at the
curvature. A Gaussian prior on each weight keeps a class that can be told exactly from running away.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MAX_LEVELS, Table
from distmb.jit import helper, vectorised
from distmb.stats.partial_correlation import MOST_TERMS
from distmb.stats.regression.design import (
    MOST_PRODUCTS,
    PRODUCT,
    RESPONSE,
    ROWS,
    TERM,
    TERMS,
    Design,
    build,
    design_of,
)
from distmb.stats.regression.responses import CATEGORY, MOST_CLASSES, Responses, responses_of
from distmb.stats.regression.vectors import add_scaled, dot, exp, f32, fill, solve, sum_of_logs
from distmb.stats.routines import Bound
from distmb.stats.terms import INDICATOR, Terms, terms_of
from distmb.stats.workspace import Workspace

_MEMORY = 6  # steps that L-BFGS remembers
_USUAL_STEPS, _MOST_STEPS = 12, 60
_MOST_PARAMETERS = (MOST_TERMS + MOST_PRODUCTS + 1) * MOST_CLASSES
_SLOPE_SD = 10.0  # the prior's, in log odds for one standard deviation of a term
# The slots of `Fit.options`: the prior's deviation for a level's effect, and the gain in nats
# below which a step is not worth taking.
LEVEL_SD, TOLERANCE = range(2)


class _Classes(NamedTuple):
    of_case: np.ndarray
    counts: np.ndarray
    of_level: np.ndarray  # scratch


class _History(NamedTuple):
    """The last steps of L-BFGS, and how each changed the gradient."""

    steps: np.ndarray
    changes: np.ndarray
    curvatures: np.ndarray
    shares: np.ndarray  # scratch


class Fit(NamedTuple):
    """The routine's state, from which `fit` reads the model.

    For a category, `parameters` holds each class's weights and then its intercept. For ordered
    classes it holds the weights, the first cut, and the log of each gap between cuts.
    """

    terms: Terms
    responses: Responses
    design: Design
    options: np.ndarray
    parameters: np.ndarray
    cuts: np.ndarray
    classes: _Classes
    history: _History
    ridge: np.ndarray
    trial: np.ndarray
    gradient: np.ndarray
    direction: np.ndarray
    scores: np.ndarray  # for each class and case
    by_case: np.ndarray  # scratch
    by_cut: np.ndarray


def logistic(workspace: Workspace, table: Table) -> Bound:
    """Called with a choice of curves for x, it gives the log-likelihood less all costs."""
    rows, room = table.rows, _MOST_PARAMETERS
    state = Fit(
        workspace.shared(terms_of, table),
        workspace.shared(responses_of, table),
        design_of(workspace, table),
        options=np.array([3.0, 0.05]),
        parameters=np.empty(room),
        cuts=np.empty(MOST_CLASSES),
        classes=_Classes(
            np.empty(rows, np.uint8), np.empty(MOST_CLASSES), np.empty(MAX_LEVELS, np.uint8)
        ),
        history=_History(
            np.empty((_MEMORY, room)),
            np.empty((_MEMORY, room)),
            np.empty(_MEMORY),
            np.empty(_MEMORY),
        ),
        ridge=np.empty(MOST_TERMS + MOST_PRODUCTS),
        trial=np.empty(room),
        gradient=np.empty(room),
        direction=np.empty(room),
        scores=np.empty((MOST_CLASSES, rows), f32),
        by_case=np.empty((3, rows), f32),
        by_cut=np.empty((2, MOST_CLASSES + 1)),
    )
    return workspace.bind(_fit, state)


def _fit(
    state: Sequence[Fit], curves: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    s = state[0]
    d, classes = s.design, s.responses.classes[child]
    cost = build(d, child, parents, curves, 0)
    rows, size = d.sizes[ROWS], d.sizes[TERMS]
    if cost == math.inf or classes < 2:
        return -math.inf, 1, rows
    nominal = s.responses.kind[child] == CATEGORY
    _classify(s, child, nominal)
    for k in range(size):
        term = d.origin[k, TERM]
        level = term != PRODUCT and s.terms.shape[term] == INDICATOR
        s.ridge[k] = 1 / (s.options[LEVEL_SD] * d.sd[k] if level else _SLOPE_SD) ** 2
    count = _start(s, classes, nominal)
    loss, passes = _minimise(s, classes, nominal, count)
    if nominal:
        cost *= _classes_that_count(s, classes)
    return -loss - cost, passes * rows * (size + 12) * (classes if nominal else 2) // 512, rows


@helper
def _classify(s: Fit, child: int, nominal: bool) -> None:
    codes, bounds, classes = (
        s.terms.codes[child],
        s.responses.bounds[child],
        s.responses.classes[child],
    )
    of_case, counts, of_level = s.classes
    for level in range(len(of_level) if nominal else 0):
        of_level[level] = classes - 1
    for c in range(classes):
        counts[c] = 0.0
        if nominal:
            of_level[bounds[c]] = c
    for i in range(s.design.sizes[ROWS]):
        code, c = codes[s.design.kept[i]], 0
        if nominal:
            c = of_level[code]
        else:
            for k in range(classes - 1):
                c += code > bounds[k]
        of_case[i] = c
        counts[c] += 1


@helper
def _classes_that_count(s: Fit, classes: int) -> float:
    """Each class but one has its own weights. Those of a rare class can overfit only its rows."""
    cases, total = s.design.sizes[ROWS] * s.terms.worth, 0.0
    for c in range(1, classes):
        total += math.log(s.classes.counts[c] * s.terms.worth * 2 + 7) / math.log(cases + 7)
    return total


@helper
def _start(s: Fit, classes: int, nominal: bool) -> int:
    """Start from the classes' shares and, if ordered, least squares. Counts the parameters."""
    d, counts, p = s.design, s.classes.counts, s.parameters
    rows, size = d.sizes[ROWS], d.sizes[TERMS]
    if nominal:
        for c in range(classes):
            for k in range(size):
                p[c * (size + 1) + k] = 0.0
            p[c * (size + 1) + size] = math.log((counts[c] + 0.1) / rows)
        return classes * (size + 1)
    left = math.sqrt(dot(d.residuals[:rows], d.residuals[:rows]) / rows) + 0.02
    # The line of two classes is an indicator, which rises with the class or falls with it.
    term = s.terms.first[s.terms.variable[d.origin[RESPONSE, TERM]]]
    falls = (
        s.terms.shape[term] == INDICATOR
        and s.terms.detail[term] == s.responses.bounds[s.terms.variable[term], 0]
    )
    for k in range(size):
        p[k] = (-1.7 if falls else 1.7) * d.weights[k] / left
    below = before = 0.0
    for c in range(classes - 1):
        below += counts[c] + 0.1
        cut = math.log(below / (rows + 0.1 * classes - below)) / left
        p[size + c] = math.log(cut - before) if c else cut
        before = cut
    return size + classes - 1


@helper
def _minimise(s: Fit, classes: int, nominal: bool, count: int) -> tuple[float, int]:
    """Returns the least loss, and the passes over the rows that it took."""
    p, trial, gradient, direction = s.parameters, s.trial, s.gradient, s.direction
    steps, changes, curvatures, _ = s.history
    loss, made, length, slope, passes = math.inf, 0, 0.0, 0.0, 0
    for k in range(count):
        direction[k] = 0.0
    while passes < _MOST_STEPS:
        for k in range(count):
            trial[k] = p[k] - length * direction[k]
        slot = made % _MEMORY
        new = changes[slot]  # It holds the new gradient, until that becomes a change.
        found = _multinomial(s, classes, new) if nominal else _cumulative(s, classes, new)
        passes += 1
        if not found <= loss - 1e-4 * length * slope:
            length /= 3
            if length * slope < s.options[TOLERANCE] / 10:
                break
            continue
        curvature = 0.0
        for k in range(count):
            steps[slot, k], p[k] = trial[k] - p[k], trial[k]
            new[k], gradient[k] = new[k] - gradient[k], new[k]
            curvature += steps[slot, k] * new[k]
        if passes > 1 and curvature > 1e-12:
            curvatures[slot] = curvature
            made += 1
        gained, loss, length = loss - found, found, 1.0
        slope = _choose_direction(s, classes, nominal, count, made)
        # A class that can be told almost exactly would go on gaining a little for ever.
        enough = s.options[TOLERANCE] * (1 if passes < _USUAL_STEPS else passes / 2)
        if slope < enough and (gained < 4 * enough or passes == 1):
            break
    return loss, passes


@helper
def _choose_direction(s: Fit, classes: int, nominal: bool, count: int, made: int) -> float:
    """The two loops of L-BFGS. Returns how fast the loss falls along the direction."""
    direction, gradient = s.direction[:count], s.gradient[:count]
    steps, changes, curvatures, shares = s.history
    oldest = made - _MEMORY + 1 if made >= _MEMORY else 0
    for k in range(count):
        direction[k] = gradient[k]
    for age in range(made - 1, oldest - 1, -1):
        slot = age % _MEMORY
        shares[slot] = _inner(direction, steps[slot]) / curvatures[slot]
        for k in range(count):
            direction[k] -= shares[slot] * changes[slot, k]
    scale = 1.0
    for turn in range(2):  # The guess at the curvature is scaled to agree with the last step.
        values = direction if turn else s.trial[:count]
        if not turn and not made:
            continue
        for k in range(count):
            values[k] = scale * direction[k] if turn else changes[(made - 1) % _MEMORY, k]
        _precondition(s, classes, nominal, values)
        if not turn:
            scale = curvatures[(made - 1) % _MEMORY] / _inner(values, changes[(made - 1) % _MEMORY])
    for age in range(oldest, made):
        slot = age % _MEMORY
        share = shares[slot] - _inner(direction, changes[slot]) / curvatures[slot]
        for k in range(count):
            direction[k] += share * steps[slot, k]
    return _inner(direction, gradient)


@vectorised
def _inner(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for k in range(len(a)):
        total += a[k] * b[k]
    return total


@helper
def _precondition(s: Fit, classes: int, nominal: bool, values: np.ndarray) -> None:
    """Divide by the curvature that the loss has where the parents tell nothing."""
    d, counts, worth = s.design, s.classes.counts, s.terms.worth
    rows, size = d.sizes[ROWS], d.sizes[TERMS]
    variance = 1 / 3
    for c in range(classes):
        variance -= (counts[c] / rows) ** 3 / 3
    for c in range(classes if nominal else 1):
        own = values[c * (size + 1) : (c + 1) * (size + 1)]
        solve(d.factor, own[:size])
        own[size] /= rows
        for k in range(size + 1):
            own[k] /= worth * ((counts[c] / rows if nominal else variance) + 1 / rows)
    for c in range(1, 0 if nominal else classes - 1):
        values[size + c] /= worth * (counts[c] + 1)


@helper
def _linear_scores(s: Fit, weights: np.ndarray, intercept: float, out: np.ndarray) -> float:
    """Write each case's score. Returns the prior's penalty on the weights."""
    fill(out, intercept)
    penalty = 0.0
    for k in range(len(weights)):
        add_scaled(out, weights[k], s.design.x[k])
        penalty += s.ridge[k] * weights[k] ** 2 / 2
    return penalty


@helper
def _multinomial(s: Fit, classes: int, gradient: np.ndarray) -> float:
    """The loss at `trial`, and its gradient."""
    d, worth = s.design, s.terms.worth
    rows, size = d.sizes[ROWS], d.sizes[TERMS]
    penalty = 0.0
    for c in range(classes):
        own = s.trial[c * (size + 1) : (c + 1) * (size + 1)]
        penalty += _linear_scores(s, own[:size], own[size], s.scores[c][:rows])
    ones = s.by_case[0][:rows]
    loss = _softmax_errors(s.scores, classes, s.classes.of_case[:rows], ones, s.by_case[1][:rows])
    fill(ones, 1.0)
    for c in range(classes):
        for k in range(size + 1):
            at = c * (size + 1) + k
            gradient[at] = worth * dot(s.scores[c][:rows], d.x[k] if k < size else ones)
            gradient[at] += s.ridge[k] * s.trial[at] if k < size else 0.0
    return worth * loss + penalty


@vectorised
def _softmax_errors(
    scores: np.ndarray, classes: int, of_case: np.ndarray, top: np.ndarray, total: np.ndarray
) -> float:
    """Turn scores into probabilities less the truth. Returns minus the log-likelihood."""
    rows, loss = len(of_case), 0.0
    fill(top, -1e30)
    fill(total, 0.0)
    for c in range(classes):
        own = scores[c]
        for i in range(rows):
            top[i] = own[i] if own[i] > top[i] else top[i]
    for i in range(rows):
        loss += top[i] - scores[of_case[i], i]
    for c in range(classes):
        own = scores[c]
        for i in range(rows):
            own[i] = exp(own[i] - top[i])
            total[i] += own[i]
    for c in range(classes):
        own = scores[c]
        for i in range(rows):
            own[i] = own[i] / total[i] - f32(of_case[i] == c)
    return loss + sum_of_logs(total)


@helper
def _cumulative(s: Fit, classes: int, gradient: np.ndarray) -> float:
    """The loss at `trial`, and its gradient.

    With F the logistic function, a class between the cuts a and b has the probability
    F(b - score) F(score - a) (1 - exp(a - b)).
    """
    d, worth, counts, cuts = s.design, s.terms.worth, s.classes.counts, s.cuts
    rows, size = d.sizes[ROWS], d.sizes[TERMS]
    scores, above, below = s.scores[0][:rows], s.by_case[0][:rows], s.by_case[1][:rows]
    of_case, edges, pull = s.classes.of_case[:rows], s.by_cut[0], s.by_cut[1]
    penalty = _linear_scores(s, s.trial[:size], 0.0, scores)
    edges[0], edges[classes] = -1e9, 1e9
    for c in range(classes - 1):
        edges[c + 1] = cuts[c] = cuts[c - 1] + math.exp(s.trial[size + c]) if c else s.trial[size]
    for i in range(rows):
        above[i], below[i] = edges[of_case[i] + 1], edges[of_case[i]]
    loss = _cumulative_errors(scores, above, below, s.by_case[2][:rows])
    for k in range(size):
        gradient[k] = worth * dot(scores, d.x[k]) + s.ridge[k] * s.trial[k]

    for c in range(classes + 1):
        pull[c] = 0.0
    for i in range(rows):
        pull[of_case[i] + 1] -= above[i]
        pull[of_case[i]] += below[i]
    later = 0.0  # A gap moves every cut after it.
    for c in range(classes - 2, -1, -1):
        later += pull[c + 1]
        gradient[size + c] = worth * later
        if c:
            gap, seen = cuts[c] - cuts[c - 1], counts[c] + 0.01
            loss -= seen * math.log(-math.expm1(-gap))
            gradient[size + c] = worth * gap * (later - seen / math.expm1(gap))
    return worth * loss + penalty


@vectorised
def _cumulative_errors(
    scores: np.ndarray, above: np.ndarray, below: np.ndarray, scratch: np.ndarray
) -> float:
    """Replace each case's two cuts by the chances of lying beyond them, and its score by the
    difference of those. Returns the loss but for the gaps."""
    loss, one, zero = 0.0, f32(1), f32(0)
    for i in range(len(scores)):
        over, under = scores[i] - above[i], below[i] - scores[i]
        a, b = exp(-abs(over)), exp(-abs(under))
        scratch[i] = (one + a) * (one + b)
        loss += (over if over > zero else zero) + (under if under > zero else zero)
        above[i] = (one if over > zero else a) / (one + a)
        below[i] = (one if under > zero else b) / (one + b)
        scores[i] = above[i] - below[i]
    return loss + sum_of_logs(scratch)
