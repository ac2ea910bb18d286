"""The spouse search, which fills the V-structure store."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import Searches
from distmb.learners.run import Run, join
from distmb.local.colliders import NETWORK_LEVEL, collider_log_p
from distmb.local.separators import Limits, Search, find_separators
from distmb.stats.statistics import Statistics

MOST_TRIPLES = 20_000_000  # paths of two edges
_TRIPLES_A_TASK = 2048


class Triples(NamedTuple):
    """Paths a - child - b, with the separator of a and b where one is on record."""

    a: np.ndarray
    child: np.ndarray
    b: np.ndarray
    separators: np.ndarray
    on_record: np.ndarray

    def take(self, which: np.ndarray | slice) -> Triples:
        return Triples._make(field[which] for field in self)


def v_structures(
    run: Run, searches: Searches, edges: np.ndarray, limits: Limits, confirm: bool = True
) -> np.ndarray:
    """The V-structure store: rows of (parent, child, parent), strongest first."""
    triples = _unshielded_triples(run, searches, edges, limits)
    triples = triples.take((triples.separators != triples.child[:, None]).all(axis=1))
    if not (count := len(triples.a)):
        return np.empty((0, 3), np.int64)
    blocks = [triples.take(slice(i, i + _TRIPLES_A_TASK)) for i in range(0, count, _TRIPLES_A_TASK)]
    arguments = limits.log_alpha, confirm
    log_p = join(
        run.map("spouses", _examine, blocks, *arguments, label=lambda t: run.label(t.child))
    )
    (shown,) = (~np.isnan(log_p)).nonzero()
    shown = shown[log_p[shown].argsort(kind="stable")]
    return np.column_stack([triples.a[shown], triples.child[shown], triples.b[shown]])


def _unshielded_triples(run: Run, searches: Searches, edges: np.ndarray, limits: Limits) -> Triples:
    skeleton = searches.candidates.where(edges)
    if (skeleton.degrees**2).sum() > 2 * MOST_TRIPLES:
        raise ValueError(
            f"the tests left {len(skeleton.other) // 2:,} edges, too dense a graph to direct; a "
            "hidden common cause does that. Use the default algorithm, a smaller alpha or a "
            "larger budget"
        )
    a, child, b = skeleton.two_links()
    triples = Triples(a, child, b, *searches.separator(a, b)).take(skeleton.find(a, b) < 0)
    if run.constraints:
        triples = triples.take(_left_open(run.constraints, triples))
    # Pairs that knowledge keeps apart were never searched, so their separators are sought now.
    apart = np.flatnonzero(~run.constraints.allows_edge(triples.a, triples.b))
    if not len(apart):
        return triples
    ends = np.column_stack([triples.a[apart], triples.b[apart]])
    distinct, which = np.unique(ends, axis=0, return_inverse=True)
    pairs = distinct.tolist()
    late = join(
        run.map("separators", _separate, pairs, skeleton, limits, label=run.label, returns=Search)
    )
    both = join([triples.separators, late.separators])  # Padded to one width.
    separators = both[: len(triples.a)]
    separators[apart] = both[len(triples.a) :][which]
    triples.on_record[apart] = ~late.kept[which]
    return triples._replace(separators=separators)


def _left_open(constraints: Constraints, triples: Triples) -> np.ndarray:
    """A mask of the triples that knowledge neither makes colliders nor forbids to be."""
    a, child, b, *_ = triples
    may_collide = constraints.allows(a, child) & constraints.allows(b, child)
    return may_collide & (constraints.allows(child, a) | constraints.allows(child, b))


def _separate(
    statistics: Statistics, skeleton: Adjacency, limits: Limits, pair: list[int]
) -> Search:
    a, b = pair
    pool = np.append(skeleton.of(a), skeleton.of(b)).tolist()
    return find_separators(statistics, a, [b], pool, limits)


def _examine(
    statistics: Statistics, log_alpha: float, confirm: bool, triples: Triples
) -> np.ndarray:
    """Each triple's log p-value as a collider, or NaN if it is none."""
    a, child, b, separators, on_record = triples
    log_p = np.zeros(len(a))
    if confirm:
        log_p = collider_log_p(statistics, a, child, b, separators, max(log_alpha, NETWORK_LEVEL))
    # A pair with no separator on record may have been untestable, not independent.
    unsure = np.flatnonzero(~on_record & (log_p <= 0))
    marginal = statistics.tests(a[unsure, None], b[unsure], separators[unsure, :0])
    log_p[unsure[~(marginal.log_p > log_alpha)]] = np.nan
    return log_p
