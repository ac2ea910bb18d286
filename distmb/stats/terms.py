"""The terms by which a column enters a regression.

A categorical column has an indicator for each level but its rarest. A column of numbers, or of
ordered levels, has its *line*: the codes themselves. If its scale is warped, the codes are normal
scores and its values are a second term. Then come its *curves*: Chebyshev polynomials of the line,
which is first squeezed into (-1, 1) so that no outlier can steer them.

Terms are rows of 16-bit integers. They are made when needed, and kept in a cache of bounded size.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np

from distmb.data import grid
from distmb.data.table import MISSING, Table, split
from distmb.jit import helper, vectorised
from distmb.stats.routines import Bound, Routine, call
from distmb.stats.workspace import Workspace

LINE, VALUE, CURVE, INDICATOR = range(4)  # the shapes of a term
MOST_INDICATORS = 31  # the rarest levels of a larger column share one
CURVE_HEIGHT = 16000  # in codes
_SQUEEZE = 2.0  # standard deviations, at which the squeezed line is at 0.7
_ORDINARY_KURTOSIS = 3.0
_CACHE_BYTES = 2**26
_FEWEST_SLOTS = 16


class Terms(NamedTuple):
    """All the terms of a table. Threads share this."""

    codes: np.ndarray
    worth: float  # of a row, in cases
    # By variable:
    first: np.ndarray  # its first term
    lines: np.ndarray  # how many of its terms a straight model uses
    mean: np.ndarray
    sd: np.ndarray
    is_normal: np.ndarray  # whether it looks like a Gaussian sample
    tail: np.ndarray  # how far its rare values outweigh a Gaussian's; 0 for most columns
    blank_pattern: np.ndarray  # a digest of its blank rows, or 0
    first_knot: np.ndarray
    # By knot of a warped scale:
    knot_code: np.ndarray
    knot_value: np.ndarray  # on an even grid
    # By term:
    variable: np.ndarray
    shape: np.ndarray
    detail: np.ndarray  # a curve's degree, or an indicator's level


def terms_of(table: Table) -> Terms:
    size, worth = len(table.columns), table.facts.worth
    batches = [grid.moments(table.codes[batch]) for batch in split(range(size), table.rows)]
    moments = grid.Moments(*map(np.concatenate, zip(*batches, strict=True)))
    scales = [table.scale(v) for v in range(size)]
    warped = np.array([scale.is_warped for scale in scales])
    residual = np.array([scale.is_residual for scale in scales])
    bound = grid.STANDARD_ERRORS * moments.standard_error() / math.sqrt(worth)
    symmetric = (abs(moments.skew) < bound) & (abs(moments.kurtosis) < 2 * bound)
    is_normal = residual | (symmetric & ~warped & (table.levels == 0))

    # More rows can show finer bends. An ordinal column needs no more terms than it has steps.
    curves = np.full(size, int(np.clip(1.6 * (table.rows * worth) ** 0.2, 4, 11)) - 1)
    curves = np.where(table.levels > 0, np.clip(table.levels - 2, 0, curves), curves) * ~residual
    categorical = table.is_kind("categorical")
    lines = np.where(categorical, np.clip(table.levels - 1, 1, MOST_INDICATORS), 1)
    counts = np.where(categorical, lines, 1 + warped + curves)
    first = np.append(0, counts.cumsum())
    variable = np.repeat(np.arange(size), counts)
    place = np.arange(first[-1]) - first[variable]
    shape = np.select(
        [categorical[variable], place == 0, (place == 1) & warped[variable]],
        [INDICATOR, LINE, VALUE],
        CURVE,
    )
    detail, kurtosis = place + 1 - warped[variable], moments.kurtosis
    for v in np.flatnonzero(categorical):
        seen = np.bincount(table.codes[v][table.codes[v] >= 0], minlength=max(table.levels[v], 2))
        detail[first[v] : first[v + 1]] = np.argsort(-seen, kind="stable")[: lines[v]]
        kurtosis[v] = np.median(seen.sum() / np.maximum(np.sort(seen)[::-1][1:], 1)) - 5

    knots = [scale for scale in scales if scale.is_warped]
    even = [grid.even_codes(scale) for scale in knots]
    return Terms(
        table.codes,
        worth,
        first,
        lines,
        moments.mean,
        moments.sd,
        is_normal,
        np.sqrt(np.maximum(kurtosis - _ORDINARY_KURTOSIS, 0)),
        _blank_patterns(table),
        np.append(0, np.cumsum([len(scale.codes) * scale.is_warped for scale in scales])),
        np.concatenate([np.empty(0), *(scale.codes for scale in knots)]),
        np.concatenate([np.empty(0), *even]),
        variable,
        shape,
        detail,
    )


def _blank_patterns(table: Table) -> np.ndarray:
    patterns = np.zeros(len(table.columns), np.int64)
    for v in np.flatnonzero(table.has_blanks):
        digest = blake2b(np.packbits(table.codes[v] == MISSING).tobytes(), digest_size=5)
        patterns[v] = int.from_bytes(digest.digest()) + 1
    return patterns


class TermRows(NamedTuple):
    """What a routine holds in order to call `term_row`."""

    terms: Terms
    routine: Routine
    slots: np.ndarray


class Row(NamedTuple):
    """Kernels that allocate nothing may return a view only inside a tuple."""

    values: np.ndarray


class _State(NamedTuple):
    terms: Terms
    slots: np.ndarray
    held: np.ndarray  # the term in each slot


def term_rows(workspace: Workspace, table: Table) -> TermRows:
    bound = workspace.part(_new_cache, table)
    return TermRows(bound.state.terms, bound.routine, bound.state.slots)


def _new_cache(workspace: Workspace, table: Table) -> Bound:
    terms = workspace.shared(terms_of, table)
    room = max(_CACHE_BYTES // (2 * table.rows + 1), _FEWEST_SLOTS)
    slots = min(len(terms.shape), room) + 1  # The last is a spare.
    state = _State(terms, np.empty((slots, table.rows), np.int16), np.full(slots, -1))
    return workspace.bind(_fill_slot, state)


@helper
def term_row(rows: TermRows, term: int, keep: int) -> Row:
    """A term's values, arbitrary in blank rows. The row of the term `keep` stays valid."""
    if rows.terms.shape[term] == LINE:
        return Row(rows.terms.codes[rows.terms.variable[term]])
    return Row(rows.slots[call(rows.routine, term, keep, rows.terms.lines)[1]])


