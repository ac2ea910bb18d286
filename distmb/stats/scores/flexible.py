"""The flexible score of a whole family: the best of the models that could describe it.

A continuous child has a regression with curves, products, a spread and noise of any shape, in its
values or in its normal scores. A child with levels, or with heavy ties, has a logistic regression.
If the child and its parents all have levels, a table may do better than any trend.

Every addition must pay its cost in likelihood, so a linear Gaussian family keeps its BIC.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.jit import helper
from distmb.stats.partial_correlation import PAYING_CURVES
from distmb.stats.regression.location_scale import BY_CODE, BY_VALUE, location_scale
from distmb.stats.regression.logistic import logistic
from distmb.stats.regression.responses import NUMBER, responses_of
from distmb.stats.routines import Bound, Routine, call
from distmb.stats.scores.dirichlet import dirichlet
from distmb.stats.workspace import Workspace

TABLE = -1  # the form of a family that is best as a table
_CHILD, _ALONE, FORM = range(3)  # the slots of `memo`


class _State(NamedTuple):
    location_scale: Routine
    logistic: Routine
    dirichlet: Routine
    kind: np.ndarray
    is_warped: np.ndarray
    levels: np.ndarray
    is_category: np.ndarray
    memo: np.ndarray  # the last child, its score without parents, and the form that won last


def flexible(workspace: Workspace, table: Table) -> Bound:
    """Called without x, it gives what the child gains by all its parents."""
    kind = workspace.shared(responses_of, table).kind
    # Each model is compiled only for a table that can need it.
    needed = {
        location_scale: (kind == NUMBER).any(),
        logistic: (kind != NUMBER).any(),
        dirichlet: table.levels.any(),
    }
    routines = {make: workspace.part(make, table).routine for make, used in needed.items() if used}
    stand_in = next(iter(routines.values()))
    state = _State(
        routines.get(location_scale, stand_in),
        routines.get(logistic, stand_in),
        routines.get(dirichlet, stand_in),
        kind,
        np.array([table.scale(v).is_warped for v in range(len(kind))]),
        table.levels,
        table.is_kind("categorical"),
        np.full(3, -1.0),
    )
    return workspace.bind(_family, state)


def _family(
    state: Sequence[_State], _: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    s = state[0]
    # Between two categories, a regression would only be the table again.
    has_table, has_trend = s.levels[child] > 0, not s.is_category[child] or len(parents) > 1
    for i in range(len(parents)):
        has_table &= s.levels[parents[i]] > 0
        has_trend |= not s.is_category[parents[i]]
    best, form, effort, rows = -math.inf, TABLE, 0, 0
    if has_table:
        best = 0.0
        for i in range(len(parents)):
            gained, work, rows = call(s.dirichlet, parents[i], child, parents[:i])
            best, effort = best + gained, effort + work
    if has_trend:
        if s.memo[_CHILD] != child:
            s.memo[_CHILD], s.memo[_ALONE] = child, _regress(s, child, parents[:0])[0]
        value, its_form, work, rows = _regress(s, child, parents)
        effort += work
        if value > -math.inf and value - s.memo[_ALONE] > best + (1e-6 if has_table else 0.0):
            best, form = value - s.memo[_ALONE], its_form
    s.memo[FORM] = form
    return best, effort, rows


@helper
def _regress(s: _State, child: int, parents: np.ndarray) -> tuple[float, int, int, int]:
    """The best regression's score and form, with the effort and the rows."""
    if s.kind[child] != NUMBER:
        value, effort, rows = call(s.logistic, PAYING_CURVES, child, parents)
        return value, PAYING_CURVES, effort, rows
    value, effort, rows = call(s.location_scale, BY_CODE, child, parents)
    if s.is_warped[child]:
        other, more, rows = call(s.location_scale, BY_VALUE, child, parents)
        effort += more
        if other > value:
            return other, BY_VALUE, effort, rows
    return value, BY_CODE, effort, rows
