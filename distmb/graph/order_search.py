"""Simulated annealing over orders, in which each variable takes its best set of predecessors."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.families import Families
from distmb.graph.sorting import sort_descending
from distmb.jit import helper, kernel

_SWEEPS_A_CALL = 10  # then places are spread out again, before floats run out of digits
_BLOCK = 16
_IMPOSSIBLE = -1e12  # the value of a variable that comes before a required parent


class Links(NamedTuple):
    """Rivals: variables whose order matters, with each one's bit in the other's masks (or 0)."""

    start: np.ndarray
    other: np.ndarray
    other_in_mine: np.ndarray
    me_in_theirs: np.ndarray

    @classmethod
    def of(cls, families: Families) -> Links:
        sets = families.sets
        child, parent = families.members(sets.union(sets.other))
        links = Adjacency.of_pairs(sets.size, np.append(child, parent), np.append(parent, child))
        bits = np.zeros((2, len(links.other)), np.int64)
        used = families.bits(child, parent)
        bits[0, links.find(child, parent)] = bits[1, links.find(parent, child)] = used
        return cls(*links, *bits)


class _Order(NamedTuple):
    """The state of a run, with an entry for each variable unless noted."""

    earliness: np.ndarray  # from 1 for the first down to 0
    allowed: np.ndarray  # the mask of its candidates that come before it
    choice: np.ndarray  # its best set within that mask
    ranked: np.ndarray  # by link: each variable's links, the earliest first
    keys: np.ndarray  # by link: scratch for that sort
    slots: np.ndarray  # scratch: the score with the moving variable in each slot
    flipped: np.ndarray  # scratch: a rival's choice if the moving variable passed it


def anneal(
    families: Families,
    links: Links,
    order: np.ndarray,
    temperatures: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Sweep the variables once at each temperature, starting from `order`.

    Returns the choice, and how early each variable comes.
    """
    size, count = len(order), len(links.other)
    state = _Order(
        earliness=np.empty(size),
        allowed=np.empty(size, np.int64),
        choice=np.empty(size, np.int64),
        ranked=np.arange(count),
        keys=np.empty(count),
        slots=np.empty(size + 1),
        flipped=np.empty(size, np.int64),
    )
    spaced = np.arange(size, 0, -1) / (size + 1)
    for start in range(0, max(1, len(temperatures)), _SWEEPS_A_CALL):
        state.earliness[(-state.earliness).argsort(kind="stable") if start else order] = spaced
        heat = temperatures[start : start + _SWEEPS_A_CALL]
        _sweeps(families, links, state, heat, rng.random((len(heat), size, 2)))
    return state.choice, state.earliness


def best_sets(families: Families, variables: np.ndarray, allowed: np.ndarray) -> np.ndarray:
    """The place of each variable's best set within its mask, or -1 if it has none."""
    places = np.empty(len(variables), np.int64)
    _best_sets(*families.sets, variables, allowed, places)
    return places


@kernel
def _best_sets(
    start: np.ndarray,
    masks: np.ndarray,
    variables: np.ndarray,
    allowed: np.ndarray,
    places: np.ndarray,
) -> None:
    for i in range(len(variables)):
        end = start[variables[i] + 1]
        at = _first_allowed(masks, start[variables[i]], end, allowed[i])
        places[i] = at if at < end else -1


@helper
def _first_allowed(masks: np.ndarray, at: int, end: int, allowed: int) -> int:
    while at + _BLOCK <= end:  # A block without branches compiles to vector instructions.
        found = 0
        for i in range(_BLOCK):
            found += masks[np.uint64(at + i)] & ~allowed == 0
        if found:
            break
        at += _BLOCK
    while at < end and masks[np.uint64(at)] & ~allowed:
        at += 1
    return at


