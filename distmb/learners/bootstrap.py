"""Judge edges by how often they recur when the rows are drawn again, and average the networks."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.consensus import Votes, consensus
from distmb.learners.blankets.found import Found
from distmb.learners.learned import Arcs, Drafts, Learned
from distmb.learners.run import Run, join
from distmb.runtime.map import serial
from distmb.stats.statistics import TableStatistics

Learner = Callable[[Run], Drafts]
Finder = Callable[[Run, list[int]], list[Found]]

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


def member_confidences(
    run: Run, finder: Finder, targets: list[int], blankets: list[Found], replicates: int
) -> list[dict[int, float]]:
    """For each member of each blanket, the share of the replicates that find it too."""
    pairs = [(i, v) for i, found in enumerate(blankets) for v in found.members]
    results = run.map(
        "bootstrap",
        _members_found,
        range(replicates),
        finder,
        targets,
        pairs,
        run.constraints,
        run.seed,
        label="replicate {}".format,
        or_unfinished=True,
    )
    finished = [result for result in results if result is not None]
    shares = np.mean(finished, axis=0) if finished else np.full(len(pairs), np.nan)
    confidences: list[dict[int, float]] = [{} for _ in blankets]
    for (i, v), share in zip(pairs, shares.tolist(), strict=True):
        confidences[i][v] = share
    return confidences


def _members_found(
    statistics: TableStatistics,
    finder: Finder,
    targets: list[int],
    pairs: list[tuple[int, int]],
    constraints: Constraints,
    seed: int,
    number: int,
) -> np.ndarray:
    with _resampled(statistics, constraints, seed, number) as run:
        blankets = finder(run, targets)
    return np.array([v in blankets[i].members for i, v in pairs], bool)


def _replicate(
    statistics: TableStatistics, learner: Learner, constraints: Constraints, seed: int, number: int
) -> Arcs:
    with _resampled(statistics, constraints, seed, number) as run:
        *_, network = learner(run)
        return network().arcs()


@contextmanager
def _resampled(
    statistics: TableStatistics, constraints: Constraints, seed: int, number: int
) -> Iterator[Run]:
    table = statistics.table
    # A row drawn twice counts once. Repeats would look like evidence, and make edges of noise.
    units = table.units()
    count = units.max() + 1
    drawn = np.zeros(count, bool)
    drawn[np.random.default_rng([seed, number]).integers(count, size=count)] = True
    run = Run(serial(), statistics.of(table.take(drawn[units])), constraints, seed)
    yield run
    statistics.add_work(run.work._replace(untestable=run.work.untestable[:0]))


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
