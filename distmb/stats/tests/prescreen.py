"""Rule out most pairs of a wide table at a fraction of the cost of testing them.

Both ways need complete columns of one kind. They pass every pair that the test would accept.
"""

from __future__ import annotations

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.jit import helper, kernel, popcount
from distmb.stats.chi_square import log_p
from distmb.stats.counts import BITSET_LEVELS, Index, index_of
from distmb.stats.partial_correlation import SPARE_ROWS, TESTED_CURVES
from distmb.stats.terms import Terms, curve, terms_of
from distmb.stats.tests.curves import CURVE_HANDICAP
from distmb.stats.workspace import Workspace

_MARGIN = 1e-3  # for rounding
_CACHE_LINE = 8  # words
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
        passed |= 0.95 * least < _explained_by_curves(terms, xs, x_lines, y_lines).T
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


class _Side(NamedTuple):
    """Some variables, most levels first, and a bitset for each level but the last."""

    variables: np.ndarray
    counts: np.ndarray  # by variable: its bitsets
    entropy: np.ndarray  # by variable: the sum of n ln n over its levels
    df: np.ndarray  # by variable: the levels that occur, less one
    bits: np.ndarray
    totals: np.ndarray  # by bitset: its rows

    @classmethod
    def of(cls, index: Index, side: range, by_level: bool) -> _Side:
        """Bitsets come variable by variable or, so that loops need no branch, by level."""
        variables = np.arange(side.start, side.stop)
        variables = variables[
            ~index.has_blanks[variables] & (index.levels[variables] <= BITSET_LEVELS)
        ]
        variables = variables[np.argsort(-index.levels[variables], kind="stable")]
        counts = index.levels[variables] - 1
        has = np.arange(counts.max(initial=0)) < counts[:, None]
        place, level = has.T.nonzero()[::-1] if by_level else has.nonzero()
        bits = _aligned_rows(index.bits, index.first_bitset[variables[place]] + level)
        totals = np.bitwise_count(bits.view(np.uint64)).sum(axis=1, dtype=np.int64)
        last = index.codes.shape[1] - np.bincount(place, totals, len(counts)).astype(np.int64)
        entropy = np.bincount(place, index.n_log_n[totals], len(counts)) + index.n_log_n[last]
        df = np.bincount(place[totals > 0], minlength=len(counts)) - (last == 0)
        return cls(variables, counts, entropy, df, bits, totals)


def _aligned_rows(bits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """A copy that starts on a cache line, since a load across two lines takes twice as long."""
    size = len(rows) * bits.shape[1]
    room = np.empty(size + _CACHE_LINE, np.int64)
    start = -room.ctypes.data // room.itemsize % _CACHE_LINE
    out = room[start : start + size].reshape(len(rows), bits.shape[1])
    return bits.take(rows, axis=0, out=out, mode="clip")


class _Scratch(NamedTuple):
    """For one y against all the x."""

    having: np.ndarray  # by level: how many of the x have a bitset for it
    overlaps: np.ndarray  # four of y's bitsets against each of x's
    last_row: np.ndarray  # by bitset of x: the rows that y's levels have left so far
    last_cell: np.ndarray  # by x
    half: np.ndarray  # by x: half of G²
    fell_short: np.ndarray  # by degrees of freedom: the largest such half that is known to fail


def _may_associate(index: Index, ys: range, xs: range, log_alpha: float) -> np.ndarray:
    """For two ranges of categorical variables, by their marginal G²."""
    y, x = _Side.of(index, ys, by_level=False), _Side.of(index, xs, by_level=True)
    scratch = _Scratch(
        having=(np.arange(x.counts.max(initial=0))[:, None] < x.counts).sum(axis=1),
        overlaps=np.empty((4, len(x.bits) + 1), np.int64),
        last_row=np.empty(len(x.bits), np.int64),
        last_cell=np.empty(len(x.variables), np.int64),
        half=np.empty(len(x.variables)),
        fell_short=np.zeros(BITSET_LEVELS**2),
    )
    passed = np.ones((len(ys), len(xs)), bool)
    places = y.variables - ys.start, x.variables - xs.start
    _pass_by_g2(y, x, index.n_log_n, log_alpha + _MARGIN, scratch, *places, passed)
    return passed


@kernel
def _pass_by_g2(
    y: _Side,
    x: _Side,
    n_log_n: np.ndarray,
    log_alpha: float,
    s: _Scratch,
    y_places: np.ndarray,
    x_places: np.ndarray,
    passed: np.ndarray,
) -> None:
    """Marginal G² needs no strata, and its last row and column follow from the totals."""
    rows, bitset = len(n_log_n) - 1, 0
    for i in range(len(y.variables)):
        for j in range(len(s.half)):
            s.half[j] = n_log_n[rows] - y.entropy[i] - x.entropy[j]
        for j in range(len(s.last_row)):
            s.last_row[j] = x.totals[j]
        left = rows
        for _ in range(y.counts[i]):
            if bitset % 4 == 0:
                _count_overlaps(y.bits[bitset:], x.bits, s.overlaps)
            row = s.overlaps[bitset % 4]
            _add_row(row, y.totals[bitset], n_log_n, s)
            for j in range(len(s.last_row)):
                s.last_row[j] -= row[j]
            left -= y.totals[bitset]
            bitset += 1
        _add_row(s.last_row, left, n_log_n, s)

        passed_with_y = passed[y_places[i]]
        for j in range(len(s.half)):
            half, df = s.half[j], np.uint64(y.df[i] * x.df[j])
            if half > s.fell_short[df] and log_p(2 * half, y.df[i] * x.df[j]) > log_alpha:
                s.fell_short[df] = half
            passed_with_y[np.uint64(x_places[j])] = half > s.fell_short[df]


@helper
def _count_overlaps(ys: np.ndarray, xs: np.ndarray, out: np.ndarray) -> None:
    """The first four of `ys` against two of `xs` at a time, so that each load serves several."""
    last = len(ys) - 1
    a, b, c, d = ys[0], ys[min(1, last)], ys[min(2, last)], ys[min(3, last)]
    for j in range(0, len(xs), 2):
        u, v = xs[j], xs[min(j + 1, len(xs) - 1)]
        au = bu = cu = du = av = bv = cv = dv = 0
        for word in range(len(u)):
            au += popcount(a[word] & u[word])
            bu += popcount(b[word] & u[word])
            cu += popcount(c[word] & u[word])
            du += popcount(d[word] & u[word])
            av += popcount(a[word] & v[word])
            bv += popcount(b[word] & v[word])
            cv += popcount(c[word] & v[word])
            dv += popcount(d[word] & v[word])
        out[0, j], out[1, j], out[2, j], out[3, j] = au, bu, cu, du
        out[0, j + 1], out[1, j + 1], out[2, j + 1], out[3, j + 1] = av, bv, cv, dv


@helper
def _add_row(row: np.ndarray, total: int, n_log_n: np.ndarray, s: _Scratch) -> None:
    """Add the cells of one level of y, which has `total` rows, to each x's statistic."""
    half, last_cell, first = s.half, s.last_cell, 0
    for j in range(len(half)):
        last_cell[j] = total
    for level in range(len(s.having)):
        cells = row[first : first + s.having[level]]
        for j in range(len(cells)):
            half[j] += n_log_n[np.uint64(cells[j])]
            last_cell[j] -= cells[j]
        first += len(cells)
    for j in range(len(half)):
        half[j] += n_log_n[np.uint64(last_cell[j])]
