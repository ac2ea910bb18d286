"""A family's design matrix: its parents' lines, the curves that pay, and products that pay."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.jit import helper, vectorised
from distmb.stats.covariance import chosen_rows
from distmb.stats.partial_correlation import (
    BY_VALUE,
    CURVE_COST,
    CURVES,
    GIVEN_TERMS,
    MOST_TERMS,
    NO_X,
    PAYING_CURVES,
    Factors,
    PartialCorrelation,
    factors_of,
    partial_correlation_of,
)
from distmb.stats.regression.vectors import add_scaled, dot, fill, solve, standardise
from distmb.stats.routines import Bound, Routine, call
from distmb.stats.terms import INDICATOR, TermRows, term_row, term_rows
from distmb.stats.workspace import Workspace

MOST_PRODUCTS = 8
MOST_MODIFIERS = 24
PRODUCT = -1  # in place of a term's number
# The slots of `Design.sizes`.
ROWS, TERMS, MODIFIERS = range(3)
# The columns of `Design.origin`: a term and, for a product, its two modifiers.
TERM, LEFT, RIGHT = range(3)
RESPONSE = MOST_TERMS + MOST_PRODUCTS  # the place of the child's own line among the rows of `x`
_ROOM = RESPONSE + 1


class Design(NamedTuple):
    """One thread's design matrix. Its rows are standardised, and hold only complete cases.

    *Modifiers* are the parents' lines once more. Products are made of them, and the spread of the
    noise may follow them.
    """

    routine: Routine
    sizes: np.ndarray
    kept: np.ndarray  # the table's row for each case
    x: np.ndarray
    origin: np.ndarray
    mean: np.ndarray  # of each row of `x`, in codes
    sd: np.ndarray
    factor: np.ndarray  # Cholesky's, of x xᵀ
    modifiers: np.ndarray
    modifier_term: np.ndarray
    modifier_mean: np.ndarray
    modifier_sd: np.ndarray
    weights: np.ndarray  # of the least-squares fit
    residuals: np.ndarray


class _State(NamedTuple):
    design: Design
    partial: PartialCorrelation
    factors: Factors
    rows: TermRows
    mask: np.ndarray
    scratch: np.ndarray


def design_of(workspace: Workspace, table: Table) -> Design:
    bound = workspace.part(_new_routine, table)
    return bound.state.design._replace(routine=bound.routine)


def _new_routine(workspace: Workspace, table: Table) -> Bound:
    partial, rows = partial_correlation_of(workspace, table), table.rows
    design = Design(
        partial.routine,  # A stand-in, until this routine has an address of its own.
        sizes=np.zeros(3, np.int64),
        kept=np.empty(rows, np.int64),
        x=np.empty((_ROOM, rows), np.float32),
        origin=np.empty((_ROOM, 3), np.int64),
        mean=np.empty(_ROOM),
        sd=np.empty(_ROOM),
        factor=np.empty((_ROOM, _ROOM)),
        modifiers=np.empty((MOST_MODIFIERS, rows), np.float32),
        modifier_term=np.empty(MOST_MODIFIERS, np.int64),
        modifier_mean=np.empty(MOST_MODIFIERS),
        modifier_sd=np.empty(MOST_MODIFIERS),
        weights=np.empty(_ROOM),
        residuals=np.empty(rows, np.float32),
    )
    parts = factors_of(workspace, table), term_rows(workspace, table), chosen_rows(workspace, table)
    return workspace.bind(_build, _State(design, partial, *parts, np.empty(rows, np.float32)))


@helper
def build(design: Design, child: int, parents: np.ndarray, curves: int, by_value: int) -> float:
    """Fill the design. Returns what its terms cost for one response, or infinity if too many.

    With `by_value`, warped columns are taken by their values first, and not by normal scores.
    """
    return call(design.routine, 2 * curves + by_value, child, parents)[0]


@vectorised
def least_squares(
    x: np.ndarray, factor: np.ndarray, y: np.ndarray, weights: np.ndarray, residuals: np.ndarray
) -> None:
    """Regress y on the first rows of x, one for each weight."""
    for k in range(len(weights)):
        weights[k] = dot(y, x[k])
    solve(factor, weights)
    fill(residuals, 0.0)
    add_scaled(residuals, 1.0, y)
    for k in range(len(weights)):
        add_scaled(residuals, -weights[k], x[k])


def _build(
    state: Sequence[_State], options: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    s = state[0]
    d, terms, memo = s.design, s.partial.terms, s.partial.memo
    memo[CURVES], memo[BY_VALUE] = options // 2, options % 2
    _, status, rows = call(s.partial.routine, NO_X, child, parents)
    if status < 0:
        return math.inf, 0, rows
    size, cases, kept = memo[GIVEN_TERMS], rows * terms.worth, d.kept[:rows]
    if rows < len(s.mask) or d.sizes[ROWS] < rows:
        at = 0
        for row in range(len(s.mask)):
            d.kept[at] = row
            at += s.mask[row] != 0 and at < len(s.mask) - 1
    d.sizes[ROWS] = rows

    cost, lines = 0.0, 0
    for i in range(len(parents)):
        lines += terms.lines[parents[i]]
    for k in range(size + 1):
        at = k if k < size else RESPONSE
        term = s.factors.terms[0, k] if k < size else terms.first[child] + memo[BY_VALUE]
        d.origin[at, TERM] = term
        d.mean[at], d.sd[at] = _load(term_row(s.rows, term, -1).values, kept, d.x[at][:rows])
    for k in range(size):
        for j in range(k):
            d.factor[k, j] = s.factors.rows[0, k, j] / d.sd[k]
        d.factor[k, k] = s.factors.rows[0, k, k] * d.sd[k]
        cost += _cost(d, terms.shape, terms.variable, k, cases)

    if memo[CURVES] == PAYING_CURVES:
        _load_modifiers(s, parents, kept)
    else:
        d.sizes[MODIFIERS] = 0
    d.sizes[TERMS] = size
    least_squares(d.x, d.factor, d.x[RESPONSE][:rows], d.weights[:size], d.residuals[:rows])
    if terms.lines[child] == 1:
        cost += _add_products(s, cases)
    # A term explains more by chance the fewer rows are left to spare.
    return cost * cases / (cases - d.sizes[TERMS] - 1.5), 0, rows


@helper
def _cost(d: Design, shape: np.ndarray, variable: np.ndarray, k: int, cases: float) -> float:
    """BIC's price for a line or an indicator, and the lower one of a curve."""
    term, earlier = d.origin[k, TERM], 0
    if shape[term] == INDICATOR:  # A rare level has only its own rows to overfit.
        return math.log(4 * cases * d.sd[k] ** 2 + 7) / 2
    for j in range(k):
        earlier += variable[d.origin[j, TERM]] == variable[term]
    return math.log(cases) / 2 if not earlier else 2 * CURVE_COST if earlier == 1 else CURVE_COST


