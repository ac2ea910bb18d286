"""Bucket elimination (Dechter 1999), in logs, a row at a time.

Each factor waits in the bucket of its first variable in the order. A step adds up its bucket in one
table, sums its variable out, and passes what is left to a later bucket. The last holds the targets.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import helper, kernel
from distmb.model.inference.ordering import Orders
from distmb.model.inference.relevance import Structure

_NONE = -1
_NEGLIGIBLE = -40.0  # a log whose exponential adds nothing to 1


class Factors(NamedTuple):
    """The families' log probabilities, each table flat and with its last member varying fastest."""

    logs: np.ndarray
    starts: np.ndarray  # of each family's table, for each row
    is_whole: np.ndarray  # whether a family's table has axes for its known members too


class Tables(NamedTuple):
    """The table of each step, as the last row left it. Its first variable varies slowest."""

    logs: np.ndarray
    starts: np.ndarray
    scopes: np.ndarray  # for each step, the number of its variables and then those


class _Scratch(NamedTuple):
    place: np.ndarray  # by variable: its step, or beyond for a target; _NONE if it is not hidden
    stride: np.ndarray  # by variable: in the factor that is being added; otherwise 0
    first_family: np.ndarray  # by step: the start of a linked list
    next_family: np.ndarray
    first_message: np.ndarray  # by step: a linked list of earlier steps
    next_message: np.ndarray
    message_start: np.ndarray
    source: np.ndarray  # by cell of a table: its cell in the factor


def eliminate_rows(
    structure: Structure,
    factors: Factors,
    levels: np.ndarray,
    active: np.ndarray,
    orders: Orders,
    targets: np.ndarray,
    out: np.ndarray,
) -> Tables:
    """Write each row's log joint probability of its evidence and each combination of the targets.

    `levels` has a row for each row, with the level of each known variable. It may not be negative.
    """
    cells, steps = int(max(orders.cells.tolist())), orders.variables.shape[1]
    # A table has no more variables than its cells have bits.
    scopes = np.empty((steps, cells.bit_length() + len(targets) + 1), np.int64)
    tables = Tables(np.empty(2 * cells), np.empty(steps, np.int64), scopes)
    scratch, index = np.zeros((7, levels.shape[1] + 1), np.int64), np.empty(cells, np.int64)
    _eliminate_rows(
        structure, factors, levels, active, orders.variables, targets, tables, scratch, index, out
    )
    return tables


@kernel
def _eliminate_rows(
    s: Structure,
    factors: Factors,
    levels: np.ndarray,
    active: np.ndarray,
    orders: np.ndarray,
    targets: np.ndarray,
    tables: Tables,
    scratch: np.ndarray,
    index: np.ndarray,
    out: np.ndarray,
) -> None:
    w = _Scratch(
        scratch[0], scratch[1], scratch[2], scratch[3], scratch[4], scratch[5], scratch[6], index
    )
    for row in range(len(levels)):
        last, used = _fill_buckets(s, w, active[row], orders[row], targets), 0
        for step in range(last + 1):
            scope = tables.scopes[step]
            scope[0] = 0
            for v in orders[row, step : step + 1] if step < last else targets:
                _include(w, scope, v)
            _gather_scope(s, w, tables, step)
            cells = 1
            for v in scope[1 : scope[0] + 1]:
                cells *= s.sizes[v]
            table = tables.logs[used : used + cells]
            tables.starts[step], used = used, used + cells
            _add_bucket(s, w, factors, factors.starts[row], levels[row], tables, step, table)
            if step == last:
                for cell in range(cells):
                    out[row, cell] = table[cell]
                break
            rest = cells // s.sizes[scope[1]]
            _sum_first_axis(table, tables.logs[used : used + rest])
            w.message_start[step], used = used, used + rest
            bucket = w.place[scope[2]] if scope[0] > 1 and w.place[scope[2]] < last else last
            w.next_message[step], w.first_message[bucket] = w.first_message[bucket], step


