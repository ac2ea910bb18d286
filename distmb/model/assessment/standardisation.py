"""The change in an outcome's mean between two values of a cause, by regression and averaging.

The outcome is regressed on splines of the cause and of the adjusted columns, and on their products.
The difference that the cause makes is then averaged over the rows.

The terms that guard against confounding are hardly penalised. They include curves of the cause's
expected value, its propensity, which catch what the others miss (Little and An 2004). The terms
that shape the cause's effect get their penalties from the data. So a straight effect is estimated
about as well as by a line, and what a penalty may be hiding widens the interval (Wahba 1983).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distmb.data.table import Column
from distmb.model.assessment.bases import Basis, Terms, basis_of, cells_of, pair_products
from distmb.model.assessment.ridge import Block, Ridge
from distmb.model.assessment.sample import Sample

_MOST_PRODUCTS = 200  # among the adjusted columns, and again with the cause
_PRODUCTS_A_PAIR = 16
_LIGHT = 0.3  # the largest penalty on a confounder's curves, in cases, for each confounder
_HEAVY = 10.0  # the largest on the cause's curves and products, against all the cases
# The largest on its products with the propensity. It keeps the interval wide where some rows have
# no counterpart with the other value of the cause.
_CAUTIOUS = 0.25
_EASED = 0.07  # The penalty that predicts best leaves too much bias for an interval.
_PROPENSITY = ""  # a name that no column has


class Contrast(NamedTuple):
    estimate: float
    influence: np.ndarray  # of each row
    doubt: float  # the variance that the penalties may be hiding
    spare_cases: float


def contrast(
    cases: Sample, outcome: np.ndarray, cause: str, adjusted: Sequence[str], values: Sequence[float]
) -> Contrast:
    """The cases have no blanks in these columns."""
    # Whatever a group shares may confound, so rows are compared within groups where they can be.
    cases, is_within = cases.only([cause, *adjusted]), cases.varies_within_groups(cause)
    bases = [basis_of(cases, name) for name in adjusted]
    blocks, modifiers = _confounding(cases, adjusted, bases)
    own = basis_of(cases, cause)
    shaping = _shaping(own, modifiers, cases.effective)
    if len(adjusted) > 1:
        cases = _with_propensity(cases, cause, values, blocks, is_within)
        curves = basis_of(cases, _PROPENSITY).curves
        blocks.append(Block(curves, _LIGHT * len(adjusted)))
        products = own.bounded.times(curves, 2 * _PRODUCTS_A_PAIR)
        shaping.append(Block(products, _CAUTIOUS * cases.effective, _EASED))
    first, fit = len(blocks), Ridge(cases, outcome, blocks + shaping, is_within)

    shares = fit.masses / fit.masses.sum()
    differences, average = np.empty(len(shares)), np.zeros(fit.size)
    for rows in fit.slices():
        before, after = (
            fit.design({**fit.values(rows), cause: np.full(len(shares[rows]), value)}, first)
            for value in values
        )
        differences[rows] = (after - before) @ fit.weights
        average += shares[rows] @ (after - before)
    estimate = float(shares @ differences)
    influence = fit.influence(average) + shares * (differences - estimate)
    hidden = fit.penalties * (fit.inverse @ average) ** 2
    doubt = fit.variance * hidden[fit.spans[first].start :].sum()
    return Contrast(estimate, influence, float(doubt), fit.spare_cases)


def p_value(
    cases: Sample, outcome: np.ndarray, name: str, cause: str, adjusted: Sequence[str]
) -> float:
    """Of the test that a column adds nothing to the cause and the adjusted columns."""
    names = [cause, *adjusted]
    blocks, _ = _confounding(cases, names, [basis_of(cases, other) for other in names])
    own = basis_of(cases, name)
    blocks.append(Block(own.lines.beside(own.curves.first(2))))
    fit = Ridge(cases.only([name, *names]), outcome, blocks, cases.varies_within_groups(cause))
    return fit.p_value(fit.spans[-1])


def _confounding(
    cases: Sample, names: Sequence[str], bases: Sequence[Basis]
) -> tuple[list[Block], list[Terms]]:
    """The adjusted columns' blocks, and the terms by which they may change the cause's effect."""
    light, blocks = _LIGHT * len(names), []
    for basis in bases:
        blocks += [Block(basis.lines), Block(basis.curves, light)]
    modifiers = [basis.bounded for basis in bases]
    products = [pair_products(modifiers, _MOST_PRODUCTS, _PRODUCTS_A_PAIR)]
    if len(discrete := [name for name in names if cases.columns[name].levels]) > 1:
        products.append(cells_of(cases, discrete))
    blocks += [Block(terms, 10 * light * len(names)) for terms in products]
    return blocks, modifiers + products[1:]


def _shaping(own: Basis, modifiers: Sequence[Terms], cases: float) -> list[Block]:
    blocks = [Block(own.lines), Block(own.curves, _HEAVY * cases, _EASED)]
    for terms in modifiers:
        most = _MOST_PRODUCTS // len(modifiers) + 1
        if len(own.curves.sizes) or terms.sizes.min(initial=1) < 1:  # Indicators are all needed.
            most = min(most, 2 * _PRODUCTS_A_PAIR)
        blocks.append(Block(own.bounded.times(terms, most), _HEAVY * cases, _EASED))
    return blocks


def _with_propensity(
    cases: Sample, cause: str, values: Sequence[float], blocks: Sequence[Block], is_within: bool
) -> Sample:
    response = cases.values[cause].astype(float)
    if cases.columns[cause].levels:
        response = (response == max(values)) - 1.0 * (response == min(values))
    expected = Ridge(cases, response, blocks, is_within).fitted()
    # Rounded, so that rows which are alike stay so whatever the order of the sums.
    expected = (expected / (response.std() or 1)).round(6)
    columns = {**cases.columns, _PROPENSITY: Column(_PROPENSITY, "continuous")}
    return replace(cases, columns=columns, values=cases.values | {_PROPENSITY: expected})