@vectorised
def _load(codes: np.ndarray, kept: np.ndarray, out: np.ndarray) -> tuple[float, float]:
    if len(out) == len(codes):
        for i in range(len(out)):
            out[i] = codes[i]
    else:
        for i in range(len(out)):
            out[i] = codes[kept[i]]
    return standardise(out)


@helper
def _load_modifiers(s: _State, parents: np.ndarray, kept: np.ndarray) -> None:
    d, terms, count = s.design, s.partial.terms, 0
    for i in range(len(parents)):
        first = terms.first[parents[i]]
        for term in range(first, first + terms.lines[parents[i]]):
            if count < MOST_MODIFIERS:
                scale = _load(
                    term_row(s.rows, term, -1).values, kept, d.modifiers[count][: len(kept)]
                )
                d.modifier_term[count] = term
                d.modifier_mean[count], d.modifier_sd[count] = scale
                count += 1
    d.sizes[MODIFIERS] = count


@helper
def _add_products(s: _State, cases: float) -> float:
    """Add the products of two modifiers that pay, and refit. Returns their cost."""
    d, terms = s.design, s.partial.terms
    rows, size, price = d.sizes[ROWS], d.sizes[TERMS], math.log(cases) / 2 + CURVE_COST
    residuals, weighted, first = d.residuals[:rows], s.scratch[:rows], size
    for a in range(1, d.sizes[MODIFIERS]):
        _multiply(residuals, d.modifiers[a], weighted)
        left = dot(residuals, residuals) + 1e-6 * rows
        for b in range(a):
            one, other = d.modifier_term[a], d.modifier_term[b]
            if terms.variable[one] == terms.variable[other] or size == first + MOST_PRODUCTS:
                continue
            # A product has a variance of about 1, so this quick look is within a small factor.
            if (
                cases * dot(weighted, d.modifiers[b]) ** 2 / (left * rows) < price
                or 10 * size > cases
            ):
                continue
            product = d.x[size][:rows]
            _multiply(d.modifiers[a], d.modifiers[b], product)
            d.mean[size], d.sd[size] = standardise(product)
            unexplained = _extend_factor(d.x, d.factor, size, product)
            if unexplained < 1e-3 * rows:
                continue
            statistic = cases * dot(product, residuals) ** 2 / (left * unexplained)
            if _beyond_outliers(statistic, product, residuals, terms.worth) > 2 * price:
                d.origin[size, TERM], d.origin[size, LEFT], d.origin[size, RIGHT] = PRODUCT, a, b
                size += 1
                least_squares(d.x, d.factor, d.x[RESPONSE][:rows], d.weights[:size], residuals)
                _multiply(residuals, d.modifiers[a], weighted)
                left = dot(residuals, residuals) + 1e-6 * rows
    d.sizes[TERMS] = size
    return (size - first) * price


@vectorised
def _beyond_outliers(
    statistic: float, term: np.ndarray, residuals: np.ndarray, worth: float
) -> float:
    """A term's statistic, or less if a few rows make most of it: White's robust form, tripled."""
    total = squares = np.float32(0)
    for i in range(len(residuals)):
        total += term[i] * residuals[i]
        squares += (term[i] * residuals[i]) * (term[i] * residuals[i])
    robust = float(3 * worth * total * total / (squares + 1e-12))
    return robust if robust < statistic else statistic


@vectorised
def _multiply(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = a[i] * b[i]


@helper
def _extend_factor(x: np.ndarray, factor: np.ndarray, size: int, term: np.ndarray) -> float:
    """Returns the term's sum of squares that the earlier ones leave."""
    left = float(len(term))
    for i in range(size):
        value = dot(term, x[i])
        for j in range(i):
            value -= factor[i, j] * factor[size, j]
        factor[size, i] = value * factor[i, i]
        left -= factor[size, i] ** 2
    factor[size, size] = 1 / math.sqrt(left) if left > 0 else 0.0
    return left
