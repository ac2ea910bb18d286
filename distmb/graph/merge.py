"""Combine several graphs into one that is at least as good as the first, region by region."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from distmb.graph.dag import Dag
from distmb.graph.families import Families

_BETTER = 1e-6


def merge(families: Families, choices: Sequence[np.ndarray]) -> tuple[np.ndarray, Dag]:
    """Take each region from whichever graph scores best there, if that closes no cycle."""
    values = families.values
    best, *rivals = sorted(choices, key=lambda choice: -round(values[choice].sum(), 4))
    best = best.copy()
    parents = families.parents(best)
    dag = Dag(parents.size, zip(parents.other.tolist(), parents.owner.tolist(), strict=True))
    for rival in rivals:
        differing = np.flatnonzero(rival != best)
        parents = families.parents(rival)
        theirs = {v: set(parents.of(v).tolist()) for v in differing.tolist()}
        gains = (values[rival] - values[best]).tolist()
        for region in list(_regions(dag, theirs)):
            if sum(gains[v] for v in region) > _BETTER and _adopt(dag, region, theirs):
                best[region] = rival[region]
    return best, dag


def _regions(dag: Dag, theirs: dict[int, set[int]]) -> Iterator[list[int]]:
    """Groups of variables tied by arcs that the two graphs direct in opposite ways."""
    seen: set[int] = set()
    for first in theirs:
        if first not in seen:
            seen.add(first)
            region = [first]
            for v in region:
                reversed_arcs = theirs[v] & dag.children[v]
                reversed_arcs.update(u for u in dag.parents[v] if v in theirs.get(u, ()))
                region += sorted(reversed_arcs - seen)
                seen |= reversed_arcs
            yield region


def _adopt(dag: Dag, region: list[int], theirs: dict[int, set[int]]) -> bool:
    old = [(u, v) for v in region for u in dag.parents[v] - theirs[v]]
    new = [(u, v) for v in region for u in theirs[v] - dag.parents[v]]
    for arc in old:
        dag.remove(*arc)
    for u, v in new:
        if dag.leads(v, u):
            for arc in new:
                dag.remove(*arc)
            for arc in old:
                dag.add(*arc)
            return False
        dag.add(u, v)
    return True
