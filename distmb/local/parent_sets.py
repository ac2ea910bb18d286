"""The parent sets worth having for one variable, by best-first search.

A set is a bit mask over the variable's candidates. Its value is its gain over having only the
required parents, less a penalty for each other parent. The order search will ask for the best set
among whichever candidates come first, so this search answers that for a list of such offers.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import helper, kernel, popcount
from distmb.stats.routines import Routine, gain
from distmb.stats.workspace import Workspace

MOST_CANDIDATES = 62
HOPELESS = -1e6  # the gain of a parent that cannot be scored
_ROOM = 2**13  # sets held in one search
_SLACK = 8.0  # a parent that costs more than this, besides its penalty, leads nowhere
_CELLS_A_SCORE = 16  # so many take as long as the smallest score


class Problem(NamedTuple):
    """One child's candidates, and how its sets are valued."""

    child: int
    candidates: np.ndarray
    required: int  # a mask
    max_parents: int
    penalty: float
    whole_families: bool  # The score values a whole set at a call, and not one more parent.
    gains_add_up: bool  # False with blanks, where gains rest on different rows.
    sure_seeds: int = _ROOM  # Later seeds are scored only within the first offer's budget.


class Sets(NamedTuple):
    masks: np.ndarray
    values: np.ndarray

    @classmethod
    def none(cls) -> Sets:
        return cls(np.empty(0, np.int64), np.empty(0))

    def best_within(self, offered: np.ndarray) -> np.ndarray:
        """For each mask, the best set inside it. The sets must come best first."""
        return self.masks[(self.masks & ~offered[:, None] == 0).argmax(axis=1)]


class Offers(NamedTuple):
    """Masks of candidates, with how to search within each."""

    masks: np.ndarray
    patience: np.ndarray  # how many steps that gain nothing to take
    unpenalised: np.ndarray  # whether to steer by the gains alone
    budget: np.ndarray  # An offer is served only until the whole search has spent this much.

    @classmethod
    def greedy(cls, masks: np.ndarray, budget: float) -> Offers:
        return cls(
            masks,
            np.zeros(len(masks), np.int64),
            np.zeros(len(masks), bool),
            np.full(len(masks), float(budget)),
        )


class _Scratch(NamedTuple):
    """The sets met so far, with an entry for each in the first six arrays."""

    masks: np.ndarray
    values: np.ndarray
    tried: np.ndarray  # the candidates that have been added to it or taken from it
    promising: np.ndarray
    merits: np.ndarray  # its value, as the present offer sees it
    live: np.ndarray  # the sets within the offer, and within reach of its best
    table: np.ndarray  # a hash table of places, from 1
    given: np.ndarray
    spent: np.ndarray  # one number, in small scores


def _new_scratch() -> _Scratch:
    return _Scratch(
        masks=np.empty(_ROOM, np.int64),
        values=np.empty(_ROOM),
        tried=np.empty(_ROOM, np.int64),
        promising=np.empty(_ROOM, bool),
        merits=np.empty(_ROOM),
        live=np.empty(_ROOM, np.int64),
        table=np.zeros(2 * _ROOM, np.int16),
        given=np.empty(MOST_CANDIDATES, np.int64),
        spent=np.zeros(1),
    )


def parent_sets(
    workspace: Workspace,
    score: Routine,
    problem: Problem,
    known: Sets,
    seeds: np.ndarray,
    offers: Offers,
) -> Sets:
    """The sets worth keeping, best first.

    The sure `seeds` are scored, and the first offer is served, in any case. Only sets that beat all
    their subsets are kept, unless whole families are scored: those cost too much to forget.
    """
    s = workspace.scratch(_new_scratch)
    s.table.fill(0)
    s.spent[0] = 0
    count = min(len(known.masks), _ROOM // 2)
    s.masks[:count], s.values[:count] = known.masks[:count], known.values[:count]
    count = _search(score, s, problem, count, np.append(problem.required, seeds), offers)
    (kept,) = (s.promising[:count] | problem.whole_families).nonzero()
    worst_first = kept[s.values[kept].argsort(kind="stable")]
    masks, values = s.masks[worst_first], s.values[worst_first]
    count = len(masks) if problem.whole_families else _drop_beaten(masks, values)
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
    score: Routine, s: _Scratch, problem: Problem, known: int, seeds: np.ndarray, offers: Offers
) -> int:
    """Within each offer, add or take away one parent of the best set not yet tried that way."""
    count = 0
    for i in range(known + len(seeds)):
        mask = s.masks[i] if i < known else seeds[i - known]
        if i - known > problem.sure_seeds and s.spent[0] > offers.budget[0]:
            break
        if not s.table[_slot(s, mask)]:
            value = s.values[i] if i < known else _value(score, s, problem, mask)
            count = _add(s, count, mask, value, True)

    reach = problem.penalty + _SLACK
    for o in range(len(offers.masks)):
        offered, free = offers.masks[o] | problem.required, offers.masks[o] & ~problem.required
        best, idle, seen, alive = -math.inf, 0, 0, 0
        rebate = problem.penalty * offers.unpenalised[o]
        while count + len(problem.candidates) < _ROOM and (s.spent[0] < offers.budget[o] or not o):
            for i in range(seen, count):
                if not s.masks[i] & ~offered:
                    s.live[alive] = i
                    alive += 1
                    s.merits[i] = s.values[i] + rebate * popcount(s.masks[i])
                    if s.merits[i] > best:
                        best, idle = s.merits[i], 0
            seen = count
            pick, alive = _pick(s, alive, free, best - reach)
            idle += pick >= 0 and s.merits[pick] < best
            if pick < 0 or idle > offers.patience[o]:
                break
            count = _expand(score, s, problem, pick, free, count)
    return count


