"""The fan-out that scores parent sets: those that nearby orders would ask a variable for."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.families import Families
from distmb.graph.surroundings import Descendants, Surroundings
from distmb.learners.hybrid import tuning
from distmb.learners.run import Run, join
from distmb.local.parent_sets import MOST_CANDIDATES, Offers, Problem, Sets, parent_sets
from distmb.stats.scores.catalog import usual_score
from distmb.stats.statistics import TableStatistics, indices

_BITS = 1 << np.arange(MOST_CANDIDATES)


class Round(NamedTuple):
    """What all the tasks of one round share."""

    number: int
    seed: int
    penalty: float  # for each edge
    effort: float
    around: Surroundings
    flexible: np.ndarray  # the variables that straight lines and Gaussian noise do not fit
    joint: dict[int, list[int]]  # for a few variables, two parents that may act only together


class Rivals(NamedTuple):
    """Where the last annealing runs ended, as masks of candidates: by variable, then by run."""

    before: np.ndarray
    neighbours: np.ndarray


class Standing(NamedTuple):
    """How far each variable's search has come."""

    moved: np.ndarray  # It has a new place in the graph, or in a rival worth a look.
    is_flexible: np.ndarray  # Its known sets have the flexible score.
    descendants: np.ndarray  # a mask of its candidates, as of its last visit
    rivals_before: np.ndarray
    rivals_neighbours: np.ndarray

    @classmethod
    def at_start(cls, size: int) -> Standing:
        rivals = np.zeros((2, size, tuning.RUNS), np.int64)
        return cls(np.ones(size, bool), np.zeros(size, bool), np.zeros(size, np.int64), *rivals)


class _Block(NamedTuple):
    """One task's variables, with their part of what is known."""

    variables: np.ndarray
    known: Families
    proposals: Adjacency
    standing: Standing


class _Scored(NamedTuple):
    """Families as flat arrays."""

    candidate_counts: np.ndarray
    candidates: np.ndarray
    set_counts: np.ndarray
    masks: np.ndarray
    values: np.ndarray
    descendants: np.ndarray


def score_families(
    run: Run,
    this: Round,
    known: Families,
    proposals: Adjacency,
    standing: Standing,
    variables: np.ndarray,
) -> Families:
    """Add the proposed candidates, and search these variables again. Updates `standing`."""
    if not len(variables):
        return known
    chosen, proposed = known.select(variables), proposals.select(variables)
    theirs = [by_variable[variables] for by_variable in standing]
    blocks = [
        _Block(
            variables[part],
            chosen.part(part),
            proposed.part(part),
            Standing._make([by_variable[part] for by_variable in theirs]),
        )
        for part in run.parts(len(variables))
    ]
    parts = run.map(
        "parent sets",
        _score_block,
        blocks,
        this,
        run.constraints,
        label=lambda b: run.label(b.variables),
        returns=_Scored,
    )
    new: _Scored = join(parts)
    standing.moved[variables], standing.is_flexible[variables] = False, this.flexible[variables]
    standing.descendants[variables] = new.descendants
    candidates = Adjacency.of_sizes(new.candidate_counts, new.candidates)
    return known.updated(
        variables, Families(candidates, Adjacency.of_sizes(new.set_counts, new.masks), new.values)
    )


def _score_block(
    statistics: TableStatistics, this: Round, constraints: Constraints, block: _Block
) -> _Scored:
    descendants, standing = Descendants(this.around), block.standing
    lists, found, masks = [], [], []
    for i, v in enumerate(block.variables.tolist()):
        old = block.known.candidates.of(i).tolist()
        candidates = _candidates(this, constraints, v, old, block.proposals.of(i).tolist())
        sets = Sets(block.known.sets.of(i), block.known.values[block.known.sets.span(i)])
        if standing.is_flexible[i] != this.flexible[v]:
            sets = Sets.none()
        below = int(descendants.among(v, candidates) @ _BITS[: len(candidates)])
        if standing.moved[i] or len(candidates) > len(old) or not len(sets.masks):
            rivals = Rivals(standing.rivals_before[i], standing.rivals_neighbours[i])
            sets = _search(statistics, this, constraints, v, candidates, below, rivals, sets)
        lists.append(candidates)
        found.append(sets)
        masks.append(below)
    every: Sets = join(found)
    return _Scored(
        candidate_counts=indices([len(candidates) for candidates in lists]),
        candidates=join(lists),
        set_counts=indices([len(sets.masks) for sets in found]),
        masks=every.masks,
        values=every.values,
        descendants=indices(masks),
    )


