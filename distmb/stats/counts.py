"""Contingency tables of x against y within each stratum of the given variables.

Small tables are counted on bitsets, larger ones by a scan of the rows, and those with more cells
than rows by sorting, so that memory follows the rows. Each way lists the same non-empty cells in
the same order, over the rows that are complete for the variables at hand.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.jit import helper
from distmb.stats.bits import intersect, level_bitsets, overlap

BITSET_LEVELS = 32  # beyond this, bitsets take twice the room of the codes
BITSET_CELLS = 224  # beyond this, scanning the rows is faster
LARGEST_TABLE = 2.0**62
_DIGIT = 11

# `Counts.tallies` holds four lists, whose entries have five fields. ROW is the place of the
# total that an entry adds to: a cell's among the x totals, and a y total's among the strata's.
CELLS, X_TOTALS, Y_TOTALS, TOTALS = range(4)
N, Y, X, STRATUM, ROW = range(5)
# `Counts.memo` says what the scratch arrays hold; the given variables follow these slots.
_Y, _GIVEN, _GROUPS, _KEYED, SCORED, _SLOTS = range(6)
_UNKNOWN, _TOO_MANY = -1, -2


class Counts(NamedTuple):
    """Discrete data, and one thread's scratch space."""

    codes: np.ndarray
    levels: np.ndarray
    has_blanks: np.ndarray
    bits: np.ndarray
    first_bitset: np.ndarray
    n_log_n: np.ndarray
    memo: np.ndarray
    group_bits: np.ndarray
    groups: np.ndarray
    keys: np.ndarray
    bins: np.ndarray
    tallies: np.ndarray


def index_counts(codes: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, ...]:
    """The fields of `Counts` that threads share."""
    bits, first = level_bitsets(codes, np.where(levels <= BITSET_LEVELS, levels, 0))
    n = np.arange(codes.shape[1] + 1.0)
    n[1:] *= np.log(n[1:])
    return codes, levels, codes.min(axis=1) < 0, bits, first, n


def new_counts(shared: tuple[np.ndarray, ...]) -> Counts:
    (variables, rows), words = shared[0].shape, shared[3].shape[1]
    groups = 2 * BITSET_CELLS
    return Counts._make(
        (
            *shared,
            np.full(_SLOTS + variables, _UNKNOWN),
            np.empty((groups + 1, words), np.int64),
            np.empty((groups + 1, 4), np.int64),
            np.empty((3, rows), np.int64),
            np.zeros(max(4 * rows, 2**15) + 1, np.int64),
            np.empty((4, rows, 5), np.int64),
        )
    )


@helper
def table_size(levels: np.ndarray, x: int, y: int, given: np.ndarray) -> float:
    size = float(levels[x] * levels[y])
    for i in range(len(given)):
        size *= levels[given[i]]
    return size


@helper
def count(c: Counts, x: int, y: int, given: np.ndarray) -> int:
    """List the non-empty cells by stratum, y and x, and return their number.

    The grouping by `given` and y is kept, so a run of calls that differ only in x is cheap.
    """
    memo = c.memo
    same = memo[_Y] == y and memo[_GIVEN] == len(given)
    for i in range(len(given)):
        same &= memo[_SLOTS + i] == given[i]
        memo[_SLOTS + i] = given[i]
    if not same:
        memo[_Y] = y
        memo[_GIVEN] = len(given)
        memo[_KEYED] = memo[SCORED] = 0
        memo[_GROUPS] = _group(c.bits, c.first_bitset, y, given, c.group_bits, c.groups)
    groups = memo[_GROUPS]
    bits = c.bits[c.first_bitset[x] : c.first_bitset[x + 1]]
    cells = c.tallies[CELLS]
    if groups >= 0 and len(bits) > 0 and groups * (len(bits) - 1) <= BITSET_CELLS:
        return _count_bits(c.group_bits, c.groups[:groups], bits, c.has_blanks[x], cells)
    keys = c.keys
    if not memo[_KEYED]:
        memo[_KEYED] = 1
        for row in range(keys.shape[1]):
            keys[0, row] = 0
        for i in range(len(given) + 1):
            v = given[i] if i < len(given) else y
            _extend_keys(keys[0], c.codes[v], c.levels[v])
    size = int(table_size(c.levels, x, y, given))
    if size < len(c.bins):
        return _count_rows(keys[0], c.codes[x], c.levels[x], c.levels[y], c.bins[: size + 1], cells)
    return _count_sorted(keys, c.codes[x], c.levels[x], c.levels[y], size, c.bins, cells)


@helper
def _group(
    bits: np.ndarray,
    first: np.ndarray,
    y: int,
    given: np.ndarray,
    group_bits: np.ndarray,
    groups: np.ndarray,
) -> int:
    """Split the rows by each given variable, then by y, between two halves of the scratch."""
    source, found = -1, 1
    for step in range(len(given) + 1):
        v = given[step] if step < len(given) else y
        target = (len(given) - step) % 2 * (BITSET_CELLS + 1)
        if first[v] == first[v + 1]:
            return _TOO_MANY
        made = 0
        for g in range(found):
            for level in range(first[v + 1] - first[v]):
                if made == BITSET_CELLS:
                    return _TOO_MANY
                rows = bits[first[v] + level]
                n = intersect(
                    group_bits[source + g] if step else rows,
                    rows,
                    group_bits[target + made],
                )
                groups[made, N] = n
                groups[made, Y] = level
                groups[made, STRATUM] = g
                made += n > 0
        source, found = target, made
    return found


