"""Where the data speak against the user's knowledge. The knowledge still has the last word."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from distmb.data.constraints import Constraints
from distmb.data.knowledge import Knowledge
from distmb.graph.adjacency import Adjacency
from distmb.learners.run import Run
from distmb.stats.statistics import Statistics

_INDEPENDENT = math.log(0.02)  # A larger p-value shows no dependence.
_MOST_CHECKS = 2000  # of each kind; a few objections are enough to make the user look


def objections(run: Run, parents: Adjacency, knowledge: Knowledge) -> list[str]:
    return run.ask(_listed, run.constraints, parents, knowledge)


def _listed(*arguments: Any) -> list[str]:
    return list(_objections(*arguments))


def _objections(
    statistics: Statistics, constraints: Constraints, parents: Adjacency, knowledge: Knowledge
) -> Iterator[str]:
    names = statistics.names
    number = {name: v for v, name in enumerate(names)}
    beyond_doubt = -3 * math.log(len(names)) - 10

    def log_p(a: int, b: int, given: set[int]) -> float:
        return statistics.scan(a, [b], sorted(given - {a, b})).log_p.item()

    def parents_of(v: int) -> set[int]:
        return set(parents.of(v).tolist())

    def searched(arcs: tuple[tuple[str, ...], ...]) -> list[tuple[int, int]]:
        return [(number[a], number[b]) for a, b in arcs if a in number and b in number][
            :_MOST_CHECKS
        ]

    for a, b in searched(knowledge.required):
        if log_p(b, a, parents_of(b)) > _INDEPENDENT:
            yield f"{names[a]} -> {names[b]} is required, but has no support"

    near = parents.both_ways()
    for a, b in dict.fromkeys(tuple(sorted(arc)) for arc in searched(knowledge.forbidden)):
        separators: tuple[set[int], ...] = (
            set(),
            parents_of(a),
            parents_of(b),
            {*near.of(a)} & {*near.of(b)},
            parents_of(a) | parents_of(b),
        )
        if not constraints.allows_edge(a, b) and all(
            log_p(a, b, given) < beyond_doubt for given in separators
        ):
            yield f"{names[a]} and {names[b]} may not be joined, but their dependence remains"

    # Independent causes of a common effect need an extra edge if that effect must come first.
    one, child, other = parents.two_links()
    for first, second in ((one, other), (other, one)):
        closed = (parents.find(first, second) >= 0) & ~constraints.allows(child, second)
        closed &= constraints.may_be_child[first]
        for u, v, w in np.column_stack([first, child, second])[closed][:_MOST_CHECKS].tolist():
            if log_p(u, v, set()) > _INDEPENDENT and log_p(u, v, {w}) < beyond_doubt:
                yield f"{names[u]} and {names[v]} look like independent causes of {names[w]}"
