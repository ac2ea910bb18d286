"""Whole runs on sampled tables, judged against the graph that made them."""

import math
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import distmb
from distmb.data.encode import encode
from distmb.data.messages import DataWarning
from distmb.graph.adjacency import Adjacency
from distmb.local.parent_sets import Offers, Problem, Sets, parent_sets
from distmb.model.example import qoe_model
from distmb.runtime.errors import OutOfTime, TaskError
from distmb.runtime.map import Runner
from distmb.stats.statistics import TableStatistics

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")

LEARNERS = ["hybrid", "ibn-mb", "pc-stable"]


@pytest.fixture(scope="module")
def draw(yardstick):
    return lambda name, rows=5000, seed=7: yardstick.draw(yardstick.load(name), rows, seed)


@pytest.fixture(scope="module")
def judge(yardstick):
    return lambda net, truth: yardstick.distance(set(net.cpdag.edges), truth)


def with_blanks(frame, share):
    return frame.mask(np.random.default_rng(0).random(frame.shape) < share)


def skeleton(net):
    return set(map(frozenset, net.dag.edges))


@pytest.mark.parametrize(
    ("name", "rows", "most"),
    [("child", 5000, 2), ("alarm", 5000, 7), ("ecoli70", 1000, 22), ("mixed30", 2000, 8)],
)
def test_the_default_comes_close_to_the_truth(draw, judge, name, rows, most):
    frame, truth = draw(name, rows)
    net = distmb.learn(frame)
    assert judge(net, truth)["shd"] <= most
    assert nx.is_directed_acyclic_graph(net.dag)


@pytest.mark.parametrize("name", ["alarm", "insurance", "andes"])
def test_ibn_mb_needs_fewer_tests_than_pc_stable(draw, name):
    frame, _ = draw(name)
    ours, baseline = (distmb.learn(frame, algorithm=a).stats.tests for a in LEARNERS[1:])
    assert ours < baseline


@pytest.mark.parametrize("algorithm", LEARNERS)
@pytest.mark.parametrize(
    ("name", "blanks"), [("insurance", 0), ("gauss30", 0), ("mixed30", 0.1), ("child", 0.1)]
)
def test_order_units_and_threads_change_nothing(draw, algorithm, name, blanks):
    frame = with_blanks(draw(name, 1000)[0], blanks)
    other = frame.sample(frac=1, random_state=1).iloc[:, ::-1]
    numbers = [column for column in other if other[column].nunique() > 100]
    other[numbers] = other[numbers] * 1e-9 + 1e-7
    first = distmb.learn(frame, algorithm=algorithm, threads=1)
    second = distmb.learn(other, algorithm=algorithm, threads=3)
    pd.testing.assert_frame_equal(first.edges, second.edges, rtol=1e-5)
    assert first.stats.tests == second.stats.tests


@pytest.mark.parametrize("algorithm", LEARNERS)
@pytest.mark.parametrize("kind", ["codes", "ratings", "normal", "skewed"])
def test_noise_yields_next_to_no_edges(algorithm, kind):
    rng, shape = np.random.default_rng(3), (500, 200)
    values = {
        "codes": lambda: rng.integers(0, 3, shape),
        "ratings": lambda: rng.integers(1, 8, shape),
        "normal": lambda: rng.normal(size=shape),
        "skewed": lambda: np.exp(2 * rng.normal(size=shape)),
    }[kind]()
    assert len(distmb.learn(values, algorithm=algorithm).edges) <= 2


@pytest.mark.parametrize("name", ["alarm", "gauss50"])
def test_a_tenth_of_the_cells_blank_costs_little(draw, judge, name):
    frame, truth = draw(name)
    net = distmb.learn(with_blanks(frame, 0.1))
    assert judge(net, truth)["f1"] >= judge(distmb.learn(frame), truth)["f1"] - 0.05
    assert net.stats.fewest_rows < net.stats.rows == 5000


