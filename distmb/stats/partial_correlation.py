"""How much x tells about y beyond the given variables, by least squares on their terms.

A *loss* is -ln of Wilks' lambda. For two single terms that is -ln(1 - r²), with r their partial
correlation. It is read off two Cholesky factors that grow a term at a time: one of the given terms,
and one that holds y's terms too.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MIN_ROWS, Table
from distmb.jit import helper
from distmb.stats.covariance import (
    PATTERN,
    Covariances,
    choose_rows,
    chosen_rows,
    covariance,
    covariances_of,
)
from distmb.stats.routines import Bound, Routine, call
from distmb.stats.terms import CURVE, VALUE, Terms, terms_of
from distmb.stats.workspace import Workspace

# Which curves take part: none; all of the given variables'; or those that pay for themselves.
NO_CURVES, ALL_CURVES, PAYING_CURVES = range(3)
NO_X = -1  # in place of x: only choose the given variables' terms

MOST_TERMS = 256  # in one regression
SPARE_ROWS = 5  # beyond one for each term
TESTED_CURVES = 2  # of x and of y
CURVE_COST = 2.0  # nats for each curve, and once more for not being straight
_IDLE_CURVES = 3  # After so many in a row that do not pay, finer ones are not tried.
_EXPLAINED = 1e-6  # the share of variance below which a term counts as determined
_ROOM = MOST_TERMS + 80

# The slots of `memo`. The first two are options. The given variables follow the last.
CURVES, BY_VALUE, _PREPARED_FOR, _Y, _GIVEN, _PATTERN, GIVEN_TERMS, _Y_TERMS, _SLOTS = range(9)
# The slots of `extra`: what x's curves add about y's line, and y's curves about x's line.
_X_CURVES, _X_DF, _Y_CURVES, _Y_DF = range(4)
_WITHOUT_Y, _WITH_Y = range(2)


class Factors(NamedTuple):
    """The two Cholesky factors, with the term of each row. Diagonals are stored inverted."""

    terms: np.ndarray
    rows: np.ndarray


class _State(NamedTuple):
    terms: Terms
    covariances: Covariances
    mask: np.ndarray
    factors: Factors
    memo: np.ndarray
    extra: np.ndarray
    trial: np.ndarray  # the terms being tried
    losses: np.ndarray  # what each of them adds; -1 for one that the others determine


class PartialCorrelation(NamedTuple):
    """What a test or a score holds in order to call `dependence`."""

    terms: Terms
    routine: Routine
    memo: np.ndarray
    extra: np.ndarray


class Dependence(NamedTuple):
    """`cases` is what the rows are worth, and `spare` the same less the terms fitted."""

    reliable: bool
    loss: float
    df: int
    x_curves: float
    x_df: int
    y_curves: float
    y_df: int
    given_terms: int
    rows: int
    cases: float
    spare: float


def partial_correlation_of(workspace: Workspace, table: Table) -> PartialCorrelation:
    bound = workspace.part(_new_routine, table)
    return PartialCorrelation(bound.state.terms, bound.routine, bound.state.memo, bound.state.extra)


def factors_of(workspace: Workspace, table: Table) -> Factors:
    return workspace.part(_new_routine, table).state.factors


def _new_routine(workspace: Workspace, table: Table) -> Bound:
    state = _State(
        workspace.shared(terms_of, table),
        covariances_of(workspace, table),
        chosen_rows(workspace, table),
        Factors(np.empty((2, _ROOM), np.int64), np.empty((2, _ROOM, _ROOM + 8))),
        memo=np.full(_SLOTS + len(table.columns), -1),
        extra=np.zeros(4),
        trial=np.empty(64, np.int64),
        losses=np.empty(64),
    )
    return workspace.bind(_measure, state)


@helper
def dependence(p: PartialCorrelation, x: int, y: int, given: np.ndarray, curves: int) -> Dependence:
    p.memo[CURVES], p.memo[BY_VALUE] = curves, 0
    loss, dx, rows = call(p.routine, x, y, given)
    dy, dz, extra = p.memo[_Y_TERMS], p.memo[GIVEN_TERMS], p.extra
    cases = rows * p.terms.worth
    return Dependence(
        dx >= 0,
        loss,
        dx * dy,
        extra[_X_CURVES],
        int(extra[_X_DF]),
        extra[_Y_CURVES],
        int(extra[_Y_DF]),
        dz,
        rows,
        cases,
        cases - dz - 1 - (dx + dy + 1) / 2,
    )


@helper
def allowing_for_rare_values(statistic: float, terms: Terms, x: int, y: int, cases: float) -> float:
    """Shrink a chi-square statistic between two columns that are both mostly one value.

    Two genes, each seen in five of 2,000 cells, share a cell one time in eighty, and a correlation
    calls that nine standard errors. The meetings are Poisson, so Bennett's bound gives their tail.
    """
    skew = terms.tail[x] * terms.tail[y] / math.sqrt(cases)
    if skew < 1e-3 or statistic <= 0:
        return statistic
    u = skew * math.sqrt(statistic)
    return 2 * ((1 + u) * math.log1p(u) - u) / (skew * skew)


def _measure(state: Sequence[_State], x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
    """Returns the loss between the lines, x's independent terms (-1 if too many), and the rows."""
    s = state[0]
    terms, memo, extra = s.terms, s.memo, s.extra
    rows = choose_rows(s.covariances, terms, s.mask, y if x == NO_X else x, y, given)
    cases, curves = rows * terms.worth, memo[CURVES]
    options, pattern = 2 * curves + memo[BY_VALUE], s.covariances.chosen[PATTERN]
    same = memo[_Y] == y and memo[_GIVEN] == len(given)
    same &= memo[_PREPARED_FOR] == options and memo[_PATTERN] == pattern
    room = (MOST_TERMS if cases > MOST_TERMS else int(cases) - SPARE_ROWS) - terms.lines[y]
    for i in range(len(given)):
        room -= terms.lines[given[i]]
        same &= memo[_SLOTS + i] == given[i]
        memo[_SLOTS + i] = given[i]
    if cases < MIN_ROWS or room < (0 if x == NO_X else terms.lines[x]):
        memo[_Y] = -1
        return 0.0, -1, rows
    if not same:
        memo[_Y], memo[_GIVEN], memo[_PREPARED_FOR], memo[_PATTERN] = (
            y,
            len(given),
            options,
            pattern,
        )
        _condition(s, y, given, room // 2, cases)
    if x == NO_X:
        return 0.0, 0, rows

    # Either x's terms against y's line, or then the other way round for y's curves.
    loss, dx, dy = 0.0, 0, memo[_Y_TERMS]
    for turn in range(2 if curves == ALL_CURVES else 1):
        v = y if turn else x
        if turn:
            _respond(s, x)
        lines, count = terms.lines[v], _list_terms(s, v, curves)
        _try_terms(s, count, cases)
        added, df = 0.0, 0
        if curves == PAYING_CURVES:
            count = lines + _paying(s.losses[lines:count], cases, dy)
        for k in range(count):
            if s.losses[k] >= 0 and k >= lines:
                added, df = added + s.losses[k], df + memo[_Y_TERMS]
            elif s.losses[k] >= 0 and not turn:
                loss, dx = loss + s.losses[k], dx + 1
        extra[_Y_CURVES if turn else _X_CURVES], extra[_Y_DF if turn else _X_DF] = added, df
    if curves == ALL_CURVES:
        _respond(s, y)
    return loss, dx, rows


@helper
def _condition(s: _State, y: int, given: np.ndarray, room: int, cases: float) -> None:
    """Factor the given variables' lines, then as many as `room` of their curves, then y's line."""
    terms, memo, factors = s.terms, s.memo, s.factors
    memo[GIVEN_TERMS] = 0
    for step in range(len(given) * (1 if memo[CURVES] == NO_CURVES else 2)):
        v = given[step % len(given)]
        start, end = 0, terms.lines[v]
        count = _list_terms(s, v, PAYING_CURVES)
        if step >= len(given):
            start, end = end, count if count - end < room else end + room
            if memo[CURVES] == PAYING_CURVES and start < end:
                _respond(s, y)
                _try_terms(s, end, cases)
                end = start + _paying(s.losses[start:end], cases, memo[_Y_TERMS])
            room -= end - start
        for k in range(start, end):
            size = memo[GIVEN_TERMS]
            if _append(s.covariances, factors, _WITHOUT_Y, size, 0, s.trial[k]) > _EXPLAINED:
                for i in range(size + 1):
                    factors.rows[_WITH_Y, size, i] = factors.rows[_WITHOUT_Y, size, i]
                factors.terms[_WITH_Y, size] = s.trial[k]
                memo[GIVEN_TERMS] += 1
    _respond(s, y)


@helper
def _list_terms(s: _State, v: int, curves: int) -> int:
    """Put v's terms in `trial`, its line first, and return their number."""
    terms, count = s.terms, 0
    first, end = terms.first[v], terms.first[v + 1]
    warped = end > first + 1 and terms.shape[first + 1] == VALUE
    if curves == NO_CURVES:
        end = first + terms.lines[v]
    elif curves == ALL_CURVES and end > first + terms.lines[v] + warped + TESTED_CURVES:
        end = first + terms.lines[v] + warped + TESTED_CURVES
    for term in range(first, end):
        if not (curves == ALL_CURVES and terms.shape[term] == VALUE):
            s.trial[count] = term
            count += 1
    if warped and s.memo[BY_VALUE]:
        s.trial[0], s.trial[1] = first + 1, first
    return count


@helper
def _respond(s: _State, y: int) -> None:
    """Put y's line after the given terms in the factor that holds y."""
    terms, size = s.terms, s.memo[GIVEN_TERMS]
    first = terms.first[y] + s.memo[BY_VALUE]
    for term in range(first, first + terms.lines[y]):
        size += _append(s.covariances, s.factors, _WITH_Y, size, 0, term) > _EXPLAINED
    s.memo[_Y_TERMS] = size - s.memo[GIVEN_TERMS]


@helper
def _try_terms(s: _State, count: int, cases: float) -> None:
    """Work out what each term in `trial` tells about y, beyond the terms before it."""
    shared, rows = s.memo[GIVEN_TERMS], s.factors.rows
    without, within = shared, shared + s.memo[_Y_TERMS]
    idle = 0
    for k in range(count):
        s.losses[k] = -1.0
        if idle == _IDLE_CURVES:
            continue
        before = _append(s.covariances, s.factors, _WITHOUT_Y, without, 0, s.trial[k])
        if before > _EXPLAINED and s.memo[_Y_TERMS]:
            for i in range(shared):
                rows[_WITH_Y, within, i] = rows[_WITHOUT_Y, without, i]
            after = _append(s.covariances, s.factors, _WITH_Y, within, shared, s.trial[k])
            without += 1
            within += after > _EXPLAINED
            after = after if after > _EXPLAINED else _EXPLAINED
            s.losses[k] = math.log(before / after) if before > after else 0.0
            if s.terms.shape[s.trial[k]] == CURVE:
                idle = idle + 1 if cases / 2 * s.losses[k] < CURVE_COST * s.memo[_Y_TERMS] else 0


@helper
def _paying(losses: np.ndarray, cases: float, responses: int) -> int:
    """How many of these curves, smoothest first, pay for themselves."""
    best, count, net = 0.0, 0, -CURVE_COST
    for k in range(len(losses)):
        if losses[k] >= 0:
            net += cases / 2 * losses[k] - CURVE_COST * responses
            if net > best:
                best, count = net, k + 1
    return count


@helper
def _append(
    c: Covariances, factors: Factors, which: int, size: int, known: int, term: int
) -> float:
    """Write a term's row of a factor, past its first `known` entries.

    Returns the share of the term's variance that the rows above leave.
    """
    basis, factor = factors.terms[which], factors.rows[which]
    left = variance = covariance(c, term, term)
    if variance <= 0:
        return 0.0
    row = factor[size]
    for i in range(size):
        if i >= known:
            value, above = covariance(c, basis[i], term), factor[i]
            for j in range(i):
                value -= above[j] * row[j]
            row[i] = value * above[i]
        left -= row[i] * row[i]
    basis[size] = term
    row[size] = 1 / math.sqrt(left) if left > 0 else 0.0
    return left / variance
