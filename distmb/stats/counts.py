"""Contingency tables of x against y within each stratum of the given variables.

Small tables are counted on bitsets, larger ones by a scan of the rows, and those with more cells
than rows by sorting, so that memory follows the rows. Each way lists the same non-empty cells in
the same order, over the rows that are complete for the variables at hand.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.jit import helper, kernel
from distmb.stats.bits import intersect, level_bitsets, overlap
from distmb.stats.routines import Bound, Routine, call
from distmb.stats.workspace import Workspace

BITSET_LEVELS = 32  # beyond this, bitsets take twice the room of the codes
BITSET_CELLS = 224  # beyond this, scanning the rows is faster
LARGEST_TABLE = 2.0**62
_DIGIT = 11  # bits sorted in one pass

# The fields of an entry in the lists of `Counted`: a count, and the levels that it belongs to.
# X_TOTAL is the place of the total that a cell adds to.
N, Y, X, STRATUM, X_TOTAL = range(5)
_KEY = N  # A line of the table has its key in place of a count.
# The slots of `_Counter.memo`, which says what the scratch arrays hold. The given variables follow.
_Y, _GIVEN, _GROUPS, _KEYED, _OCCUPIED, _X_TOTALS, _Y_TOTALS, _STRATA, _GROUPING, _SLOTS = range(10)
_UNKNOWN, _TOO_MANY = -1, -2


class Index(NamedTuple):
    """Discrete data as counting needs them. Threads share this."""

    codes: np.ndarray
    levels: np.ndarray
    has_blanks: np.ndarray
    bits: np.ndarray  # the rows that have each level of each variable
    first_bitset: np.ndarray  # by variable
    n_log_n: np.ndarray


class Counted(NamedTuple):
    """A contingency table as lists of its non-empty entries. The next count overwrites them."""

    cells: np.ndarray
    x_totals: np.ndarray  # within each stratum
    y_totals: np.ndarray
    strata: np.ndarray
    rows: int
    df: int  # of the levels that occur in each stratum
    grouping: int  # a serial number, which changes whenever y or the given variables do


class _Counter(NamedTuple):
    """The state of the counting routine: one thread's scratch space."""

    data: Index
    memo: np.ndarray
    group_bits: np.ndarray
    groups: np.ndarray
    keys: np.ndarray
    lines: np.ndarray
    bins: np.ndarray
    lists: np.ndarray  # room for the four lists of `Counted`


class Counts(NamedTuple):
    """What a test or a score holds in order to call `count`."""

    data: Index
    routine: Routine
    memo: np.ndarray
    lists: np.ndarray


def index_of(table: Table) -> Index:
    codes, levels = table.codes, table.levels
    bits, first = level_bitsets(codes, np.where(levels <= BITSET_LEVELS, levels, 0))
    n_log_n = np.arange(table.rows + 1.0)
    n_log_n[1:] *= np.log(n_log_n[1:])
    return Index(codes, levels, codes.min(axis=1) < 0, bits, first, n_log_n)


def counts_of(workspace: Workspace, table: Table) -> Counts:
    counter = workspace.part(_new_counter, table)
    return Counts(counter.state.data, counter.routine, counter.state.memo, counter.state.lists)


def scanned_cells(rows: int) -> int:
    """The size of the largest table that is counted without sorting."""
    return max(4 * rows, 2**15)


def _new_counter(workspace: Workspace, table: Table) -> Bound:
    index, groups = workspace.shared(index_of, table), 2 * BITSET_CELLS + 1
    state = _Counter(
        index,
        memo=np.full(_SLOTS + len(table.columns), _UNKNOWN),
        group_bits=np.empty((groups, index.bits.shape[1]), np.int64),
        groups=np.empty((groups, 4), np.int64),
        keys=np.empty((3, table.rows), np.int64),
        lines=np.empty((table.rows + 1, 4), np.int64),
        bins=np.zeros(scanned_cells(table.rows) + 1, np.int64),
        lists=np.empty((4, table.rows + 1, 5), np.int64),
    )
    return workspace.bind(_count, state)


@helper
def count(counts: Counts, x: int, y: int, given: np.ndarray) -> Counted:
    cells, df, rows = call(counts.routine, x, y, given)
    lists, memo = counts.lists, counts.memo
    return Counted(
        lists[0][: int(cells)],
        lists[1][: memo[_X_TOTALS]],
        lists[2][: memo[_Y_TOTALS]],
        lists[3][: memo[_STRATA]],
        rows,
        df,
        memo[_GROUPING],
    )


def list_cells(counts: Counts, x: int, y: int, given: np.ndarray) -> np.ndarray:
    """For Python: the non-empty cells, a row each, with the fields N, Y, X and STRATUM."""
    return counts.lists[0, : _count_cells(counts.routine, x, y, given), :X_TOTAL].copy()


@kernel
def _count_cells(routine: Routine, x: int, y: int, given: np.ndarray) -> int:
    return int(call(routine, x, y, given)[0])


@helper
def table_size(levels: np.ndarray, x: int, y: int, given: np.ndarray) -> float:
    size = float(levels[x] * levels[y])
    for i in range(len(given)):
        size *= levels[given[i]]
    return size


