"""Judge edges by how often they recur when the rows are drawn again, and average the networks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from distmb.data.knowledge import Constraints
from distmb.data.table import Table
from distmb.graph.consensus import Votes, consensus
from distmb.graph.orientation import compelled_arcs
from distmb.learners.run import Arrays, Learned, Run, join
from distmb.runtime.map import OutOfTime, serial
from distmb.stats.evidence import TableEvidence

Learner = Callable[[Run], Learned]


def bootstrap(run: Run, learner: Learner, replicates: int) -> Learned:
    """The edges that most replicates share, directed as most of them direct each."""
    arguments = learner, run.constraints, run.seed
    try:
        networks = run.map(
            "bootstrap", _replicate, range(replicates), *arguments, label="replicate {}".format
        )
    except OutOfTime as stop:
        if finished := [result[:-1] for result in stop.results if result]:
            run.best_so_far = partial(_average, run, finished)
            raise
        return learner(run)  # It too runs out of time at once, but leaves a stopgap.
    return _average(run, networks)


def _replicate(
    evidence: TableEvidence, learner: Learner, constraints: Constraints, seed: int, number: int
) -> Arrays:
    table = evidence.table
    # A row drawn twice counts once. Repeats would look like evidence, and make edges of noise.
    drawn = np.zeros(table.rows, bool)
    draws = np.random.default_rng([seed, number]).integers(table.rows, size=table.rows)
    drawn[evidence.shared(table.rows_by_content)[draws]] = True
    resampled = TableEvidence(Table(table.columns, table.codes.compress(drawn, axis=1)))
    run = Run(serial(), resampled, constraints, seed)
    parents, directed, strength, untested, *_ = learner(run)
    evidence.add_tally(run.tally)
    return parents.other, parents.owner, directed, strength, untested


def _average(run: Run, networks: list[Arrays]) -> Learned:
    tails, heads, directed, strength, untested = join(networks)
    votes = Votes(len(networks), tails, heads, directed)
    parents = consensus(votes, run.size, run.constraints)
    return Learned(
        parents,
        compelled_arcs(parents, run.constraints),
        votes.mean(parents, strength, strength),
        votes.mean(parents, untested, untested) > 0.5,
        votes.support(parents),
        votes.direction(parents),
    )