def _fill_slot(
    state: Sequence[_State], term: int, keep: int, _: np.ndarray
) -> tuple[float, int, int]:
    terms, slots, held = state[0]
    spare = len(held) - 1
    slot = term % spare
    if held[slot] == keep and keep != term and keep >= 0:
        slot = spare
    if held[slot] != term:
        held[slot] = term
        v, detail, out = terms.variable[term], terms.detail[term], slots[slot]
        codes = terms.codes[v]
        if terms.shape[term] == INDICATOR:
            for row in range(len(out)):
                out[row] = codes[row] == detail
        elif terms.shape[term] == CURVE:
            _write_curve(codes, terms.mean[v], terms.sd[v], detail, out)
        else:
            start, end = terms.first_knot[v], terms.first_knot[v + 1]
            _write_values(codes, terms.knot_code[start:end], terms.knot_value[start:end], out)
    return 0.0, slot, 0


@helper
def curve(z: Any, degree: int) -> Any:
    """The curve of a degree from 2 to 11 at z standard deviations. Python may pass an array."""
    t = z / np.sqrt(z * z + np.float32(_SQUEEZE**2))
    before, now = t, t * t + t * t - np.float32(1)
    for k in range(2, 11):  # A fixed count, so that a loop over rows is vectorised.
        if k < degree:
            before, now = now, t * now + t * now - before
    return now


@vectorised
def _write_curve(codes: np.ndarray, mean: float, sd: float, degree: int, out: np.ndarray) -> None:
    centre, scale = np.float32(mean), np.float32(1 / sd)
    for row in range(len(out)):
        out[row] = np.int16(np.float32(CURVE_HEIGHT) * curve((codes[row] - centre) * scale, degree))


@helper
def _write_values(
    codes: np.ndarray, knots: np.ndarray, values: np.ndarray, out: np.ndarray
) -> None:
    last = len(knots) - 2
    for row in range(len(out)):
        # The knots are about evenly spaced, so this guess is seldom far off.
        k = int((codes[row] - MISSING) * (last + 1) // 65536)
        while k > 0 and codes[row] < knots[k]:
            k -= 1
        while k < last and codes[row] > knots[k + 1]:
            k += 1
        share = (codes[row] - knots[k]) / (knots[k + 1] - knots[k])
        out[row] = math.floor(values[k] + share * (values[k + 1] - values[k]) + 0.5)
