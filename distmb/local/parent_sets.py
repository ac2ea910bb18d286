"""The parent sets worth having for one variable: those that score above all their subsets.

A set is a bit mask over the variable's candidates. Its value is its gain over having no parents,
less a penalty for each parent.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.jit import helper, kernel
from distmb.stats.bits import popcount
from distmb.stats.dispatch import SCORES, Data, gain
from distmb.stats.evidence import TableEvidence, indices

MOST_CANDIDATES = 62
MOST_SETS = 2048
_WIDEST = 64
_SAME = 1e-6  # one set, reached in another order, differs by less


class Beam(NamedTuple):
    """Grow `base` by up to `depth` of the `usable` candidates, keeping `width` sets of each size."""

    base: int
    usable: int
    width: int
    depth: int


class Scoring(NamedTuple):
    penalty: float
    slack: float  # how far below its best subset a set may be, and still be grown
    required: int
    rows: int
    gains_add_up: bool


def parent_sets(
    evidence: TableEvidence,
    child: int,
    candidates: np.ndarray,
    beams: Sequence[Beam],
    scoring: Scoring,
    known: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """The known sets and those that the beams find, best first, with their values."""
    masks, values = np.empty((3, MOST_SETS), np.int64), np.empty((3, MOST_SETS))
    kept = len(known[0])
    masks[0, :kept], values[0, :kept] = known
    given = np.empty(MOST_CANDIDATES, np.int64)
    arguments = child, indices(candidates), indices(beams), scoring, masks, values, kept, given
    kept = evidence.run(_search, *arguments)
    best_first = np.argsort(-values[0, :kept], kind="stable")
    return masks[0, best_first], values[0, best_first]


@kernel
def _search(
    data: Data,
    child: int,
    candidates: np.ndarray,
    beams: np.ndarray,
    scoring: Scoring,
    masks: np.ndarray,
    values: np.ndarray,
    kept: int,
    given: np.ndarray,
) -> int:
    kept_masks, kept_values = masks[0], values[0]
    for b in range(len(beams)):
        base, usable, width = beams[b, 0], beams[b, 1], beams[b, 2]
        masks[1, 0] = base
        values[1, 0] = value = _value(data, child, candidates, base, scoring, given, False)
        if value > _best_subset(kept_masks, kept_values, kept, base) + _SAME and kept < MOST_SETS:
            kept_masks[kept], kept_values[kept] = base, value
            kept += 1
        found = 1
        for depth in range(beams[b, 3]):
            now, following = 1 + depth % 2, 2 - depth % 2
            front, found = found, 0
            for f in range(front):
                mask = masks[now, f]
                untried = usable & ~mask
                for earlier in range(f):  # A set one step from an earlier one has been scored.
                    if popcount(masks[now, earlier] & ~mask) == 1:
                        untried &= ~masks[now, earlier]
                for bit in range(len(candidates)):
                    if not untried >> bit & 1:
                        continue
                    grown = mask | 1 << bit
                    step = _step(data, child, candidates, mask, bit, scoring, given)
                    if step < -scoring.slack:
                        continue
                    value = values[now, f] + step
                    if not scoring.gains_add_up:
                        value = _value(data, child, candidates, grown, scoring, given, True)
                    bound = _best_subset(kept_masks, kept_values, kept, grown)
                    if value > bound + _SAME and kept < MOST_SETS:
                        kept_masks[kept], kept_values[kept] = grown, value
                        kept += 1
                    if value > bound - scoring.slack:
                        found = _rank(masks[following], values[following], found, grown, value)
                        found -= found > width
    return kept


@helper
def _step(
    data: Data,
    child: int,
    candidates: np.ndarray,
    mask: int,
    bit: int,
    scoring: Scoring,
    given: np.ndarray,
) -> float:
    """The net gain of one more parent, scaled up to all rows from those that blanks leave."""
    size = 0
    while mask:
        given[size] = candidates[popcount((mask & -mask) - 1)]
        size += 1
        mask &= mask - 1
    gained, rows = gain(data, candidates[bit], child, given[:size])
    data.tally[SCORES] += 1
    if gained == -math.inf or not rows:
        return -1e6
    net = gained - scoring.penalty
    return net * scoring.rows / rows if net > 0 else net


@helper
def _value(
    data: Data,
    child: int,
    candidates: np.ndarray,
    mask: int,
    scoring: Scoring,
    given: np.ndarray,
    quick: bool,
) -> float:
    """Sum a set's gains, taking its weakest parent away each time.

    With blanks or mixed kinds, a sum depends on its order. In this one, a set and its nearest
    rival differ by a single gain, for which both were scored by one model on the same rows.
    """
    total = 0.0
    while mask != scoring.required:
        weakest, least = 0, math.inf
        for bit in range(len(candidates)):
            if (mask & ~scoring.required) >> bit & 1:
                step = _step(data, child, candidates, mask ^ 1 << bit, bit, scoring, given)
                if step < least:
                    weakest, least = bit, step
                if scoring.gains_add_up:
                    break
                if quick and step < -scoring.slack:
                    return -math.inf
        total += least
        mask ^= 1 << weakest
        quick = False
    return total


@helper
def _best_subset(masks: np.ndarray, values: np.ndarray, count: int, mask: int) -> float:
    best = -math.inf
    for i in range(count):
        if not masks[i] & ~mask and values[i] > best:
            best = values[i]
    return best


@helper
def _rank(masks: np.ndarray, values: np.ndarray, count: int, mask: int, value: float) -> int:
    at = count
    while at and values[at - 1] < value:
        masks[at], values[at] = masks[at - 1], values[at - 1]
        at -= 1
    masks[at], values[at] = mask, value
    return count + 1
