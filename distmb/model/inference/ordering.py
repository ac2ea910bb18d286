"""An order of elimination for each row: least weighted fill first (Koller and Friedman 2009, 9.4).

Hidden variables are neighbours if they share a family. Eliminating one joins its neighbours to each
other, and takes a table over them all.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import helper, kernel, popcount
from distmb.model.inference.relevance import Structure

_BITS = 32  # used of each word, which keeps clear of its sign
_DONE = -1.0  # in place of the cost of a variable that is a target, or eliminated


class Orders(NamedTuple):
    """For each row, its hidden variables but for the targets, then -1; and its tables' cells.

    The cells are infinite where they pass the limit.
    """

    variables: np.ndarray
    cells: np.ndarray


class _Graph(NamedTuple):
    """One row's hidden variables, numbered from 0."""

    near: np.ndarray  # a bitset of each one's neighbours
    sizes: np.ndarray
    listed: np.ndarray  # the neighbours that were listed last


def elimination_orders(
    structure: Structure, hidden: np.ndarray, active: np.ndarray, targets: np.ndarray, limit: float
) -> Orders:
    rows, variables = hidden.shape
    most = np.count_nonzero(hidden) if rows == 1 else hidden.sum(axis=1).max()
    orders = Orders(np.empty((rows, most + 1), np.int64), np.empty(rows))
    near = np.empty((most + 1, most // _BITS + 1), np.int64)
    scratch, costs = np.empty((5, variables), np.int64), np.empty(most)
    _order_rows(structure, hidden, active, targets, float(limit), near, scratch, costs, *orders)
    return orders


@kernel
def _order_rows(
    s: Structure,
    hidden: np.ndarray,
    active: np.ndarray,
    targets: np.ndarray,
    limit: float,
    near: np.ndarray,
    scratch: np.ndarray,
    costs: np.ndarray,
    orders: np.ndarray,
    cells: np.ndarray,
) -> None:
    number, variable, clique = scratch[0], scratch[1], scratch[2]
    graph = _Graph(near, scratch[3], scratch[4])
    for row in range(len(hidden)):
        count = 0
        for v in range(hidden.shape[1]):
            if hidden[row, v]:
                number[v], variable[count], graph.sizes[count] = count, v, s.sizes[v]
                count += 1
        _join_families(s, hidden[row], active[row], number, near[:count])
        for i in range(count):
            costs[i] = _cost(graph, i, limit)
        total = 1.0
        for target in targets:
            costs[number[target]] = _DONE
            total *= s.sizes[target]

        steps = count - len(targets)
        for step in range(steps):
            best = _cheapest(costs[:count])
            if costs[best] == math.inf or total > limit:
                total = math.inf
                break
            orders[row, step] = variable[best]
            total += _eliminate(graph, best, limit, costs, clique)
        orders[row, steps] = -1
        cells[row] = total if total <= limit else math.inf


@helper
def _join_families(
    s: Structure, hidden: np.ndarray, active: np.ndarray, number: np.ndarray, near: np.ndarray
) -> None:
    for i in range(len(near)):
        for word in range(near.shape[1]):
            near[i, word] = 0
    for family in range(len(active)):
        if active[family]:
            members = s.members[s.first_member[family] : s.first_member[family + 1]]
            for a in members:
                for b in members:
                    if a != b and hidden[a] and hidden[b]:
                        near[number[a], number[b] // _BITS] |= 1 << number[b] % _BITS


@helper
def _cheapest(costs: np.ndarray) -> int:
    best = -1
    for i in range(len(costs)):
        if costs[i] != _DONE and (best < 0 or costs[i] < costs[best]):
            best = i
    return best


@helper
def _list(bitset: np.ndarray, out: np.ndarray) -> int:
    count = 0
    for place in range(len(bitset)):
        word = bitset[place]
        while word:
            out[count] = place * _BITS + popcount((word & -word) - 1)
            word &= word - 1
            count += 1
    return count


@helper
def _cost(graph: _Graph, i: int, limit: float) -> float:
    """The pairs of levels that eliminating i would newly join. A smaller table breaks a tie."""
    near, sizes, listed = graph
    count, cells = _list(near[i], listed), float(sizes[i])
    for k in range(count):
        cells *= sizes[listed[k]]
        if cells > limit:
            return math.inf
    fill = 0
    for k in range(count):
        a = listed[k]
        for b in listed[:k]:
            if not near[a, b // _BITS] >> b % _BITS & 1:
                fill += sizes[a] * sizes[b]
    return fill + cells / limit


@helper
def _eliminate(graph: _Graph, i: int, limit: float, costs: np.ndarray, clique: np.ndarray) -> float:
    """Take i out of the graph, bring the costs up to date, and return its table's cells."""
    near, changed = graph.near, graph.near[-1]
    count, cells, fills = _list(near[i], clique), float(graph.sizes[i]), costs[i] >= 1
    costs[i] = _DONE
    for word in range(len(changed)):
        changed[word] = near[i, word]
    for a in clique[:count]:
        cells *= graph.sizes[a]
        for word in range(len(changed)):
            # A new edge lowers the cost of any variable that is next to both its ends.
            changed[word] |= near[a, word] if fills else 0
            near[a, word] |= near[i, word]
        near[a, a // _BITS] &= ~(1 << a % _BITS)
        near[a, i // _BITS] &= ~(1 << i % _BITS)
    for a in clique[: _list(changed, clique)]:
        if costs[a] != _DONE:
            costs[a] = _cost(graph, a, limit)
    return cells
