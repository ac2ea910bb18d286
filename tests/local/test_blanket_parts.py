"""The pieces of the blanket algorithms, each against a slow and obvious twin."""

import math
from functools import partial
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from graphs import graph, random_dag, sample
from scipy.stats import chi2
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

import distmb
from distmb.data.constraints import Constraints
from distmb.data.encode import encode
from distmb.graph.dag import Dag
from distmb.graph.hill_climbing import Climber
from distmb.local.questions import unpadded
from distmb.local.separators import Limits, find_separators
from distmb.local.stepwise import weak_members
from distmb.stats.statistics import TableStatistics


def random_table(seed, kind="categorical", size=7, rows=800):
    return sample(random_dag(np.random.default_rng(seed), size, 0.4), rows, seed, kind)


@pytest.mark.parametrize(("seed", "kind"), list(product(range(3), ["categorical", "continuous"])))
def test_the_sieve_finds_a_smallest_separator_if_there_is_one(seed, kind):
    statistics = TableStatistics(encode(random_table(seed, kind)).table)
    limits, others = Limits.of(statistics, 0.01, math.inf, None), list(range(1, 7))
    search = find_separators(statistics, 0, others, others, limits)
    for x, kept, row in zip(others, search.kept, search.separators, strict=True):
        subsets = (z for size in range(6) for z in combinations(set(others) - {x}, size))
        found = [set(z) for z in subsets if statistics.scan(0, [x], z).log_p > limits.log_alpha]
        assert kept == (not found)
        assert kept or set(unpadded(row)) in [z for z in found if len(z) == len(found[0])]


def test_a_pair_that_runs_out_of_budget_is_untested():
    oracle = distmb.Oracle(graph("AB AC AD BE CE DE"))
    short, ample = (
        find_separators(oracle, 0, [4], [1, 2, 3], Limits.of(oracle, 0.01, budget, None))
        for budget in (3, 100)
    )
    assert short.kept[0] and short.untested[0]
    assert unpadded(ample.separators[0]) == [1, 2, 3]


@pytest.mark.parametrize("seed", range(3))
def test_koller_sahami_follows_its_definition(seed):
    frame = random_table(seed)
    statistics = TableStatistics(encode(frame).table, rows_per_cell=0)

    def information(x, given):
        return statistics.scan(0, [x], given).statistic.item()

    left = list(range(1, 7))
    while len(left) > 3:
        covers = {i: sorted(set(left) - {i}, key=lambda j: information(i, [j]))[:2] for i in left}
        left.remove(min(left, key=lambda i: information(i, covers[i])))
    found = distmb.blanket(frame, "v0", algorithm="koller-sahami", n_keep=3)
    assert found.members == [f"v{i}" for i in left]


def test_the_regression_draws_the_line_at_the_likelihood_ratio_test():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.choice(list("xyz"), 900) for name in "abt"})
    frame["t"] = frame["t"].mask(rng.random(900) < 0.5, frame["a"])
    frame["t"] = frame["t"].mask(rng.random(900) < 0.06, frame["b"])

    def likelihood(columns):
        x = pd.get_dummies(frame[columns], drop_first=True)
        model = LogisticRegression(C=1e9, tol=1e-9, max_iter=500).fit(x, frame["t"])
        return -log_loss(frame["t"], model.predict_proba(x), normalize=False)

    log_p = chi2.logsf(2 * (likelihood(["a", "b"]) - likelihood(["a"])), 4)
    table = encode(frame).table
    assert weak_members(table, 2, [0, 1], [], log_p + 0.01) == []
    assert weak_members(table, 2, [0, 1], [], log_p - 0.01) == [1]
    assert weak_members(table, 2, [0, 1], [1], log_p - 0.01) == []


@pytest.mark.parametrize("kind", ["categorical", "continuous", "mixed"])
def test_the_regression_removes_siblings(kind):
    table = encode(sample(graph("AB AC AT DT"), 2000, kind=kind)).table
    assert sorted(weak_members(table, 4, [0, 1, 2, 3], [], math.log(0.001))) == [1, 2]


@pytest.mark.parametrize("seed", range(3))
def test_climbing_ends_where_no_move_gains(seed):
    statistics = TableStatistics(encode(random_table(seed)).table)

    def score(arcs):
        total, parents = 0.0, Dag(7, arcs).parent_lists().lists()
        for v, family in enumerate(map(sorted, parents)):
            total += statistics.family_score(v, family, "bdeu")
        return total

    climber = Climber(
        7, [], np.arange(7), partial(statistics.gains, score="bdeu"), Constraints.none(7)
    )
    climber.climb(range(7), climber.any_move)
    arcs = set(climber.arcs())
    assert nx.is_directed_acyclic_graph(nx.DiGraph(climber.arcs()))
    for a, b in combinations(range(7), 2):
        for choice in set(), {(a, b)}, {(b, a)}:
            other = arcs - {(a, b), (b, a)} | choice
            assert (
                not nx.is_directed_acyclic_graph(nx.DiGraph(list(other)))
                or score(other) < score(arcs) + 1e-5
            )
