"""Who may be a variable's parent: first by IBN-MB's tests, later by the score."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.data import grid
from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import Searches
from distmb.graph.surroundings import Descendants
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.scoring import Round
from distmb.learners.run import Run, join
from distmb.stats.scores.catalog import usual_score
from distmb.stats.statistics import TableStatistics, indices

_STANDARD_ERRORS = 5.0  # which a product of three independent columns seldom reaches
_NEVER = 3  # the turn of an associate that is not proposed


class _Proposals(NamedTuple):
    child: np.ndarray
    parent: np.ndarray


def first_proposals(searches: Searches, strongest_first: np.ndarray) -> Adjacency:
    """Each variable's GenPC set, its strongest associates, then those whose set holds it."""
    lists, kept = searches.candidates, searches.candidates.where(searches.kept)
    turn = np.full(len(lists.other), _NEVER, np.int8)
    turn[lists.find(kept.other, kept.owner)] = 2
    turn = turn[strongest_first]
    for rank in range(tuning.STRONGEST):
        turn[lists.start[:-1][lists.degrees > rank] + rank] = 1
    turn[searches.kept[strongest_first]] = 0
    is_chosen = turn != _NEVER
    chosen = Adjacency(lists.start, strongest_first).where(is_chosen)
    order = np.argsort(chosen.owner * _NEVER + turn[is_chosen], kind="stable")
    return Adjacency(chosen.start, lists.other[chosen.other[order]])


def joint_parents(run: Run, associates: Adjacency) -> dict[int, list[int]]:
    """For a few variables, two others that tell nothing alone but much together, as in XOR."""
    loneliest = np.sort(np.argsort(associates.degrees, kind="stable")[: tuning.JOINT_COLUMNS])
    count = len(loneliest)
    links = associates.find(loneliest.repeat(count), np.tile(loneliest, count))
    related = links.reshape(count, count) >= 0
    (triples,) = run.map("widen", _find_triples, [loneliest], related, label=run.label)
    return {v: [a, b] for v, a, b in triples.tolist()}


def _find_triples(
    statistics: TableStatistics, related: np.ndarray, variables: np.ndarray
) -> np.ndarray:
    """By the mean product of three standardised columns. Such effects show in few rows."""
    table = statistics.table.select(variables)
    codes = table.codes[:, table.rows_by_content[: tuning.JOINT_ROWS]]
    for v in np.flatnonzero(table.is_kind("categorical")).tolist():
        codes[v] = codes[v] == np.bincount(codes[v][codes[v] >= 0], minlength=1).argmax()
    z, _ = grid.centre(codes, np.float32)
    z = (z / (z.std(axis=1, keepdims=True) + np.float32(1e-6))).clip(-2.5, 2.5)
    apart, triples = ~related & ~np.eye(len(z), dtype=bool), []
    sums = _sums_of_products(z)
    for child in range(len(z)):
        products = sums[child] * np.outer(apart[child], apart[child])
        a, b = divmod(int(products.argmax()), len(z))
        each = z[child] * z[a] * z[b]
        if products[a, b] > _STANDARD_ERRORS * np.sqrt(each @ each / table.facts.worth):
            triples.append(variables[[child, a, b]])
    return indices(triples).reshape(-1, 3)


def _sums_of_products(z: np.ndarray) -> np.ndarray:
    """The size of that sum for every three different rows. Each is worked out at most twice."""
    sums = np.zeros((len(z),) * 3, np.float32)
    for v in range(len(z)):
        later = slice(v + 1, None)
        block = abs((z[later] * z[v]) @ z[later].T)
        np.fill_diagonal(block, 0)
        sums[v, later, later] = sums[later, v, later] = sums[later, later, v] = block
    return sums


def widen(
    run: Run, this: Round, variables: np.ndarray, candidates: Adjacency, ranked: Adjacency
) -> Adjacency:
    """New candidates that would raise a variable's score, or nearly; proposed both ways."""
    if not len(variables):
        return Adjacency.empty(run.size)
    candidates, ranked = candidates.select(variables), ranked.select(variables)
    blocks = [
        (variables[part], candidates.part(part), ranked.part(part))
        for part in run.parts(len(variables))
    ]
    found = run.map(
        "widen",
        _widen_block,
        blocks,
        this,
        run.constraints,
        label=lambda b: run.label(b[0]),
        returns=_Proposals,
    )
    return Adjacency.of_pairs(run.size, *join(found)).both_ways()


def _widen_block(
    statistics: TableStatistics,
    this: Round,
    constraints: Constraints,
    block: tuple[np.ndarray, Adjacency, Adjacency],
) -> _Proposals:
    variables, candidates, ranked = block
    descendants, size, found = Descendants(this.around), len(statistics), []
    taken = np.zeros(size, bool)
    for i, v in enumerate(variables.tolist()):
        parents, associates = this.around.parents.of(v), ranked.of(i)
        # A stretch of all the columns, which is shorter the more variables there are to serve.
        stretch = min(size, tuning.HIDDEN_PARENT_TESTS // size) if len(parents) else 0
        pool = np.append(associates, (v + this.number * stretch + np.arange(stretch)) % size)
        taken[candidates.of(i)] = True
        eligible = ~descendants.among(v, pool) & ~taken[pool]
        if constraints:
            eligible &= constraints.allows(pool, v)
        tried = associates[eligible[: len(associates)]][: tuning.ASSOCIATES_TRIED]
        taken[tried] = True
        strangers = pool[len(associates) :][eligible[len(associates) :]]
        strangers = np.sort(strangers[~taken[strangers]])
        taken[tried] = taken[candidates.of(i)] = False
        if len(strangers):
            tried = np.append(tried, _hidden_parents(statistics, this, v, parents, strangers))
        gains = statistics.gains(v, tried, parents, usual_score(statistics.table, this.flexible[v]))
        best = (-gains).argsort(kind="stable")[: tuning.PROPOSALS]
        best = best[gains[best] > this.penalty - tuning.NEARLY]
        found.append(_Proposals(np.full(len(best), v), tried[best]))
    return join(found)


def _hidden_parents(
    statistics: TableStatistics, this: Round, v: int, parents: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Those that show no effect alone, but do beside as many parents as a small table holds."""
    levels = statistics.table.levels
    if not levels[v]:  # Scoring a line is as cheap as testing it, and curves are not.
        gains = statistics.gains(v, others, parents)
        return others[(-gains).argsort(kind="stable")[: tuning.RESCORED]]
    if levels[v] * levels[parents].prod(dtype=float) > tuning.SMALL_TABLE:
        parents = parents[statistics.scan(v, parents).log_p.argsort(kind="stable")]
        parents = parents[levels[v] * levels[parents].cumprod(dtype=float) <= tuning.SMALL_TABLE]
    if not len(parents):
        return parents
    log_p = statistics.scan(v, others, parents, cutoff=tuning.LENIENT).log_p
    best = log_p.argsort(kind="stable")[: tuning.RESCORED]
    return others[best[log_p[best] < tuning.LENIENT]]
