"""GenSET: try the subsets of a pool as separators, the heaviest first."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.graph.sorting import heap_pop, heap_push
from distmb.jit import helper
from distmb.stats.routines import Routine, log_p_value

LARGEST_SET = 63
UNLIMITED = 2**62
_NODES = 2**18  # subsets of one size that one pair can try
_RANK_STEP = 1e-6  # breaks ties in weight towards the front of the pool


class Subsets(NamedTuple):
    """One thread's scratch space. `given` is the set on trial."""

    given: np.ndarray
    heap: np.ndarray
    totals: np.ndarray
    places: np.ndarray


class Trial(NamedTuple):
    """`log_p` is the largest met, or minus infinity if no test was reliable."""

    log_p: float
    tried: int
    exhausted: bool  # no subset was left untried


def new_subsets() -> Subsets:
    return Subsets(
        np.empty(LARGEST_SET + 1, np.int64),
        np.empty(_NODES, np.int64),
        np.empty(_NODES),
        np.empty(_NODES * 8, np.int32),
    )


@helper
def try_subsets(
    test: Routine,
    s: Subsets,
    target: int,
    x: int,
    pool: np.ndarray,
    weights: np.ndarray,
    size: int,
    fixed: int,
    allowance: int,
    log_alpha: float,
) -> Trial:
    """Test x and the target given `s.given[:fixed]` plus each subset of `pool` of this size.

    `weights` go with `pool` and do not increase. Stops after `allowance` subsets, or at the first
    separator, which is then in `s.given[: fixed + size]`.

    A subset is a list of places in the pool, and a cursor. Its successors move the member at the
    cursor, or the one before it, a place back; so each subset is reached once, after heavier ones.
    """
    given, heap, totals, places = s
    stride = size + 1
    room = len(places) // stride if stride > 8 else len(heap)
    for i in range(size):
        places[i] = i
    places[size] = size - 1
    heap[0], totals[0] = 0, 0.0
    waiting = made = 1
    best, tried = -math.inf, 0
    while waiting and tried < allowance and made + 2 <= room:
        node = heap_pop(heap, waiting, totals)
        waiting -= 1
        tried += 1
        at = node * stride
        for i in range(size):
            given[fixed + i] = pool[places[at + i]]
        log_p = log_p_value(test, x, target, given[: fixed + size])
        if log_p > best:
            best = log_p
            if log_p > log_alpha:
                break
        for cursor in range(places[at + size] - 1, places[at + size] + 1):
            if cursor < 0:
                continue
            place = places[at + cursor]
            if place + 1 < (places[at + cursor + 1] if cursor + 1 < size else len(pool)):
                for i in range(size):
                    places[made * stride + i] = places[at + i] + (i == cursor)
                places[made * stride + size] = cursor
                totals[made] = totals[node] + weights[place + 1] - weights[place] - _RANK_STEP
                heap_push(heap, waiting, made, totals)
                waiting += 1
                made += 1
    return Trial(best, tried, waiting == 0)
