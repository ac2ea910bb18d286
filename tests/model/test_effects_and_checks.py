"""Effects against known mechanisms, and checks against known graphs."""

from itertools import permutations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from curved_models import every_family

import distmb
from distmb.data.messages import DataWarning
from distmb.model.assessment.adjustment import readings
from distmb.model.example import qoe_model

ARCS = [("z", "x"), ("z", "y"), ("i", "x"), ("x", "m"), ("m", "y"), ("p", "y"), ("y", "c")]


def study(seed, rows=1000, bend=lambda z: z, shared=0):
    """The effect of x on y is 1 a unit, all of it through m."""
    rng = np.random.default_rng(seed)
    z, i, p, *noise = rng.normal(size=(7, rows))
    x = 0.7 * bend(z) + 0.5 * i + shared + noise[0]
    m = x + noise[1]
    y = m + 2 * bend(z) + p + shared + noise[2]
    return pd.DataFrame({"z": z, "i": i, "p": p, "x": x, "m": m, "y": y, "c": y + noise[3]})


def effect_of(frame, arcs=ARCS, values=(0, 1), **options):
    return distmb.Network.from_edges(arcs, frame, **options).effect(frame, "x", "y", values)


def plain(seed):
    return study(seed), {}


def curved(seed):
    return study(seed, bend=lambda z: np.cos(2 * z)), {}


def grouped(seed):
    group, rng = np.arange(1000) % 25, np.random.default_rng([seed, 1])
    frame = study(seed, shared=rng.normal(size=25)[group])
    slopes = rng.normal(0, 0.4, 25)[group]
    return frame.assign(y=frame["y"] + slopes * frame["x"], site=group), {"groups": "site"}


def weighted(seed):
    frame = study(seed, 2000)
    chance = np.where(frame["y"] > 0, 0.85, 0.2)
    drawn = np.random.default_rng([seed, 1]).random(2000) < chance
    return frame.assign(w=1 / chance)[drawn], {"weights": "w"}


def blank_where_the_outcome_is_high(seed):
    frame = study(seed)
    lost = np.random.default_rng([seed, 1]).random(1000) < 0.7 / (1 + np.exp(-frame["y"] / 2))
    return frame.assign(z=frame["z"].mask(lost)), {}


@pytest.mark.parametrize(
    "make", [plain, curved, grouped, weighted, blank_where_the_outcome_is_high]
)
def test_intervals_match_the_spread_of_the_estimates(make):
    effects = [effect_of(frame, **options) for frame, options in map(make, range(16))]
    z = np.array([3.92 * (e.estimate - 1) / (e.high - e.low) for e in effects])
    assert abs(z.mean()) < 0.75
    assert 0.5 < z.std() < 1.5
    assert np.median([e.high - e.low for e in effects]) < 0.6


def test_the_most_efficient_set_is_used():
    effect = effect_of(study(0))
    assert effect.adjusted_for == ["p", "z"]
    assert effect.alternatives.empty
    assert "no hidden common cause" in repr(effect)


def test_a_column_that_only_adds_precision_is_dropped_if_it_is_mostly_blank():
    frame = study(0)
    assert effect_of(frame.assign(p=frame["p"].mask(frame.index > 60))).adjusted_for == ["z"]


def test_a_missing_edge_is_not_taken_for_no_effect():
    effect = effect_of(study(0), [arc for arc in ARCS if "m" not in arc])
    assert effect.low < 1 < effect.high


def test_a_learned_graph_gets_a_second_look_at_the_causes_of_the_cause():
    frame = study(0)
    net = distmb.Network.from_edges([arc for arc in ARCS if arc != ("z", "y")], frame)
    assert net.effect(frame, "x", "y", (0, 1)).adjusted_for == ["p"]
    net.settings["algorithm"] = "hybrid"
    assert net.effect(frame, "x", "y", (0, 1)).adjusted_for == ["p", "z"]


def test_open_directions_give_every_answer():
    frame = study(0)[["z", "x", "y"]]
    edges = pd.DataFrame({"source": ["z", "z", "y"], "target": ["x", "y", "x"], "directed": False})
    with pytest.warns(DataWarning, match="2 other answers"):
        effect = effect_of(frame, edges)
    assert effect.low < effect.high
    answers = {(*row.adjusted_for, round(row.estimate)) for row in effect.table.itertuples()}
    assert answers == {("z", 1), (2,), (0,)}
    assert all(effect.table["if_directed"].map(len))