@helper
def _fill_buckets(
    s: Structure, w: _Scratch, active: np.ndarray, order: np.ndarray, targets: np.ndarray
) -> int:
    """Put each family in its bucket, and return the number of the last."""
    for v in range(len(w.place)):
        w.place[v] = w.first_family[v] = w.first_message[v] = _NONE
    last = 0
    while order[last] >= 0:
        w.place[order[last]] = last
        last += 1
    for k in range(len(targets)):
        w.place[targets[k]] = last + k
    for family in range(len(active)):
        if active[family]:
            bucket = last
            for v in s.members[s.first_member[family] : s.first_member[family + 1]]:
                if _NONE < w.place[v] < bucket:
                    bucket = w.place[v]
            w.next_family[family], w.first_family[bucket] = w.first_family[bucket], family
    return last


@helper
def _include(w: _Scratch, scope: np.ndarray, v: int) -> None:
    """Insert a hidden variable, keeping the scope in the order of elimination."""
    at = 1
    while at <= scope[0] and w.place[scope[at]] < w.place[v]:
        at += 1
    if at > scope[0] or scope[at] != v:
        scope[0] += 1
        for k in range(scope[0], at, -1):
            scope[k] = scope[k - 1]
        scope[at] = v


@helper
def _gather_scope(s: Structure, w: _Scratch, tables: Tables, step: int) -> None:
    family = w.first_family[step]
    while family != _NONE:
        for v in s.members[s.first_member[family] : s.first_member[family + 1]]:
            if w.place[v] != _NONE:
                _include(w, tables.scopes[step], v)
        family = w.next_family[family]
    source = w.first_message[step]
    while source != _NONE:
        for v in tables.scopes[source, 2 : tables.scopes[source, 0] + 1]:
            _include(w, tables.scopes[step], v)
        source = w.next_message[source]


@helper
def _add_bucket(
    s: Structure,
    w: _Scratch,
    factors: Factors,
    starts: np.ndarray,
    levels: np.ndarray,
    tables: Tables,
    step: int,
    table: np.ndarray,
) -> None:
    scope = tables.scopes[step, 1 : tables.scopes[step, 0] + 1]
    for cell in range(len(table)):
        table[cell] = 0.0
    family = w.first_family[step]
    while family != _NONE:
        start, stride = starts[family], 1
        for k in range(s.first_member[family + 1] - 1, s.first_member[family] - 1, -1):
            v = s.members[k]
            if w.place[v] != _NONE:
                w.stride[v] = stride
                stride *= s.sizes[v]
            elif factors.is_whole[family]:
                start += levels[v] * stride
                stride *= s.sizes[v]
        _add(s, w, scope, factors.logs[start:], table)
        family = w.next_family[family]
    source = w.first_message[step]
    while source != _NONE:
        stride = 1
        for k in range(tables.scopes[source, 0], 1, -1):
            w.stride[tables.scopes[source, k]] = stride
            stride *= s.sizes[tables.scopes[source, k]]
        _add(s, w, scope, tables.logs[w.message_start[source] :], table)
        source = w.next_message[source]


@helper
def _add(
    s: Structure, w: _Scratch, scope: np.ndarray, factor: np.ndarray, table: np.ndarray
) -> None:
    """Add a factor, whose strides are in `w.stride`, to a table. That clears the strides."""
    index, known = w.source, 1
    index[0] = 0
    for k in range(len(scope) - 1, -1, -1):
        v = scope[k]
        for level in range(1, s.sizes[v]):
            block, shift = index[level * known :], level * w.stride[v]
            for cell in range(known):
                block[cell] = index[cell] + shift
        known *= s.sizes[v]
        w.stride[v] = 0
    for cell in range(len(table)):
        table[cell] += factor[index[cell]]


@helper
def _sum_first_axis(table: np.ndarray, out: np.ndarray) -> None:
    for cell in range(len(out)):
        top = cell
        for at in range(cell + len(out), len(table), len(out)):
            if table[at] > table[top]:
                top = at
        total = 1.0
        for at in range(cell, len(table), len(out)):
            if at != top and table[at] > table[top] + _NEGLIGIBLE:
                total += math.exp(table[at] - table[top])
        out[cell] = table[top] + math.log(total) if total > 1 else table[top]
