"""The fan-out that scores parent sets, and the one that weighs the final arcs."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.families import Families
from distmb.graph.surroundings import Surroundings
from distmb.learners.run import Run
from distmb.local.parent_sets import (
    MOST_CANDIDATES,
    OFFERED,
    PATIENCE,
    UNPENALISED,
    Scoring,
    Sets,
    parent_sets,
)
from distmb.stats.statistics import TableStatistics

_FIRST_CANDIDATES = 24
_FRESH_CANDIDATES = 12  # a round
_MOST_INHERITED = 12  # parents that tests may hand over; more are left by tests that could not run
_SCORES = 2500  # small ones, a variable and round
_RANDOM_OFFERS = 24


class _Scored(NamedTuple):
    sizes: np.ndarray
    candidates: np.ndarray
    counts: np.ndarray
    masks: np.ndarray
    values: np.ndarray


class Round(NamedTuple):
    number: int
    seed: int
    penalty: float
    effort: float


def score_families(
    run: Run,
    this: Round,
    known: Families,
    proposals: Adjacency,
    around: Surroundings,
    changed: np.ndarray,
) -> Families:
    """Add the proposed candidates, and search again wherever they or the parents have changed."""
    tails, heads = run.constraints.required.T
    required = Adjacency.of_pairs(run.size, heads, tails)
    arguments = this, run.constraints, required, known, proposals, around, changed
    sizes, candidates, counts, masks, values = run.each_variable(
        "parent sets", _score_one, *arguments, returns=_Scored
    )
    return Families(
        Adjacency.of_sizes(sizes, candidates), Adjacency.of_sizes(counts, masks), values
    )


def _score_one(
    statistics: TableStatistics,
    this: Round,
    constraints: Constraints,
    required: Adjacency,
    known: Families,
    proposals: Adjacency,
    around: Surroundings,
    changed: np.ndarray,
    v: int,
) -> _Scored:
    old, fixed, parents = (a.of(v).tolist() for a in (known.candidates, required, around.parents))
    wanted = [*old, *fixed, *parents, *proposals.of(v).tolist(), *around.relatives(v)]
    listed = [u for u in dict.fromkeys(wanted) if u != v]
    candidates = np.array(listed, np.int64)
    if constraints:
        candidates = candidates[constraints.allows(candidates, v)]
    room = len(old) + _FRESH_CANDIDATES if old else len(fixed) + _FIRST_CANDIDATES
    candidates = candidates[: min(room, MOST_CANDIDATES)]

    sets = Sets(known.sets.of(v), known.values[known.sets.span(v)])
    if changed[v] or len(candidates) > len(old):
        bit = {u: 1 << i for i, u in enumerate(candidates.tolist())}
        must = (1 << len(fixed)) - 1
        start = must | sum(bit.get(u, 0) for u in parents[: None if old else _MOST_INHERITED])
        scoring = Scoring(this.penalty, must, statistics.table.rows, statistics.gains_add_up)
        offers = _offers(this, around, v, bit)
        budget = _SCORES * this.effort
        sets = parent_sets(statistics, v, candidates, scoring, sets, start, offers, budget)
    return _Scored(np.array([len(candidates)]), candidates, np.array([len(sets.masks)]), *sets)


def _offers(this: Round, around: Surroundings, v: int, bit: dict[int, int]) -> np.ndarray:
    """Orders near the present one, as the candidates that they put before v."""
    below = around.descendants(v)[list(bit)].tolist()
    now = sum(b for b, is_below in zip(bit.values(), below, strict=True) if not is_below)
    neighbours = *around.parents.of(v).tolist(), *around.children.of(v).tolist()
    everyone = sum(bit.values())
    flips = _random_masks(this.seed, this.number, math.ceil(_RANDOM_OFFERS * this.effort))
    masks = [now, now, everyone, *(now ^ bit[u] for u in neighbours if u in bit)]
    offers = np.zeros((len(masks) + len(flips), 3), np.int64)
    offers[: len(masks), OFFERED] = masks
    offers[len(masks) :, OFFERED] = now ^ flips & everyone
    # The present order gets a few idle steps, then a dive for parents that count only jointly.
    offers[:2, PATIENCE] = 2, 10
    offers[1, UNPENALISED] = True
    return offers


@lru_cache(maxsize=16)
def _random_masks(seed: int, number: int, count: int) -> np.ndarray:
    """From sparse to half full."""
    draws = np.random.default_rng([seed, number]).random((count, MOST_CANDIDATES))
    return (draws < np.linspace(0.1, 0.5, count)[:, None]) @ (1 << np.arange(MOST_CANDIDATES))


def strengths(run: Run, parents: Adjacency, penalty: float) -> np.ndarray:
    """The score that the graph would lose without each arc."""
    return run.each_variable("strengths", _gains_of_parents, parents) - penalty


def _gains_of_parents(statistics: TableStatistics, parents: Adjacency, v: int) -> np.ndarray:
    mine = parents.of(v).tolist()
    gains = [statistics.gains(v, [u], [w for w in mine if w != u])[0] for u in mine]
    return np.array(gains, float)