@helper
def _note(entries: np.ndarray, at: int, n: int, y: int, x: int, stratum: int) -> int:
    entries[at, N] = n
    entries[at, Y] = y
    entries[at, X] = x
    entries[at, STRATUM] = stratum
    return at + 1


@helper
def _count_bits(
    group_bits: np.ndarray,
    groups: np.ndarray,
    bits: np.ndarray,
    blanks: bool,
    cells: np.ndarray,
) -> int:
    found = 0
    for g in range(len(groups)):
        left = groups[g, N]
        for x in range(len(bits)):
            # Without blanks, the last level has the rows that the others left.
            n = left if x == len(bits) - 1 and not blanks else overlap(group_bits[g], bits[x])
            if n:
                found = _note(cells, found, n, groups[g, Y], x, groups[g, STRATUM])
                left -= n
                if not left:
                    break
    return found


@helper
def _extend_keys(keys: np.ndarray, codes: np.ndarray, levels: int) -> None:
    for row in range(len(keys)):
        keys[row] = -1 if (keys[row] | codes[row]) < 0 else keys[row] * levels + codes[row]


@helper
def _count_rows(
    keys: np.ndarray,
    codes: np.ndarray,
    rx: int,
    ry: int,
    bins: np.ndarray,
    cells: np.ndarray,
) -> int:
    blank = len(bins) - 1
    for row in range(len(keys)):
        bins[np.uint64(blank if (keys[row] | codes[row]) < 0 else keys[row] * rx + codes[row])] += 1
    found = at = bins[blank] = 0
    for stratum in range(blank // (rx * ry)):
        for y in range(ry):
            for x in range(rx):
                if bins[at]:
                    found = _note(cells, found, bins[at], y, x, stratum)
                    bins[at] = 0
                at += 1
    return found


@helper
def _count_sorted(
    keys: np.ndarray,
    codes: np.ndarray,
    rx: int,
    ry: int,
    size: int,
    bins: np.ndarray,
    cells: np.ndarray,
) -> int:
    source, target = keys[1], keys[2]
    rows = 0
    for row in range(len(codes)):
        source[rows] = keys[0, row] * rx + codes[row]
        rows += (keys[0, row] | codes[row]) >= 0
    shift, digits = 0, 2**_DIGIT
    while shift < 63 and size >> shift:  # a radix sort
        for row in range(rows):
            bins[(source[row] >> shift & digits - 1) + 1] += 1
        for digit in range(digits):
            bins[digit + 1] += bins[digit]
        for row in range(rows):
            digit = source[row] >> shift & digits - 1
            target[bins[digit]] = source[row]
            bins[digit] += 1
        for digit in range(digits + 1):
            bins[digit] = 0
        source, target = target, source
        shift += _DIGIT
    found = start = 0
    for row in range(rows):
        key = source[row]
        if row == rows - 1 or source[row + 1] != key:
            found = _note(cells, found, row + 1 - start, key // rx % ry, key % rx, key // rx // ry)
            start = row + 1
    return found


class Margins(NamedTuple):
    x_totals: int
    y_totals: int
    totals: int
    rows: int
    df: int


@helper
def margins(tallies: np.ndarray, found: int, bins: np.ndarray) -> Margins:
    """List each stratum's totals; return the lists' lengths, the rows and the observed df."""
    cells = tallies[CELLS]
    xs = ys = strata = rows = df = i = 0
    while i < found:
        stratum = cells[i, STRATUM]
        xs_before, ys_before, rows_before = xs, ys, rows
        while i < found and cells[i, STRATUM] == stratum:
            y = cells[i, Y]
            total = 0
            while i < found and cells[i, STRATUM] == stratum and cells[i, Y] == y:
                x = cells[i, X]
                if bins[x] <= xs_before:  # `bins` holds each x's latest place, from 1
                    tallies[X_TOTALS, xs, X] = x
                    tallies[X_TOTALS, xs, N] = 0
                    xs += 1
                    bins[x] = xs
                cells[i, ROW] = row = bins[x] - 1
                tallies[X_TOTALS, row, N] += cells[i, N]
                total += cells[i, N]
                i += 1
            tallies[Y_TOTALS, ys, N] = total
            tallies[Y_TOTALS, ys, Y] = y
            tallies[Y_TOTALS, ys, ROW] = strata
            ys += 1
            rows += total
        tallies[TOTALS, strata, N] = rows - rows_before
        strata += 1
        df += (xs - xs_before - 1) * (ys - ys_before - 1)
    for i in range(xs):
        bins[tallies[X_TOTALS, i, X]] = 0
    return Margins(xs, ys, strata, rows, df)
