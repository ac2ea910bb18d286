"""The search on one table: IBN-MB proposes, workers score parent sets, and orders are annealed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.consensus import consensus
from distmb.graph.families import Families
from distmb.graph.skeleton import REQUIRED, Searches, symmetry_check
from distmb.graph.surroundings import Surroundings
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.candidates import first_proposals, joint_parents, strongest_first, widen
from distmb.learners.hybrid.directions import judge_directions
from distmb.learners.hybrid.misfit import beyond_chance, find_misfits, misfit_left
from distmb.learners.hybrid.orders import improve, poll
from distmb.learners.hybrid.scoring import Round, Standing, score_families
from distmb.learners.ibn_mb import search_neighbours
from distmb.learners.orientation import orient, spanning_forest
from distmb.learners.run import Run
from distmb.learners.screen import screen
from distmb.learners.v_structures import MOST_TRIPLES, v_structures
from distmb.local.separators import Limits
from distmb.runtime.map import OutOfTime


class Options(NamedTuple):
    alpha: float | None
    effort: float
    width: int  # the number of columns from which the run's were picked
    is_sketch: bool = False  # The network will only serve to fill blanks.


class State(NamedTuple):
    """A DAG that the search has reached, and how it was scored."""

    parents: Adjacency
    penalty: float
    flexible: np.ndarray  # by variable
    fixed: np.ndarray  # by arc: its shape gives its direction
    doubtful: np.ndarray | None = None  # by arc: its direction is not to be trusted

    @classmethod
    def undecided(cls, parents: Adjacency, penalty: float, flexible: np.ndarray) -> State:
        return cls(parents, penalty, flexible, np.zeros(len(parents.other), bool))


def loose_limits(run: Run, alpha: float | None) -> Limits:
    level = alpha or min(tuning.LOOSE_ALPHA, tuning.CHANCE_ASSOCIATES / run.size)
    return Limits.of(run.statistics, level, tuning.TEST_BUDGET, tuning.LARGEST_SEPARATOR)


def search(run: Run, options: Options) -> Iterator[State]:
    """Ever better graphs, ending with the vote."""
    # Propose: IBN-MB's network is the start, and its searches name the first candidates.
    limits = loose_limits(run, options.alpha)
    associates, misfits = screen(run, limits.log_alpha), np.zeros(run.size, bool)
    try:
        searches = search_neighbours(run, associates, limits)
        edges = _starting_edges(searches)
        store = v_structures(run, searches, edges, limits)
    except OutOfTime:
        yield State.undecided(
            spanning_forest(run, associates, by_score=False).parents, 0.0, misfits
        )
        raise
    parents = orient(run, searches, edges, store, by_score=False).parents
    penalty = math.log(run.size * options.width / _edges_expected(searches, edges, options.width))
    yield State.undecided(parents, penalty, misfits)

    ranked, links = strongest_first(associates)
    proposals, joint = (
        first_proposals(ranked, links, searches),
        joint_parents(run, associates.lists),
    )
    this = Round(0, run.seed, penalty, options.effort, Surroundings.of(parents), misfits, joint)
    families, standing = Families.empty(run.size), Standing.at_start(run.size)
    if run.data.flexible:
        misfits[[v for v in joint if not run.data.table.levels[[v, *joint[v]]].all()]] = True
    best, idle, misfit = -math.inf, 0, 0.0
    rounds = tuning.SKETCH_ROUNDS if options.is_sketch else tuning.MOST_ROUNDS
    for number in range(rounds):
        # Score parent sets, wherever there is something new to ask.
        misfits = find_misfits(run, this.around, misfits, np.flatnonzero(standing.moved))
        this = this._replace(
            number=number, flexible=this.flexible | parents.with_neighbours(misfits)
        )
        due = parents.with_neighbours(standing.moved) | (proposals.degrees > 0)
        due |= this.flexible != standing.is_flexible
        if not due.any():
            break
        families = score_families(run, this, families, proposals, standing, np.flatnonzero(due))

        # Search orders, around those variables.
        active = parents.with_neighbours(parents.with_neighbours(due))
        choice = improve(run, this, families, standing, active)
        parents, score = families.parents(choice), families.values[choice].sum()
        yield State.undecided(parents, penalty, this.flexible)
        changed = parents.differs(this.around.parents)
        this = this._replace(around=Surroundings.of(parents))
        if number == 1:
            left = misfit_left(run, this)
            misfit = beyond_chance(left, run.data.rows) * run.data.rows
            penalty += tuning.FM * misfit
            families, this = families.penalised(tuning.FM * misfit), this._replace(penalty=penalty)
            changed |= misfit > 1
            if misfit > 1:
                best = -math.inf
        idle = idle + 1 if abs(score - best) < tuning.CONVERGED * run.size else 0
        if idle > tuning.IDLE_ROUNDS + tuning.IDLE_VARS // run.size or number == rounds - 1:
            break

        # Widen the candidates. Where the graph is tangled, look at the rivals' orders too.
        changed &= not idle
        best, unsettled = score, np.flatnonzero(changed | (number == 0))
        proposals = widen(run, this, unsettled, families.candidates, ranked)
        near = families.masks_of(
            parents.both_ways().find(families.candidates.owner, families.candidates.other) >= 0
        )
        disputed = (standing.rivals_neighbours != near[:, None]).any(axis=1)
        standing.moved[:] = changed | (active & disputed & _in_triangles(parents))

    if options.is_sketch:
        return

    # Vote: the very best graph owes some of its arcs to noise, and its neighbours seldom share those.
    this = this._replace(number=rounds)
    votes = poll(
        run, this, families, np.geomspace(*tuning.VOTING_HEAT, tuning.VOTING_SWEEPS), tuning.VOTERS
    )
    parents = consensus(votes, run.size, run.constraints)
    fixed, doubtful = judge_directions(run, this, families, parents, misfit)
    yield State(parents, penalty, this.flexible, fixed, doubtful)


def _in_triangles(parents: Adjacency) -> np.ndarray:
    """A wrong order needs extra edges, and those close triangles."""
    a, child, b = parents.two_links()
    closed = parents.both_ways().find(a, b) >= 0
    found = np.zeros(parents.size, bool)
    found[a[closed]] = found[child[closed]] = found[b[closed]] = True
    return found


def _starting_edges(searches: Searches) -> np.ndarray:
    """IBN-MB's skeleton, less the crowds: a hidden cause leaves all its effects joined."""
    edges, lists = symmetry_check(searches), searches.candidates
    degrees = lists.where(edges).degrees
    least, most = np.sort([degrees[lists.owner], degrees[lists.other]], axis=0)
    doubtful = searches.untested & searches.untested[searches.mirror()] & (least > tuning.CROWD)
    # The spouse search grows with the square of a degree. A score finds a hub's edges again.
    costly = (most > MOST_TRIPLES / max(1, edges.sum())) & (searches.log_p != REQUIRED)
    return edges & ~doubtful & ~costly


def _edges_expected(searches: Searches, edges: np.ndarray, width: int) -> float:
    """The number of edges that sets the prior odds of one more.

    The penalty decides only the doubtful edges, so it follows how many sure edges are nearly
    doubtful: where all are strong, a weak one is more likely noise.
    """
    beyond_chance = -searches.log_p[edges] - 2 * math.log(width)
    sure = np.count_nonzero(beyond_chance > 0) / 2
    weak = np.count_nonzero((beyond_chance > 0) & (beyond_chance < tuning.WEAK)) / 2
    return 1 + min(max(tuning.W1 * weak, sure / 10), tuning.W2 * sure)
