"""Queries and conditional samples, against enumeration, closed forms and forward simulation."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from curved_models import curved, every_family, linear, model_of
from scipy import stats

from distmb.data.messages import DataWarning
from distmb.model import questions
from distmb.model.example import qoe_model, random_model
from distmb.parameters.families import Linear, Logistic, Support, Tabular
from distmb.parameters.noise import Gaussian
from distmb.parameters.terms import Term


def enumerated(model, targets, given, do):
    axis = {name: i for i, name in enumerate(model.nodes)}
    operands = []
    for name, family in model.families.items():
        levels = np.arange(model.parameters.sizes[name])
        if name not in do:
            operands += [family.probabilities, [axis[v] for v in (*family.parents, name)]]
        operands += [np.isin(levels, (given | do).get(name, levels)), [axis[name]]]
    joint = np.einsum(*operands, [axis[name] for name in targets]).ravel()
    return joint / joint.sum()


@pytest.mark.parametrize("packed", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_discrete_queries_match_enumeration(seed, packed):
    model, rng = random_model(9, seed), np.random.default_rng(seed)
    if not packed:  # The way of a model that has other families too.
        model._questions._tables = None
    for _ in range(25):
        a, b, c, d, e = rng.permutation(model.nodes).tolist()[:5]
        targets = [[a], [a, b], [b, c], [e, a]][rng.integers(4)]
        given = [{}, {c: [0, 1]}, {c: 1, d: 0}][rng.integers(3)]
        do = [{}, {e: 1}][rng.integers(2)]
        answer = model.query(targets, given, do)
        assert answer.error == 0
        want = enumerated(model, targets, given, do)
        np.testing.assert_allclose(answer.probabilities, want, rtol=0, atol=1e-12)


def test_answers_are_labelled_and_agree_with_predictions():
    model = qoe_model()
    answer = model.query("QoE", given={"Device": "TV", "Stalling": None})
    with pytest.warns(match="lack"):
        want = model.predict_proba({"Device": "tv"}, "QoE").iloc[0]
    assert answer.probabilities.to_dict() == pytest.approx(want.to_dict(), abs=1e-12)
    assert answer.mean == pytest.approx(want @ want.index)
    assert answer.quantile(0.5) == want.cumsum().ge(0.5).idxmax()
    both = model.query(["Congestion", "Device"], given={"QoE": (4, None)}).probabilities
    assert list(both.index) == list(product(["low", "high"], ["phone", "laptop", "tv"]))
    assert both.equals(model.query(["Congestion", "Device"], {"QoE": [5, 4]}).probabilities)


@pytest.fixture(scope="module")
def gaussian():
    """z confounds x and y."""
    return model_of({"z": linear(1.0, 5), "x": linear(1.0, z=1.0), "y": linear(2.0, x=3.0, z=-2.0)})


def test_gaussian_queries_match_closed_forms(gaussian):
    seen, done = gaussian.query("y", given={"x": 7}), gaussian.query("y", do={"x": 7})
    assert (seen.mean, seen.sd, seen.error) == pytest.approx((9, 6**0.5, 0), abs=1e-9)
    assert (done.mean, done.sd, done.error) == pytest.approx((11, 8**0.5, 0), abs=1e-9)
    assert done.quantile(0.9) == pytest.approx(stats.norm.ppf(0.9, 11, 8**0.5), abs=1e-9)
    assert gaussian.query(["z", "x"], do={"x": 7}).mean.to_dict() == pytest.approx({"z": 5, "x": 7})


def test_doing_across_an_open_edge_is_not_silent():
    model = qoe_model()
    model.edges["directed"] = model.edges["target"] != "Bandwidth"
    with pytest.warns(DataWarning, match="'Congestion' is open"):
        model.query("QoE", do={"Congestion": "low", "Device": "tv"})


def test_a_mixture_of_gaussians_is_exact():
    families = {"kind": Tabular((), np.array([0.7, 0.3])), "x": linear(1.0, kind=[-4, 4])}
    model = model_of(families, kind=("a", "b"))
    answer = model.query("x")
    assert (answer.mean, answer.error) == pytest.approx((-1.6, 0))
    assert [0.7, 0.3] @ stats.norm.cdf(answer.quantile(0.8), [-4, 4]) == pytest.approx(0.8)
    tails = [0.7, 0.3] * stats.norm.cdf(1, [-4, 4]) - [0.7, 0.3] * stats.norm.cdf(0, [-4, 4])
    got = model.query("kind", given={"x": (0, 1)})
    assert [*got.probabilities, got.error] == pytest.approx([*tails / tails.sum(), 0])


@pytest.mark.parametrize("cut", [1, 4, 9])
def test_the_error_is_honest_for_rare_evidence(gaussian, cut):
    prior = gaussian.query("y")
    tail_mean = prior.mean + prior.sd * stats.truncnorm.mean(cut, np.inf)
    want = gaussian.query("z", given={"y": tail_mean}).mean
    given = {"y": (prior.mean + cut * prior.sd, None)}
    answers = [gaussian.query("z", given, seed=seed) for seed in range(12)]
    assert 0 < max(answer.error for answer in answers) < 0.005
    assert 0.4 < np.sqrt(np.mean([((a.mean - want) / a.error) ** 2 for a in answers])) < 2


def test_a_rare_cause_of_rare_evidence_is_found():
    families = {"fault": Tabular((), np.array([1 - 1e-5, 1e-5])), "load": linear(1.0)}
    families["delay"] = linear(1.0, load=1.0, fault=[0, 7])
    families["alarm"] = curved(Gaussian(0.1), delay=lambda x: x)
    answer = model_of(families, fault=(0, 1)).query("fault", given={"alarm": (5.8, None)})
    chances = [1, 1e-5] * stats.norm.sf(5.8, [0, 7], 2.01**0.5)
    assert abs(answer.probabilities[1] - chances[1] / chances.sum()) < 3.5 * answer.error < 0.2


CONDITIONS = [
    ({}, {}),
    ({"flag": True}, {"kind": "b"}),
    ({"bowl": (3, None)}, {}),
    ({"visits": [1, 4, 5], "grade": (2, 3)}, {}),
    ({"cost": (1.5, None), "x": (-1, 0.5)}, {"grade": 1}),
]


def kept(rows, given):
    for name, value in given.items():
        if isinstance(value, tuple):
            rows = rows[rows[name].astype(float).between(value[0], value[1] or np.inf)]
        else:
            rows = rows[rows[name].isin(np.atleast_1d(value))]
    return rows


@pytest.mark.parametrize(("given", "do"), CONDITIONS)
def test_queries_and_samples_match_forward_simulation(given, do):
    model = every_family()
    forward = kept(model.sample(300_000, seed=1, do=do), given | do)
    drawn = model.sample(5000, seed=2, given=given, do=do)
    assert len(kept(drawn, given | do)) == 5000
    assert drawn["x"].nunique() > 4900
    for target in "x", "bowl", "visits", "grade":
        answer = model.query(target, given, do)
        for rows in forward, drawn:
            values = rows[target].astype(float)
            assert abs(answer.mean - values.mean()) <= 3.5 * np.hypot(answer.error, values.sem())
    assert model.query("x", given, do).sd == pytest.approx(forward["x"].std(), rel=0.03)
    median = model.query("bowl", given, do).quantile(0.5)
    assert (forward["bowl"] <= median).mean() == pytest.approx(0.5, abs=0.02)


def test_a_query_rounds_and_clips_as_samples_do():
    count = Linear((), (Term((), np.array([1.0])),), 2.0, Support(whole=True, non_negative=True))
    model = model_of({"count": count, "y": linear(1.0, count=1.0)})
    values = np.arange(30)
    chances = np.diff(stats.norm.cdf(values + 0.5, 1, 2), prepend=0)
    assert model.query("count").mean == pytest.approx(values @ chances, abs=2e-3)
    want = values[2:] @ chances[2:] / chances[2:].sum()
    assert model.query("y", given={"count": (2, None)}).mean == pytest.approx(want, abs=0.01)


def test_exact_conditional_samples(gaussian):
    model, given = random_model(9, 1), {"v0": 1, "v3": [0, 1], "v5": 0}
    rows = model.sample(40_000, seed=1, given=given, do={"v7": 1})
    shares = pd.crosstab(rows["v1"], rows["v2"], normalize=True, dropna=False).to_numpy().ravel()
    np.testing.assert_allclose(shares, enumerated(model, ["v1", "v2"], given, {"v7": 1}), atol=0.01)
    assert rows.equals(model.sample(40_000, seed=1, given=given, do={"v7": 1}))
    rows, want = gaussian.sample(20_000, 1, given={"y": 30}), gaussian.query(["z", "x"], {"y": 30})
    np.testing.assert_allclose(rows[["z", "x"]].mean(), want.mean, atol=0.03)
    np.testing.assert_allclose(rows[["z", "x"]].std(), want.sd, rtol=0.03)
    assert gaussian.sample(0, given={"y": (30, None)}).shape == (0, 3)


def test_a_table_too_large_for_elimination_is_sampled(monkeypatch):
    given = {"QoE": 1, "Artefacts": "unnoticed"}
    exact = qoe_model().query("Connection", given).probabilities
    monkeypatch.setattr(questions, "EFFORT", questions.EFFORT._replace(table_cells=4))
    answer = qoe_model().query("Connection", given)
    assert 0 < abs(answer.probabilities - exact).max() < 3.5 * answer.error < 0.02


@pytest.mark.parametrize("mixed", [False, True])
@pytest.mark.parametrize("target", ["a", "b", "apart"])
def test_impossible_evidence_is_refused_wherever_it_lies(target, mixed):
    coin, copy = np.array([0.5, 0.5]), np.eye(2)
    families = {"a": Tabular((), coin), "b": Tabular(("a",), copy), "c": Tabular(("a",), copy)}
    families["apart"] = Logistic((), (Term((), coin),)) if mixed else Tabular((), coin)
    model = model_of(families, **dict.fromkeys(families, (0, 1)))
    with pytest.raises(ValueError, match="impossible"):
        model.query(target, given={"b": 0, "c": 1})
    with pytest.raises(ValueError, match="impossible"):
        model.sample(5, given={"b": 0}, do={"a": 1})
    assert model.query(target, given={"c": 1}, do={"b": 0}).probabilities.sum() == 1


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("kindd", {}, "did you mean 'kind'"),
        ("x", {"given": {"vists": 1}}, "did you mean 'visits'"),
        ("x", {"given": {"kind": "c"}}, "unknown level of 'kind'"),
        ("x", {"given": {"kind": ("a", None)}}, "no order"),
        ("x", {"given": {"cost": [1, 2]}}, "range as a tuple"),
        ("x", {"given": {"cost": (2, 1)}}, "backwards"),
        ("x", {"given": {"cost": "high"}}, "takes a finite number"),
        ("x", {"given": {"visits": (20, None)}}, "impossible"),
        ("x", {"given": {"visits": (1.2, 1.4)}}, "impossible"),
        ("x", {"given": {"grade": (7, 9)}}, "impossible"),
        ("x", {"given": {"cost": 1}, "do": {"cost": 1}}, "both given and do"),
        ("x", {"do": {"cost": (1, 2)}}, "takes one value"),
        ("x", {"given": [("cost", 1)]}, "must be a dict"),
        ([], {}, "at least one target"),
    ],
)
def test_bad_queries_name_the_way_out(target, options, message):
    with pytest.raises(ValueError, match=message):
        every_family().query(target, **options)


def test_answers_print_as_tables_and_text_stays_text():
    model = model_of({"<b>": Tabular((), np.array([0.25, 0.75]))}, **{"<b>": ("\x1b[2J", "<i>")})
    answer = model.query("<b>")
    assert repr(answer).split() == [
        "<b>",
        "probability",
        "error",
        r"\x1b[2J",
        "0.25",
        "0",
        "<i>",
        "0.75",
        "0",
    ]
    assert "&lt;i&gt;" in answer._repr_html_()
    assert "<b>" not in answer._repr_html_()
    with pytest.raises(ValueError, match="not numbers"):
        answer.quantile(0.5)


@pytest.mark.parametrize("origin", ["x", "bowl", "cost"])
@pytest.mark.parametrize("size", [3, 30])
def test_the_origin_of_an_incident_stands_out(origin, size):
    model = every_family()
    rows = model.sample(20, seed=1, do={origin: model.query(origin).quantile(0.99) + size})
    assert model.explain(rows).mean().idxmax() == origin


def test_surprise_has_one_scale_and_keeps_the_rows_shape():
    model = every_family()
    rows = model.sample(4000, seed=1).iloc[::-1, ::-1]
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.1)
    surprise = model.explain(rows.assign(note="extra"))
    pd.testing.assert_frame_equal(surprise.isna(), rows.isna())
    assert surprise[["x", "bowl", "cost"]].mean().between(0.93, 1.07).all()
    assert (surprise > -np.log(0.01)).mean().max() < 0.015
    pd.testing.assert_frame_equal(model.explain(rows[5:9]), surprise[5:9])
    with pytest.warns(match="not seen"):
        assert model.explain(rows[:3].assign(kind="new"))["kind"].min() > 7


@pytest.mark.parametrize("typed", ["Staling", "Stallign", "Stalling_", "stallings", "Stelling"])
def test_a_misspelt_column_is_refused(typed):
    model = qoe_model()
    with pytest.raises(ValueError, match="did you mean 'Stalling'"):
        model.predict(model.sample(3, seed=1).rename(columns={"Stalling": typed}), "Device")


@pytest.mark.parametrize("extra", ["Stalling2", "Stalling_id", "Installing", "note", "Devices"])
def test_an_unrelated_column_is_ignored(extra):
    model = qoe_model()
    rows = model.sample(3, seed=1).drop(columns=["Stalling", "Device"]).assign(**{extra: 1})
    assert model.predict(rows, "Device").equals(model.predict(rows.drop(columns=extra), "Device"))
