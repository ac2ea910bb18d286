"""`groups=`, `counts=`, `weights=` and `interventions=`."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from tables import CHAIN, arcs, chain, chain_of_labels, pairs, skeleton

import distmb

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")


def clinics(rng, groups=60, size=20):
    """A hidden trait of each group moves every column."""
    group = np.arange(groups * size) // size
    frame = chain(rng.normal(size=(len(group), 6))) + 2 * rng.normal(size=(groups, 1))[group]
    return frame.assign(clinic=group)


@pytest.mark.parametrize("size", [2, 20])
@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb"])
def test_edges_show_what_happens_within_groups(rng, size, algorithm):
    frame = clinics(rng, 1200 // size, size).sample(frac=1, random_state=0)
    assert skeleton(frame, groups="clinic", algorithm=algorithm) == CHAIN


def test_labels_and_blanks_within_groups(rng):
    frame = clinics(rng, 100, 20)
    frame["e"], frame["f"] = (
        np.where(frame.e > 0, "up", "down"),
        pd.qcut(frame.f, 3, list("pqr")).astype(str),
    )
    frame["d"] = frame.d > 0
    frame.loc[rng.random(2000) < 0.1, "b"] = np.nan
    assert len(skeleton(frame, groups="clinic") ^ CHAIN) <= 1


def test_columns_that_are_constant_within_groups_rest_on_the_groups(rng):
    frame = clinics(rng, 80, 15)
    traits = (
        pd.DataFrame(rng.normal(size=(80, 6))).add_prefix("t").assign(arm=np.arange(80) % 2 == 0)
    )
    frame = frame.join(traits, on="clinic")
    frame["e"] += 4 * frame.arm
    net = distmb.learn(frame, groups="clinic")
    assert len(skeleton(net) ^ (CHAIN | pairs("arm e"))) <= 1
    assert net.edges.query("source == 'arm' or target == 'arm'").rows.max() == 80
    assert "e" in distmb.blanket(frame, "arm", groups="clinic").members
    assert nx.is_directed_acyclic_graph(net.fit(frame).dag)


def test_folds_and_resamples_keep_groups_whole(rng):
    group = np.arange(600) // 20
    frame = pd.DataFrame(
        {"mark": [f"m{g}" for g in group], "x": rng.normal(size=600), "unit": group}
    )
    frame["y"] = np.where(rng.random(600) < 0.9, group % 2, 1 - group % 2) == 1
    scores = distmb.cross_validate(frame, "y", groups="unit", folds=5)
    assert list(scores.rows) == [120] * 5
    assert scores.accuracy.mean() < 0.65
    assert skeleton(clinics(rng), groups="clinic", bootstrap=4) == CHAIN


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb"])
def test_counts_are_the_expanded_table(rng, algorithm):
    cases = (
        chain_of_labels(rng, 3000, 3)
        .assign(n=rng.integers(1, 6, 3000))
        .mask(rng.random((3000, 4)) < 0.05)
    )
    counted = cases.value_counts(dropna=False).rename("Freq").reset_index()
    short, long = (
        distmb.learn(counted, counts="Freq", algorithm=algorithm),
        distmb.learn(cases, algorithm=algorithm),
    )
    pd.testing.assert_frame_equal(short.edges, long.edges)
    assert (short.nodes, short.stats.rows) == (long.nodes, 3000)
    np.testing.assert_allclose(
        short.fit(counted).log_likelihood(cases), long.fit(cases).log_likelihood(cases)
    )


def test_a_census_is_not_written_out():
    cells = pd.DataFrame(product([False, True], repeat=3), columns=list("abc"))
    cells["people"] = 10**9 * np.where(cells.a == cells.b, 3, 1) * np.where(cells.c, 1, 4)
    net = distmb.learn(cells, counts="people")
    assert (skeleton(net), net.stats.rows) == (pairs("a b"), cells.people.sum())
    assert net.fit(cells).query("c").probabilities[True] == pytest.approx(0.2, abs=1e-5)


def survey(rng):
    """The ill are sampled four times as often, and so are the old."""
    old, smoker = rng.random((2, 30_000)) < [[0.3], [0.4]]
    people = pd.DataFrame(
        {"old": old, "smoker": smoker, "ill": rng.random(30_000) < 0.05 + 0.2 * old + 0.2 * smoker}
    )
    people["weight"] = np.where(people.ill | people.old & people.smoker, 1, 4) * rng.uniform(
        0.8, 1.2, 30_000
    )
    return people, people[rng.random(30_000) < 0.4 / people.weight]


def test_weights_give_the_population_whatever_their_units(rng):
    _, sample = survey(rng)
    net = distmb.learn(sample, weights="weight")
    assert (
        skeleton(net) == pairs("old ill", "smoker ill") != skeleton(sample.drop(columns="weight"))
    )
    scaled = sample.assign(weight=sample.weight * 1000)[::-1]
    pd.testing.assert_frame_equal(net.edges, distmb.learn(scaled, weights="weight").edges)
    ill = net.fit(sample).query("ill").probabilities[True]
    assert ill == pytest.approx(np.average(sample.ill, weights=sample.weight), abs=0.003)
    assert net.edges.rows.max() < len(sample)


@pytest.mark.parametrize("kind", ["numbers", "labels"])
def test_weights_add_no_evidence(rng, kind):
    frame = pd.DataFrame(
        rng.normal(size=(800, 25)) if kind == "numbers" else rng.choice(list("xyz"), (800, 25))
    )
    assert len(skeleton(frame.assign(w=rng.lognormal(5, 1, 800)), weights="w")) <= 2
    assert skeleton(frame.assign(w=250.0), weights="w") == skeleton(frame)


def test_sample_weight_reaches_the_estimators(rng):
    _, sample = survey(rng)
    X = sample[["old", "smoker"]]
    for weights in sample.weight, np.rint(sample.weight):
        chances = (
            distmb.BayesianNetworkClassifier()
            .fit(X, sample.ill, sample_weight=weights)
            .predict_proba(X)
        )
        assert chances[~X.any(axis=1), 1] == pytest.approx(0.05, abs=0.015)
    selector = distmb.MarkovBlanketSelector(weights="weight").fit(
        sample.drop(columns="ill"), sample.ill
    )
    assert list(selector.get_feature_names_out()) == ["old", "smoker"]


def experiment(rng, labels, rows=2400, as_labels=False):
    label, values = rng.choice(labels, rows), rng.normal(size=(rows, 4))
    for v, name in enumerate("abcd"):
        is_set = np.char.find(label, name) >= 0
        values[:, v] += np.where(is_set, 1.0, 0.9 * values[:, v - 1] * (v > 0))
        values[:, v] = np.where(values[:, v] > 0, 1, -1) if as_labels else values[:, v]
    return pd.DataFrame(values, columns=list("abcd")).assign(done=label)


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb", "pc-stable"])
@pytest.mark.parametrize("as_labels", [False, True])
@pytest.mark.parametrize("labels", [["", "c"], ["a;c", "d"], ["b", "c", "d; a"]])
def test_experiments_fix_directions(rng, labels, as_labels, algorithm):
    net = distmb.learn(
        experiment(rng, labels, as_labels=as_labels), interventions="done", algorithm=algorithm
    )
    assert skeleton(net) == CHAIN
    assert arcs(net) == {("b", "c"), ("c", "d"), *[("a", "b")] * (labels != ["", "c"])}


def test_a_family_is_not_fitted_where_it_was_set(rng):
    frame = experiment(rng, ["", "c"])
    model = distmb.learn(frame, interventions="done").fit(frame)
    assert model.query("c", given={"b": 2}).mean == pytest.approx(1.8, abs=0.15)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"interventions": "done"}, "unknown column 'bb'; did you mean 'b'"),
        ({"groups": "don"}, "did you mean 'done'"),
        ({"weights": "a"}, "0 or more"),
        ({"counts": "half"}, "use weights="),
        ({"weights": np.ones(100)}, "name of one column"),
        ({"lags": 1, "time": False}, "independent"),
        ({"lags": 1.5}, "whole number"),
        ({"groups": "half", "weights": "half"}, "of its own"),
    ],
)
def test_a_bad_design_is_refused_by_name(rng, options, cause):
    with pytest.raises(ValueError, match=cause):
        distmb.learn(experiment(rng, ["", "bb"], 100).assign(half=0.5), **options)


def test_whole_sample_weights_are_counts(rng):
    frame, counts = chain(rng.normal(size=(300, 6))), rng.integers(0, 4, 300)
    target = frame.columns[2]
    selector = distmb.MarkovBlanketSelector()
    selector.fit(frame.drop(columns=target), frame[target], sample_weight=counts)
    expected = distmb.blanket(frame.assign(n=counts), target, counts="n", top_up=True)
    pd.testing.assert_frame_equal(selector.blanket_.table, expected.table)


def test_interventions_may_be_lists_and_usual_blanks(rng):
    frame = experiment(rng, ["", "a;c"], 600)
    expected = distmb.learn(frame, interventions="done").edges
    for cells in {"": [], "a;c": ["a", "c"]}, {"": "N/A", "a;c": "a;c"}:
        other = frame.assign(done=[cells[cell] for cell in frame.done])
        pd.testing.assert_frame_equal(distmb.learn(other, interventions="done").edges, expected)


@pytest.mark.parametrize(
    ("options", "cause"), [({"wieghts": "w"}, "did you mean 'weights'"), ({"lags": 2}, "to learn")]
)
def test_fit_refuses_an_option_that_it_cannot_use(rng, options, cause):
    frame = chain(rng.normal(size=(100, 6)))
    with pytest.raises(ValueError, match=cause):
        distmb.learn(frame).fit(frame, **options)


def test_the_estimators_take_a_short_table_of_counts():
    X, y = pd.DataFrame({"x": list("aabb")}), np.array([0, 1, 0, 1])
    counts = [900, 100, 200, 800]
    classifier = distmb.BayesianNetworkClassifier().fit(X, y, sample_weight=counts)
    assert classifier.predict_proba(X)[::2, 1] == pytest.approx([0.1, 0.8], abs=0.01)
    assert distmb.MarkovBlanketSelector(counts="n").fit(X.assign(n=counts), y).support_[0]
