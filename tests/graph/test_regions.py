"""The order search by regions, against brute force and against the search of the whole graph."""

from itertools import permutations, product

import numpy as np
import pytest
from hypothesis import given, settings
from test_graph_parts import is_acyclic, random_families, seeds

import distmb
from distmb.graph.gates import Gated, Region
from distmb.graph.order_search import Links, anneal
from distmb.graph.regions import assemble, cut
from distmb.graph.surroundings import Surroundings
from distmb.learners.hybrid import tuning


def choice_in_order(families, order):
    return anneal(families, Links.of(families), order, np.empty(0), np.random.default_rng(0))[0]


def choices_in_region(families, present, variables):
    """The whole graph's choice for each order of a region's own search."""
    around, first = Surroundings.of(families.parents(present)), families.sets.start[variables]
    region = Region(variables, families.select(variables), present[variables] - first)
    gated = Gated.of(region, around.parents, around.order())
    for order in permutations(range(len(variables))):
        own = choice_in_order(gated.families, np.array(order))
        choice = present.copy()
        choice[variables] = first + gated.rank[own]
        yield choice


@settings(max_examples=10)
@given(seeds)
def test_a_region_reaches_the_best_graph_that_leaves_the_outsiders_alone(seed):
    families, rng = random_families(seed, 6), np.random.default_rng(seed)
    present, variables = choice_in_order(families, rng.permutation(6)), rng.permutation(6)[:2]
    reached = list(choices_in_region(families, present, variables))
    assert all(is_acyclic(families.parents(choice)) for choice in reached)
    best, choice = -np.inf, present.copy()
    for sets in product(*(range(*families.sets.start[v : v + 2]) for v in variables)):
        choice[variables] = sets
        if families.values[choice].sum() > best and is_acyclic(families.parents(choice)):
            best = families.values[choice].sum()
    assert max(families.values[choice].sum() for choice in reached) == pytest.approx(best)


@given(seeds)
def test_regions_hold_each_active_variable_once(seed):
    families, rng = random_families(seed, 12), np.random.default_rng(seed)
    present, active = choice_in_order(families, rng.permutation(12)), rng.random(12) < 0.8
    regions = cut(families, present, np.zeros(12, np.int64), active, 4, rng)
    assert sorted(regions.other) == np.flatnonzero(active).tolist()
    assert regions.degrees.max() <= 4


@given(seeds)
def test_assembling_undoes_changes_only_to_break_cycles(seed):
    families, rng = random_families(seed, 9), np.random.default_rng(seed)
    before, one, other = (choice_in_order(families, rng.permutation(9)) for _ in range(3))
    assert assemble(families, before, one)[0].tolist() == one.tolist()
    mixed = np.where(rng.random(9) < 0.5, one, other)
    choice, around = assemble(families, before, mixed)
    assert is_acyclic(around.parents)
    assert ((choice == mixed) | (choice == before)).all()


def test_small_regions_learn_about_what_one_large_one_does(yardstick, monkeypatch):
    frame, truth = yardstick.draw(yardstick.load("rand300"), 2000, 1)

    def f1():
        return yardstick.distance(set(distmb.learn(frame, threads=1).cpdag.edges), truth)["f1"]

    whole = f1()
    monkeypatch.setattr(tuning, "REGION", 64)
    assert f1() > whole - 0.01