def _candidates(
    this: Round, constraints: Constraints, v: int, old: list[int], proposed: list[int]
) -> np.ndarray:
    """The old ones keep their places, since masks refer to those. The required ones come first."""
    required, parents = constraints.required_parents(v), this.around.parents.of(v).tolist()
    if not constraints.may_be_child[v]:
        return indices(required)
    wanted = [
        *old,
        *required,
        *parents,
        *this.joint.get(v, ()),
        *proposed,
        *this.around.relatives(v),
    ]
    candidates = indices([u for u in dict.fromkeys(wanted) if u != v])
    if constraints:
        candidates = candidates[constraints.allows(candidates, v)]
    room = len(old) + tuning.FRESH_CANDIDATES if old else len(required) + tuning.FIRST_CANDIDATES
    return candidates[: min(room, MOST_CANDIDATES)]


def _search(
    statistics: TableStatistics,
    this: Round,
    constraints: Constraints,
    v: int,
    candidates: np.ndarray,
    below: int,
    rivals: Rivals,
    known: Sets,
) -> Sets:
    bit = {u: 1 << i for i, u in enumerate(candidates.tolist())}
    parents, children = (side.of(v).tolist() for side in this.around)
    required = (1 << len(constraints.required_parents(v))) - 1
    inherited = parents[: None if this.number else tuning.MOST_INHERITED]
    present = required | sum(bit.get(u, 0) for u in inherited)
    together = sum(bit.get(u, 0) for u in this.joint.get(v, ()))
    starts = [present, required | together, present | together]
    seeds = indices([mask for mask in starts if mask.bit_count() <= constraints.max_parents])
    everyone = (1 << len(candidates)) - 1
    near = [bit[u] for u in (*parents, *children) if u in bit]
    random = tuning.FLEXIBLE_OFFERS if this.flexible[v] else tuning.RANDOM_OFFERS
    offers = _offers(this, everyone & ~below, near, rivals, everyone, random)
    # Parents that act jointly need a search of pairs, however large the tables of those are.
    levels = statistics.table.levels
    cells = levels[v] * levels[candidates].mean() ** 2 if len(candidates) else 0
    offers.budget[:] = offers.budget.clip(
        min(tuning.PAIR_SCORES * cells, tuning.NEEDED_SCORES) * this.effort
    )

    workspace = statistics.workspace
    problem = Problem(
        statistics.as_child(v),
        candidates,
        required,
        constraints.max_parents,
        this.penalty,
        False,
        statistics.gains_add_up,
    )
    if not this.flexible[v]:
        return parent_sets(workspace, statistics.score(), problem, known, seeds, offers)
    # The additive score is cheap, so it proposes a set for each offer.
    additive = statistics.score(usual_score(statistics.table, curves=True))
    if not statistics.gains_add_up:
        return parent_sets(workspace, additive, problem, known, seeds, offers)
    proposed = parent_sets(workspace, additive, problem, Sets.none(), seeds, offers)
    best = proposed.best_within(offers.masks | required)
    # The flexible score then decides, among each proposal and the variable's neighbours.
    close = (best | offers.masks & sum(near))[: 2 + len(near)]
    singles = indices(
        [required | u for u in near if required.bit_count() < constraints.max_parents]
    )
    # To turn a region round, the order search needs the V-structures among its neighbours.
    others = proposed.masks & ~required
    pairs = proposed.masks[(others & ~sum(near) == 0) & (np.bitwise_count(others) == 2)]
    return parent_sets(
        workspace,
        statistics.score("flexible"),
        problem._replace(whole_families=True, sure_seeds=len(seeds) + len(close)),
        known,
        np.concatenate([seeds, best, singles, pairs]),
        Offers.greedy(close, tuning.NEEDED_SCORES * this.effort),
    )


def _offers(
    this: Round, now: int, neighbours: list[int], rivals: Rivals, everyone: int, random: int
) -> Offers:
    """Orders worth knowing about, as the candidates that they put before the variable.

    They are the present order and those where the last annealing runs ended, each as it is and
    with one neighbour moved across; then so many random ones nearby.
    """
    masks = [now, everyone, *(now ^ neighbour for neighbour in neighbours)]
    theirs = []
    for before, near in zip(rivals.before.tolist(), rivals.neighbours.tolist(), strict=True):
        theirs += [before] * bool(near)
        while near:
            theirs.append(before ^ (near & -near))
            near &= near - 1
    flips = _random_masks(this.seed, this.number, math.ceil(random * this.effort))
    needed = [*masks, *dict.fromkeys(theirs)]
    extra = np.append([now, now], now ^ flips & everyone)
    offers = Offers.greedy(np.append(needed, extra), tuning.NEEDED_SCORES * this.effort)
    # While the budget for extras lasts, the present order gets a few idle steps and then a dive.
    offers.budget[len(needed) :] = tuning.EXTRA_SCORES * this.effort
    offers.patience[len(needed) :][:2] = tuning.PATIENCE, tuning.DIVE
    offers.unpenalised[len(needed) + 1] = True
    return offers


@lru_cache(maxsize=64)
def _random_masks(seed: int, number: int, count: int) -> np.ndarray:
    """From sparse to half full."""
    draws = np.random.default_rng([seed, number]).random((count, MOST_CANDIDATES))
    return (draws < np.linspace(0.05, 0.5, count)[:, None]) @ _BITS