@pytest.mark.parametrize("seed", range(8))
def test_the_readings_give_the_effect_in_every_equivalent_graph(seed):
    """In the population of a linear network, against all DAGs with its V-structures."""
    rng, names = np.random.default_rng(seed), list("abcde")
    weights = np.triu(rng.uniform(0.5, 1, (5, 5)) * (rng.random((5, 5)) < 0.55), 1)
    mixing = np.linalg.inv(np.eye(5) - weights)
    covariance = pd.DataFrame(mixing.T @ mixing, names, names)
    truth = nx.from_pandas_adjacency(pd.DataFrame(weights, names, names), nx.DiGraph)

    def colliders(dag):
        return {(frozenset((a, b)), child) for a, child, b in nx.dag.v_structures(dag)}

    def slope(cause, outcome, adjusted):
        if outcome in adjusted:
            return 0
        used = [cause, *adjusted]
        return round(np.linalg.solve(covariance.loc[used, used], covariance[outcome][used])[0], 8)

    equivalent = []
    for arcs in product(*([arc, arc[::-1]] for arc in truth.edges)):
        (dag := nx.DiGraph(arcs)).add_nodes_from(names)
        if nx.is_directed_acyclic_graph(dag) and colliders(dag) == colliders(truth):
            equivalent.append(dag)
    for a, b in truth.edges:
        truth[a][b]["directed"] = all(dag.has_edge(a, b) for dag in equivalent)
    for x, y in permutations(names, 2):
        got = {
            slope(x, y, [y] if way.is_reversed else way.adjusted_for)
            for way in readings(truth, x, y)
        }
        assert got == {slope(x, y, list(dag.pred[x])) for dag in equivalent}


def test_counts_equal_the_expanded_table_and_neither_order_nor_units_matter():
    frame = study(0, 300).assign(n=np.arange(300) % 4)
    frame.loc[::7, "z"] = np.nan
    expanded = frame.loc[frame.index.repeat(frame["n"])].drop(columns="n")
    net = distmb.Network.from_edges(ARCS, expanded)
    want = net.effect(expanded, "x", "y", (0, 1))
    scaled = expanded.assign(z=1000 * expanded["z"] + 5, w=1000.0).iloc[::-1, ::-1]
    for rows, options in (frame, {"counts": "n"}), (scaled, {"weights": "w"}):
        got = net.effect(rows, "x", "y", (0, 1), **options)
        assert (got.low, got.high, got.rows) == pytest.approx(
            (want.low, want.high, want.rows), 1e-4
        )
        pd.testing.assert_frame_equal(
            net.check(rows, **options).variables, net.check(expanded).variables, rtol=1e-3
        )


@pytest.mark.parametrize(("outcome", "level"), [("QoE", None), ("QoE", 5), ("Artefacts", None)])
def test_discrete_effects_match_the_models_own(outcome, level):
    model = qoe_model()
    effect = model.effect(model.sample(8000, seed=1), "PacketLoss", outcome, level=level)
    before, after = (model.query(outcome, do={"PacketLoss": value}) for value in effect.values)
    if effect.level is None:
        assert effect.low < after.mean - before.mean < effect.high
    else:
        assert effect.low < (after.probabilities - before.probabilities)[effect.level] < effect.high


def test_rows_where_a_mediator_was_set_are_left_out():
    frame, rng = study(0), np.random.default_rng(1)
    forced = frame["m"].where(frame.index % 2 == 0, rng.normal(size=1000))
    frame = frame.assign(y=frame["y"] + forced - frame["m"], m=forced, done=["", "m"] * 500)
    effect = effect_of(frame, interventions="done")
    assert effect.rows == 500
    assert effect.low < 1 < effect.high


