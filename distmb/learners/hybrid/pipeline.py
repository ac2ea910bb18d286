"""IBN-MB proposes, workers score parent sets, and the reducer searches orders."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.cpdag import compelled_arcs
from distmb.graph.families import Families
from distmb.graph.order_search import Links
from distmb.graph.skeleton import REQUIRED, Searches, symmetry_check
from distmb.graph.surroundings import Surroundings
from distmb.learners.hybrid.candidates import first_proposals, widen
from distmb.learners.hybrid.orders import improve, settle
from distmb.learners.hybrid.scoring import Round, score_families, strengths
from distmb.learners.ibn_mb import search_neighbours
from distmb.learners.learned import Drafts, Learned
from distmb.learners.orientation import orient, spanning_forest
from distmb.learners.run import Run
from distmb.learners.screen import screen
from distmb.learners.v_structures import MOST_TRIPLES, v_structures
from distmb.local.parent_sets import MOST_CANDIDATES
from distmb.local.separators import Limits
from distmb.stats.imputation import complete, worth_completing

ROUNDS = 6
_SKETCH_ROUNDS = 2
_CROWD = 16  # neighbours
_NO_BETTER = 1e-3
_WEAK = 20  # an edge is weak if its log p-value is within this of chance


def hybrid(run: Run, alpha: float | None = None, *, effort: float = 1.0) -> Drafts:
    """Learn a network by score. `effort` scales the sets scored and the sweeps made."""
    return search(run, alpha, effort, width=run.size)


def loose_limits(run: Run, alpha: float | None) -> Limits:
    """The score has the last word, so the tests may be lenient and shallow."""
    return Limits.of(run.statistics, alpha or min(0.05, 10 / run.size), budget=24, max_size=3)


def search(run: Run, alpha: float | None, effort: float, width: int) -> Drafts:
    """`width` is the number of columns from which the run's were picked."""
    if np.bincount(run.constraints.required[:, 1], minlength=1).max() > MOST_CANDIDATES:
        raise ValueError(f"hybrid takes at most {MOST_CANDIDATES} required parents a column")
    table = run.data.table
    if not worth_completing(table):
        yield from _search(run, alpha, effort, width, ROUNDS)
        return
    # Scores on differing rows are too noisy to direct arcs well, but good enough to fill blanks.
    for sketch in _search(run, alpha, effort, width, _SKETCH_ROUNDS):
        yield sketch
    with run.on(run.data.of(complete(table, sketch().parents.lists(), run.seed))) as filled:
        *_, result = _search(filled, alpha, effort, width, ROUNDS)
    yield result


def _search(run: Run, alpha: float | None, effort: float, width: int, rounds: int) -> Drafts:
    limits = loose_limits(run, alpha)
    associates = screen(run, limits.log_alpha)
    yield partial(spanning_forest, run, associates)
    searches = search_neighbours(run, associates, limits)
    edges = _starting_edges(searches)
    parents = orient(run, searches, edges, v_structures(run, searches, edges, limits)).parents
    penalty = math.log(run.size * width / _edges_expected(searches, edges, width))

    families, proposals = Families.empty(run.size), first_proposals(associates, searches)
    around, changed, best = Surroundings.of(parents), np.ones(run.size, bool), -math.inf
    yield partial(_weighed, run.inline(), parents, penalty)
    for number in range(rounds):
        this = Round(number, run.seed, penalty, effort)
        families = score_families(run, this, families, proposals, around, changed)
        neighbours = Links.of(families)
        parents, score = improve(run, this, families, neighbours, around.order())
        yield partial(_weighed, run.inline(), parents, penalty)
        changed = parents.differs(around.parents)
        around = Surroundings.of(parents)
        unsettled = np.flatnonzero(changed | (number == 0))
        if score < best + _NO_BETTER or number == rounds - 1 or not len(unsettled):
            break
        best = score
        proposals = widen(run, unsettled, families.candidates, around, associates, penalty)
    result = _weighed(run, settle(run, families, neighbours, around.order()), penalty)
    yield lambda: result


def _starting_edges(searches: Searches) -> np.ndarray:
    """IBN-MB's skeleton, less the crowds: a hidden cause leaves all its effects joined."""
    edges, lists = symmetry_check(searches), searches.candidates
    degrees = lists.where(edges).degrees
    least, most = np.sort([degrees[lists.owner], degrees[lists.other]], axis=0)
    doubtful = searches.untested & searches.untested[searches.mirror()] & (least > _CROWD)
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
    weak = np.count_nonzero((beyond_chance > 0) & (beyond_chance < _WEAK)) / 2
    return 1 + min(max(6 * weak, sure / 10), 2 * sure)


def _weighed(run: Run, parents: Adjacency, penalty: float) -> Learned:
    directed = compelled_arcs(parents, run.constraints)
    untested = np.zeros(len(directed), bool)
    return Learned(parents, directed, strengths(run, parents, penalty), untested)