@kernel
def _sweeps(
    families: Families, links: Links, state: _Order, temperatures: np.ndarray, draws: np.ndarray
) -> None:
    """Move each variable in turn to a slot among its rivals, drawn by the graph's score."""
    first_set, masks = families.sets
    earliness, allowed = state.earliness, state.allowed
    for v in range(len(allowed)):
        allowed[v] = 0
        for link in range(links.start[v], links.start[v + 1]):
            if earliness[links.other[link]] > earliness[v]:
                allowed[v] |= links.other_in_mine[link]
        state.choice[v] = _first_allowed(masks, first_set[v], first_set[v + 1], allowed[v])

    for sweep in range(len(temperatures)):
        for v in range(len(allowed)):
            ranked = state.ranked[links.start[v] : links.start[v + 1]]
            for link in range(links.start[v], links.start[v + 1]):
                state.keys[link] = earliness[links.other[link]]
            sort_descending(ranked, state.keys)
            best = _score_slots(families, links, state, v, ranked)
            slot = _draw_slot(
                state.slots[: len(ranked) + 1], best, temperatures[sweep], draws[sweep, v, 0]
            )
            _move(families, links, state, v, ranked, slot, draws[sweep, v, 1])


@helper
def _score_slots(
    families: Families, links: Links, state: _Order, v: int, ranked: np.ndarray
) -> float:
    """In slot j, v follows its first j rivals. Walk from the last slot to the first."""
    (first_set, masks), values = families.sets, families.values
    allowed, flipped, slots = state.allowed, state.flipped, state.slots
    before, at, end = -1, first_set[v], first_set[v + 1]
    theirs = 0.0
    best = slots[len(ranked)] = values[at]
    for j in range(len(ranked) - 1, -1, -1):
        link = ranked[j]
        before &= ~links.other_in_mine[link]
        at = _first_allowed(masks, at, end, before)
        u, bit = links.other[link], links.me_in_theirs[link]
        now = flipped[j] = state.choice[u]
        if masks[now] & bit:  # u uses v, and would lose it in any later slot.
            flipped[j] = _first_allowed(masks, now, first_set[u + 1], allowed[u] ^ bit)
            lost = flipped[j] == first_set[u + 1]
            theirs += values[now] - (_IMPOSSIBLE if lost else values[flipped[j]])
        elif bit & ~allowed[u]:  # From here on, u could use v.
            flipped[j] = _first_allowed(masks, first_set[u], now, allowed[u] | bit)
            theirs += values[flipped[j]] - values[now]
        slots[j] = theirs + (_IMPOSSIBLE if at == end else values[at])
        if slots[j] > best:
            best = slots[j]
    return best


@helper
def _draw_slot(slots: np.ndarray, best: float, temperature: float, uniform: float) -> int:
    total, coldness = 0.0, 1 / temperature
    for j in range(len(slots)):
        exponent = (slots[j] - best) * coldness
        total += math.exp(exponent) if exponent > -15 else 0.0
        slots[j] = total
    slot = 0
    while slots[slot] <= uniform * total:
        slot += 1
    return slot


@helper
def _move(
    families: Families,
    links: Links,
    state: _Order,
    v: int,
    ranked: np.ndarray,
    slot: int,
    uniform: float,
) -> None:
    high = state.keys[ranked[slot - 1]] if slot else 1.0
    low = state.keys[ranked[slot]] if slot < len(ranked) else 0.0
    place = low + (high - low) * (0.1 + 0.8 * uniform)
    if not low < place < high:
        return
    state.earliness[v] = place
    before, allowed = 0, state.allowed
    for j in range(len(ranked)):
        link = ranked[j]
        u, bit = links.other[link], links.me_in_theirs[link]
        if j < slot:
            before |= links.other_in_mine[link]
        if (allowed[u] & bit != 0) == (j < slot) and bit:
            allowed[u] ^= bit
            state.choice[u] = state.flipped[j]
    if before != allowed[v]:
        first_set, masks = families.sets
        allowed[v] = before
        state.choice[v] = _first_allowed(masks, first_set[v], first_set[v + 1], before)
