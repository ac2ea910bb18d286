"""From a target's neighbours to its blanket: look for the colliders around it."""

from __future__ import annotations

from itertools import combinations
from typing import NamedTuple

import numpy as np

from distmb.learners.blankets.found import Found
from distmb.learners.blankets.neighbours import Neighbourhoods, with_roles
from distmb.local.colliders import BLANKET_LEVEL, collider_log_p
from distmb.local.questions import Members, Questions, padded, unpadded
from distmb.stats.statistics import indices


class Triple(NamedTuple):
    """Two variables, a neighbour of both, and the separator of the two if one is on record."""

    a: int
    child: int
    b: int
    separator: list[int] | None


class Suspects(NamedTuple):
    """The triples around a target that may be colliders."""

    target: int
    triples: list[Triple]
    pools: dict[int, list[int]]  # by a: where to seek the separators that are not on record


def with_spouses(
    searches: Neighbourhoods, neighbours: dict[int, Members], symmetry: bool = False
) -> list[Found]:
    """With `symmetry`, a spouse's edge to the child must pass the symmetry check too."""
    job = searches.job
    around = {v for members in neighbours.values() for v in members}
    searches.search(around)
    near = searches.symmetric(around) if symmetry else {v: searches.kept(v) for v in around}
    blankets = {target: with_roles(job, target, neighbours[target]) for target in neighbours}
    each = [_suspects(searches, near, target, found) for target, found in blankets.items()]
    each = [suspects for suspects in each if suspects.triples]
    for suspects, log_p in zip(each, job.each("spouses", _examine, each), strict=True):
        if log_p is None:
            blankets[suspects.target].finished = False
        else:
            _give_roles(blankets[suspects.target], suspects, log_p.tolist())
    return [job.add_knowledge(target, found) for target, found in blankets.items()]


def _suspects(
    searches: Neighbourhoods, near: dict[int, Members], target: int, found: Found
) -> Suspects:
    roles, knowledge = found.roles, searches.job.knowledge
    paths = []
    for x in roles:  # y could be a spouse, through x.
        for y in near[x] if roles[x] != "parent" else ():
            if y != target and y not in roles and (not knowledge or knowledge.allows(y, x)):
                paths.append((target, x, y))
    for x, y in combinations(
        [v for v in roles if roles[v] != "child"], 2
    ):  # Both could be parents.
        if "neighbour" in (roles[x], roles[y]) and not (y in near[x] and x in near[y]):
            paths.append((x, target, y))

    triples: list[Triple] = []
    pools: dict[int, Members] = {}
    for a, child, b in paths:
        separator = searches.separator(a, b)
        if separator is None:
            pool = pools.setdefault(a, {child: 0.0} | (found.members if a == target else near[a]))
            pool |= {} if a == target else near[b]
        if separator is None or child not in separator:
            triples.append(Triple(a, child, b, separator))
    if target in pools:  # Its separators may need any spouse.
        pools[target] |= {y: 0.0 for x in roles for y in near[x]}
    return Suspects(target, triples, {a: list(pool) for a, pool in pools.items()})


def _examine(ask: Questions, suspects: Suspects) -> np.ndarray:
    """Each triple's log p-value as a collider, or NaN if it is none."""
    sought = _seek_separators(ask, suspects)
    tested, separators = [], []
    for i, (a, child, b, on_record) in enumerate(suspects.triples):
        separator = sought[a, b] if on_record is None else on_record
        if separator is not None and child not in separator:
            tested.append(i)
            separators.append(separator)
    log_p = np.full(len(suspects.triples), np.nan)
    if tested:
        level = max(ask.log_alpha, BLANKET_LEVEL) if ask.alpha_is_default else ask.log_alpha
        ends, children, others = indices([suspects.triples[i][:3] for i in tested]).T
        log_p[tested] = collider_log_p(
            ask.statistics, others, children, ends, padded(separators), level
        )
    return log_p


def _seek_separators(ask: Questions, suspects: Suspects) -> dict[tuple[int, int], list[int] | None]:
    found = {}
    for a, pool in suspects.pools.items():
        lacking = (t.b for t in suspects.triples if t.a == a and t.separator is None)
        others = list(dict.fromkeys(lacking))
        search = ask.separators(a, others, pool)
        for b, kept, row in zip(others, search.kept, search.separators, strict=True):
            found[a, b] = None if kept else unpadded(row)
    return found


def _give_roles(found: Found, suspects: Suspects, log_ps: list[float]) -> None:
    """Where the tests disagree, a child with a spouse stays a child."""
    shown = [(t, log_p) for t, log_p in zip(suspects.triples, log_ps, strict=True) if log_p <= 0]
    for (a, child, b, _), log_p in shown:
        if a == suspects.target:
            found.roles |= {child: "child", b: "spouse"}
            found.members[b] = min(log_p, found.members.get(b, 0.0))
            found.via.setdefault(b, []).append(child)
    for (a, child, b, _), _ in shown:
        if child == suspects.target and "child" not in (found.roles[a], found.roles[b]):
            found.roles |= {a: "parent", b: "parent"}
