"""Two ways to remove false members from a grown blanket."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import REQUIRED, Associates
from distmb.local.neighbourhood import search_block
from distmb.local.pc_stable import pc_skeleton
from distmb.local.questions import Members, Questions
from distmb.stats.statistics import indices

_FIRST_BLOCK = 8


def shrink(ask: Questions, target: int, members: Members) -> Members:
    """Remove members that the others make independent of the target, the newest first."""
    members, certain = dict(members), ask.knowledge.required_members(target)
    queue = [v for v in reversed(members) if v not in certain]
    cleared, block = 0, _FIRST_BLOCK  # The last `cleared` of the queue passed as things stand.
    while cleared < len(queue):
        turn = queue[: min(block, len(queue) - cleared)]
        block *= 2
        for v, log_p in zip(turn, ask.given_the_rest(target, turn, members), strict=True):
            del queue[0]
            if log_p > ask.log_alpha:
                del members[v]
                cleared, block = 0, 2  # The block's later tests are void, and more may go.
                break
            queue.append(v)
            cleared += 1
            if not math.isnan(log_p):
                members[v] = log_p
    return members


def pc_prune(ask: Questions, target: int, members: Members) -> Members:
    """Keep the target's neighbours and spouses in the PC-stable skeleton of it and the members.

    Dropping whatever some subset separates would lose the spouses.
    """
    every = np.arange(len(ask.statistics))
    search_all = partial(search_block, ask.statistics, None, block=every)
    searches, edges = pc_skeleton(_associates(ask, [target, *members]), ask.limits, search_all)
    skeleton = searches.candidates.where(edges)
    weakest = np.maximum(searches.log_p, searches.log_p[searches.mirror()])[edges]
    own = zip(skeleton.of(target).tolist(), weakest[skeleton.span(target)].tolist(), strict=True)
    neighbours = {v: members[v] if log_p == REQUIRED else log_p for v, log_p in own}

    paths = [(x, y) for x in neighbours for y in skeleton.of(x).tolist() if y != target]
    child, spouse = indices(paths).reshape(-1, 2).T
    separators, _ = searches.separator(np.full(len(paths), target), spouse)
    colliding = (separators != child[:, None]).all(axis=1)
    keep = {*neighbours, *spouse[colliding].tolist(), *ask.knowledge.required_members(target)}
    return {v: neighbours.get(v, log_p) for v, log_p in members.items() if v in keep}


def _associates(ask: Questions, nodes: list[int]) -> Associates:
    """The pairs of these variables that are dependent, or required."""
    variables = indices(sorted(nodes))
    later = np.where(variables > variables[:, None], variables, -1)
    log_p = ask.statistics.tests(later, variables, later[:, :0]).log_p.reshape(later.shape)
    if ask.knowledge:
        log_p[tuple(ask.knowledge.select(variables).required.T)] = REQUIRED
    log_p = np.fmin(log_p, log_p.T)
    a, b = np.nonzero(log_p <= ask.log_alpha)
    return Associates(
        Adjacency.of_pairs(len(ask.statistics), variables[a], variables[b]), log_p[a, b]
    )
