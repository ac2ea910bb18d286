"""The parent sets worth having for one variable.

A set is a bit mask over the variable's candidates. Its value is its gain over having only the
required parents, less a penalty for each other parent. The order search will ask for the best set
among whichever candidates come first, so this search answers that for a list of such offers.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import helper, kernel
from distmb.stats.bits import popcount
from distmb.stats.routines import Routine, gain
from distmb.stats.statistics import TableStatistics, indices

MOST_CANDIDATES = 62
_ROOM = 2**13  # sets held in one search
_SLACK = 8.0  # a parent that costs more than this, besides its penalty, leads nowhere
_CELLS_A_SCORE = 16  # so many take as long as the smallest score
_HOPELESS = -1e6  # the gain of a parent that cannot be scored

# The columns of `offers`: a mask, how many steps that gain nothing to take within it, and whether
# to steer by the gains alone.
OFFERED, PATIENCE, UNPENALISED = range(3)
# The rows of `_Scratch.sets`. A set's tried bits are the candidates added to or taken from it.
_MASK, _TRIED, _PROMISING, _LIVE = range(4)


class Scoring(NamedTuple):
    penalty: float
    required: int
    rows: int
    gains_add_up: bool


class Sets(NamedTuple):
    masks: np.ndarray
    values: np.ndarray


class _Scratch(NamedTuple):
    sets: np.ndarray
    values: np.ndarray
    merits: np.ndarray
    table: np.ndarray  # a hash table of places, from 1
    given: np.ndarray
    budget: np.ndarray  # one number: what is left


def _new_scratch() -> _Scratch:
    sets, table = np.empty((4, _ROOM), np.int64), np.zeros(2 * _ROOM, np.int16)
    return _Scratch(
        sets,
        np.empty(_ROOM),
        np.empty(_ROOM),
        table,
        np.empty(MOST_CANDIDATES, np.int64),
        np.zeros(1),
    )


def parent_sets(
    statistics: TableStatistics,
    child: int,
    candidates: np.ndarray,
    scoring: Scoring,
    known: Sets,
    start: int,
    offers: np.ndarray,
    budget: float,
) -> Sets:
    """The sets that beat all their subsets, best first, among the known ones and those found.

    The set `start` and the first offer are served in any case; the other offers, while the
    `budget` of small scores lasts.
    """
    s = statistics.workspace.scratch(_new_scratch)
    s.table.fill(0)
    s.budget[0] = budget
    count = min(len(known.masks), _ROOM // 2)
    s.sets[_MASK, :count], s.values[:count] = known.masks[:count], known.values[:count]
    arguments = child, indices(candidates), scoring, count, start, offers
    count = _search(statistics.score, s, *arguments)
    (promising,) = s.sets[_PROMISING, :count].nonzero()
    worst_first = promising[s.values[promising].argsort(kind="stable")]
    masks, values = s.sets[_MASK, worst_first], s.values[worst_first]
    count = _drop_beaten(masks, values)
    return Sets(masks[:count][::-1], values[:count][::-1])


@kernel
def _drop_beaten(masks: np.ndarray, values: np.ndarray) -> int:
    count = 0
    for i in range(len(masks)):
        outside, better, beaten = ~masks[i], masks[i + 1 :], False
        for j in range(len(better)):
            beaten |= better[j] & outside == 0
        masks[count], values[count] = masks[i], values[i]
        count += not beaten
    return count


@kernel
def _search(
    score: Routine,
    s: _Scratch,
    child: int,
    candidates: np.ndarray,
    scoring: Scoring,
    known: int,
    start: int,
    offers: np.ndarray,
) -> int:
    """Best-first search: add or take away one parent of the best set not yet tried that way."""
    masks, tried, values, merit = s.sets[_MASK], s.sets[_TRIED], s.values, s.merits
    count = 0
    for i in range(known + 2):
        mask = masks[i] if i < known else scoring.required if i == known else start
        if not s.table[_slot(s, mask)]:
            value = values[i] if i < known else _value(score, s, child, candidates, mask, scoring)
            count = _add(s, count, mask, value, True)

    reach = scoring.penalty + _SLACK
    live = s.sets[_LIVE]  # the sets within the offer, and within reach of the best
    for o in range(len(offers)):
        offered, free = (
            offers[o, OFFERED] | scoring.required,
            offers[o, OFFERED] & ~scoring.required,
        )
        best, idle, seen, alive = -math.inf, 0, 0, 0
        rebate = scoring.penalty * offers[o, UNPENALISED]
        while count + len(candidates) < _ROOM and (s.budget[0] > 0 or not o):
            for i in range(seen, count):
                if not masks[i] & ~offered:
                    live[alive] = i
                    alive += 1
                    merit[i] = values[i] + rebate * popcount(masks[i])
                    if merit[i] > best:
                        best, idle = merit[i], 0
            pick, seen, listed, alive = -1, count, alive, 0
            for j in range(listed):
                i = live[alive] = live[j]
                if merit[i] > best - reach:
                    alive += 1
                    if free & ~tried[i] and (pick < 0 or merit[i] > merit[pick]):
                        pick = i
            idle += pick >= 0 and merit[pick] < best
            if pick < 0 or idle > offers[o, PATIENCE] * (s.budget[0] > 0):
                break

            mask, todo = masks[pick], free & ~tried[pick]
            tried[pick] |= todo
            while todo:
                bits = todo & ~mask or todo  # Additions go first, since they share their counts.
                bit = bits & -bits
                todo ^= bit
                if s.table[_slot(s, mask ^ bit)]:
                    continue
                step = _step(score, s, child, candidates, mask & ~bit, bit, scoring)
                value = values[pick] + (-step if mask & bit else step)
                promising = mask & bit != 0 or step > 0
                if promising and not scoring.gains_add_up:
                    value = _value(score, s, child, candidates, mask ^ bit, scoring)
                if promising or step > -reach:
                    count = _add(s, count, mask ^ bit, value, promising)
    return count


@helper
def _slot(s: _Scratch, mask: int) -> int:
    slot = int(np.int64(mask) * 0x2545F4914F6CDD1D) >> 40 & len(s.table) - 1
    while s.table[slot] and s.sets[_MASK, s.table[slot] - 1] != mask:
        slot = slot + 1 & len(s.table) - 1
    return slot


@helper
def _add(s: _Scratch, count: int, mask: int, value: float, promising: bool) -> int:
    s.table[_slot(s, mask)] = count + 1
    s.sets[_MASK, count] = mask
    s.sets[_TRIED, count] = 0
    s.sets[_PROMISING, count] = promising
    s.values[count] = value
    return count + 1


@helper
def _step(
    score: Routine,
    s: _Scratch,
    child: int,
    candidates: np.ndarray,
    mask: int,
    bit: int,
    scoring: Scoring,
) -> float:
    """The net gain of one more parent, scaled up to all rows from those that blanks leave."""
    size = 0
    while mask:
        s.given[size] = candidates[popcount((mask & -mask) - 1)]
        size += 1
        mask &= mask - 1
    gained, effort, rows = gain(score, candidates[popcount(bit - 1)], child, s.given[:size])
    s.budget[0] -= 1 + effort / _CELLS_A_SCORE
    if gained == -math.inf:
        return _HOPELESS
    net = gained - scoring.penalty
    return net * scoring.rows / rows if net > 0 else net


@helper
def _value(
    score: Routine, s: _Scratch, child: int, candidates: np.ndarray, mask: int, scoring: Scoring
) -> float:
    """Sum a set's gains, taking its weakest parent away each time.

    With blanks, a sum depends on its order. In this one, a set and its nearest rival differ by a
    single gain, for which both were scored on the same rows.
    """
    total = 0.0
    while mask != scoring.required:
        place = s.table[_slot(s, mask)]
        if place:
            return total + s.values[place - 1]
        weakest, least, bits = 0, math.inf, mask & ~scoring.required
        while bits:
            bit = bits & -bits
            bits ^= bit
            step = _step(score, s, child, candidates, mask ^ bit, bit, scoring)
            if step < least:
                weakest, least = bit, step
        total += least
        mask ^= weakest
    return total
