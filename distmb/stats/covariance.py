"""Partial correlations, with categories as indicator columns.

Covariances are computed when needed, on the rows complete for the variables at hand, and kept in
a cache of bounded size. They are sums of integers, so they do not depend on the order of rows.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import numpy as np

from distmb.data.table import MIN_ROWS, MISSING, Table
from distmb.jit import helper
from distmb.stats.routines import Bound, Routine, call
from distmb.stats.workspace import Workspace

MOST_INDICATORS = 31  # the rarest levels of a larger column share one
MOST_COLUMNS = 256  # in one test
SPARE_ROWS = 5  # beyond one for each column of a test
_EXPLAINED = 1e-6  # the share of variance below which a column counts as determined
_CACHE = 2**20
_MIXER = 0x2545F4914F6CDD1D

# `Moments.memo` says what the scratch arrays hold; the given variables follow these slots.
_Y, _GIVEN, _PATTERN, _WITHOUT_Y, _WITH_Y, _ROWS, _SLOTS = range(7)


class Moments(NamedTuple):
    """Numeric data, and one thread's scratch space."""

    design: np.ndarray
    first_column: np.ndarray
    blank_pattern: np.ndarray
    memo: np.ndarray
    mask: np.ndarray
    cache_keys: np.ndarray
    cache: np.ndarray
    basis: np.ndarray
    factors: np.ndarray


def index_moments(table: Table) -> tuple[np.ndarray, ...]:
    """The fields of `Moments` that threads share."""
    blocks = [
        _indicators(codes) if column.kind == "categorical" else codes[None]
        for column, codes in zip(table.columns, table.codes, strict=True)
    ]
    first = np.cumsum([0, *map(len, blocks)])
    patterns = np.zeros(len(blocks), np.int64)
    for v in np.flatnonzero(table.codes.min(axis=1) == MISSING):
        digest = blake2b(np.packbits(table.codes[v] == MISSING).tobytes(), digest_size=5)
        patterns[v] = int.from_bytes(digest.digest()) + 1
    numeric = all(column.kind != "categorical" for column in table.columns)
    return table.codes if numeric else np.concatenate(blocks), first, patterns


def _indicators(codes: np.ndarray) -> np.ndarray:
    seen = np.bincount(codes[codes >= 0], minlength=2)
    common = np.argsort(-seen, kind="stable")[: min(len(seen) - 1, MOST_INDICATORS)]
    return np.where(codes < 0, MISSING, codes == common[:, None]).astype(np.int16)


def new_moments(shared: tuple[np.ndarray, ...]) -> Moments:
    columns, rows = shared[0].shape
    cache = _CACHE if shared[2].any() else min(_CACHE, 1 << (4 * columns**2).bit_length())
    most = min(columns, MOST_COLUMNS) + 1
    return Moments._make(
        (
            *shared,
            np.full(_SLOTS + columns, -1),
            np.empty(rows, np.int16),
            np.zeros((cache, 2), np.int64),
            np.empty(cache),
            np.empty((2, most), np.int64),
            np.empty((2, most, most)),
        )
    )


class Covariances(NamedTuple):
    """What a test or a score holds in order to call `partial_dependence`."""

    routine: Routine
    memo: np.ndarray
    rows: int


class Dependence(NamedTuple):
    """`loss` is -ln of Wilks' lambda, which for two single terms is -ln(1 - r²)."""

    reliable: bool
    loss: float
    df: int
    given_terms: int
    all_terms: int
    rows: int
    spare_rows: float


def covariances_of(workspace: Workspace, table: Table) -> Covariances:
    bound = workspace.part(_new_routine, table)
    return Covariances(bound.routine, bound.state.memo, table.rows)


def _new_routine(workspace: Workspace, table: Table) -> Bound:
    return workspace.bind(_answer, new_moments(workspace.shared(index_moments, table)))


