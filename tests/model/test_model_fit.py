"""Estimated parameters, and the results that hold them."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from distmb import Network
from distmb.data.table import Column
from distmb.model.example import qoe_model, random_model
from distmb.parameters.families import Sparse


def network_of(frame, arcs):
    columns = [
        Column(name, "continuous")
        if values.dtype.kind == "f"
        else Column(name, "categorical", tuple(sorted(values.dropna().unique().tolist())))
        for name, values in frame.items()
    ]
    return Network.from_arcs(columns, arcs)


def test_blankets_match_the_moral_graph():
    network = random_model(40, 3)
    moral = nx.moral_graph(network.dag)
    for name in network.nodes:
        blanket = network.blanket(name)
        assert sorted(blanket.members) == sorted(moral[name])
        assert set(blanket.parents) == set(network.dag.pred[name])
        assert set(blanket.children) == set(network.dag.succ[name])
        for spouse, via in blanket.table.set_index("variable")["via"][blanket.spouses].items():
            assert set(via) == set(network.dag.succ[name]) & set(network.dag.succ[spouse])


def test_an_open_edge_joins_neighbours_and_runs_both_ways():
    network = Network.from_arcs([Column(n, "continuous") for n in "abcz"], [("a", "b"), ("b", "c")])
    network.edges["directed"] = [False, True]
    assert set(network.cpdag.edges) == {("a", "b"), ("b", "a"), ("b", "c")}
    assert list(network.dag) == list("abcz")
    assert (network.blanket("b").neighbours, network.blanket("b").children) == (["a"], ["c"])
    assert network.blanket("z").members == []
    with pytest.raises(ValueError, match="unknown column"):
        network.blanket("q")


def test_tables_approach_the_truth_despite_blanks():
    truth = qoe_model()
    rows = truth.sample(200_000, seed=1)
    model = truth.fit(rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1))
    test = truth.sample(50_000, seed=2)
    assert abs((truth.log_likelihood(test) - model.log_likelihood(test)).mean()) < 2e-3


def test_fit_ignores_the_order_of_rows_and_columns():
    truth = qoe_model()
    rows = truth.sample(300, seed=1)
    one, other = truth.fit(rows), truth.fit(rows.iloc[::-1, ::-1])
    for name, family in one.families.items():
        np.testing.assert_array_equal(family.probabilities, other.families[name].probabilities)


def test_rows_of_a_table_that_never_occurred_borrow_from_the_others():
    rows = pd.DataFrame(product(range(3), repeat=6), columns=list("abcdef"))
    rows["y"] = (rows.sum(axis=1) + 2 * (rows["a"] == 1) > 6).astype(int)
    train = rows.sample(frac=0.8, random_state=0)
    model = network_of(rows, [(name, "y") for name in "abcdef"]).fit(train)
    unseen = rows.drop(train.index)
    assert (model.predict(unseen, "y") == unseen["y"]).mean() > 0.95


def test_a_table_too_large_to_number_is_sparse():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(0, 100, (2000, 12))).add_prefix("p")
    rows["y"] = rows["p0"] % 2
    model = network_of(rows, [(name, "y") for name in rows.columns[:-1]]).fit(rows)
    assert isinstance(model.families["y"], Sparse)
    fresh = model.sample(300, seed=1)
    assert (model.predict(fresh, "y") == fresh["p0"].astype(int) % 2).mean() > 0.95
    np.testing.assert_allclose(model.predict_proba(fresh.assign(p3=None), "y").sum(axis=1), 1)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_regressions_recover_their_coefficients_in_any_units(unit):
    rng = np.random.default_rng(0)
    x, group = rng.normal(1000, 2, 20_000), rng.integers(0, 3, 20_000)
    mean = 3 * x + np.array([0, 5, -5])[group]
    chance = 1 / (1 + np.exp(1000 - x - group))
    rows = pd.DataFrame({"x": x * unit, "group": group, "y": rng.normal(mean, 0.5)})
    rows["flag"] = rng.random(20_000) < chance
    model = network_of(rows, list(product(["x", "group"], ["y", "flag"]))).fit(rows)
    np.testing.assert_allclose(model.predict(rows, "y"), mean, atol=0.05)
    np.testing.assert_allclose(model.predict_proba(rows, "flag")[True], chance, atol=0.02)
    assert model.families["y"].sd == pytest.approx(0.5, rel=0.02)


def test_a_term_of_an_exact_sum_is_recovered_from_the_others():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    rows["total"] = rows["a"] + rows["b"]
    model = network_of(rows, [("a", "total"), ("b", "total")]).fit(rows)
    np.testing.assert_allclose(model.predict(rows, "a"), rows["a"], atol=1e-4)


@pytest.mark.parametrize(("parent", "child"), [*product(["level", "number"], repeat=2)])
def test_a_family_without_complete_rows_falls_back_on_the_marginal(parent, child):
    values = {"level": pd.Series(list("uuuv") * 10), "number": pd.Series(np.arange(40.0))}
    rows = pd.DataFrame({"a": values[parent][:20], "b": values[child][20:]})
    model = network_of(rows, [("a", "b")]).fit(rows)
    predicted = model.predict(rows[:20], "b")
    assert (predicted == "u").all() if child == "level" else predicted.between(27.5, 31.5).all()
    assert np.isfinite(model.log_likelihood(rows)).all()


def test_fit_refuses_data_without_the_networks_columns():
    model = qoe_model()
    rows = model.sample(50, seed=1)
    with pytest.raises(ValueError, match=r"lacks.*'Device'"):
        model.fit(rows.drop(columns="Device"))
    with pytest.raises(ValueError, match=r"values for 'Device'"):
        model.fit(rows.assign(Device=None))
