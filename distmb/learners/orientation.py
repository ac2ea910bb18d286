"""The reducer of the test-based learners: direct a skeleton's edges."""

from __future__ import annotations

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import partial

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.cpdag import IN, LOOSE, Pdag
from distmb.graph.skeleton import REQUIRED, Associates, Searches
from distmb.learners.experiments import with_experiments
from distmb.learners.learned import Learned
from distmb.learners.run import Run
from distmb.stats.statistics import Statistics, TableStatistics

_TIE = 1e-9


def orient(
    run: Run, searches: Searches, edges: np.ndarray, store: np.ndarray, by_score: bool = True
) -> Learned:
    """Direct the edges by knowledge, V-structures, propagation and BIC.

    An edge's strength is -ln p of its weakest test.
    """
    skeleton = searches.candidates.where(edges)
    parents, directed = run.ask(_direct, run.constraints, skeleton, store, by_score)
    heads, tails = parents.owner, parents.other
    links = np.array([searches.candidates.find(*ends) for ends in [(heads, tails), (tails, heads)]])
    log_p = searches.log_p[links].max(axis=0)
    strength = np.where(log_p == REQUIRED, np.nan, -log_p)
    return Learned(parents, directed, strength, searches.untested[links].all(axis=0))


def some_dag(run: Run, searches: Searches, edges: np.ndarray, store: np.ndarray) -> Adjacency:
    """The parents that `orient` would give without a score."""
    skeleton = searches.candidates.where(edges)
    return _direct(run.statistics, run.constraints, skeleton, store, by_score=False)[0]


def _direct(
    statistics: Statistics,
    constraints: Constraints,
    skeleton: Adjacency,
    store: np.ndarray,
    by_score: bool,
) -> tuple[Adjacency, np.ndarray]:
    """The parents, and for each arc whether its direction was forced."""
    graph = Pdag(skeleton, with_experiments(constraints, statistics, skeleton))
    graph.add_v_structures(store)
    graph.propagate()
    loose = graph.mark == LOOSE
    if by_score and isinstance(statistics, TableStatistics):
        graph.extend_by_score(partial(prefers_reverse, statistics))
    else:
        graph.extend()
    return graph.parent_lists(), ~loose[graph.mark == IN]


def spanning_forest(run: Run, associates: Associates, by_score: bool = True) -> Learned:
    """A stopgap for a search that ran out of time: the strongest sure pairs that form no loop."""
    from scipy.sparse import csgraph, csr_array

    lists, log_p = associates
    sure = np.where(log_p < -2 * math.log(run.size), log_p, 0)
    pairs = lists.owner.astype(np.int32), lists.other.astype(np.int32)  # As older SciPy needs.
    matrix = csr_array((sure, pairs), shape=(run.size, run.size))
    matrix.eliminate_zeros()
    a, b = csgraph.minimum_spanning_tree(matrix).nonzero()
    edges = log_p == REQUIRED
    edges[lists.find(a, b)] = edges[lists.find(b, a)] = True
    no_store = np.empty((0, 3), np.int64)
    return orient(run, Searches.before_any_test(associates), edges, no_store, by_score)


def prefers_reverse(
    statistics: TableStatistics, a: int, b: int, parents_of_a: set[int], parents_of_b: set[int]
) -> bool:
    """Whether b -> a has a higher BIC than a -> b, on the rows complete for both families."""
    variables: Sequence[int] = range(len(statistics))
    local = statistics
    if not statistics.gains_add_up:
        variables = sorted({a, b, *parents_of_a, *parents_of_b})
        local = statistics.of(statistics.table.select(variables).complete_rows())
    if not local.rows:
        return False
    score = "bic" if local.table.kinds == {"categorical"} else None

    def gain(child: int, parent: int, others: set[int]) -> float:
        child, parent, *given = (
            bisect_left(variables, v) for v in (child, parent, *sorted(others))
        )
        return local.gains(child, [parent], given, score)[0]

    forward, reverse = gain(b, a, parents_of_b), gain(a, b, parents_of_a)
    return reverse > forward and not math.isclose(reverse, forward, rel_tol=_TIE, abs_tol=_TIE)
