"""Rows that are not independent cases, when nobody says so."""

import numpy as np
import pandas as pd
import pytest
from tables import CHAIN, chain, chain_of_labels, drifting, pairs, skeleton

import distmb
from distmb.data.encode import encode
from distmb.data.messages import DataWarning

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")


def kinds_of_drift(rng, kind, rows=1500, columns=12):
    noise = rng.normal(size=(rows, columns))
    return {
        "autoregressive": lambda: drifting(rng, rows, columns),
        "random walks": lambda: noise.cumsum(axis=0),
        "noisy levels": lambda: drifting(rng, rows, columns, 0.995) + 0.7 * noise,
        "seasons": lambda: (
            2 * np.sin(np.arange(rows)[:, None] * np.pi / 12 + 6 * rng.random(columns)) + noise
        ),
        "regimes": lambda: (
            np.repeat(rng.normal(size=(15, columns)), rows // 15, axis=0) + 0.7 * noise
        ),
        "labels": lambda: np.array(list("xyz"))[
            np.digitize(drifting(rng, rows, columns), [-0.5, 0.5])
        ],
        "blanks": lambda: np.where(noise > 1.3, np.nan, drifting(rng, rows, columns)),
    }[kind]()


@pytest.mark.parametrize(
    "kind",
    ["autoregressive", "random walks", "noisy levels", "seasons", "regimes", "labels", "blanks"],
)
def test_unrelated_columns_that_drift_stay_apart(rng, kind):
    frame = pd.DataFrame(kinds_of_drift(rng, kind))
    with pytest.warns(DataWarning, match="drift by file order.*lags="):
        assert len(skeleton(frame)) <= 1
    assert len(skeleton(frame, time=False)) >= 5


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb", "iamb"])
def test_true_edges_outlast_the_drift(rng, algorithm):
    frame = chain(drifting(rng, 1500, 8))
    assert CHAIN <= skeleton(frame, algorithm=algorithm) <= CHAIN | pairs("a c", "b d")
    found = distmb.blanket(frame, "b", algorithm=algorithm.replace("ibn", "ipc"))
    assert sorted(found.members) == ["a", "c"]


@pytest.mark.parametrize("form", ["index", "column", "text", "panel"])
def test_timestamps_give_the_order_of_shuffled_rows(rng, form):
    frame, stamps = (
        chain(drifting(rng, 1200, 10)),
        pd.date_range("2020-01-01", periods=1200, freq="D"),
    )
    frame = {
        "index": lambda: frame.set_axis(stamps),
        "column": lambda: frame.assign(when=stamps),
        "text": lambda: frame.assign(when=stamps.strftime("%d/%m/%Y")),
        "panel": lambda: frame.assign(
            when=np.tile(stamps[:400], 3), host=np.repeat(list("pqr"), 400)
        ),
    }[form]()
    found = skeleton(frame.sample(frac=1, random_state=0))
    assert {pair for pair in found if "host" not in pair} == CHAIN


def test_a_bootstrap_of_drifting_columns_is_sure_of_nothing(rng):
    assert distmb.learn(drifting(rng, 1000, 12), bootstrap=6).edges.empty


@pytest.mark.parametrize("keys", [["a"], ["kind"], ["kind", "b"], ["rating", "kind", "c"]])
@pytest.mark.parametrize("ascending", [True, False])
def test_a_sorted_table_gives_the_graph_of_a_shuffled_one(rng, keys, ascending):
    frame = chain(rng.normal(size=(1500, 6)), slope=1.5)
    frame["kind"] = np.array(["z", "m", "q"])[np.digitize(frame.a + frame.pop("e"), [-1, 1])]
    frame["rating"] = np.digitize(frame.b + frame.pop("f"), [-2, -1, 1, 2]) + 1
    in_order = distmb.learn(frame.sort_values(keys, ascending=ascending))
    pd.testing.assert_frame_equal(in_order.edges, distmb.learn(frame).edges)


def test_labels_sorted_by_every_column_are_no_series(rng):
    frame = chain_of_labels(rng, 2000, 8)
    assert skeleton(frame.sort_values(list("dbcahgfe"))) == skeleton(frame)


@pytest.mark.parametrize("name", ["mushroom.csv.gz", "kr-vs-kp.csv.gz", "car-evaluation.csv"])
def test_the_order_of_an_enumerated_table_is_no_evidence(shared, name):
    path = shared / "data" / "real" / name
    assert skeleton(path, effort=0.1) == skeleton(path, effort=0.1, time=False)


@pytest.mark.parametrize("share", [0.3, 1])
def test_copied_rows_add_no_evidence(rng, share):
    frame = pd.DataFrame(rng.integers(0, 3, (600, 40)))
    with pytest.warns(DataWarning, match="repeating others"):
        assert len(skeleton(pd.concat([frame, *[frame.head(int(600 * share))] * 3]))) <= 1


def test_an_outage_of_zeros_joins_nothing(rng):
    frame = pd.DataFrame(rng.normal(10, 1, (1000, 15)))
    frame.iloc[400:430] = 0
    assert len(skeleton(frame)) <= 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rows", [300, 20_000])
def test_natural_repeats_count(rows):
    edges = distmb.learn(distmb.example.qoe_model().sample(rows, seed=0)).edges
    assert set(edges.rows) == {rows}


@pytest.mark.parametrize(
    ("size", "label"), [(20, "g{}".format), (20, int), (3, int), (2, "g{}".format)]
)
def test_groups_that_a_column_names_make_no_edges(rng, size, label):
    group = rng.permutation(np.arange(1200) // size)
    shifts = rng.normal(size=(1200, 1)) + 0.7 * rng.normal(size=(1200, 8))
    frame = chain(rng.normal(size=(1200, 8))) + shifts[group]
    frame["unit"] = list(map(label, group))
    if size == 2:
        frame.loc[:99, "unit"] = [f"alone{row}" for row in range(100)]
    with pytest.warns(DataWarning, match="groups by 'unit'"):
        found = {pair for pair in skeleton(frame) if "unit" not in pair}
    assert found >= CHAIN
    assert len(found) <= 5


def test_a_whole_number_with_smooth_effects_is_no_label(rng):
    age = rng.integers(20, 80, 2000)
    frame = pd.DataFrame(np.sin(age / 10)[:, None] + rng.normal(size=(2000, 4))).assign(age=age)
    assert encode(frame).columns[-1].kind == "continuous"


@pytest.mark.parametrize("name", ["Freq", "people"])
def test_a_table_of_frequencies_is_not_taken_for_cases(rng, name):
    counted = chain_of_labels(rng, 3000, 5).value_counts().rename(name).reset_index()
    with pytest.raises(ValueError, match=f"counts='{name}'"):
        distmb.learn(counted)
    assert name in distmb.learn(counted, types={name: "continuous"}).nodes
