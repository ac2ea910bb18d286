"""The BIC of a regression with Gaussian noise: on straight lines, or on the curves that pay."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.stats.partial_correlation import (
    CURVE_COST,
    NO_CURVES,
    PAYING_CURVES,
    PartialCorrelation,
    allowing_for_rare_values,
    dependence,
    partial_correlation_of,
)
from distmb.stats.routines import Bound
from distmb.stats.workspace import Workspace

_FEW_EFFECTS = 8  # keep the BIC, under which gains add up exactly


class _State(NamedTuple):
    partial: PartialCorrelation
    curves: int


def gaussian_bic(workspace: Workspace, table: Table) -> Bound:
    return workspace.bind(_gain, _State(partial_correlation_of(workspace, table), NO_CURVES))


def additive_bic(workspace: Workspace, table: Table) -> Bound:
    return workspace.bind(_gain, _State(partial_correlation_of(workspace, table), PAYING_CURVES))


def _gain(
    state: Sequence[_State], x: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    partial, curves = state[0]
    terms, found = partial.terms, dependence(partial, x, child, parents, curves)
    if not found.reliable or found.spare < 1:
        return -math.inf, 1, found.rows
    cases = found.cases
    statistic = allowing_for_rare_values(
        cases * (found.loss + found.x_curves), terms, x, child, cases
    )
    # A term explains more by chance the fewer rows are left to spare.
    chance = cases / found.spare
    penalty = found.df * math.log(cases) / 2
    ratio = statistic / chance / found.df if found.df > _FEW_EFFECTS else 0.0
    if ratio > 1:  # Many levels cost less as effects that are shrunk alike: Zellner's g-prior.
        shrunken = found.df / 2 * (1 + math.log(ratio)) + math.log(cases)
        penalty = shrunken if shrunken < penalty else penalty
    if found.x_df:
        penalty += CURVE_COST * (found.x_df + 1)

    tried = terms.lines[x] if curves == NO_CURVES else terms.first[x + 1] - terms.first[x]
    effort = (found.given_terms + tried + terms.lines[child]) ** 2
    cached = found.rows == terms.codes.shape[1]  # With blanks, covariances seldom are.
    return statistic / 2 - penalty * chance, effort // (16 if cached else 1), found.rows
