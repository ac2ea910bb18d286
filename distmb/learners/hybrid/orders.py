"""The fan-outs that search orders, region by region. They read the scored sets, never the data."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.consensus import Votes
from distmb.graph.cpdag import compelled_arcs
from distmb.graph.families import Families
from distmb.graph.gates import Gated, Region
from distmb.graph.merge import merge
from distmb.graph.order_search import Links, anneal, best_sets
from distmb.graph.regions import assemble, cut
from distmb.graph.surroundings import Surroundings
from distmb.learners.experiments import fixed_by_experiments
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.scoring import Round, Standing
from distmb.learners.run import Run, join
from distmb.stats.statistics import Statistics, TableStatistics

_NO_HEAT = np.empty(0)


class _Annealing(NamedTuple):
    """What the tasks of one fan-out share."""

    parents: Adjacency  # the present graph
    order: np.ndarray  # a topological order of it
    heat: np.ndarray
    runs: int
    seed: tuple[int, int]


class _Improved(NamedTuple):
    """A row for each of a region's variables. Masks of candidates have a column for each run."""

    rank: np.ndarray  # of its set in the merged graph
    before: np.ndarray
    neighbours: np.ndarray


def improve(
    run: Run, this: Round, families: Families, standing: Standing, active: np.ndarray
) -> tuple[np.ndarray, Surroundings]:
    """Anneal the active variables several times, and take the best of each part.

    Gives a choice and its graph, and notes in `standing` where the runs ended.
    """
    cases = run.data.rows * run.data.table.facts.worth
    sweeps = tuning.SWEEPS * this.effort * np.clip(cases / tuning.ROWS_A_SWEEP, 1, 8)
    heat = np.geomspace(max(10, cases / tuning.ROWS_A_DEGREE), 0.5, max(2, round(sweeps)))
    present, regions = _regions(this, families, standing, active)
    parts = run.map(
        "order search",
        _improve_region,
        regions,
        _annealing(this, heat, tuning.RUNS),
        label=lambda region: run.label(region.variables),
        returns=_Improved,
    )
    variables, found = join([region.variables for region in regions]), join(parts)
    standing.rivals_before[variables] = found.before
    standing.rivals_neighbours[variables] = found.neighbours
    return assemble(families, present, _changed(families, present, variables, found.rank))


def poll(
    run: Run,
    this: Round,
    families: Families,
    standing: Standing,
    active: np.ndarray,
    heat: np.ndarray,
    voters: int,
) -> Votes:
    """The graphs that runs over the active variables end in, if they cool only this far."""
    present, regions = _regions(this, families, standing, active)
    ranks = run.map(
        "consensus",
        _poll_region,
        regions,
        _annealing(this, heat, voters),
        label=lambda region: run.label(region.variables),
    )
    variables = join([region.variables for region in regions])
    # A ballot may have a rare cycle through two regions. The count lets none through.
    ballots = [
        families.parents(_changed(families, present, variables, rank)) for rank in join(ranks).T
    ]
    compelled = run.map(
        "consensus", _compelled, ballots, run.constraints, this.flexible, label=lambda _: "a vote"
    )
    tails, heads = join([dag.other for dag in ballots]), join([dag.owner for dag in ballots])
    return Votes(voters, tails, heads, join(compelled))


def _regions(
    this: Round, families: Families, standing: Standing, active: np.ndarray
) -> tuple[np.ndarray, list[Region]]:
    """The choice that stands for the present graph, and the regions of the active variables."""
    present = best_sets(families, np.arange(len(active)), families.masks_of(this.around.parents))
    rng = np.random.default_rng([this.seed, this.number])
    start, variables = cut(families, present, standing.descendants, active, tuning.REGION, rng)
    chosen, ranks = families.select(variables), (present - families.sets.start[:-1])[variables]
    parts = map(slice, start[:-1].tolist(), start[1:].tolist())
    return present, [Region(variables[part], chosen.part(part), ranks[part]) for part in parts]


def _annealing(this: Round, heat: np.ndarray, runs: int) -> _Annealing:
    around = this.around
    return _Annealing(around.parents, around.order(), heat, runs, (this.seed, this.number))


def _changed(
    families: Families, choice: np.ndarray, variables: np.ndarray, ranks: np.ndarray
) -> np.ndarray:
    choice = choice.copy()
    choice[variables] = families.sets.start[variables] + ranks
    return choice


class _Runs:
    """Where a region's runs ended. The arrays have a column for each run."""

    def __init__(self, annealing: _Annealing, region: Region) -> None:
        self.gated = Gated.of(region, annealing.parents, annealing.order)
        families = self.gated.families
        rng = np.random.default_rng([*annealing.seed, region.variables[0]])
        self._anneal = partial(
            anneal, families, Links.of(families), self.gated.order(annealing.order), rng=rng
        )
        ends = [self._anneal(annealing.heat) for _ in range(annealing.runs)]
        self.choices, self.earliness = map(np.column_stack, zip(*ends, strict=True))

    def merged(self) -> np.ndarray:
        """A choice that is no worse than any run's, or than the present order's."""
        present, _ = self._anneal(_NO_HEAT)
        return merge(self.gated.families, [present, *self.choices.T])


def _improve_region(statistics: Statistics, annealing: _Annealing, region: Region) -> _Improved:
    runs = _Runs(annealing, region)
    gated, (candidates, sets, _) = runs.gated, region.families
    owner, insider = candidates.owner, gated.number[candidates.other]

    gates, earliness = gated.families.candidates, runs.earliness
    gates_before = gates.masks_of(earliness[gates.other] > earliness[gates.owner])
    before = candidates.masks_of(gated.needs[:, None] & ~gates_before[owner] == 0)

    parents = sets.other[sets.start[:-1, None] + gated.rank[runs.choices]]
    is_child = np.where(
        insider[:, None] >= 0,
        parents[insider] & region.families.bits(insider.clip(0), region.variables[owner])[:, None]
        != 0,
        annealing.parents.find(candidates.other, region.variables[owner])[:, None] >= 0,
    )
    return _Improved(gated.rank[runs.merged()], before, parents | candidates.masks_of(is_child))


def _poll_region(statistics: Statistics, annealing: _Annealing, region: Region) -> np.ndarray:
    """The rank of each variable's set, with a column for each voter."""
    runs = _Runs(annealing, region)
    return runs.gated.rank[runs.choices]


def _compelled(
    statistics: TableStatistics, constraints: Constraints, flexible: np.ndarray, parents: Adjacency
) -> np.ndarray:
    """Equivalent graphs do not score alike under the flexible score, or after experiments."""
    by_shape = flexible[parents.owner] & flexible[parents.other]
    return compelled_arcs(
        parents, constraints, by_shape | fixed_by_experiments(statistics.table, parents)
    )
