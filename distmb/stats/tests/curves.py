"""A test that sees curves: Fisher's z, or either side's curves against the other's line.

The given variables enter with all their curves. Where y and the given variables look Gaussian and
no two of them bend, curves could only cost power, and this is Fisher's z as it stands.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MISSING, Table
from distmb.jit import helper, vectorised
from distmb.stats.partial_correlation import (
    ALL_CURVES,
    NO_CURVES,
    PartialCorrelation,
    allowing_for_rare_values,
    dependence,
    partial_correlation_of,
)
from distmb.stats.routines import UNRELIABLE, Bound
from distmb.stats.tests.fisher_z import line_statistic
from distmb.stats.workspace import Workspace

# Each of the two tests of curves gets a twentieth of the level, which costs this much chi-square.
CURVE_HANDICAP = 2 * math.log(20)
_BENT = 20.0  # a chi-square on two degrees of freedom that one pair in 20,000 reaches by chance
_CACHE = 2**18


class _State(NamedTuple):
    partial: PartialCorrelation
    pairs: np.ndarray  # a cache: twice a pair's number, plus 1 if it bends


def curves(workspace: Workspace, table: Table, rows_per_cell: float) -> Bound:
    size = min(_CACHE, 1 << (len(table.columns) ** 2).bit_length())
    return workspace.bind(
        _test, _State(partial_correlation_of(workspace, table), np.full(size, -1))
    )


def _test(state: Sequence[_State], x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
    s = state[0]
    terms = s.partial.terms
    curved = False
    for i in range(len(given) + 1):
        curved = curved or _may_bend(s, given[i] if i < len(given) else x, y)
    found = dependence(s.partial, x, y, given, ALL_CURVES if curved else NO_CURVES)
    if not found.reliable or found.spare < 1:
        return 0.0, UNRELIABLE, found.rows
    statistic, df = line_statistic(found), found.df
    for turn in range(2 if curved else 0):
        loss, more = (found.y_curves, found.y_df) if turn else (found.x_curves, found.x_df)
        rival = (found.spare - more / 2) * loss - CURVE_HANDICAP
        if more and rival > 0 and (not df or _deviate(rival, more) > _deviate(statistic, df)):
            statistic, df = rival, more
    return allowing_for_rare_values(statistic, terms, x, y, found.cases), df, found.rows


@helper
def _deviate(statistic: float, df: int) -> float:
    """About how many standard errors a chi-square statistic stands for."""
    return math.sqrt(statistic) - math.sqrt(df - 0.8)


@helper
def _may_bend(s: _State, a: int, b: int) -> bool:
    terms = s.partial.terms
    if (
        terms.first[a + 1] - terms.first[a] + terms.first[b + 1] - terms.first[b]
        == terms.lines[a] + terms.lines[b]
    ):
        return False  # Neither has curves.
    if not (terms.is_normal[a] and terms.is_normal[b]):
        return True
    if a > b:
        a, b = b, a
    pair = a * len(terms.lines) + b
    slot = pair & len(s.pairs) - 1
    if s.pairs[slot] >> 1 != pair:
        bent = False
        for turn in range(2):
            u, v = (a, b) if turn else (b, a)
            statistic = _bend(
                terms.codes[u],
                terms.mean[u],
                terms.sd[u],
                terms.codes[v],
                terms.mean[v],
                terms.sd[v],
            )
            bent |= statistic * terms.worth > _BENT
        s.pairs[slot] = 2 * pair + bent
    return s.pairs[slot] & 1 == 1


@vectorised
def _bend(
    x: np.ndarray, x_mean: float, x_sd: float, y: np.ndarray, y_mean: float, y_sd: float
) -> float:
    """What Hermite polynomials 2 and 3 of a Gaussian x add to its line, as chi-square."""
    zero, x_centre, y_centre = np.float32(0), np.float32(x_mean), np.float32(y_mean)
    x_scale, y_scale = np.float32(1 / x_sd), np.float32(1 / y_sd)
    uu = uv = vv = su = sv = cu = cv = zero
    rows = np.int32(0)
    for row in range(len(x)):
        seen = (x[row] != MISSING) & (y[row] != MISSING)
        u = (x[row] - x_centre) * x_scale if seen else zero
        v = (y[row] - y_centre) * y_scale if seen else zero
        square, cube = u * u - np.float32(1), u * (u * u - np.float32(3))
        rows = np.int32(rows + np.int32(seen))
        uu, uv, vv = uu + u * u, uv + u * v, vv + v * v
        su, sv, cu, cv = su + square * u, sv + square * v, cu + cube * u, cv + cube * v
    slope = uv / (uu + 1e-9)
    left = vv - slope * uv + 1e-4 * rows + 1e-9
    return ((sv - slope * su) ** 2 / 2 + (cv - slope * cu) ** 2 / 6) / left
