"""The fan-outs that search orders. They read the scored sets, never the data."""

from __future__ import annotations

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.consensus import Votes, consensus
from distmb.graph.cpdag import compelled_arcs
from distmb.graph.families import Families
from distmb.graph.merge import merge
from distmb.graph.order_search import Links, anneal
from distmb.learners.hybrid.scoring import Round
from distmb.learners.run import Run, join

Arrays = tuple[np.ndarray, ...]

RUNS = 4
_SWEEPS = 24
_ROWS_A_DEGREE = 50  # Scores grow with the rows, and so do the barriers between good orders.
_ROWS_A_SWEEP = 10_000
_VOTERS = 8
_VOTING_HEAT = np.geomspace(3.6, 1.2, 12)
_LABEL = "run {}".format


def improve(
    run: Run, this: Round, families: Families, neighbours: Links, order: np.ndarray
) -> tuple[Adjacency, float]:
    """Anneal several times from one order and merge; return the parents and the score."""
    hottest = max(10, run.statistics.rows / _ROWS_A_DEGREE)
    # Beside scores on many rows, sweeps cost next to nothing.
    sweeps = _SWEEPS * this.effort * np.clip(run.statistics.rows / _ROWS_A_SWEEP, 1, 8)
    heat = np.geomspace(hottest, 0.5, max(2, round(sweeps)))
    arguments = families, neighbours, order, heat, (this.seed, this.number)
    rivals = run.runner.map("order search", _anneal, range(RUNS), *arguments, label=_LABEL)
    (incumbent,) = _anneal(families, neighbours, order, heat[:0], (), 0)
    choice = merge(families, [incumbent, *(rival for (rival,) in rivals)])
    return families.parents(choice), families.values[choice].sum()


def _anneal(
    families: Families,
    neighbours: Links,
    order: np.ndarray,
    heat: np.ndarray,
    seed: tuple[int, ...],
    number: int,
) -> Arrays:
    return (anneal(families, neighbours, order, heat, np.random.default_rng([*seed, number])),)


def settle(run: Run, families: Families, neighbours: Links, order: np.ndarray) -> Adjacency:
    """The consensus of the graphs that score nearly as well as the best.

    The very best graph owes some of its directions to noise; its neighbours seldom share those.
    """
    arguments = run.constraints, families, neighbours, order, run.seed
    ballots = run.runner.map("consensus", _ballot, range(_VOTERS), *arguments, label=_LABEL)
    return consensus(
        Votes(len(ballots), *map(join, zip(*ballots, strict=True))), run.size, run.constraints
    )


def _ballot(
    constraints: Constraints,
    families: Families,
    neighbours: Links,
    order: np.ndarray,
    seed: int,
    number: int,
) -> Arrays:
    parents = families.parents(*_anneal(families, neighbours, order, _VOTING_HEAT, (seed,), number))
    return parents.other, parents.owner, compelled_arcs(parents, constraints)
