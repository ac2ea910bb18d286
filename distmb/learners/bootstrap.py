"""Judge edges by how often they recur when the rows are drawn again, and average the networks."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.consensus import Votes, consensus
from distmb.learners.learned import Arcs, Drafts, Learned
from distmb.learners.run import Run, join
from distmb.runtime.map import serial
from distmb.stats.statistics import TableStatistics

Learner = Callable[[Run], Drafts]

AGREED = 0.75  # the direction confidence from which an arc is shown as directed


def bootstrap(run: Run, learner: Learner, replicates: int) -> Drafts:
    """The edges that most replicates share, directed as most of them direct each."""
    networks = run.map(
        "bootstrap",
        _replicate,
        range(replicates),
        learner,
        run.constraints,
        run.seed,
        label="replicate {}".format,
        returns=Arcs,
        or_unfinished=True,
    )
    if finished := [arcs for arcs in networks if arcs is not None]:
        yield partial(_average, run, finished)


def _replicate(
    statistics: TableStatistics, learner: Learner, constraints: Constraints, seed: int, number: int
) -> Arcs:
    table = statistics.table
    # A row drawn twice counts once. Repeats would look like evidence, and make edges of noise.
    units = table.units()
    count = units.max() + 1
    drawn = np.zeros(count, bool)
    drawn[np.random.default_rng([seed, number]).integers(count, size=count)] = True
    run = Run(serial(), statistics.of(table.take(drawn[units])), constraints, seed)
    *_, network = learner(run)
    arcs = network().arcs()
    statistics.add_work(run.work._replace(untestable=run.work.untestable[:0]))
    return arcs


def _average(run: Run, networks: list[Arcs]) -> Learned:
    tails, heads, directed, strength, untested = join(networks)
    votes = Votes(len(networks), tails, heads, directed)
    parents = consensus(votes, run.size, run.constraints)
    return Learned(
        parents,
        votes.direction(parents) >= AGREED,
        votes.mean(parents, strength, strength),
        votes.mean(parents, untested, untested) > 0.5,
        votes.support(parents),
        votes.direction(parents),
    )
