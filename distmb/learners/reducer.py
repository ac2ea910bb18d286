"""The end of every test-based pipeline: spouse search, V-structure store and orientation."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.orientation import Pdag, VStructure
from distmb.graph.skeleton import REQUIRED, Associates, Searches
from distmb.learners.run import Arrays, Learned, Run, join
from distmb.local.backward import Limits
from distmb.local.blankets.sieve import find_separators
from distmb.stats.evidence import Evidence, TableEvidence
from distmb.stats.scores import prefers_reverse

# The separator already speaks for a collider. Its test only confirms, so it need not be strict.
CONFIRMATION = math.log(0.05)
MOST_TRIPLES = 20_000_000  # paths of two edges
_TRIPLES_A_TASK = 2048


def v_structures(
    run: Run, searches: Searches, edges: np.ndarray, limits: Limits, confirm: bool = True
) -> list[VStructure]:
    """The V-structure store, strongest first. Each unshielded triple is examined once."""
    skeleton = searches.candidates.where(edges)
    if (skeleton.degrees**2).sum() > 2 * MOST_TRIPLES:
        raise ValueError(
            f"the tests left {len(skeleton.other) // 2:,} edges, too dense a graph to direct; a "
            "hidden common cause does that. Use the default algorithm, a smaller alpha or a "
            "larger budget"
        )
    a, child, b = skeleton.two_links()
    separators, known = searches.separator(a, b)
    unshielded = skeleton.find(a, b) < 0
    if run.constraints:  # Pairs that knowledge keeps apart were never searched.
        allows = run.constraints.allows
        (apart,) = (unshielded & ~allows(a, b) & ~allows(b, a)).nonzero()
        if len(apart):
            pairs = np.column_stack([a[apart], b[apart]])
            known[apart], found = _separate_late(run, skeleton, limits, pairs)
            (separators,) = join([(separators,), (found,)])
            separators[apart], separators = separators[len(a) :], separators[: len(a)]
    unshielded &= (separators != child[:, None]).all(axis=1)
    triples = np.column_stack([a, b, known, child, separators])[unshielded]
    if not len(triples):
        return []
    blocks = np.array_split(triples, -(-len(triples) // _TRIPLES_A_TASK))
    label = lambda block: run.label(block[:, 3])  # noqa: E731
    (log_p,) = join(run.map("spouses", _colliders, blocks, limits.log_alpha, confirm, label=label))
    found = np.argsort(log_p, kind="stable")[: np.count_nonzero(log_p <= 0)]
    return triples[found][:, [0, 3, 1]].tolist()


def _separate_late(run: Run, skeleton: Adjacency, limits: Limits, pairs: np.ndarray) -> Arrays:
    """Whether each pair's neighbours hold a separator, and which."""
    return join(run.map("separators", _separate, pairs.tolist(), skeleton, limits, label=run.label))


def _separate(evidence: Evidence, skeleton: Adjacency, limits: Limits, pair: list[int]) -> Arrays:
    a, b = pair
    pool = np.append(skeleton.of(a), skeleton.of(b)).tolist()
    search = find_separators(evidence, a, [b], pool, limits)
    return ~search.kept, search.separators


def _colliders(evidence: Evidence, log_alpha: float, confirm: bool, triples: np.ndarray) -> Arrays:
    """The log p-value of a and b given their separator and the child; NaN for no collider."""
    a, b, known, given = triples[:, :1], triples[:, 1], triples[:, 2] > 0, triples[:, 3:]
    log_p = np.zeros(len(a))
    if confirm:
        log_p = evidence.tests(a, b, given).log_p
        log_p[log_p > max(log_alpha, CONFIRMATION)] = np.nan
    # A pair with no separator on record may have been untestable, not independent.
    unsure = np.flatnonzero(~known & (log_p <= 0))
    independent = evidence.tests(a[unsure], b[unsure], given[unsure, :0]).log_p > log_alpha
    log_p[unsure[~independent]] = np.nan
    return (log_p,)


def orient(run: Run, searches: Searches, edges: np.ndarray, store: list[VStructure]) -> Learned:
    """Direct the edges by knowledge, V-structures, propagation and BIC.

    An edge's strength is -ln p of its weakest test.
    """
    graph = Pdag(searches.candidates.where(edges), run.constraints)
    graph.add_v_structures(store)
    graph.propagate()
    loose = {(a, b) for a, others in enumerate(graph.loose) for b in others}
    evidence = run.evidence
    graph.extend(
        partial(prefers_reverse, evidence) if isinstance(evidence, TableEvidence) else None
    )
    parents = graph.parent_lists()
    arcs = zip(parents.other.tolist(), parents.owner.tolist(), strict=True)
    directed = np.array([arc not in loose for arc in arcs], bool)
    ends = np.array([parents.owner, parents.other])
    links = searches.candidates.find(ends, ends[::-1])
    log_p = searches.log_p[links].max(axis=0)
    strength = np.where(log_p == REQUIRED, np.nan, -log_p)
    return Learned(parents, directed, strength, searches.untested[links].all(axis=0))


def spanning_forest(run: Run, associates: Associates) -> Learned:
    """A stopgap for a search that ran out of time: the strongest sure pairs that form no loop."""
    from scipy.sparse import csgraph, csr_array

    lists, log_p = associates
    sure = np.where(log_p < -2 * math.log(run.size), log_p, 0)
    matrix = csr_array((sure, (lists.owner, lists.other)), shape=(run.size, run.size))
    matrix.eliminate_zeros()
    ends = np.array(csgraph.minimum_spanning_tree(matrix).nonzero(), np.int64)
    edges = log_p == REQUIRED
    edges[lists.find(ends, ends[::-1])] = True
    return orient(run, Searches.before_any_test(associates), edges, [])
