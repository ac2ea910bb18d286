"""Two ways to remove false members from a grown blanket."""

from __future__ import annotations

import math

import numpy as np

from distmb.local.backward import RECOGNIZE_PC, backward_pc
from distmb.local.blankets.inquiry import Inquiry, Members, unpadded
from distmb.stats.evidence import indices

_FIRST_BLOCK = 8


def shrink(ask: Inquiry, target: int, members: Members) -> Members:
    """Remove members that the others make independent of the target, the newest first."""
    members, certain = dict(members), ask.required_members(target)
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


def pc_prune(ask: Inquiry, target: int, members: Members) -> Members:
    """Keep the target's neighbours and spouses in the PC-stable skeleton of it and the members.

    Dropping whatever some subset separates would lose the spouses.
    """
    near, separators = _skeleton(ask, target, [target, *members])
    spouses = {
        y for x in near[target] for y in near[x] if y in separators and x not in separators[y]
    }
    keep = {*near[target], *spouses, *ask.required_members(target)}
    return {v: near[target].get(v, log_p) for v, log_p in members.items() if v in keep}


def _skeleton(
    ask: Inquiry, target: int, nodes: list[int]
) -> tuple[dict[int, Members], dict[int, list[int]]]:
    """Each node's neighbours, and the separator of each that is not joined to the target."""
    near = _marginal_skeleton(ask, nodes)
    separators: dict[int, list[int]] = {v: [] for v in nodes[1:] if v not in near[target]}
    for size in range(1, ask.limits.max_size + 1):
        busy = [v for v in nodes if len(near[v]) > size]
        limits = ask.limits._replace(budget=ask.limits.budget >> size - 1, max_size=size)
        if not busy or not limits.budget:
            break
        frozen = {v: sorted(near[v], key=near[v].__getitem__) for v in busy}
        for v, others in frozen.items():
            certain = ask.required_neighbours(v)
            settled = np.array([u in certain or u not in near[v] for u in others])
            log_p = np.array([near[v].get(u, 0.0) for u in others])
            search = backward_pc(
                *(ask.evidence, v, indices(others), log_p, limits, RECOGNIZE_PC),
                required=settled,
                first_size=size,
            )
            for i in (~settled).nonzero()[0].tolist():
                u = others[i]
                near[v][u] = near[u][v] = search.log_p.item(i)
                if not search.kept[i]:
                    del near[v][u], near[u][v]
                    if target in (u, v):
                        separators[u + v - target] = unpadded(search.separators[i])
    return near, separators


def _marginal_skeleton(ask: Inquiry, nodes: list[int]) -> dict[int, Members]:
    variables = indices(nodes)
    pairs = np.where(variables > variables[:, None], variables, -1)
    log_p = ask.evidence.tests(pairs, variables, pairs[:, :0]).log_p.reshape(pairs.shape)
    near = {}
    for v, row in zip(nodes, np.nan_to_num(log_p + log_p.T).tolist(), strict=True):
        certain = ask.required_neighbours(v)
        pairs_of_v = zip(nodes, row, strict=True)
        near[v] = {u: p for u, p in pairs_of_v if p <= ask.log_alpha or u in certain}
    return near