def _answer(state: Sequence[Moments], x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
    loss, dx, _, _, rows = _wilks(state[0], x, y, given)
    return loss, dx, rows


@helper
def partial_dependence(c: Covariances, x: int, y: int, given: np.ndarray) -> Dependence:
    loss, dx, rows = call(c.routine, x, y, given)
    dz = c.memo[_WITHOUT_Y]
    dy = c.memo[_WITH_Y] - dz
    return Dependence(
        dx >= 0, loss, dx * dy, dz, dx + dy + dz, rows, rows - dz - 1 - (dx + dy + 1) / 2
    )


@helper
def _wilks(m: Moments, x: int, y: int, given: np.ndarray) -> tuple[float, int, int, int, int]:
    """-ln of Wilks' lambda, the independent columns of x, y and `given`, and the rows used."""
    memo, first = m.memo, m.first_column
    columns = first[x + 1] - first[x] + first[y + 1] - first[y]
    pattern = m.blank_pattern[x] + m.blank_pattern[y]
    same = memo[_Y] == y and memo[_GIVEN] == len(given)
    for i in range(len(given)):
        v = given[i]
        columns += first[v + 1] - first[v]
        pattern += m.blank_pattern[v]
        same &= memo[_SLOTS + i] == v
        memo[_SLOTS + i] = v
    if pattern != memo[_PATTERN]:
        same = False
        memo[_PATTERN] = pattern
        memo[_ROWS] = _mask_blanks(m, x, y, given)
    rows = memo[_ROWS]
    if rows < MIN_ROWS or columns > rows - SPARE_ROWS or columns > MOST_COLUMNS:
        memo[_Y] = -1
        return 0.0, -1, 0, 0, rows
    if not same:
        memo[_Y] = y
        memo[_GIVEN] = len(given)
        size = 0
        for i in range(len(given)):
            size = _condition(m, given[i], size, size)
        memo[_WITHOUT_Y] = size
        memo[_WITH_Y] = _condition(m, y, size, -1)
    dz = without = memo[_WITHOUT_Y]
    within = memo[_WITH_Y]
    dy, loss = within - dz, 0.0
    for column in range(first[x], first[x + 1]):
        before = _project(m, 0, without, column)
        if before > _EXPLAINED and dy:
            after = _project(m, 1, within, column)
            without += 1
            within += after > _EXPLAINED
            loss += math.log(before / (after if after > _EXPLAINED else _EXPLAINED))
    return loss if loss > 0 else 0.0, without - dz, dy, dz, rows


@helper
def _mask_blanks(m: Moments, x: int, y: int, given: np.ndarray) -> int:
    mask = m.mask
    for row in range(len(mask)):
        mask[row] = -1
    for i in range(len(given) + 2):
        v = x if i == 0 else y if i == 1 else given[i - 2]
        if m.blank_pattern[v]:
            values = m.design[m.first_column[v]]
            for row in range(len(mask)):
                mask[row] = 0 if values[row] == MISSING else mask[row]
    rows = 0
    for row in range(len(mask)):
        rows -= mask[row]
    return rows


@helper
def _condition(m: Moments, v: int, size: int, shared: int) -> int:
    """Add v's columns to the factor that holds y and, if `shared` is not -1, to the other too."""
    for column in range(m.first_column[v], m.first_column[v + 1]):
        if _project(m, 1, size, column) > _EXPLAINED:
            if shared >= 0:
                m.basis[0, size] = column
                for i in range(size + 1):
                    m.factors[0, size, i] = m.factors[1, size, i]
            size += 1
    return size


@helper
def _project(m: Moments, which: int, size: int, column: int) -> float:
    """Write a column's row of a Cholesky factor; return the share of its variance that is left."""
    basis, factor = m.basis[which], m.factors[which]
    left = variance = _covariance(m, column, column)
    if variance <= 0:
        return 0.0
    for i in range(size):
        value = _covariance(m, basis[i], column)
        for j in range(i):
            value -= factor[i, j] * factor[size, j]
        value *= factor[i, i]
        factor[size, i] = value
        left -= value * value
    basis[size] = column
    factor[size, size] = 1 / math.sqrt(left) if left > 0 else 0.0  # inverted, to save dividing
    return left / variance


@helper
def _covariance(m: Moments, a: int, b: int) -> float:
    pair, pattern = (a << 31) + b + 1, m.memo[_PATTERN]
    slot = ((a + pattern) * _MIXER >> 40) + b & len(m.cache) - 1  # A scan over b stays local.
    if m.cache_keys[slot, 0] != pair or m.cache_keys[slot, 1] != pattern:
        m.cache_keys[slot, 0] = pair
        m.cache_keys[slot, 1] = pattern
        if a > b:  # so that the value is the same either way, to the last bit
            a, b = b, a
        m.cache[slot] = _cross_product(m.design[a], m.design[b], m.mask, m.memo[_ROWS])
    return m.cache[slot]


@helper
def _cross_product(a: np.ndarray, b: np.ndarray, mask: np.ndarray, rows: int) -> float:
    """The centred sum of products over the masked rows."""
    product = sum_a = sum_b = np.int64(0)
    for row in range(len(a)):
        u, v = np.int32(a[row] & mask[row]), np.int32(b[row] & mask[row])
        product += np.int32(u * v)
        sum_a += u
        sum_b += v
    # Removing the whole part of a's mean in integers leaves a constant column exactly 0.
    whole = sum_a // rows
    return float(product - whole * sum_b) - float(sum_a - whole * rows) * (float(sum_b) / rows)
