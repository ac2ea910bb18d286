"""Relations that are curved, clipped, exact or seen in few rows."""

import numpy as np
import pandas as pd
import pytest
from tables import CHAIN, arcs, chain, chain_of_labels, pairs, skeleton

import distmb
from distmb.data.encode import encode
from distmb.data.grid import values_of
from distmb.data.messages import DataWarning
from distmb.graph.adjacency import Adjacency
from distmb.parameters.glitches import without_glitches

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb", "iamb"])
def test_a_cause_without_correlation_is_found(rng, algorithm):
    frame = pd.DataFrame(rng.normal(size=(1000, 6)), columns=list("abcdef"))
    frame["b"] += frame.a**2
    assert skeleton(frame, algorithm=algorithm) == pairs("a b")


def test_the_linear_score_keeps_straight_lines(rng):
    x = np.linspace(-2, 2, 1000)[rng.permutation(1000)]
    frame = pd.DataFrame(
        {"x": x, "u": x**2 + 0.3 * rng.normal(size=1000), "line": x + rng.normal(size=1000)}
    )
    assert skeleton(frame, score="linear") == pairs("x line")
    assert (
        np.ptp(
            np.diff(
                distmb.learn(frame, score="linear").fit(frame).predict({"x": [0, 1, 2]}, "line")
            )
        )
        < 1e-9
    )
    edges = distmb.learn(frame).edges.set_index("target")
    assert np.isnan(edges.effect["u"])
    assert edges.effect["line"] == pytest.approx(np.corrcoef(x, frame.line)[0, 1], abs=1e-3)
    classifier = distmb.BayesianNetworkClassifier(score="linear").fit(frame[["x"]], frame.u > 1)
    assert classifier.score(frame[["x"]], frame.u > 1) < 0.6


@pytest.mark.parametrize("rows", [1000, 40_000])
def test_more_rows_of_curves_add_no_edges(rng, rows):
    a, b, c, d = rng.normal(size=(4, rows))
    b += 2 * np.tanh(2 * a)
    c += np.logaddexp(0, 2 * a)
    d += np.sin(b) + np.tanh(c)
    net = distmb.learn(pd.DataFrame({"a": a, "b": b, "c": c, "d": np.exp(d / 2)}))
    assert arcs(net) == {("a", "b"), ("a", "c"), ("b", "d"), ("c", "d")}
    assert len(net.edges) == 4


def test_noise_that_is_not_gaussian_directs_a_chain(rng):
    assert arcs(distmb.learn(chain(rng.exponential(size=(1500, 4))))) == {
        ("a", "b"),
        ("b", "c"),
        ("c", "d"),
    }
    assert not arcs(distmb.learn(chain(rng.normal(size=(1500, 4)))))


def test_a_cause_of_spread_or_of_slope_alone_is_found(rng):
    x, noise, more, sign = *rng.normal(size=(3, 2000)), rng.choice([-1, 1], 2000)
    assert skeleton(pd.DataFrame({"x": x, "y": noise * np.exp(x / 2), "z": more})) == pairs("x y")
    frame = pd.DataFrame(
        {"x": x, "side": np.where(sign > 0, "l", "r"), "y": sign * x + noise, "z": more}
    )
    assert set().union(*skeleton(frame)) == {"x", "side", "y"}


def test_a_category_of_many_levels_has_shrunken_effects(rng):
    store = rng.integers(0, 150, 1500)
    frame = pd.DataFrame(
        {
            "store": [f"s{s}" for s in store],
            "y": rng.normal(0, 0.6, 150)[store] + rng.normal(size=1500),
        }
    )
    assert skeleton(frame.assign(z=rng.normal(size=1500))) == pairs("store y")


@pytest.mark.parametrize("side", ["lower", "upper"])
def test_a_limit_of_detection_joins_no_neighbours(rng, side):
    frame = chain(rng.normal(size=(3000, 4)), slope=1.2)
    limit = frame.quantile(0.35 if side == "lower" else 0.65)
    assert skeleton(frame.clip(**{side: limit}, axis=1)) == CHAIN


def test_a_floor_that_hides_nothing_is_left_alone(rng):
    values = rng.normal(size=(3000, 4))
    for v in range(4):
        values[:, v] = np.maximum(values[:, v] + (v > 0) * (values[:, v - 1] - 0.3), 0)
    assert skeleton(pd.DataFrame(values, columns=list("abcd"))) == CHAIN


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb", "pc-stable", "gsmb"])
@pytest.mark.parametrize("law", ["normal", "lognormal"])
def test_a_total_hangs_from_its_parts_and_keeps_its_child(rng, algorithm, law):
    frame = pd.DataFrame(getattr(rng, law)(size=(1500, 4)).round(2), columns=list("abcd"))
    frame["sub"], frame["total"] = frame.a + frame.b, frame.a + frame.b + frame.c + frame.d
    frame["effect"] = frame.total + frame.total.std() * rng.normal(size=1500)
    frame.loc[:20, ["a", "sub", "total"]] = np.nan
    with pytest.warns(
        DataWarning, match="sub by a, b.*total by c, d, sub|total by c, d, sub.*sub by a, b"
    ):
        found = skeleton(frame, algorithm=algorithm, alpha=0.001)
    assert found == pairs("a sub", "b sub", "sub total", "c total", "d total", "total effect")


