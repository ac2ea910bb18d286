"""A region of a graph as an order search of its own, while all other variables keep their parents.

An outsider may descend from some of the region's variables. Its *gates* are those from which a
path through outsiders alone leads to it; an insider is its own gate. A variable can take a parent
without closing a cycle just when it comes after all that parent's gates. So in the region's own
search, each set of parents is replaced by the set of their gates.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.families import Families
from distmb.jit import helper, kernel, popcount

MOST_GATES = 62  # for one variable: the bits of a mask
BARRED = 1 << MOST_GATES  # what a candidate needs if no order allows it


class Region(NamedTuple):
    """Some variables, with their families and the ranks of their present sets."""

    variables: np.ndarray
    families: Families
    present: np.ndarray


class Gated(NamedTuple):
    """A region's own search. Its variables are numbered by their place in the region."""

    families: Families  # with gates for candidates
    rank: np.ndarray  # by set: its rank among its variable's sets in the whole search
    needs: np.ndarray  # by candidate in the whole search: the mask of its gates
    number: np.ndarray  # by variable of the whole graph: its number here, or -1

    @classmethod
    def of(cls, region: Region, parents: Adjacency, order: np.ndarray) -> Gated:
        """`parents` is the whole graph, and `order` a topological order of it."""
        size, sets = len(region.variables), len(region.families.values)
        number = np.full(parents.size, -1)
        number[region.variables] = np.arange(size)
        gates = np.zeros((parents.size, -(-size // 64)), np.int64)
        _find_gates(*parents, order, number, gates)
        room = Families(
            Adjacency.unfilled(np.full(size, MOST_GATES)),
            Adjacency.unfilled(region.families.sets.degrees),
            np.empty(sets),
        )
        needs = np.empty(len(region.families.candidates.other), np.int64)
        gated = cls(room, np.empty(sets, np.int64), needs, number)
        _translate(region, gates, gated, np.zeros(size, np.int64))
        return gated._replace(families=room.part(slice(0, size)))

    def order(self, whole: np.ndarray) -> np.ndarray:
        """The region's variables as they come in an order of the whole graph."""
        numbers = self.number[whole]
        return numbers[numbers >= 0]


@kernel
def _find_gates(
    start: np.ndarray, parents: np.ndarray, order: np.ndarray, number: np.ndarray, gates: np.ndarray
) -> None:
    """Give each variable a row of bits, with one for each of the region's variables."""
    for i in range(len(order)):
        v = order[i]
        if number[v] >= 0:
            gates[v, number[v] // 64] = 1 << number[v] % 64
        else:
            for link in range(start[v], start[v + 1]):
                for word in range(gates.shape[1]):
                    gates[v, word] |= gates[parents[link], word]


@kernel
def _translate(region: Region, gates: np.ndarray, gated: Gated, bit_of: np.ndarray) -> None:
    """List each variable's gates, and the sets that some order would choose."""
    (first_candidate, candidates), (first_set, masks), values = region.families
    (first_gate, listed), own_sets, own_values = gated.families
    count = 0
    for v in range(len(region.variables)):
        present, end = masks[first_set[v] + region.present[v]], first_gate[v]
        # Where there are too many gates, insiders go first and the present parents next.
        for turn in range(3):
            for link in range(first_candidate[v], first_candidate[v + 1]):
                u, is_parent = candidates[link], present >> link - first_candidate[v] & 1
                if turn == (0 if gated.number[u] >= 0 else 2 - is_parent):
                    needs, end = _list_gates(gates[u], v, listed, first_gate[v], end, bit_of)
                    # A parent must stay possible, so `assemble` is left to catch its cycles.
                    gated.needs[link] = needs & ~BARRED if is_parent else needs
        first_gate[v + 1] = end
        for link in range(first_gate[v], end):
            bit_of[listed[link]] = 0

        for at in range(first_set[v], first_set[v + 1]):
            left, needs = masks[at], 0
            while left:
                needs |= gated.needs[first_candidate[v] + _lowest_bit(left)]
                left &= left - 1
            own_sets.other[count], own_values[count] = needs, values[at]
            gated.rank[count] = at - first_set[v]
            count += needs < BARRED
            if not needs:  # Every order allows this set, so none would choose a worse one.
                break
        own_sets.start[v + 1] = count


@helper
def _lowest_bit(mask: int) -> int:
    return popcount(~mask & mask - 1)


@helper
def _list_gates(
    gates: np.ndarray, v: int, listed: np.ndarray, start: int, end: int, bit_of: np.ndarray
) -> tuple[int, int]:
    """Add a candidate's gates to v's list. Returns their mask, and the list's new end."""
    if gates[v // 64] >> v % 64 & 1:
        return BARRED, end
    needs = 0
    for word in range(len(gates)):
        left = gates[word]
        while left:
            gate = 64 * word + _lowest_bit(left)
            left &= left - 1
            if not bit_of[gate] and end - start < MOST_GATES:
                bit_of[gate], listed[end] = 1 << end - start, gate
                end += 1
            needs |= bit_of[gate] or BARRED
    return needs, end
