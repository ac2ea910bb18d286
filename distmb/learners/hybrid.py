"""Experimental."""

from __future__ import annotations

import math
from types import SimpleNamespace

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.dag import Dag
from distmb.graph.families import Families
from distmb.graph.merge import merge
from distmb.graph.order_search import Neighbours, anneal
from distmb.graph.orientation import compelled_arcs
from distmb.graph.skeleton import symmetry_check
from distmb.learners.ibn_mb import assemble, search_neighbours
from distmb.learners.run import Learned
from distmb.learners.screen import screen
from distmb.local.backward import Limits
from distmb.local.parent_sets import Beam, Scoring, parent_sets
from distmb.local.widen import mark_descendants

P = SimpleNamespace(
    top=8,
    first=24,
    width=10,
    depth=5,
    slack=8.0,
    rounds=4,
    runs=6,
    sweeps=100,
    hot=100.0,
    cold=0.5,
    wide=3,
    wslack=3.0,
    budget=24,
    all=1000,
    pen=0.0,
    sw=2,
    sd=2,
    w2=6,
    spouses=1,
    swap=0,
    hot2=1.0,
    dbg=None,
)


def hybrid(run, alpha=None):
    size, rows = run.size, run.evidence.table.rows
    limits = Limits.of(run.evidence, alpha or min(0.05, 10 / size), P.budget, 3)
    associates = screen(run, limits.log_alpha)
    searches = search_neighbours(run, associates, limits)
    edges = symmetry_check(searches)
    start = assemble(run, searches, edges, limits)
    sure = np.count_nonzero(edges & (searches.log_p < math.log(1 / size**2))) / 2
    penalty = math.log(size**2 / (sure + 1)) + P.pen
    lists = associates.lists
    near = searches.kept | searches.kept[searches.mirror()]
    parents = start.parents
    owner = lists.owner
    by = np.lexsort((associates.log_p, owner))
    rank = np.empty(len(by), int)
    rank[by] = np.arange(len(by)) - lists.start[owner]
    priority = np.where(searches.kept, 0, np.where(rank < P.top, 1, np.where(near, 2, 3)))
    by = np.lexsort((rank, priority, owner))
    by = by[priority[by] < 3]
    proposals = Adjacency.of_sizes(np.bincount(owner[by], minlength=size), lists.other[by])
    empty = Adjacency(np.zeros(size + 1, np.int64), np.empty(0, np.int64))
    families = Families(empty, empty, np.empty(0))
    order = np.array(
        Dag(size, zip(parents.other.tolist(), parents.owner.tolist())).topological_order()
    )
    changed = np.ones(size, bool)
    for round in range(P.rounds):
        a, _, b = parents.two_links()
        spouses = Adjacency.of_pairs(size, np.append(a, b), np.append(b, a))
        children = parents.reversed()
        nc, cands, ns, masks, values = run.each_variable(
            "parent sets",
            _sets,
            families,
            proposals,
            spouses,
            parents,
            children,
            changed,
            penalty,
            round,
        )
        families = Families(Adjacency.of_sizes(nc, cands), Adjacency.of_sizes(ns, masks), values)
        neighbours = Neighbours.of(families)
        choice = anneal(families, neighbours, order, np.empty(0), np.random.default_rng(0))
        res = run.map(
            "order search",
            _anneal,
            [(run.seed, round, i) for i in range(P.runs)],
            families,
            neighbours,
            order,
            rows,
            label=str,
        )
        choices = [r[0] for r in res]
        choice, dag = merge(families, [choice, *choices])
        order = np.array(dag.topological_order())
        previous, parents = parents, families.parents(choice)
        changed = np.array([a != b for a, b in zip(previous.lists(), parents.lists())])
        if P.dbg:
            P.dbg(round, families, choice, choices, penalty)
        if round + 1 < P.rounds:
            a, b = run.each_variable(
                "widen",
                _widen,
                families.candidates,
                parents,
                parents.reversed(),
                associates,
                penalty,
                changed | (round == 0),
            )
            proposals = Adjacency.of_pairs(size, np.append(a, b), np.append(b, a))
    n = len(parents.other)
    return Learned(
        parents, compelled_arcs(parents, run.constraints), np.zeros(n), np.zeros(n, bool)
    )


def _anneal(evidence, families, neighbours, order, rows, key):
    hot = max(10, P.hot * rows / 5000) * P.hot2 ** (key[2] % 3 if key[1] else 0)
    return (
        anneal(
            families,
            neighbours,
            order,
            np.geomspace(hot, P.cold, P.sweeps),
            np.random.default_rng(key),
        ),
    )


def _sets(evidence, families, proposals, spouses, parents, children, changed, penalty, round, v):
    old = families.candidates.of(v).tolist()
    mine = parents.of(v).tolist()[:12]
    fresh = [
        u
        for u in dict.fromkeys(
            [*mine, *proposals.of(v).tolist(), *(spouses.of(v).tolist()[:8] if P.spouses else [])]
        )
        if u not in old
    ]
    cands = (old + fresh[: P.first if not round else 12])[:62]
    span = families.sets.span(v)
    known = families.sets.other[span], families.values[span]
    if len(cands) > len(old) or changed[v] or not round:
        bit = {u: 1 << i for i, u in enumerate(cands)}
        every = (1 << len(cands)) - 1
        seed = sum(bit.get(u, 0) for u in mine)
        kids = sum(bit.get(u, 0) for u in children.of(v).tolist())
        beams = [Beam(0, seed, 8, len(mine))]
        if round:
            beams += [Beam(seed, every, P.sw, P.sd)] + [
                Beam(seed ^ bit[u], every ^ bit[u], P.sw, P.sd) for u in mine
            ]
        if not round or len(cands) > len(old):
            beams.append(Beam(0, every, P.w2 if round else P.width, P.depth))
        if kids:
            beams.append(Beam(0, every & ~kids, 2, 8))
        known = parent_sets(
            evidence,
            v,
            cands,
            beams,
            Scoring(penalty, penalty + P.slack, 0, evidence.table.rows, GAU(evidence)),
            known,
        )
    return np.array([len(cands)]), np.array(cands, np.int64), np.array([len(known[0])]), *known


def GAU(e):
    if not hasattr(e, "_gau"):
        e._gau = bool(e.gains_add_up)
    return e._gau


def _widen(evidence, candidates, parents, children, associates, penalty, changed, v):
    size = len(evidence)
    marked = np.zeros(size, bool)
    mark_descendants(*children, v, marked, np.empty(size, np.int64))
    marked[candidates.of(v)] = True
    mine = parents.of(v)
    if size <= P.all:
        pool = np.flatnonzero(~marked)
    else:
        near = np.concatenate([mine, children.of(v)]).tolist()
        pool = np.unique(
            np.concatenate(
                [
                    associates.lists.other[associates.strongest_first(v)[:200]],
                    *(g.of(u) for u in near for g in (parents, children)),
                ]
            )
        )
        pool = pool[~marked[pool]]
    gains = evidence.gains(v, pool, mine)
    if P.swap and len(mine):
        for i, u in enumerate(mine):
            rest = np.delete(mine, i)
            gains = np.maximum(
                gains, evidence.gains(v, pool, rest) - evidence.gains(v, [u], rest) + penalty
            )
    best = np.argsort(-gains, kind="stable")[: P.wide]
    best = best[gains[best] > penalty - P.wslack - 3]
    return np.full(len(best), v), pool[best]
