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
    """Variables whose relative order matters, with each one's bit in the other's masks (or 0)."""

    start: np.ndarray
    other: np.ndarray
    other_in_mine: np.ndarray
    me_in_theirs: np.ndarray

    @classmethod
    def of(cls, families: Families) -> Links:
        used = families.members(
            np.bitwise_or.reduceat(families.sets.other, families.sets.start[:-1])
        )
        child, parent = families.candidates.owner[used], families.candidates.other[used]
        links = Adjacency.of_pairs(
            families.sets.size, np.append(child, parent), np.append(parent, child)
        )
        bits = np.zeros((2, len(links.other)), np.int64)
        bits[0, links.find(child, parent)] = bits[1, links.find(parent, child)] = (
            1 << families.places()[used]
        )
        return cls(*links, *bits)


def anneal(
    families: Families,
    neighbours: Links,
    order: np.ndarray,
    temperatures: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Sweep the variables once at each temperature, starting from `order`; return the choice."""
    size, links = len(order), len(neighbours.other)
    earliness = np.empty(size)
    ranked, choice = np.arange(links), np.empty(size, np.int64)
    scratch = (
        np.empty(size, np.int64),
        np.empty(links),
        np.empty(size + 1),
        np.empty(size, np.int64),
    )
    for start in range(0, max(1, len(temperatures)), _SWEEPS_A_CALL):
        earliness[order] = np.linspace(1, 0, size + 2)[1:-1]
        heat = temperatures[start : start + _SWEEPS_A_CALL]
        draws = rng.random((len(heat), size, 2))
        _sweeps(
            neighbours,
            families.sets.start,
            families.sets.other,
            families.values,
            *(heat, draws, earliness, ranked, choice, *scratch),
        )
        order = np.argsort(-earliness, kind="stable")
    return choice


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
    neighbours: Links,
    first_set: np.ndarray,
    masks: np.ndarray,
    values: np.ndarray,
    temperatures: np.ndarray,
    draws: np.ndarray,
    earliness: np.ndarray,
    ranked: np.ndarray,
    choice: np.ndarray,
    allowed: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    flipped: np.ndarray,
) -> None:
    """Move each variable in turn to a slot among its neighbours, drawn by the graph's score."""
    start, other, other_in_mine, me_in_theirs = neighbours
    for v in range(len(choice)):
        allowed[v] = 0
        for link in range(start[v], start[v + 1]):
            if earliness[other[link]] > earliness[v]:
                allowed[v] |= other_in_mine[link]
        choice[v] = _first_allowed(masks, first_set[v], first_set[v + 1], allowed[v])

    for sweep in range(len(temperatures)):
        for v in range(len(choice)):
            links = ranked[start[v] : start[v + 1]]
            for link in range(start[v], start[v + 1]):
                keys[link] = earliness[other[link]]
            sort_descending(links, keys)

            # In slot j, v follows its first j neighbours. Walk from the last slot to the first.
            before, at, end = -1, first_set[v], first_set[v + 1]
            theirs = 0.0
            best = slots[len(links)] = values[at]
            for j in range(len(links) - 1, -1, -1):
                link = links[j]
                before &= ~other_in_mine[link]
                at = _first_allowed(masks, at, end, before)
                u, bit = other[link], me_in_theirs[link]
                now = flipped[j] = choice[u]
                if masks[now] & bit:
                    flipped[j] = _first_allowed(masks, now, first_set[u + 1], allowed[u] ^ bit)
                    lost = flipped[j] == first_set[u + 1]
                    theirs += values[now] - (_IMPOSSIBLE if lost else values[flipped[j]])
                elif bit & ~allowed[u]:
                    flipped[j] = _first_allowed(masks, first_set[u], now, allowed[u] | bit)
                    theirs += values[flipped[j]] - values[now]
                slots[j] = theirs + (_IMPOSSIBLE if at == end else values[at])
                if slots[j] > best:
                    best = slots[j]

            total, coldness = 0.0, 1 / temperatures[sweep]
            for j in range(len(links) + 1):
                exponent = (slots[j] - best) * coldness
                total += math.exp(exponent) if exponent > -15 else 0.0
                slots[j] = total
            slot = 0
            while slots[slot] <= draws[sweep, v, 0] * total:
                slot += 1

            high = keys[links[slot - 1]] if slot else 1.0
            low = keys[links[slot]] if slot < len(links) else 0.0
            place = low + (high - low) * (0.1 + 0.8 * draws[sweep, v, 1])
            if not low < place < high:
                continue
            earliness[v] = place
            before = 0
            for j in range(len(links)):
                link = links[j]
                u, bit = other[link], me_in_theirs[link]
                if j < slot:
                    before |= other_in_mine[link]
                if (allowed[u] & bit != 0) == (j < slot) and bit:
                    allowed[u] ^= bit
                    choice[u] = flipped[j]
            if before != allowed[v]:
                allowed[v] = before
                choice[v] = _first_allowed(masks, first_set[v], end, before)
