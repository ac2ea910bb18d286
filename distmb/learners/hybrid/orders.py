"""The fan-outs that search orders, region by region. They read the scored sets, never the data."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.consensus import Votes
from distmb.graph.cpdag import compelled_arcs
from distmb.graph.families import Families
from distmb.graph.merge import merge
from distmb.graph.order_search import Links, anneal
from distmb.graph.regions import Region, assemble, cut
from distmb.learners.experiments import fixed_by_experiments
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.scoring import Round, Standing
from distmb.learners.run import Run, join
from distmb.stats.statistics import Statistics, TableStatistics

_NO_HEAT = np.empty(0)


class _Task(NamedTuple):
    """Some runs of annealing in one region. Each run's seed is a list of numbers."""

    region: Region
    seeds: list[list[int]]


class _Runs(NamedTuple):
    """Where some runs ended, with a row for each run and a column for each of a region's variables."""

    places: np.ndarray  # of the chosen set, in the variable's list
    before: np.ndarray  # masks of candidates
    neighbours: np.ndarray


def improve(
    run: Run, this: Round, families: Families, standing: Standing, active: np.ndarray
) -> np.ndarray:
    """Anneal the active variables several times, and take the best of each part. Gives a choice.

    Notes in `standing` where the runs ended.
    """
    cases = run.data.rows * run.data.table.facts.worth
    sweeps = tuning.SWEEPS * this.effort * np.clip(cases / tuning.ROWS_A_SWEEP, 1, 8)
    heat = np.geomspace(max(10, cases / tuning.ROWS_A_DEGREE), 0.5, max(2, round(sweeps)))
    regions, runs = _anneal(run, "order search", this, families, active, heat, tuning.RUNS)
    for region, ended in zip(regions, runs, strict=True):
        standing.rivals_before[region.variables] = ended.before.T
        standing.rivals_neighbours[region.variables] = ended.neighbours.T
    items = [(region, ended.places) for region, ended in zip(regions, runs, strict=True)]
    merged = run.map("merge", _merge, items, label=lambda item: run.label(item[0].variables))
    return assemble(families, families.best_under(this.around.parents), regions, merged)


def poll(run: Run, this: Round, families: Families, heat: np.ndarray, voters: int) -> Votes:
    """The graphs that runs end in when they cool no further than this."""
    everyone, present = np.ones(run.size, bool), families.best_under(this.around.parents)
    regions, runs = _anneal(run, "consensus", this, families, everyone, heat, voters)
    ballots = []
    for voter in range(voters):
        choice = assemble(families, present, regions, [ended.places[voter] for ended in runs])
        ballots.append(families.parents(choice))
    compelled = run.map(
        "consensus", _compelled, ballots, run.constraints, this.flexible, label=lambda _: "a vote"
    )
    tails, heads = join([dag.other for dag in ballots]), join([dag.owner for dag in ballots])
    return Votes(voters, tails, heads, join(compelled))


def _anneal(
    run: Run,
    phase: str,
    this: Round,
    families: Families,
    active: np.ndarray,
    heat: np.ndarray,
    count: int,
) -> tuple[list[Region], list[_Runs]]:
    rng = np.random.default_rng([this.seed, this.number])
    regions = cut(families, this.around, active, tuning.REGION, rng)
    # Few regions would leave cores idle, so then their runs are shared among several tasks.
    step = min(max(len(regions) // 4, 1), count)
    tasks = [
        _Task(
            region, [[this.seed, this.number, r, i] for i in range(first, min(first + step, count))]
        )
        for r, region in enumerate(regions)
        for first in range(0, count, step)
    ]
    found = run.map(
        phase,
        _anneal_region,
        tasks,
        heat,
        label=lambda task: run.label(task.region.variables),
        returns=_Runs,
    )
    each = len(tasks) // len(regions)
    return regions, [join(found[start : start + each]) for start in range(0, len(found), each)]


def _anneal_region(statistics: Statistics, heat: np.ndarray, task: _Task) -> _Runs:
    region = task.region
    families, places = region.alone()
    links, order, runs = Links.of(families), region.place.argsort(), []
    inside, owner, other = region.inside(), families.candidates.owner, families.candidates.other
    for seed in task.seeds:
        choice, earliness = anneal(families, links, order, heat, np.random.default_rng(seed))
        before = np.where(inside, earliness[other] > earliness[owner], region.comes_first)
        is_parent = families.members(
            region.families.sets.other[region.families.sets.start[:-1] + places[choice]]
        )
        is_child = (
            np.isin(other * len(order) + owner, (owner * len(order) + other)[is_parent & inside])
            & inside
        )
        masks = families.masks_of(before), families.masks_of(is_parent | is_child)
        runs.append(_Runs(places[choice][None].astype(np.int16), masks[0][None], masks[1][None]))
    return join(runs)


def _merge(statistics: Statistics, item: tuple[Region, np.ndarray]) -> np.ndarray:
    region, runs = item
    families, places = region.alone()
    order, rng = region.place.argsort(), np.random.default_rng(0)
    present, _ = anneal(families, Links.of(families), order, _NO_HEAT, rng)
    # From places in the full lists to places among the sets that the region may use.
    keys = families.sets.owner << 16 | places
    choices = keys.searchsorted(np.arange(len(region.variables)) << 16 | runs)
    return places[merge(families, [present, *choices])].astype(np.int16)


def _compelled(
    statistics: TableStatistics, constraints: Constraints, flexible: np.ndarray, parents: Adjacency
) -> np.ndarray:
    """Equivalent graphs do not score alike where the score is flexible, or rows were set by hand."""
    by_shape = flexible[parents.owner] & flexible[parents.other]
    return compelled_arcs(
        parents, constraints, by_shape | fixed_by_experiments(statistics.table, parents)
    )
