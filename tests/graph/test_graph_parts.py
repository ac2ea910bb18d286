"""The graph layer against networkx and brute force."""

from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from distmb.data.knowledge import Knowledge
from distmb.graph.adjacency import Adjacency
from distmb.graph.consensus import Votes, consensus
from distmb.graph.cpdag import Pdag, compelled_arcs
from distmb.graph.dag import Dag
from distmb.graph.distance import compare, cpdag_arcs
from distmb.graph.families import Families
from distmb.graph.merge import merge
from distmb.graph.order_search import Links, anneal
from distmb.local.genset import new_subsets, try_subsets
from distmb.stats.routines import Routine
from distmb.stats.work import Work

seeds = st.integers(0, 2**31)


def random_arcs(seed, size, density=0.4):
    rng = np.random.default_rng(seed)
    return [
        arc for arc in combinations(rng.permutation(size).tolist(), 2) if rng.random() < density
    ]


def no_knowledge(size):
    return Knowledge().constraints([str(v) for v in range(size)])


def colliders(arcs):
    joined = set(map(frozenset, arcs))
    return {
        (frozenset((a, b)), c)
        for (a, c), (b, d) in combinations(arcs, 2)
        if c == d and {a, b} not in joined
    }


@given(seeds)
def test_paths_agree_with_networkx(seed):
    arcs = random_arcs(seed, 10, 0.2)
    graph, dag = nx.DiGraph(arcs), Dag(10, arcs)
    for a, b in permutations(graph, 2):
        assert dag.leads(a, b) == nx.has_path(graph, a, b)


@given(seeds)
def test_an_arc_is_compelled_if_every_equivalent_dag_has_it(seed):
    arcs = random_arcs(seed, 6, 0.5)
    orientations = {
        tuple((a, b) if order[a] < order[b] else (b, a) for a, b in arcs)
        for order in permutations(range(6))
    }
    possible = {
        arc for other in orientations if colliders(other) == colliders(arcs) for arc in other
    }
    parents = Dag(6, arcs).parent_lists()
    wanted = [(b, a) not in possible for a, b in zip(parents.other, parents.owner, strict=True)]
    assert compelled_arcs(parents, no_knowledge(6)).tolist() == wanted
    assert cpdag_arcs(arcs) == possible


@given(seeds)
def test_contradictory_v_structures_never_make_a_cycle(seed):
    arcs = np.array([(0, 1), *random_arcs(seed, 9)])
    skeleton = Adjacency.of_pairs(9, arcs.ravel(), arcs[:, ::-1].ravel())
    triples = np.random.default_rng(seed).permutation(np.column_stack(skeleton.two_links()))
    graph = Pdag(skeleton, no_knowledge(9))
    graph.add_v_structures(triples[: seed % 8])
    graph.propagate()
    graph.extend()
    parents = graph.parent_lists()
    assert is_acyclic(parents)
    assert parents.both_ways().lists() == skeleton.lists()


@given(seeds)
def test_known_arcs_compel_what_every_dag_with_them_shares(seed):
    """Meek's fourth rule is needed only here."""
    rng = np.random.default_rng(seed)
    parents = Dag(6, random_arcs(seed, 6, 0.7)).parent_lists()
    arcs = list(zip(parents.other.tolist(), parents.owner.tolist(), strict=True))
    fixed = rng.random(len(arcs)) < 0.25
    turned = {tuple(order[a] > order[b] for a, b in arcs) for order in permutations(range(6))}
    can_turn, wanted = np.zeros(len(arcs), bool), colliders(arcs)
    for turns in turned:
        other = [arc[::-1] if turn else arc for arc, turn in zip(arcs, turns, strict=True)]
        if not (fixed & np.array(turns, bool)).any() and colliders(other) == wanted:
            can_turn |= np.array(turns, bool)
    assert compelled_arcs(parents, no_knowledge(6), fixed).tolist() == (~can_turn).tolist()


def test_the_consensus_keeps_the_edges_of_half_the_voters_and_no_cycle():
    ballots = [[(0, 1), (1, 2), (2, 3)], [(0, 1), (1, 2), (2, 0)], [(0, 1), (2, 0), (0, 3)]]
    tails, heads = np.concatenate(ballots).T
    parents = consensus(Votes(3, tails, heads, np.ones(9, bool)), 4, no_knowledge(4))
    assert parents.lists() == [[], [0], [0, 1], []]