def test_a_few_measurements_do_not_disturb_a_table_of_categories(draw, judge):
    frame, truth = draw("alarm")
    rng, truth = np.random.default_rng(0), truth.copy()
    for parent in sorted(frame)[:8]:
        frame[f"of {parent}"] = rng.normal(frame[parent])
        truth.add_edge(parent, f"of {parent}")
    assert judge(distmb.learn(frame), truth)["shd"] <= 10


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb"])
def test_a_hub_keeps_its_children(algorithm):
    rng = np.random.default_rng(0)
    hub = rng.integers(0, 3, 2000)
    children = np.where(rng.random((150, 2000)) < 0.4, hub, rng.integers(0, 3, (150, 2000)))
    net = distmb.learn(pd.DataFrame(children.T).assign(hub=hub), algorithm=algorithm)
    assert net.dag.degree["hub"] == 150
    assert len(net.edges) <= 152


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb"])
@pytest.mark.parametrize("seed", range(4))
def test_near_copies_do_not_both_lose_their_edge(algorithm, seed):
    x, jitter, noise = np.random.default_rng(seed).normal(size=(3, 1000))
    net = distmb.learn(
        pd.DataFrame({"x": x, "w": x + 0.01 * jitter, "t": x + noise}), algorithm=algorithm
    )
    assert net.dag.degree["t"] >= 1


def test_an_edge_that_no_test_could_challenge_is_marked():
    rng = np.random.default_rng(0)
    a = rng.integers(0, 8, 400)
    b, c = np.where(rng.random((2, 400)) < 0.8, a, rng.integers(0, 8, (2, 400)))
    frame = pd.DataFrame({"a": a, "b": b, "c": c})
    assert distmb.learn(frame, algorithm="ibn-mb", types="categorical").edges.untested.all()
    plenty = qoe_model().sample(5000, seed=1)
    assert not distmb.learn(plenty, algorithm="ibn-mb").edges.untested.any()


def test_columns_that_share_no_rows_are_reported():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(200, 3)), columns=list("abc"))
    frame.loc[:99, "a"] = frame.loc[100:, "b"] = np.nan
    with pytest.warns(DataWarning, match="too few rows"):
        assert distmb.learn(frame).stats.untestable == (("a", "b"),)


def test_knowledge_holds_even_against_the_data(draw):
    frame, truth = draw("insurance", 2000)
    arcs, names = sorted(truth.edges), sorted(frame)
    early = set(names[:4]) - {v for arc in arcs[:2] for v in arc}
    knowledge = distmb.Knowledge(
        required=[arc[::-1] for arc in arcs[:2]],
        forbidden=arcs[10:20],
        tiers=[early, set(names) - early],
    )
    for options in {}, {"bootstrap": 3}, {"time_limit": 0}:
        net = distmb.learn(frame, knowledge=knowledge, **options)
        assert all(net.dag.edges[arc]["directed"] for arc in knowledge.required)
        assert not set(net.cpdag.edges) & set(knowledge.forbidden)
        assert not [(a, b) for a, b in net.cpdag.edges if b in early and a not in early]


def test_parent_sets_hold_the_best_of_each_offer():
    table = encode(qoe_model().sample(2000, seed=2), types="categorical").table
    statistics, child = TableStatistics(table), table.names.index("QoE")
    candidates = np.delete(np.arange(10), child)[:7]

    def value(mask):
        parents = [u for bit, u in enumerate(candidates) if mask >> bit & 1]
        return sum(statistics.gains(child, [u], parents[:i])[0] - 3 for i, u in enumerate(parents))

    offers = Offers.greedy(np.arange(1, 128, 9), 1e9)
    offers.patience[:] = 50
    problem = Problem(child, candidates, 0, 7, 3.0, whole_families=False, gains_add_up=True)
    masks, values = parent_sets(
        statistics.workspace, statistics.score(), problem, Sets.none(), np.zeros(1, int), offers
    )
    assert values == pytest.approx([value(mask) for mask in masks])
    assert not any(b & ~a == 0 for b, a in combinations(masks, 2))
    for offer in offers.masks:
        best = max(value(mask) for mask in range(128) if not mask & ~offer)
        assert values[masks & ~offer == 0][0] == pytest.approx(best)


def test_strength_ranks_edges_by_what_they_explain():
    a, b, noise = np.random.default_rng(0).normal(size=(3, 2000))
    net = distmb.learn(pd.DataFrame({"a": a, "b": b, "c": a + 0.3 * b + noise}))
    strong, weak = (net.dag.edges[parent, "c"]["strength"] for parent in "ab")
    assert strong == pytest.approx(1000 * np.log(2), rel=0.15)
    assert weak == pytest.approx(1000 * np.log(1.09), rel=0.35)