@helper
def _pick(s: _Scratch, listed: int, free: int, least: float) -> tuple[int, int]:
    """The best live set that has something left to try, or -1; and how many stay live."""
    pick, alive = -1, 0
    for j in range(listed):
        i = s.live[alive] = s.live[j]
        if s.merits[i] > least:
            alive += 1
            if free & ~s.tried[i] and (pick < 0 or s.merits[i] > s.merits[pick]):
                pick = i
    return pick, alive


@helper
def _expand(score: Routine, s: _Scratch, problem: Problem, pick: int, free: int, count: int) -> int:
    """Score a set's untried neighbours. Returns the new number of sets."""
    mask, todo = s.masks[pick], free & ~s.tried[pick]
    s.tried[pick] |= todo
    while todo:
        bits = todo & ~mask or todo  # Additions go first, since they share their counts.
        bit = bits & -bits
        todo ^= bit
        other = mask ^ bit
        if s.table[_slot(s, other)] or popcount(other) > problem.max_parents:
            continue
        value, promising, hopeful = 0.0, True, True
        if not problem.whole_families:
            step = _step(score, s, problem, mask & ~bit, bit)
            value = s.values[pick] + (-step if mask & bit else step)
            promising = mask & bit != 0 or step > 0
            hopeful = promising or step > -problem.penalty - _SLACK
        if problem.whole_families or (promising and not problem.gains_add_up):
            value = _value(score, s, problem, other)
        if hopeful:
            count = _add(s, count, other, value, promising)
    return count


@helper
def _slot(s: _Scratch, mask: int) -> int:
    slot = int(np.int64(mask) * 0x2545F4914F6CDD1D) >> 40 & len(s.table) - 1
    while s.table[slot] and s.masks[s.table[slot] - 1] != mask:
        slot = slot + 1 & len(s.table) - 1
    return slot


@helper
def _add(s: _Scratch, count: int, mask: int, value: float, promising: bool) -> int:
    s.table[_slot(s, mask)] = count + 1
    s.masks[count], s.values[count] = mask, value
    s.tried[count], s.promising[count] = 0, promising
    return count + 1


@helper
def _step(score: Routine, s: _Scratch, problem: Problem, mask: int, bit: int) -> float:
    """The net gain of one more parent or, for whole families, that of the set itself."""
    size = 0
    while mask:
        s.given[size] = problem.candidates[popcount((mask & -mask) - 1)]
        size += 1
        mask &= mask - 1
    x = problem.candidates[popcount(bit - 1)] if bit else -1
    gained, effort, _ = gain(score, x, problem.child, s.given[:size])
    s.spent[0] += 1 + effort / _CELLS_A_SCORE
    if not gained > -math.inf:
        return HOPELESS
    return gained - problem.penalty * (1 if bit else size)


@helper
def _value(score: Routine, s: _Scratch, problem: Problem, mask: int) -> float:
    """A set's value. From gains, it is summed by taking the weakest parent away each time.

    With blanks, a sum depends on its order. In this one, a set and its nearest rival differ by a
    single gain, for which both were scored on the same rows.
    """
    if problem.whole_families:
        return _step(score, s, problem, mask, 0)
    total = 0.0
    while mask != problem.required:
        place = s.table[_slot(s, mask)]
        if place:
            return total + s.values[place - 1]
        weakest, least, bits = 0, math.inf, mask & ~problem.required
        while bits:
            bit = bits & -bits
            bits ^= bit
            step = _step(score, s, problem, mask ^ bit, bit)
            if step < least:
                weakest, least = bit, step
        total += least
        mask ^= weakest
    return total
