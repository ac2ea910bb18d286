"""The search on one table: IBN-MB proposes, workers score parent sets, and orders are annealed."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.consensus import consensus
from distmb.graph.families import Families
from distmb.graph.skeleton import REQUIRED, Associates, Searches, symmetry_check
from distmb.graph.surroundings import Surroundings
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.candidates import first_proposals, joint_parents, widen
from distmb.learners.hybrid.directions import Verdicts, judge_directions
from distmb.learners.hybrid.misfit import find_misfits, in_nats, misfit_left
from distmb.learners.hybrid.orders import improve, poll
from distmb.learners.hybrid.scoring import Round, Standing, score_families
from distmb.learners.ibn_mb import search_neighbours
from distmb.learners.orientation import some_dag, spanning_forest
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
    verdicts: Verdicts

    @classmethod
    def undecided(cls, parents: Adjacency, penalty: float, flexible: np.ndarray) -> State:
        return cls(parents, penalty, flexible, Verdicts.none(parents))


def loose_limits(run: Run, alpha: float | None) -> Limits:
    usual = max(tuning.STRICTEST_ALPHA, tuning.CHANCE_ASSOCIATES / run.size)
    level = alpha or min(tuning.LOOSE_ALPHA, usual)
    return Limits.of(run.statistics, level, tuning.TEST_BUDGET, tuning.LARGEST_SEPARATOR)


def search(run: Run, options: Options) -> Iterator[State]:
    """Ever better graphs, ending with the vote."""
    # Propose: IBN-MB's network is the start, and its searches name the first candidates.
    limits, nobody = loose_limits(run, options.alpha), np.zeros(run.size, bool)
    associates = screen(run, limits.log_alpha)
    try:
        searches = search_neighbours(run, associates, limits)
        edges = _starting_edges(searches)
        store = v_structures(run, searches, edges, limits)
    except OutOfTime:
        yield State.undecided(spanning_forest(run, associates, by_score=False).parents, 0.0, nobody)
        raise
    parents = some_dag(run, searches, edges, store)
    penalty = math.log(run.size * options.width / _edges_expected(searches, edges, options.width))
    yield State.undecided(parents, penalty, nobody)

    # Decide: score parent sets and search orders in turn, until that brings nothing more.
    climb = _Climb(run, associates, searches, parents, penalty, options.effort)
    rounds = tuning.SKETCH_ROUNDS if options.is_sketch else tuning.MOST_ROUNDS
    for number in range(rounds):
        scored = climb.score_parent_sets(number)
        if not scored.any():
            break
        climb.search_orders(scored)
        yield State.undecided(climb.parents, climb.this.penalty, climb.this.flexible)
        if climb.has_converged() or number == rounds - 1:
            break
        climb.widen_candidates()
    if not options.is_sketch:
        yield climb.vote()


class _Climb:
    """What the search knows between rounds: the scored sets, and the best graph among them."""

    def __init__(
        self,
        run: Run,
        associates: Associates,
        searches: Searches,
        parents: Adjacency,
        penalty: float,
        effort: float,
    ) -> None:
        self.run = run
        links = associates.strongest_first()
        self.ranked = Adjacency(associates.lists.start, associates.lists.other[links])
        self.proposals = first_proposals(searches, links)
        self.families, self.standing = Families.empty(run.size), Standing.at_start(run.size)
        joint, nobody = joint_parents(run, associates.lists), np.zeros(run.size, bool)
        self.this = Round(0, run.seed, penalty, effort, Surroundings.of(parents), nobody, joint)
        self.misfits = nobody.copy()
        if run.data.flexible:  # Only a table or a product can hold a joint effect.
            for v, pair in joint.items():
                self.misfits[v] = not run.data.table.levels[[v, *pair]].all()
        self.misfit = 0.0  # the nats that even the flexible score leaves in a family
        self.score, self.idle_rounds = -math.inf, 0
        self.active = self.changed = ~nobody

    @property
    def parents(self) -> Adjacency:
        return self.this.around.parents

    def score_parent_sets(self, number: int) -> np.ndarray:
        """Score wherever there is something new to ask. Gives a mask of those variables."""
        run, standing, near = self.run, self.standing, self.parents.with_neighbours
        moved = np.flatnonzero(standing.moved)
        self.misfits = find_misfits(run, self.this.around, self.misfits, moved)
        flexible = self.this.flexible | near(self.misfits)
        self.this = self.this._replace(number=number, flexible=flexible)
        if number in tuning.MISFIT_ROUNDS:
            self._charge_for_misfit()
        due = (
            near(standing.moved) | (self.proposals.degrees > 0) | (flexible != standing.is_flexible)
        )
        self.families = score_families(
            run, self.this, self.families, self.proposals, standing, np.flatnonzero(due)
        )
        return due

    def search_orders(self, scored: np.ndarray) -> None:
        """Anneal the variables within two edges of those that have new sets."""
        self.active = self.parents.with_neighbours(self.parents.with_neighbours(scored))
        choice, around = improve(self.run, self.this, self.families, self.standing, self.active)
        parents, score = around.parents, self.families.values[choice].sum()
        changed, size = parents.differs(self.parents), self.run.size
        is_idle = abs(score - self.score) < tuning.CONVERGED * size
        is_idle |= self.score > -math.inf and changed.sum() < int(tuning.FEW_CHANGES * size)
        self.score, self.idle_rounds = score, self.idle_rounds + 1 if is_idle else 0
        self.changed = changed & (not is_idle)
        self.this = self.this._replace(around=around)

    def _charge_for_misfit(self) -> None:
        """Add to the price of an edge what it could gain from mending a wrong model."""
        before, self.misfit = self.misfit, misfit_left(self.run, self.this)
        change = tuning.MISFIT_PRICE * (self.misfit - before)
        self.families = self.families.penalised(change)
        self.this = self.this._replace(penalty=self.this.penalty + change)
        if abs(change) > 1:
            self.score, self.idle_rounds = -math.inf, 0
            self.standing.moved[:] = True

    def has_converged(self) -> bool:
        size = self.run.size
        usual = min(tuning.IDLE_ROUNDS, tuning.MOST_IDLE_VARIABLES // size)
        return self.idle_rounds > usual + tuning.IDLE_VARIABLES // size

    def widen_candidates(self) -> None:
        """Propose more where the graph changed. Where it is tangled, look at the rivals too."""
        candidates, standing = self.families.candidates, self.standing
        unsettled = np.flatnonzero(self.changed | (self.this.number == 0))
        self.proposals = widen(self.run, self.this, unsettled, candidates, self.ranked)
        (tangled,) = (self.active & _in_triangles(self.parents)).nonzero()
        parents, children = map(self.families.masks_of, self.this.around)
        disputed = standing.rivals_neighbours[tangled] != (parents | children)[tangled, None]
        standing.moved[:] = self.changed
        standing.moved[tangled[disputed.any(axis=1)]] = True
        # All the runs may agree on a poor order for want of sets, so a tangle gets one more look.
        if self.idle_rounds == 1 and not standing.moved.any():
            standing.moved[tangled] = True

    def vote(self) -> State:
        """The very best graph owes some arcs to noise, and its neighbours seldom share those."""
        run, this = self.run, self.this._replace(number=tuning.MOST_ROUNDS)
        heat = np.geomspace(*tuning.VOTING_HEAT, tuning.VOTING_SWEEPS)
        votes = poll(
            run, this, self.families, self.standing, np.ones(run.size, bool), heat, tuning.VOTERS
        )
        parents = consensus(votes, run.size, run.constraints)
        misleading = max(self.misfit - in_nats(run, tuning.HARMLESS_MISFIT), 0)
        verdicts = judge_directions(run, this, self.families, self.standing, parents, misleading)
        return State(parents, this.penalty, this.flexible, verdicts)


def _in_triangles(parents: Adjacency) -> np.ndarray:
    """A wrong order needs extra edges, and those close triangles."""
    a, child, b = parents.two_links()
    closed = (parents.find(a, b) >= 0) | (parents.find(b, a) >= 0)
    found = np.zeros(parents.size, bool)
    found[a[closed]] = found[child[closed]] = found[b[closed]] = True
    return found


def _starting_edges(searches: Searches) -> np.ndarray:
    """IBN-MB's skeleton, less the crowds: a hidden cause leaves all its effects joined."""
    edges = symmetry_check(searches)
    (links,), skeleton = edges.nonzero(), searches.candidates.where(edges)
    a, b, untested = skeleton.owner, skeleton.other, searches.untested[links]
    degrees = skeleton.degrees[a], skeleton.degrees[b]
    doubtful = untested & untested[skeleton.find(b, a)] & (np.minimum(*degrees) > tuning.CROWD)
    # The spouse search grows with the square of a degree. A score finds a hub's edges again.
    costly = np.maximum(*degrees) > MOST_TRIPLES / max(1, len(links))
    edges[links[doubtful | (costly & (searches.log_p[links] != REQUIRED))]] = False
    return edges


def _edges_expected(searches: Searches, edges: np.ndarray, width: int) -> float:
    """The number of edges that sets the prior odds of one more.

    The penalty decides only the doubtful edges, so it follows how many sure edges are nearly
    doubtful: where all are strong, a weak one is more likely noise.
    """
    beyond_chance = -searches.log_p[edges] - 2 * math.log(width)
    sure = np.count_nonzero(beyond_chance > 0) / 2
    weak = np.count_nonzero((beyond_chance > 0) & (beyond_chance < tuning.WEAK)) / 2
    least, most = tuning.EDGES_A_SURE_ONE
    return 1 + float(np.clip(tuning.EDGES_A_WEAK_ONE * weak, least * sure, most * sure))