@pytest.mark.parametrize("phase", ["screen", "neighbours", "parent sets", "widen", "consensus"])
def test_running_out_of_time_gives_the_best_network_so_far(monkeypatch, phase):
    frame, real_map = qoe_model().sample(3000, seed=1), Runner.map
    whole = distmb.learn(frame)

    def stop_after(self, name, *args, **options):
        results = real_map(self, name, *args, **options)
        if name == phase:
            raise OutOfTime(results)
        return results

    monkeypatch.setattr(Runner, "map", stop_after)
    with pytest.warns(DataWarning, match="time limit"):
        net = distmb.learn(frame, time_limit=60)
    assert net.stats.partial
    assert not whole.stats.partial
    assert nx.is_directed_acyclic_graph(net.dag)
    assert len(skeleton(net) & skeleton(whole)) >= 7


def test_a_failed_task_names_its_variable():
    def broken(frame, x, y, given):
        if given and y == "QoE":
            raise RuntimeError("no luck")
        return 0.0

    with pytest.raises(TaskError, match=r"'QoE'.*no luck"):
        distmb.learn(qoe_model().sample(50, seed=1), test=broken, max_condition_size=1)


def test_confident_edges_are_true_and_resamples_invent_none(draw):
    frame, truth = draw("alarm", 2000)
    net = distmb.learn(frame, bootstrap=10, seed=1)
    true = np.array([truth.to_undirected().has_edge(*arc) for arc in net.edges.iloc[:, :2].values])
    sure = net.edges.confidence >= 0.9
    assert sure.sum() >= 35
    assert true[sure].mean() >= 0.95
    assert (~true).sum() <= 3
    assert nx.is_directed_acyclic_graph(net.dag)
    assert net.edges.direction_confidence.between(0, 1).all()


def test_the_bootstrap_follows_the_seed_and_not_the_row_order():
    frame = qoe_model().sample(300, seed=1)
    first = distmb.learn(frame, bootstrap=6, seed=1, threads=1).edges
    pd.testing.assert_frame_equal(first, distmb.learn(frame[::-1], bootstrap=6, seed=1).edges)
    assert not first.equals(distmb.learn(frame, bootstrap=6, seed=2).edges)


def test_one_target_of_a_wide_table_needs_no_whole_network(draw):
    frame, truth = draw("rand600", 3000)
    moral = nx.moral_graph(truth)
    targets = [name for name in sorted(frame) if moral.degree[name] >= 3][:6]
    blankets = {target: distmb.blanket(frame, target) for target in targets}
    hits = sum(len(set(blankets[t].members) & set(moral[t])) for t in targets)
    assert 2 * hits >= 0.9 * sum(len(blankets[t].members) + moral.degree[t] for t in targets)
    assert np.median([b.stats.tests for b in blankets.values()]) < 600**2 / 8
    together = distmb.blanket(frame, targets[:2])
    assert all(together[t].members == blankets[t].members for t in together)


def test_a_hidden_common_cause_leaves_the_default_a_small_spouse_search(monkeypatch):
    triples = []

    def counting(self):
        found = two_links(self)
        triples.append(len(found[0]))
        return found

    two_links = Adjacency.two_links
    monkeypatch.setattr(Adjacency, "two_links", counting)
    rng = np.random.default_rng(0)
    net = distmb.learn(rng.normal(size=(3000, 1)) + rng.normal(size=(3000, 40)), effort=0.2)
    assert nx.is_weakly_connected(net.dag)
    assert max(triples) < 40 * math.comb(39, 2) / 4


def test_too_dense_a_skeleton_is_refused_but_not_by_the_default(monkeypatch):
    monkeypatch.setattr("distmb.learners.v_structures.MOST_TRIPLES", 100)
    monkeypatch.setattr("distmb.learners.hybrid.search.MOST_TRIPLES", 100)
    rng = np.random.default_rng(0)
    hub = rng.normal(size=(1000, 1))
    frame = pd.DataFrame(hub + rng.normal(size=(1000, 30))).assign(hub=hub)
    with pytest.raises(ValueError, match="too dense"):
        distmb.learn(frame, algorithm="ibn-mb")
    assert distmb.learn(frame).dag.degree["hub"] == 30
