"""DMB and RPDMB (Acid et al. 2013): climb by score among the DAGs that focus on the target.

In such a DAG every arc ends at the target or at a child of it.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from distmb.data.knowledge import Constraints
from distmb.data.messages import listing
from distmb.graph.adjacency import Adjacency
from distmb.graph.climb import NONE, Climber, Gains, Move
from distmb.graph.dag import Dag
from distmb.graph.orientation import compelled_arcs
from distmb.learners.blankets.fan import Fan, Found
from distmb.learners.run import Arrays, Learned
from distmb.local.blankets.inquiry import Inquiry
from distmb.stats.evidence import indices
from distmb.stats.scores import bdeu_gains, mit_gains

Moves = Callable[[Inquiry, Climber, int, int], Iterator[Move]]

GAINS = {"bdeu": bdeu_gains, "mit": mit_gains}
FREE_ARCS = 0.05  # from this alpha on, an arc costs nothing, as in the paper


def dmb(fan: Fan, targets: list[int], *, score: str = "bdeu", refine: bool = True) -> list:
    """DMB, over DAGs. Its moves at the target, and its reversals, are reconstructed.

    The space rewards whatever helps to model a child, so the raw blanket is far too large.
    `refine` climbs again among its members, without the restriction.
    """
    return _climb_each(fan, targets, _dmb_moves, score, refine)


def rpdmb(fan: Fan, targets: list[int], *, score: str = "bdeu", refine: bool = True) -> list:
    """RPDMB, which leaves a link's direction open until a V-structure fixes it.

    Its moves are reconstructed from the authors' classifier of 2005. The options are DMB's.
    """
    return _climb_each(fan, targets, _rpdmb_moves, score, refine)


def _shared_moves(graph: Climber, target: int, v: int) -> Iterator[Move]:
    parents = graph.family(v)
    if target in parents:
        yield {v: NONE}
        yield from graph.best_addition(v, parents, {}, lambda x: True)
        yield from ({v: parents - {x}} for x in sorted(parents - {target}))
    elif v != target and v not in graph.parents[target]:
        yield {v: frozenset([target])}


def _dmb_moves(ask: Inquiry, graph: Climber, target: int, v: int) -> Iterator[Move]:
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


def _rpdmb_moves(ask: Inquiry, graph: Climber, target: int, v: int) -> Iterator[Move]:
    """A link is kept as an arc out of the target. Only knowledge gives it a single parent."""
    yield from _shared_moves(graph, target, v)
    parents, alone = graph.family(v), frozenset([target])
    if v == target:
        yield from graph.best_addition(
            v, parents, {}, lambda x: bool(parents) or not ask.allows(v, x)
        )
        for x in sorted(parents):
            left = parents - {x}
            if len(left) == 1 and ask.allows(v, *left):
                yield {v: NONE, min(left): alone}
            else:
                yield {v: left}
    elif parents == alone and not graph.parents[target]:
        yield from graph.best_addition(target, frozenset([v]), {v: NONE}, lambda x: True)


def _climb_each(
    fan: Fan, targets: list[int], moves: Moves, score: str, refine: bool
) -> list[Learned | Found]:
    columns = fan.ask.data.table.columns
    if continuous := [column.name for column in columns if column.kind == "continuous"]:
        raise ValueError(
            f"dmb and rpdmb are defined only for discrete data, not for {listing(continuous, 3)}; "
            "cut continuous columns into levels, or use another algorithm, such as hybrid"
        )
    search = partial(_surroundings, moves, score.lower(), refine)
    return [
        Learned(
            Adjacency.of_sizes(np.bincount(arcs[1], minlength=len(columns)), arcs[0]),
            *(arcs[2], arcs[3], np.zeros(len(arcs[0]), bool)),
        )
        if arcs
        else fan.add_knowledge(target, Found({}, finished=False))
        for target, arcs in zip(targets, fan.each("blankets", search, targets), strict=True)
    ]


def _surroundings(moves: Moves, score: str, refine: bool, ask: Inquiry, target: int) -> Arrays:
    """The arcs among the target and its blanket, by head: tails, heads, compelled and strength."""
    # Without a cost that grows with the width, chance would give each child dozens of parents.
    cost = max(math.log(FREE_ARCS) - ask.log_alpha, 0.0)

    def gains(child: int, others: np.ndarray, parents: list[int]) -> np.ndarray:
        return GAINS[score](ask.data, child, others, parents) - cost

    heads = [target, *ask.required_children(target)]
    graph = _climber(ask, gains, heads, np.flatnonzero(ask.possible_members(target)))
    graph.climb([*heads, *graph.helpful(target, NONE)], partial(moves, ask, graph, target))
    variables = sorted({target, *blanket_in(graph, target)})
    if refine:
        graph = _refine(ask, gains, variables, graph)
    arcs = [(x, v) for v in variables for x in sorted(graph.parents[v])]
    strength = np.array([graph.gain(v, x, graph.family(v) - {x}) + cost for x, v in arcs], float)
    tails, ends = indices(arcs).reshape(-1, 2).T
    local = Adjacency.of_pairs(len(variables), *np.searchsorted(variables, [ends, tails]))
    nothing = Constraints(np.empty((0, 2), int), np.empty((0, 2), int), np.full(len(variables), -1))
    knowledge = nothing if ask.knowledge is None else ask.knowledge.select(variables)
    return tails, ends, compelled_arcs(local, knowledge), strength


def _refine(ask: Inquiry, gains: Gains, variables: list[int], raw: Climber) -> Climber:
    """The better of two free climbs: from no arcs, and from the raw graph with its V-structures."""
    fresh, onward = (_climber(ask, gains, variables, indices(variables)) for _ in range(2))
    for x, v in raw.arcs():
        if not onward.leads(v, x):  # A required arc that is new here may close a cycle.
            onward.add(x, v)
    for graph in fresh, onward:
        graph.climb(variables, graph.any_move)
    return max(fresh, onward, key=lambda graph: graph.score(variables))


def _climber(ask: Inquiry, gains: Gains, heads: list[int], candidates: np.ndarray) -> Climber:
    """A start from the required arcs into the heads."""
    possible = {*candidates.tolist(), *heads}
    required = [(x, v) for v in heads for x in ask.required_parents(v) if x in possible]
    return Climber(len(ask.evidence), required, candidates, gains, ask.knowledge)


def blanket_in(graph: Dag, target: int) -> set[int]:
    children = graph.children[target]
    return graph.parents[target].union(children, *(graph.parents[v] for v in children)) - {target}
