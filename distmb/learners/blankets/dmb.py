"""DMB and RPDMB (Acid et al. 2013): climb by score among the DAGs that focus on the target.

In such a DAG every arc ends at the target or at a child of it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from distmb.data.messages import listing
from distmb.graph.adjacency import Adjacency
from distmb.graph.blanket import Edge, blanket_in_dag
from distmb.graph.cpdag import compelled_arcs
from distmb.graph.dag import Dag
from distmb.graph.hill_climbing import NONE, Climber, Gains, Move
from distmb.learners.blankets.found import Found, read_blankets
from distmb.learners.blankets.search import BlanketRun
from distmb.learners.learned import Arcs
from distmb.local.questions import Questions
from distmb.stats.statistics import indices

Moves = Callable[[Questions, Climber, int, int], Iterator[Move]]

FREE_ARCS = 0.05  # from this alpha on, an arc costs nothing, as in the paper


def dmb(
    job: BlanketRun, targets: list[int], *, score: str = "bdeu", refine: bool = True
) -> list[Found]:
    """DMB, over DAGs. Its moves at the target, and its reversals, are reconstructed.

    The space rewards whatever helps to model a child, so the raw blanket is far too large.
    `refine` climbs again among its members, without the restriction.
    """
    return _climb_each(job, targets, _dmb_moves, score, refine)


def rpdmb(
    job: BlanketRun, targets: list[int], *, score: str = "bdeu", refine: bool = True
) -> list[Found]:
    """RPDMB, which leaves a link's direction open until a V-structure fixes it.

    Its moves are reconstructed from the authors' classifier of 2005. The options are DMB's.
    """
    return _climb_each(job, targets, _rpdmb_moves, score, refine)


def _shared_moves(graph: Climber, target: int, v: int) -> Iterator[Move]:
    parents = graph.family(v)
    if target in parents:
        yield {v: NONE}
        yield from graph.best_addition(v, parents, {}, lambda x: True)
        yield from ({v: parents - {x}} for x in sorted(parents - {target}))
    elif v != target and v not in graph.parents[target]:
        yield {v: frozenset([target])}


def _dmb_moves(ask: Questions, graph: Climber, target: int, v: int) -> Iterator[Move]:
    yield from _shared_moves(graph, target, v)
    parents, children = graph.family(v), graph.children[target]
    if v == target:
        yield from graph.best_addition(v, parents, {}, lambda x: True)
        for x in sorted(parents):
            yield {v: parents - {x}}
            yield {v: parents - {x}, x: frozenset([v])}
    elif v in children:
        yield {v: NONE, target: graph.family(target) | {v}}
        for x in sorted(parents & children):
            yield {v: parents - {x}, x: graph.family(x) | {v}}


def _rpdmb_moves(ask: Questions, graph: Climber, target: int, v: int) -> Iterator[Move]:
    """A link is kept as an arc out of the target. Only knowledge gives it a single parent."""
    yield from _shared_moves(graph, target, v)
    parents, alone = graph.family(v), frozenset([target])
    if v == target:
        yield from graph.best_addition(
            v, parents, {}, lambda x: bool(parents) or not ask.knowledge.allows(v, x)
        )
        for x in sorted(parents):
            left = parents - {x}
            if len(left) == 1 and ask.knowledge.allows(v, min(left)):
                yield {v: NONE, min(left): alone}
            else:
                yield {v: left}
    elif parents == alone and not graph.parents[target]:
        yield from graph.best_addition(target, frozenset([v]), {v: NONE}, lambda x: True)


def _climb_each(
    job: BlanketRun, targets: list[int], moves: Moves, score: str, refine: bool
) -> list[Found]:
    columns = job.run.data.table.columns
    if continuous := [column.name for column in columns if column.kind == "continuous"]:
        raise ValueError(
            f"dmb and rpdmb are defined only for discrete data, not for {listing(continuous, 3)}; "
            "cut continuous columns into levels, or use another algorithm, such as hybrid"
        )
    results = job.each(
        "blankets", partial(_surroundings, moves, score.lower(), refine), targets, Arcs
    )
    blankets = []
    for target, arcs in zip(targets, results, strict=True):
        if arcs is None:
            blankets.append(job.add_knowledge(target, Found({}, finished=False)))
        else:
            blankets += read_blankets(arcs, [target])
    return blankets


def _surroundings(moves: Moves, score: str, refine: bool, ask: Questions, target: int) -> Arcs:
    """The arcs among the target and its blanket."""
    # Without a cost that grows with the width, chance would give each child dozens of parents.
    cost = max(math.log(FREE_ARCS) - ask.log_alpha, 0.0)

    def gains(child: int, others: np.ndarray, parents: list[int]) -> np.ndarray:
        return ask.data.gains(child, others, parents, score) - cost

    heads = [target, *ask.knowledge.required_children(target)]
    graph = _climber(ask, gains, heads, np.flatnonzero(ask.knowledge.possible_members(target)))
    graph.climb([*heads, *graph.helpful(target, NONE)], partial(moves, ask, graph, target))
    variables = sorted({target, *_members(graph, target)})
    if refine:
        graph = _refine(ask, gains, variables, graph)
    arcs = [(x, v) for v in variables for x in sorted(graph.parents[v])]
    strength = np.array([graph.gain(v, x, graph.family(v) - {x}) + cost for x, v in arcs], float)
    tails, ends = indices(arcs).reshape(-1, 2).T
    local = Adjacency.of_pairs(len(variables), *np.searchsorted(variables, [ends, tails]))
    directed = compelled_arcs(local, ask.knowledge.select(variables))
    return Arcs(tails, ends, directed, strength, np.zeros(len(arcs), bool))


def _refine(ask: Questions, gains: Gains, variables: list[int], raw: Climber) -> Climber:
    """The better of two free climbs: from no arcs, and from the raw graph with its V-structures."""
    fresh, onward = (_climber(ask, gains, variables, indices(variables)) for _ in range(2))
    for x, v in raw.arcs():
        if not onward.leads(v, x):  # A required arc that is new here may close a cycle.
            onward.add(x, v)
    for graph in fresh, onward:
        graph.climb(variables, graph.any_move)
    return max(fresh, onward, key=lambda graph: graph.score(variables))


def _climber(ask: Questions, gains: Gains, heads: list[int], candidates: np.ndarray) -> Climber:
    """A start from the required arcs into the heads."""
    possible = {*candidates.tolist(), *heads}
    required = [(x, v) for v in heads for x in ask.knowledge.required_parents(v) if x in possible]
    return Climber(len(ask.statistics), required, candidates, gains, ask.knowledge)


def _members(graph: Dag, target: int) -> list[int]:
    edge = Edge(True, 0.0)
    return list(
        blanket_in_dag(
            target,
            lambda v: dict.fromkeys(graph.parents[v], edge),
            lambda v: dict.fromkeys(graph.children[v], edge),
        )
    )
