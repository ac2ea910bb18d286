"""Covariances of terms, on the rows that are complete for the variables at hand.

They are computed when needed, and kept in a cache of bounded size. They are sums of integers, so
they do not depend on the order of the rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MISSING, Table
from distmb.jit import helper
from distmb.stats.routines import Bound, Routine, call
from distmb.stats.terms import TermRows, Terms, term_row, term_rows
from distmb.stats.workspace import Workspace

_CACHE = 2**20
_MIXER = 0x2545F4914F6CDD1D
# The slots of `Covariances.chosen`: a digest of the blank rows left out, and the rows left in.
PATTERN, ROWS = range(2)


class Covariances(NamedTuple):
    """One thread's cache, and the rows that it is working on."""

    chosen: np.ndarray
    keys: np.ndarray
    values: np.ndarray
    routine: Routine  # computes what the cache lacks


class _State(NamedTuple):
    rows: TermRows
    mask: np.ndarray  # all ones in a chosen row
    chosen: np.ndarray


def covariances_of(workspace: Workspace, table: Table) -> Covariances:
    bound = workspace.part(_new_routine, table)
    terms = bound.state.rows.terms
    size = (
        _CACHE
        if table.has_blanks.any()
        else min(_CACHE, 1 << (4 * len(terms.shape) ** 2).bit_length())
    )
    return Covariances(
        bound.state.chosen, np.zeros((size, 2), np.int64), np.empty(size), bound.routine
    )


def chosen_rows(workspace: Workspace, table: Table) -> np.ndarray:
    """The mask that `choose_rows` writes."""
    return workspace.part(_new_routine, table).state.mask


def _new_routine(workspace: Workspace, table: Table) -> Bound:
    state = _State(term_rows(workspace, table), np.empty(table.rows, np.int16), np.full(2, -1))
    return workspace.bind(_cross_product, state)


@helper
def choose_rows(
    c: Covariances, terms: Terms, mask: np.ndarray, x: int, y: int, given: np.ndarray
) -> int:
    """Work on the rows that are complete for these variables, and return their number."""
    pattern = terms.blank_pattern[x] + terms.blank_pattern[y]
    for i in range(len(given)):
        pattern += terms.blank_pattern[given[i]]
    if pattern != c.chosen[PATTERN]:
        for row in range(len(mask)):
            mask[row] = -1
        for i in range(len(given) + 2):
            v = x if i == 0 else y if i == 1 else given[i - 2]
            if terms.blank_pattern[v]:
                codes = terms.codes[v]
                for row in range(len(mask)):
                    mask[row] = 0 if codes[row] == MISSING else mask[row]
        rows = 0
        for row in range(len(mask)):
            rows -= mask[row]
        c.chosen[PATTERN], c.chosen[ROWS] = pattern, rows
    return c.chosen[ROWS]


@helper
def covariance(c: Covariances, a: int, b: int) -> float:
    """The centred sum of products of two terms."""
    pair, pattern = (a << 31) + b + 1, c.chosen[PATTERN]
    slot = ((a + pattern) * _MIXER >> 40) + b & len(c.values) - 1  # A scan over b stays local.
    at = np.uint64(slot)
    if c.keys[at, 0] != pair or c.keys[at, 1] != pattern:
        c.keys[at, 0] = pair
        c.keys[at, 1] = pattern
        c.values[at] = call(c.routine, a, b, c.chosen)[0]
    return c.values[at]


def _cross_product(
    state: Sequence[_State], a: int, b: int, _: np.ndarray
) -> tuple[float, int, int]:
    rows, mask, chosen = state[0]
    if a > b:  # so that the value is the same either way, to the last bit
        a, b = b, a
    first, second = term_row(rows, a, -1).values, term_row(rows, b, a).values
    product = sum_a = sum_b = np.int64(0)
    for row in range(len(mask)):
        u, v = np.int32(first[row] & mask[row]), np.int32(second[row] & mask[row])
        product += np.int32(u * v)
        sum_a += u
        sum_b += v
    # Removing the whole part of a's mean in integers leaves a constant column exactly 0.
    count = chosen[ROWS]
    whole = sum_a // count
    return (
        float(product - whole * sum_b) - float(sum_a - whole * count) * (float(sum_b) / count),
        0,
        0,
    )