@given(seeds)
def test_lists_are_searched_selected_and_updated_like_python_ones(seed):
    rng = np.random.default_rng(seed)
    has = rng.random((200, 200)) < rng.choice([0, 0.05, 0.9], (200, 1))
    graph, other = (
        Adjacency.of_pairs(200, *has.nonzero()),
        Adjacency.of_pairs(200, *has.T.nonzero()),
    )
    links = graph.find(*np.indices(has.shape).reshape(2, -1))
    assert links.tolist() == np.where(has.ravel(), has.cumsum() - 1, -1).tolist()
    chosen, lists, theirs = np.flatnonzero(rng.random(200) < 0.3), graph.lists(), other.lists()
    assert graph.select(chosen[::-1]).lists() == [lists[v] for v in chosen[::-1]]
    assert graph.part(slice(20, 50)).lists() == lists[20:50]
    updated = graph.updated(chosen, other.select(chosen))
    assert updated.lists() == [theirs[v] if v in chosen else lists[v] for v in range(200)]


@given(seeds)
def test_distance_agrees_with_the_yardstick(yardstick, seed):
    learned, true = random_arcs(seed, 8), [(8, 9), *random_arcs(seed + 1, 8)]
    wanted = yardstick.distance(set(learned), nx.DiGraph(true))
    assert {key: compare(learned, true)[key] for key in wanted} == pytest.approx(wanted)


@given(seeds, st.integers(1, 4))
def test_genset_yields_each_subset_once_by_decreasing_weight(seed, size):
    weights = np.sort(np.random.default_rng(seed).integers(0, 5, 7).astype(float))[::-1]
    asked = []

    def answer(state, x, y, subset):
        asked.append(tuple(subset))
        return 100.0, 1, 0

    data = Routine(answer, None, Work.none().counts)
    trial = try_subsets(data, new_subsets(), 8, 9, np.arange(7), weights, size, 0, 999, -3.0)
    assert trial.exhausted
    assert sorted(asked) == list(combinations(range(7), size))
    totals = [weights[list(subset)].sum() for subset in asked]
    assert totals == sorted(totals, reverse=True)


def random_families(seed, size):
    """Everyone is everyone's candidate, and sets of up to two have random values."""
    rng = np.random.default_rng(seed)
    others = np.array([u for v in range(size) for u in range(size) if u != v])
    masks = np.array([mask for mask in range(2 ** (size - 1)) if mask.bit_count() <= 2])
    values = rng.normal(0, 5, (size, len(masks)))
    best_first = np.argsort(-values, axis=1)
    return Families(
        Adjacency.of_sizes(np.full(size, size - 1), others),
        Adjacency.of_sizes(np.full(size, len(masks)), masks[best_first].ravel()),
        np.take_along_axis(values, best_first, axis=1).ravel(),
    )


def slow_score(families, order):
    total = 0
    for place, v in enumerate(order):
        allowed = sum(1 << i for i, u in enumerate(families.candidates.of(v)) if u in order[:place])
        fitting = families.sets.of(v) & ~allowed == 0
        total += families.values[families.sets.span(v)][fitting].max()
    return total


def is_acyclic(parents):
    return nx.is_directed_acyclic_graph(nx.DiGraph(zip(parents.other, parents.owner, strict=True)))


@pytest.mark.parametrize("seed", range(5))
def test_annealing_finds_the_best_order(seed):
    families, rng = random_families(seed, 6), np.random.default_rng(seed)
    heat, neighbours = np.geomspace(10, 0.01, 100), Links.of(families)
    choice = merge(
        families, [anneal(families, neighbours, np.arange(6), heat, rng)[0] for _ in range(4)]
    )
    best = max(slow_score(families, order) for order in permutations(range(6)))
    assert families.values[choice].sum() == pytest.approx(best)


@given(seeds)
def test_a_merge_is_acyclic_and_no_worse_than_its_parts(seed):
    families, rng = random_families(seed, 9), np.random.default_rng(seed)
    orders = [rng.permutation(9) for _ in range(4)]
    parts = [anneal(families, Links.of(families), o, np.empty(0), rng)[0] for o in orders]
    scores = [families.values[part].sum() for part in parts]
    assert scores == pytest.approx([slow_score(families, order) for order in orders])
    choice = merge(families, parts)
    assert is_acyclic(families.parents(choice))
    assert families.values[choice].sum() >= max(scores) - 1e-9
