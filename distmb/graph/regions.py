"""Cut a large order search into regions that can be searched side by side, and join their results.

An arc that crosses a border cannot turn. So regions are drawn around the arcs that are nearest to
turning, and their borders run through the firmest. gates.py makes a region a search of its own.
"""

from __future__ import annotations

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.families import Families
from distmb.graph.order_search import best_sets
from distmb.graph.surroundings import Surroundings
from distmb.jit import helper, kernel

_JITTER = 1.0  # The log of an arc's firmness varies by this, so that no border stays for ever.
_UNDONE = 1 / 3  # of the changes on a knot of cycles, at each try


def cut(
    families: Families,
    choice: np.ndarray,
    descendants: np.ndarray,
    active: np.ndarray,
    size: int,
    rng: np.random.Generator,
) -> Adjacency:
    """A list of at most `size` active variables for each region.

    `descendants` has a mask of candidates for each variable. It only steers the borders, so it
    may be out of date.
    """
    variables = np.flatnonzero(active)
    if len(variables) <= size:
        return Adjacency(np.array([0, len(variables)]), variables)
    heads, tails, cost = _costs_of_turning(families, choice, descendants, active)
    order = np.argsort(cost * np.exp(_JITTER * rng.uniform(-1, 1, len(cost))))
    cluster = _clusters(len(active), heads[order], tails[order], size)
    clusters = Adjacency.of_pairs(len(active), cluster[variables], variables)
    # Each region takes as many of the next clusters as fit.
    start, bounds = clusters.start, [0]
    while bounds[-1] < len(variables):
        bounds.append(start[start.searchsorted(bounds[-1] + size, "right") - 1])
    return Adjacency(np.array(bounds), clusters.other)


def _costs_of_turning(
    families: Families, choice: np.ndarray, descendants: np.ndarray, active: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The heads, tails and costs of the arcs between active variables: present, or wished for."""
    masks, values = families.sets.other, families.values
    allowed = ~descendants | masks[choice]
    wish = best_sets(families, np.arange(len(active)), allowed)
    heads, tails = families.members((masks[wish] | masks[choice]) * active)
    heads, tails = heads[active[tails]], tails[active[tails]]
    without = best_sets(families, heads, allowed[heads] & ~families.bits(heads, tails))
    loss = values[wish[heads]] - np.where(without < 0, -np.inf, values[without])
    turned = best_sets(families, tails, allowed[tails] | families.bits(tails, heads))
    return heads, tails, loss - (values[turned] - values[wish[tails]])


def _clusters(size: int, a: np.ndarray, b: np.ndarray, largest: int) -> np.ndarray:
    """Kruskal's algorithm with a limit on size. Names each variable's cluster by a member."""
    cluster = np.arange(size)
    _unite(a, b, largest, cluster, np.ones(size, np.int64))
    return cluster


@helper
def _root(cluster: np.ndarray, v: int) -> int:
    while cluster[v] != v:
        cluster[v] = cluster[cluster[v]]
        v = cluster[v]
    return v


@kernel
def _unite(a: np.ndarray, b: np.ndarray, most: int, cluster: np.ndarray, sizes: np.ndarray) -> None:
    for i in range(len(a)):
        one, other = _root(cluster, a[i]), _root(cluster, b[i])
        if one != other and sizes[one] + sizes[other] <= most:
            cluster[one] = other
            sizes[other] += sizes[one]
    for v in range(len(cluster)):
        cluster[v] = _root(cluster, v)


def assemble(
    families: Families, before: np.ndarray, after: np.ndarray
) -> tuple[np.ndarray, Surroundings]:
    """The choice `after` and its graph, less any changes that close a cycle between them."""
    masks, values, size = families.sets.other, families.values, len(after)
    while True:
        around = Surroundings.of(families.parents(after))
        if len(around.order()) == size:
            return after, around
        # The two ends of an arc that has turned stand or fall together.
        heads, tails = families.members(masks[after] & ~masks[before])
        turned = masks[before[tails]] & families.bits(tails, heads) != 0
        cluster = _clusters(size, heads[turned], tails[turned], size)
        gain = np.bincount(cluster, values[after] - values[before], size)
        # Each knot of cycles loses the clusters that gain least, of those with a new arc in it.
        knot = around.strong_components()
        suspects = heads[knot[heads] == knot[tails]]
        suspects = suspects[np.lexsort((gain[cluster[suspects]], knot[suspects]))]
        first, end = (
            knot[suspects].searchsorted(knot[suspects], side) for side in ("left", "right")
        )
        culprits = suspects[np.arange(len(suspects)) - first < _UNDONE * (end - first)]
        after = np.where(np.isin(cluster, cluster[culprits]), before, after)
