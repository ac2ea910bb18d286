"""Judge edges by how often they recur when the rows are drawn again, and average the networks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from distmb.data.knowledge import Constraints
from distmb.data.table import Table
from distmb.graph.adjacency import Adjacency
from distmb.graph.orientation import Pdag, compelled_arcs
from distmb.learners.run import Arrays, Learned, Run, join
from distmb.runtime.runner import OutOfTime, serial
from distmb.stats.evidence import TableEvidence

Learner = Callable[[Run], Learned]

_MAJORITY = 0.5


def bootstrap(run: Run, learner: Learner, replicates: int) -> Learned:
    """The edges that most replicates share, directed as most of them direct each."""
    try:
        networks = run.map(
            "bootstrap",
            _replicate,
            range(replicates),
            *(learner, run.constraints, run.seed),
            label="replicate {}".format,
        )
    except OutOfTime as stop:
        finished = [result[:-1] for result in stop.results if result]
        run.best_so_far = (
            partial(average, finished, run.size, run.constraints) if finished else None
        )
        if not finished:
            learner(run)  # runs out of time at once, and leaves its own stopgap
        raise
    return average(networks, run.size, run.constraints)


def _replicate(
    evidence: TableEvidence, learner: Learner, constraints: Constraints, seed: int, number: int
) -> Arrays:
    table = evidence.table
    draws = np.random.default_rng([seed, number]).integers(table.rows, size=table.rows)
    rows = evidence.shared(_rows_by_content, table.codes)[draws]
    resampled = TableEvidence(Table(table.columns, table.codes.take(rows, axis=1)))
    run = Run(serial(), resampled, constraints, seed)
    parents, directed, strength, untested, *_ = learner(run)
    evidence.add_tally(run.tally)
    return parents.other, parents.owner, directed, strength, untested


def _rows_by_content(codes: np.ndarray) -> np.ndarray:
    """An order of the rows that does not depend on the file's, so that the draws do not either."""
    digest = np.zeros(codes.shape[1], np.int64)
    for column in codes:
        digest = digest * 0x5851F42D4C957F2D + column
    return np.argsort(digest)


def average(networks: list[Arrays], size: int, constraints: Constraints) -> Learned:
    tails, heads, directed, strength, untested = join(networks)
    owners, others = np.append(heads, tails), np.append(tails, heads)
    seen = Adjacency.of_pairs(size, owners, others)
    links = seen.find(owners, others)
    count = np.bincount(links, minlength=len(seen.other))

    def mean(forward: np.ndarray, backward: np.ndarray) -> np.ndarray:
        """By link, over the replicates that have its edge; forward is from `other` to `owner`."""
        return np.bincount(links, np.append(forward, backward), len(count)) / count

    confidence, edges = count / len(networks), count >= _MAJORITY * len(networks)
    fixed = mean(directed, np.zeros(len(directed)))
    direction = mean((1 + directed) / 2, (1 - directed) / 2)  # An open edge counts half each way.

    graph = Pdag(seen.where(edges), constraints)
    surest_first = np.argsort(-fixed * confidence, kind="stable")
    agreed = surest_first[(edges & (fixed > _MAJORITY))[surest_first]]
    for tail, head in zip(seen.other[agreed].tolist(), seen.owner[agreed].tolist(), strict=True):
        if tail in graph.loose[head]:
            graph.put(tail, head)
    graph.propagate()
    graph.extend(lambda a, b, *_: direction[seen.start[a] + seen.of(a).searchsorted(b)] > _MAJORITY)
    parents = graph.parent_lists()
    arcs = seen.find(parents.owner, parents.other)
    return Learned(
        parents,
        compelled_arcs(parents, constraints),
        mean(strength, strength)[arcs],
        mean(untested, untested)[arcs] > _MAJORITY,
        confidence[arcs],
        direction[arcs],
    )