def test_quitting_smoking_adds_weight(shared):
    before = "sex race age education smokeintensity smokeyrs exercise active wt71"
    frame = pd.read_csv(shared / "data/real/nhefs.csv.gz")[[*before.split(), "qsmk", "wt82_71"]]
    knowledge = distmb.Knowledge(tiers=[before.split(), ["qsmk"], ["wt82_71"]])
    effect = distmb.learn(frame, knowledge=knowledge).effect(frame, "qsmk", "wt82_71", (0, 1))
    assert 3 < effect.estimate < 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda net, rows: net.effect(rows, "x", "x"), "two columns"),
        (lambda net, rows: net.effect(rows, "xx", "y"), "did you mean 'x'"),
        (lambda net, rows: net.effect(rows, "x", "y", 1), "two values"),
        (lambda net, rows: net.effect(rows, "x", "y", level=1), "no level"),
        (lambda net, rows: net.effect(rows[:8], "x", "y"), "too few rows"),
        (lambda net, rows: net.effect(rows.assign(x=1.0), "x", "y"), "one value"),
        (lambda net, rows: net.effect(rows.drop(columns="z"), "x", "y"), "lacks.*'z'"),
        (lambda net, rows: net.effect(rows, "x", "y", weights="z"), "0 or more"),
        (lambda net, rows: net.check(rows, groups="site"), "groups: unknown column"),
        (lambda net, rows: net.check(rows, alpha=5), "between 0 and 1"),
        (lambda net, rows: net.from_edges([("x", "y"), ("y", "x")], rows), "cycle"),
        (lambda net, rows: net.from_edges([("x", "yy")], rows), "did you mean 'y'"),
        (lambda net, rows: net.from_edges(["xy"], rows), "pairs"),
        (lambda net, rows: net.from_edges(nx.Graph(ARCS), rows), "no directions"),
    ],
)
def test_bad_requests_name_the_way_out(call, message):
    rows = study(0, 100)
    with pytest.raises(ValueError, match=message):
        call(distmb.Network.from_edges(ARCS, rows), rows)


def test_a_network_with_lags_is_refused():
    rows = study(0, 100)
    net = distmb.Network.from_edges(ARCS, rows)
    net.edges["lag"] = np.arange(len(ARCS)) % 2
    with pytest.raises(ValueError, match="lags"):
        net.effect(rows, "x", "y")
    with pytest.raises(ValueError, match="lags"):
        net.check(rows)


def test_a_graph_of_ones_own_has_an_adjacency_matrix_and_can_be_saved(tmp_path):
    edges = pd.DataFrame({"source": ["z", "x"], "target": ["x", "y"], "directed": [True, False]})
    net = distmb.Network.from_edges(edges, study(0, 100)[["z", "x", "y", "p"]])
    assert net.adjacency().to_dict("split") == {
        "index": [*"zxyp"],
        "columns": [*"zxyp"],
        "data": [[0, 1, 0, 0], [0, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]],
    }
    net.save(tmp_path / "mine.json")
    assert distmb.load(tmp_path / "mine.json").edges.equals(net.edges)


@pytest.mark.parametrize("make", [qoe_model, every_family])
def test_a_true_graph_passes_and_a_changed_one_is_named(make):
    model = make()
    rows, arcs = model.sample(3000, seed=1), sorted(model.dag.edges)
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.05)
    report = model.check(rows)
    assert report.passed
    assert report.unsupported.empty
    assert sorted(report.variables["variable"]) == sorted(model.nodes)
    for arc in arcs[::2]:
        report = distmb.Network.from_edges(set(arcs) - {arc}, rows).check(rows)
        assert {*report.missing.loc[0, ["source", "target"]]} == {*arc}
        assert report.variables["failed"].iloc[0] > 0
    extra = model.nodes[0], model.nodes[-1]
    unsupported = distmb.Network.from_edges([*arcs, extra], rows).check(rows).unsupported
    assert unsupported[["source", "target"]].to_numpy().tolist() == [[*extra]]


@pytest.mark.parametrize("kind", ["xor", "spread", "bowl"])
def test_a_dependence_without_a_trend_is_found(kind):
    a, b, noise = np.random.default_rng(0).normal(size=(3, 1000))
    if kind == "xor":
        a, b = a > 0, b > 0
    y = {"xor": (a != b) != (noise > 1.3), "spread": np.exp(b) * noise, "bowl": b**2 + noise}[kind]
    rows = pd.DataFrame({"a": a, "b": b, "y": y})
    missing = distmb.Network.from_edges([("a", "y")], rows).check(rows).missing
    assert {*missing.loc[0, ["source", "target"]]} == {"b", "y"}


def test_groups_and_weights_raise_no_false_alarm():
    rng, site = np.random.default_rng(0), np.arange(1000) % 20
    rows = pd.DataFrame(rng.normal(size=(1000, 6)) + 2 * rng.normal(size=(20, 6))[site])
    rows = rows.assign(level=rng.normal(size=20)[site], site=site, w=rng.lognormal(size=1000))
    assert distmb.Network.from_edges([], rows, groups="site", weights="w").check(rows).passed
    loose = rows.drop(columns=["site", "w"])
    assert not distmb.Network.from_edges([], loose).check(loose).passed
