"""How far one network is from another."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.cpdag import LOOSE, OUT, equivalence_class

NamedArc = tuple[str, str]


def cpdag_arcs(arcs: Collection[NamedArc]) -> set[NamedArc]:
    """The CPDAG with a graph's skeleton and V-structures. An open edge is both of its arcs."""
    arcs = set(arcs)
    names = sorted({name for arc in arcs for name in arc})
    number = {name: v for v, name in enumerate(names)}
    pairs = np.array([(number[a], number[b]) for a, b in arcs], np.int64).reshape(-1, 2)
    skeleton = Adjacency.of_pairs(len(names), *pairs.T).both_ways()
    tails, heads = pairs[np.array([(b, a) not in arcs for a, b in arcs], bool)].T
    parents = Adjacency.of_pairs(len(names), heads, tails)
    graph = equivalence_class(skeleton, parents, Constraints.none(len(names)))
    arrows = skeleton.where(np.isin(graph.mark, [LOOSE, OUT]))
    return {
        (name, names[b]) for name, heads in zip(names, arrows.lists(), strict=True) for b in heads
    }


def compare(learned: Any, true: Any) -> dict[str, float]:
    """Structural Hamming distance between two equivalence classes, and the skeleton's accuracy.

    Each is a network, or its arcs with an open edge as both.
    """
    found, wanted = (
        cpdag_arcs(g.cpdag.edges if hasattr(g, "cpdag") else g) for g in (learned, true)
    )
    found_edges, true_edges = set(map(frozenset, found)), set(map(frozenset, wanted))
    hits = len(found_edges & true_edges)
    extra, missing = len(found_edges) - hits, len(true_edges) - hits
    shd = len(set(map(frozenset, found ^ wanted)))
    return {
        "shd": shd,
        "extra": extra,
        "missing": missing,
        "misdirected": shd - extra - missing,
        "precision": hits / (hits + extra) if found else 1.0,
        "recall": hits / (hits + missing) if wanted else 1.0,
        "f1": 2 * hits / (2 * hits + extra + missing) if found or wanted else 1.0,
    }