@pytest.mark.parametrize("algorithm", ["hybrid", "ipc-mb", "mmmb", "iamb"])
@pytest.mark.parametrize("as_label", [False, True])
def test_one_hot_columns_keep_their_child(rng, algorithm, as_label):
    group = rng.integers(0, 4, 4000)
    y = 0.7 * group + rng.normal(size=4000)
    frame = pd.get_dummies(group).assign(y=y > 1 if as_label else y)
    assert len(distmb.blanket(frame, "y", algorithm=algorithm).members) >= 3


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_noise_with_blanks_gets_no_strong_edge(rng, share):
    frame = chain(rng.normal(size=(3000, 4)))
    for i in range(4):
        noise = rng.choice(list("xyz"), 3000), rng.lognormal(size=3000), rng.integers(1, 6, 3000)
        frame[[f"label{i}", f"amount{i}", f"rating{i}"]] = pd.DataFrame(
            dict(enumerate(noise))
        ).mask(rng.random((3000, 3)) < share)
    assert len(skeleton(frame) ^ CHAIN) <= 1


def test_fitting_uses_the_rows_with_blanks(rng):
    frame = chain(rng.normal(size=(4000, 4)))
    frame["c"] = frame.c > 0
    seen = frame.assign(b=frame.b.mask(frame.a > 0.3))
    drawn = distmb.learn(seen).fit(seen).sample(40_000, seed=0)
    np.testing.assert_allclose(drawn.astype(float).mean(), frame.mean(), atol=0.1)


@pytest.mark.parametrize(
    ("knowledge", "objection"),
    [
        ({"required": [("a", "z")]}, "a -> z is required, but has no support"),
        ({"forbidden": [("a", "c"), ("c", "a")]}, "a and c may not be joined"),
        ({"tiers": [["c"], ["a", "b"]]}, "independent causes of c"),
    ],
)
def test_the_data_may_speak_against_knowledge(rng, knowledge, objection):
    frame = pd.DataFrame(rng.normal(size=(2000, 4)), columns=list("abcz")).eval("c = a + b + c")
    with pytest.warns(DataWarning, match=objection):
        distmb.learn(frame, knowledge=distmb.Knowledge(**knowledge))


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb", "gsmb"])
def test_masks_of_who_may_be_a_parent_hold(algorithm):
    frame = distmb.example.random_model(40, 1).sample(2000, seed=1)
    regulators, roots, leaves = list(frame)[:25], list(frame)[:3], list(frame)[3:6]
    knowledge = distmb.Knowledge(parents_from=regulators, roots=roots, leaves=leaves, max_parents=2)
    net = distmb.learn(frame, knowledge=knowledge, algorithm=algorithm)
    sources, targets = map(set, zip(*net.cpdag.edges, strict=True))
    assert sources <= set(regulators) - set(leaves)
    assert not targets & set(roots)
    assert net.edges.target.value_counts().max() == 2


def test_a_bootstrap_directs_only_what_its_replicates_do():
    edges = distmb.learn(distmb.example.qoe_model().sample(200, seed=2), bootstrap=12).edges
    assert list(edges.directed) == list(edges.direction_confidence >= 0.75)
    assert 0 < edges.directed.sum() < len(edges)


def test_tuples_are_names_everywhere(rng, tmp_path):
    frame = chain_of_labels(rng, 600).set_axis(
        pd.MultiIndex.from_product([["A", "B"], [0, 1]]), axis=1
    )
    model = distmb.learn(frame, knowledge=distmb.Knowledge(roots=[("A", 0)])).fit(frame)
    assert (
        distmb.blanket(frame, ("A", 1)).members
        == model.blanket(("A", 1)).members
        == [("A", 0), ("B", 0)]
    )
    assert list(model.sample(5)) == list(frame) == model.nodes
    assert model.predict(frame, ("A", 1)).name == ("A", 1)
    assert model.effect(frame, ("A", 1), ("B", 0)).adjusted_for in ([], [("A", 0)])
    assert set(model.check(frame).variables["variable"]) == set(model.adjacency()) == set(model.dag)
    for result in model, model.blanket(("A", 1)):
        result.save(tmp_path / "r.svg")
        result.save(tmp_path / "r.json")
    model.save(tmp_path / "r.json")
    pd.testing.assert_frame_equal(distmb.load(tmp_path / "r.json").edges, model.edges)