def _count(state: Sequence[_Counter], x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
    """Fill the lists. Returns the number of cells, the degrees of freedom and the rows."""
    c = state[0]
    found = _find_cells(c, x, y, given)
    df, rows = _add_up(c.lists, found, c.bins, c.memo)
    return float(found), df, rows


@helper
def _find_cells(c: _Counter, x: int, y: int, given: np.ndarray) -> int:
    """List the non-empty cells by stratum, y and x, and return their number.

    The grouping by `given` and y is kept, so a run of calls that differ only in x is cheap.
    """
    codes, levels, has_blanks, all_bits, first_bitset, _ = c.data
    memo, keys, cells = c.memo, c.keys, c.lists[0]
    same = memo[_Y] == y and memo[_GIVEN] == len(given)
    for i in range(len(given)):
        same &= memo[_SLOTS + i] == given[i]
        memo[_SLOTS + i] = given[i]
    if not same:
        memo[_Y] = y
        memo[_GIVEN] = len(given)
        memo[_KEYED] = 0
        memo[_GROUPING] += 1
        memo[_GROUPS] = _group(all_bits, first_bitset, y, given, c.group_bits, c.groups)
    groups = memo[_GROUPS]
    bits = all_bits[first_bitset[x] : first_bitset[x + 1]]
    if groups >= 0 and len(bits) > 0 and groups * (len(bits) - 1) <= BITSET_CELLS:
        return _count_bits(c.group_bits, c.groups[:groups], bits, has_blanks[x], cells)
    if not memo[_KEYED]:
        memo[_KEYED], memo[_OCCUPIED] = 1, _UNKNOWN
        for row in range(keys.shape[1]):
            keys[0, row] = 0
        for i in range(len(given) + 1):
            v = given[i] if i < len(given) else y
            _extend_keys(keys[0], codes[v], levels[v])
    size = int(table_size(levels, x, y, given))
    if size >= len(c.bins):
        return _count_sorted(keys, codes[x], levels[x], levels[y], size, c.bins, cells)
    if memo[_OCCUPIED] == _UNKNOWN:
        memo[_OCCUPIED] = _list_lines(keys[0], levels[y], c.bins[: size // levels[x] + 1], c.lines)
    lines = c.lines[: memo[_OCCUPIED]]
    return _count_rows(keys[0], codes[x], levels[x], lines, c.bins[: size + 1], cells)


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
    entry = entries[np.uint64(at)]
    entry[N], entry[Y], entry[X], entry[STRATUM] = n, y, x, stratum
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
def _list_lines(keys: np.ndarray, ry: int, bins: np.ndarray, lines: np.ndarray) -> int:
    """The strata and levels of y that some row has. Most lines of a large table are empty."""
    for row in range(len(keys)):
        bins[np.uint64(keys[row] + 1)] = 1  # A blank row's key is -1.
    found = at = bins[0] = 0
    for stratum in range((len(bins) - 1) // ry):
        for y in range(ry):
            at += 1
            _note(lines, found, at - 1, y, 0, stratum)  # The next one overwrites an empty line.
            found += bins[np.uint64(at)]
            bins[np.uint64(at)] = 0
    return found


@helper
def _count_rows(
    keys: np.ndarray,
    codes: np.ndarray,
    rx: int,
    lines: np.ndarray,
    bins: np.ndarray,
    cells: np.ndarray,
) -> int:
    blank = len(bins) - 1
    for row in range(len(keys)):
        bins[np.uint64(blank if (keys[row] | codes[row]) < 0 else keys[row] * rx + codes[row])] += 1
    found = bins[blank] = 0
    for i in range(len(lines)):
        first, y, stratum = lines[i, _KEY] * rx, lines[i, Y], lines[i, STRATUM]
        for x in range(rx):
            n = bins[np.uint64(first + x)]
            bins[np.uint64(first + x)] = 0
            _note(cells, found, n, y, x, stratum)  # The next one overwrites an empty cell.
            found += n > 0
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


@helper
def _add_up(lists: np.ndarray, found: int, bins: np.ndarray, memo: np.ndarray) -> tuple[int, int]:
    """List each stratum's totals. Returns the observed degrees of freedom, and the rows."""
    cells, x_totals, y_totals, totals = lists[0], lists[1], lists[2], lists[3]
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
                    x_totals[xs, X] = x
                    x_totals[xs, N] = 0
                    xs += 1
                    bins[x] = xs
                cells[i, X_TOTAL] = place = bins[x] - 1
                x_totals[place, N] += cells[i, N]
                total += cells[i, N]
                i += 1
            y_totals[ys, N] = total
            y_totals[ys, Y] = y
            ys += 1
            rows += total
        totals[strata, N] = rows - rows_before
        strata += 1
        df += (xs - xs_before - 1) * (ys - ys_before - 1)
    for i in range(xs):
        bins[x_totals[i, X]] = 0
    memo[_X_TOTALS], memo[_Y_TOTALS], memo[_STRATA] = xs, ys, strata
    return df, rows
