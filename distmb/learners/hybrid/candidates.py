"""Who may be a variable's parent: first by IBN-MB's tests, later by the score."""

from __future__ import annotations

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import Associates, Searches
from distmb.graph.surroundings import Surroundings
from distmb.learners.run import Run
from distmb.learners.screen import Pairs
from distmb.stats.statistics import TableStatistics

_STRONGEST = 12  # associates that are candidates whatever the tests say
_ASSOCIATES_TRIED = 200
_PROPOSALS = 3  # a variable and round
_NEARLY = 6.0  # how far a proposal may fall short of gaining

# The scan for hidden parents.
_MOST_TO_SCAN = 2000  # variables; it costs several screens
_SMALL_TABLE = 32  # cells
_LENIENT = -3.0  # log alpha
_RESCORED = 8


def first_proposals(associates: Associates, searches: Searches) -> Adjacency:
    """Each variable's GenPC set, its strongest associates, then those whose set holds it."""
    lists, owner = associates.lists, associates.lists.owner
    by_strength = np.lexsort((associates.log_p, owner))
    rank = np.empty(len(owner), np.int64)
    rank[by_strength] = np.arange(len(owner)) - lists.start[owner]
    tier = np.select(
        [searches.kept, rank < _STRONGEST, searches.kept[searches.mirror()]], [0, 1, 2], 3
    )
    links = by_strength[tier[by_strength] < 3]
    links = links[np.argsort(owner[links] * 3 + tier[links], kind="stable")]
    return Adjacency.of_sizes(np.bincount(owner[links], minlength=lists.size), lists.other[links])


def widen(
    run: Run,
    variables: np.ndarray,
    candidates: Adjacency,
    around: Surroundings,
    associates: Associates,
    penalty: float,
) -> Adjacency:
    """New candidates that would raise a variable's score, or nearly; proposed both ways."""
    arguments = run.constraints, candidates, around, associates, penalty
    a, b, _ = run.each_variable("widen", _widen_one, *arguments, variables=variables, returns=Pairs)
    return Adjacency.of_pairs(run.size, np.append(a, b), np.append(b, a))


def _widen_one(
    statistics: TableStatistics,
    constraints: Constraints,
    candidates: Adjacency,
    around: Surroundings,
    associates: Associates,
    penalty: float,
    v: int,
) -> Pairs:
    parents = around.parents.of(v)
    eligible = ~around.descendants(v)
    eligible[candidates.of(v)] = False
    if constraints:
        eligible &= constraints.possible_parents(v)
    pool = associates.lists.other[associates.strongest_first(v)]
    pool = pool[eligible[pool]][:_ASSOCIATES_TRIED]
    if len(parents) and len(statistics) <= _MOST_TO_SCAN:
        eligible[pool] = False
        pool = np.append(pool, _hidden_parents(statistics, v, parents, eligible.nonzero()[0]))
    gains = statistics.gains(v, pool, parents)
    best = (-gains).argsort(kind="stable")[:_PROPOSALS]
    best = best[gains[best] > penalty - _NEARLY]
    return Pairs(np.full(len(best), v), pool[best], -gains[best])


def _hidden_parents(
    statistics: TableStatistics, v: int, parents: np.ndarray, others: np.ndarray
) -> np.ndarray:
    """Those that show no effect alone, but do beside as many parents as a small table holds."""
    levels = statistics.table.levels
    if levels[v] * levels[parents].prod(dtype=float) > _SMALL_TABLE:
        parents = parents[statistics.scan(v, parents).log_p.argsort(kind="stable")]
        parents = parents[levels[v] * levels[parents].cumprod(dtype=float) <= _SMALL_TABLE]
    if not len(parents):
        return parents
    log_p = statistics.tests(others[None], [v], [parents], cutoff=_LENIENT).log_p
    best = log_p.argsort(kind="stable")[:_RESCORED]
    return others[best[log_p[best] < _LENIENT]]
