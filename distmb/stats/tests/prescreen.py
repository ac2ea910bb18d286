"""Rule out most pairs of a wide table at a fraction of the cost of testing them.

Both ways need complete columns of one kind. They pass every pair that the test would accept.
"""

from __future__ import annotations

import math
from statistics import NormalDist

import numpy as np

from distmb.data.table import Table
from distmb.jit import kernel
from distmb.stats.bits import overlap
from distmb.stats.chi_square import log_p
from distmb.stats.counts import BITSET_LEVELS, Index, index_of
from distmb.stats.partial_correlation import SPARE_ROWS, TESTED_CURVES
from distmb.stats.terms import Terms, curve, terms_of
from distmb.stats.tests.curves import CURVE_HANDICAP
from distmb.stats.workspace import Workspace

_MARGIN = 1e-3  # for rounding
_WIDE = 128  # variables; with fewer, a prescreen saves less than it takes to load


def may_depend(
    workspace: Workspace, table: Table, test: str, ys: range, xs: range, log_alpha: float
) -> np.ndarray:
    """For each y and x > y, false only if the marginal test would find no dependence."""
    if len(table.columns) >= _WIDE:
        if test == "g2":
            return _may_associate(workspace.shared(index_of, table), ys, xs, log_alpha)
        if test in ("fisher-z", "curves") and not table.has_blanks.any():
            return _may_correlate(
                workspace.shared(terms_of, table), test == "curves", ys, xs, log_alpha
            )
    return np.ones((len(ys), len(xs)), bool)


def _may_correlate(
    terms: Terms, with_curves: bool, ys: range, xs: range, log_alpha: float
) -> np.ndarray:
    """For two ranges of continuous columns, by matrix products."""
    cases = max(terms.codes.shape[1] * terms.worth - 3, SPARE_ROWS)
    z = -NormalDist().inv_cdf(max(math.exp(log_alpha) / 2, 1e-300))
    y_lines, x_lines = _unit_lines(terms, ys), _unit_lines(terms, xs)
    lines = y_lines @ x_lines.T
    passed = abs(lines) > math.tanh(z / math.sqrt(cases)) - _MARGIN
    if with_curves:
        # With two degrees of freedom, the statistic is -2 ln p.
        least = -math.expm1((2 * log_alpha - CURVE_HANDICAP) / cases) * (1 - lines**2)
        passed |= _explained_by_curves(terms, ys, y_lines, x_lines) > 0.95 * least
        passed |= _explained_by_curves(terms, xs, x_lines, y_lines).T > 0.95 * least
    return passed


def _unit_lines(terms: Terms, side: range) -> np.ndarray:
    return _unit_rows(terms.codes[side.start : side.stop].astype(np.float32))


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-9)[:, None]
    return rows


def _explained_by_curves(
    terms: Terms, side: range, lines: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """The share of each of the other lines that each variable's curves explain, beyond its line."""
    explained = np.zeros((len(lines), len(others)), np.float32)
    (curved,) = (np.diff(terms.first[side.start : side.stop + 1]) > 1).nonzero()
    basis = [lines[curved]]
    z = basis[0] * np.float32(math.sqrt(lines.shape[1]))
    for degree in range(2, 2 + TESTED_CURVES):
        rows = _unit_rows(curve(z, degree))
        for earlier in basis:
            rows -= np.einsum("ij,ij->i", rows, earlier)[:, None] * earlier
        basis.append(_unit_rows(rows))
        explained[curved] += (basis[-1] @ others.T) ** 2
    return explained


def _may_associate(c: Index, ys: range, xs: range, log_alpha: float) -> np.ndarray:
    """For two ranges of categorical variables. Only x > y is looked at."""
    passed = np.ones((len(ys), len(xs)), bool)
    totals = np.zeros(len(c.bits), np.int64)
    for side in ys, xs:
        bitsets = slice(c.first_bitset[side.start], c.first_bitset[side.stop])
        totals[bitsets] = np.bitwise_count(c.bits[bitsets].view(np.uint64)).sum(axis=1)
    scratch = np.empty(BITSET_LEVELS, np.int64), np.zeros(BITSET_LEVELS**2)
    usable = ~c.has_blanks & (c.levels <= BITSET_LEVELS)
    arguments = c.bits, c.first_bitset, totals, c.n_log_n, usable, ys.start, xs.start
    _pass_by_g2(*arguments, log_alpha + _MARGIN, *scratch, passed)
    return passed


@kernel
def _pass_by_g2(
    bits: np.ndarray,
    first: np.ndarray,
    totals: np.ndarray,
    n_log_n: np.ndarray,
    usable: np.ndarray,
    first_y: int,
    first_x: int,
    log_alpha: float,
    left: np.ndarray,
    fell_short: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Marginal G² needs no strata, and its last row and column follow from the totals."""
    for y in range(first_y, first_y + passed.shape[0]):
        for x in range(first_x, first_x + passed.shape[1]):
            if x <= y or not (usable[x] and usable[y]):
                continue
            half, seen_x, seen_y = n_log_n[len(n_log_n) - 1], 0, 0
            levels = first[x + 1] - first[x]
            for j in range(levels):
                left[j] = n = totals[first[x] + j]
                half -= n_log_n[np.uint64(n)]
                seen_x += n > 0
            for i in range(first[y], first[y + 1]):
                rest = totals[i]
                half -= n_log_n[np.uint64(rest)]
                seen_y += rest > 0
                if i < first[y + 1] - 1:
                    for j in range(levels - 1):
                        n = overlap(bits[i], bits[first[x] + j])
                        half += n_log_n[np.uint64(n)]
                        left[j] -= n
                        rest -= n
                    half += n_log_n[np.uint64(rest)]
                    left[levels - 1] -= rest
            for j in range(levels):
                half += n_log_n[np.uint64(left[j])]
            df = (seen_x - 1) * (seen_y - 1)
            if half > fell_short[df] and log_p(2 * half, df) > log_alpha:
                fell_short[df] = half
            passed[y - first_y, x - first_x] = half > fell_short[df]