@pytest.mark.parametrize("seed", range(3))
def test_a_count_is_not_taken_for_the_cause_of_its_rate(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=2000)
    edge = distmb.learn(pd.DataFrame({"x": x, "k": rng.poisson(np.exp(x / 2))})).edges.iloc[0]
    assert not edge.directed or edge.source == "x"


def test_a_rating_with_skewed_noise_after_it_is_still_directed(rng):
    rating = rng.integers(1, 6, 2000)
    frame = pd.DataFrame({"rating": rating, "a": rating / 2 + rng.exponential(size=2000)})
    edge = distmb.learn(frame).edges.iloc[0]
    assert edge.directed and edge.source == "rating"


@pytest.mark.parametrize("seed", range(3))
def test_centring_within_groups_gives_no_direction(seed):
    rng = np.random.default_rng(seed)
    x = rng.exponential(size=2000)
    grade = np.digitize(x + rng.normal(0, 0.7, 2000), [0, 0.5, 1.5, 2])
    frame = pd.DataFrame({"x": x, "grade": grade, "g": np.arange(2000) // 10})
    assert distmb.learn(frame, groups="g").edges.directed.tolist() == [False]


def test_a_warning_points_at_the_users_line(rng):
    frame = pd.DataFrame(rng.normal(size=(500, 3)).cumsum(axis=0))
    with pytest.warns(UserWarning, match="drift") as caught:
        distmb.learn(frame)
    assert {warning.filename for warning in caught} == {__file__}


def test_a_model_keeps_the_marginals_that_its_graph_would_lose(rng):
    a, b = rng.multivariate_normal([0, 0], [[1, 0.25], [0.25, 1]], 5000).T
    frame = pd.DataFrame({"a": a, "b": b, "k": rng.poisson(np.exp(0.5 * (a + b)))})
    apart = distmb.Network.from_edges([("a", "k"), ("b", "k")], frame)  # It loses 6% of k's mean.
    assert apart.fit(frame).sample(200_000, seed=0).k.mean() == pytest.approx(frame.k.mean(), 0.03)


def chain_with_wild_values(rng, propagate):
    columns, last = {}, np.zeros(3000)
    for name in "abcdef":
        clean = 0.8 * last + 0.6 * rng.normal(size=3000)
        columns[name] = np.where(rng.random(3000) < 0.01, 10 * rng.normal(size=3000), clean)
        last = columns[name] if propagate else clean
    table = encode(pd.DataFrame(columns)).table
    return table, Adjacency.of_pairs(6, np.arange(1, 6), np.arange(5))


def test_wild_values_that_no_child_follows_are_drawn_anew(rng):
    table, chain = chain_with_wild_values(rng, propagate=False)
    mended = without_glitches(table, chain, np.arange(6), seed=0)
    for v in range(6):
        before, after = values_of(table, v), values_of(mended, v)
        assert abs(after).max() < 4.5 < abs(before).max()
        assert np.mean(abs(after - before) > 0.01) < 0.015


def test_rare_amounts_beside_zeros_are_no_glitches(rng):
    rare = rng.lognormal(size=(3000, 20)) * (rng.random((3000, 20)) < 0.03)
    chain = Adjacency.of_pairs(20, np.arange(1, 20), np.arange(19))
    table = encode(pd.DataFrame(rare), types="continuous").table
    assert without_glitches(table, chain, np.arange(20), seed=0) is None


def test_shocks_that_reach_the_children_stay(rng):
    table, chain = chain_with_wild_values(rng, propagate=True)
    assert without_glitches(table, chain, np.arange(6), seed=0) is None


def test_the_side_effects_of_experiments_join_nothing(rng):
    done = rng.choice(["", "a", "b"], 6000)
    shifted = 0.35 + 0.12 * (done == "a") - 0.12 * (done == "b")  # Each treatment moves them all.
    frame = pd.DataFrame(rng.random((6000, 8)) < 1.4 * shifted[:, None], columns=list("abcdefgh"))
    assert distmb.learn(frame.assign(done=done), interventions="done").edges.empty
    assert not distmb.learn(frame).edges.empty


@pytest.mark.parametrize("parents", [4, 6])  # a table stored in full, and one stored by its cells
def test_a_trend_in_ratings_keeps_its_exceptions(rng, parents, tmp_path):
    kinds = rng.integers(1, 6, (700, parents))
    odd = rng.random(700) < 0.04
    labels = np.where((kinds.sum(axis=1) > 3 * parents) ^ odd, "high", "other")
    frame = (
        pd.DataFrame(kinds)
        .add_prefix("q")
        .assign(y=labels)
        .sample(3000, replace=True, random_state=0)
    )
    arcs = [(f"q{i}", "y") for i in range(parents)]
    distmb.Network.from_edges(arcs, frame).fit(frame).save(tmp_path / "m.json")
    assert (distmb.load(tmp_path / "m.json").predict(frame, "y") == frame.y).mean() > 0.97
