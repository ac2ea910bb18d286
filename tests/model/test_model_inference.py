"""Posteriors and likelihoods, against enumeration, closed forms and pyAgrum."""

import gzip
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import softmax

import distmb
from distmb.data.messages import DataWarning
from distmb.data.table import Column
from distmb.model.example import qoe_model, random_model
from distmb.parameters.families import Linear, Logistic, Tabular
from distmb.parameters.terms import Term
from distmb.model.inference import elimination
from distmb.model.inference.gaussian import solve
from distmb.model.inference.query import ask
from distmb.model.inference.sampling import simulate


def blanked(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


def joint_table(model):
    axis = {name: i for i, name in enumerate(model.nodes)}
    operands = []
    for name, family in model.families.items():
        operands += [family.probabilities, [axis[v] for v in (*family.parents, name)]]
    return np.einsum(*operands, list(axis.values()))


def enumerate_row(joint, codes, target=None):
    """The joint probability of a row's known cells, for each level of the target."""
    known = [code >= 0 and i != target for i, code in enumerate(codes)]
    part = joint[
        tuple(slice(c, c + 1) if k else slice(None) for c, k in zip(codes, known, strict=True))
    ]
    return part.sum(axis=tuple(i for i in range(len(codes)) if i != target))


def codes_of(frame):
    return np.column_stack([frame[name].cat.codes for name in frame])


@pytest.mark.parametrize("share", [0, 0.3, 0.8])
@pytest.mark.parametrize("seed", range(3))
def test_discrete_answers_match_enumeration(seed, share):
    model = random_model(9, seed)
    joint, rows = joint_table(model), blanked(model.sample(40, seed), share)
    for i, target in enumerate(model.nodes):
        want = np.array([enumerate_row(joint, codes, i) for codes in codes_of(rows)])
        want /= want.sum(axis=1, keepdims=True)
        np.testing.assert_allclose(model.predict_proba(rows, target), want, atol=1e-12)
        assert model.predict(rows, target).tolist() == want.argmax(axis=1).tolist()
    want = np.log([enumerate_row(joint, codes) for codes in codes_of(rows)])
    np.testing.assert_allclose(model.log_likelihood(rows), want, atol=1e-10)


def test_batches_do_not_change_the_answer(monkeypatch):
    model = random_model(30, 4)
    rows = blanked(model.sample(200, 1), 0.4)
    whole = model.predict_proba(rows, "v3")
    monkeypatch.setattr(elimination, "BATCH_CELLS", 500)
    np.testing.assert_allclose(model.predict_proba(rows, "v3"), whole, atol=1e-12)


def test_rows_too_large_for_elimination_are_sampled(monkeypatch):
    model = qoe_model()
    rows = blanked(model.sample(200, 1), 0.5)
    exact = model.predict_proba(rows, "Bandwidth")
    monkeypatch.setattr(elimination, "BATCH_CELLS", 1)
    monkeypatch.setattr(elimination, "MAX_CELLS", 1)
    with pytest.warns(DataWarning, match="sampling"):
        errors = abs(model.predict_proba(rows, "Bandwidth") - exact).to_numpy()
    assert 0 < errors.mean() < 0.015
    assert errors.max() < 0.08


@pytest.mark.parametrize("share", [0, 0.3])
def test_alarm_agrees_with_pyagrum(shared, tmp_path, share):
    gum = pytest.importorskip("pyagrum")
    source = shared / "data/networks/alarm.bif.gz"
    model = distmb.load(source)
    (tmp_path / "alarm.bif").write_bytes(gzip.decompress(source.read_bytes()))
    peer = gum.loadBN(str(tmp_path / "alarm.bif"))
    for name, family in model.families.items():  # Its reader rounds to single precision.
        np.testing.assert_allclose(peer_table(peer, name, family), family.probabilities, atol=1e-6)
        axes = [(*family.parents, name).index(v) for v in reversed(peer.cpt(name).names)]
        peer.cpt(name).fillWith(family.probabilities.transpose(axes).ravel().tolist())
    rows = blanked(model.sample(40, 1), share)
    for target in ("HYPOVOLEMIA", "VENTLUNG", "CATECHOL", "BP"):
        got = model.predict_proba(rows, target)
        for i, row in rows.drop(columns=target).iterrows():
            want = gum.getPosterior(peer, target=target, evs=row.dropna().to_dict()).toarray()
            np.testing.assert_allclose(got.loc[i], want, rtol=0, atol=1e-9)


def peer_table(peer, name, family):
    axes = list(reversed(peer.cpt(name).names))
    return peer.cpt(name).toarray().transpose([axes.index(v) for v in (*family.parents, name)])


def test_a_hub_with_a_thousand_children_does_not_underflow():
    families = {"hub": Tabular((), np.array([0.5, 0.5]))}
    table = np.array([[0.01, 0.99], [0.010001, 0.989999]])
    families |= {f"c{i}": Tabular(("hub",), table) for i in range(1000)}
    model = distmb.Model.from_families(
        [Column(n, "categorical", (0, 1)) for n in families], families
    )
    rows = pd.DataFrame(np.zeros((1, 1001), int), columns=list(families))
    want = softmax(1000 * np.log(table[:, 0]))
    np.testing.assert_allclose(model.predict_proba(rows, "hub").iloc[0], want)
    np.testing.assert_allclose(model.predict_proba(rows.assign(hub=None), "c0").sum(axis=1), 1)


def linear(sd, intercept=0.0, **slopes):
    terms = [Term((i,), np.array(w, float)[..., None]) for i, w in enumerate(slopes.values())]
    return Linear(tuple(slopes), (Term((), np.array([intercept])), *terms), sd)


def test_gaussian_answers_match_the_joint_normal():
    rng = np.random.default_rng(0)
    names = list("abcdefgh")
    weights = np.tril(rng.normal(size=(8, 8)) * (rng.random((8, 8)) < 0.5), -1)
    sds, intercepts = rng.uniform(0.5, 2, 8), rng.normal(0, 100, 8)
    families = {
        name: linear(sds[i], intercepts[i], **{names[j]: w for j, w in enumerate(weights[i]) if w})
        for i, name in enumerate(names)
    }
    model = distmb.Model.from_families([Column(name, "continuous") for name in names], families)
    mixing = np.linalg.inv(np.eye(8) - weights)
    mean, cov = mixing @ intercepts, mixing @ np.diag(sds**2) @ mixing.T
    rows = blanked(model.sample(50, 1), 0.35)
    predicted, logs = model.predict(rows, "d"), model.log_likelihood(rows)
    for i, row in enumerate(rows.to_numpy()):
        known = np.flatnonzero(~np.isnan(row))
        normal = stats.multivariate_normal(mean[known], cov[np.ix_(known, known)])
        assert logs[i] == pytest.approx(normal.logpdf(row[known]))
        known = known[known != 3]
        pull = np.linalg.solve(cov[np.ix_(known, known)], (row - mean)[known])
        assert predicted[i] == pytest.approx(mean[3] + cov[3, known] @ pull)


@pytest.fixture(scope="module")
def mixed():
    """kind -> x -> y, and x -> flag. The kinds lie so far apart that one chain would not cross."""
    families = {
        "kind": Tabular((), np.array([0.7, 0.3])),
        "x": linear(1.0, kind=[-4, 4]),
        "y": linear(3.0, x=1.0),
        "flag": Logistic(("x",), (Term((), np.zeros(2)), Term((0,), np.array([0, 0.4])))),
    }
    columns = [Column(name, "categorical", (0, 1)) for name in ("kind", "flag")]
    columns += [Column(name, "continuous") for name in "xy"]
    return distmb.Model.from_families(columns, families)


XS = np.linspace(-12, 12, 4801)


def mixed_density(y, flag):
    """The joint density over kind and a fine grid of x."""
    prior = np.array([[0.7], [0.3]]) * stats.norm.pdf(XS, np.array([[-4], [4]]))
    return prior * stats.norm.pdf(y, XS, 3) / (1 + np.exp(0.4 * XS * (-1) ** flag))


def test_mixed_answers_match_integration(mixed):
    rows = mixed.sample(60, 1)
    densities = np.array(list(map(mixed_density, rows["y"], rows["flag"])))
    given_kind = densities[np.arange(60), rows["kind"].astype(int)]
    want = given_kind @ XS / given_kind.sum(axis=1)
    np.testing.assert_allclose(mixed.predict(rows, "x"), want, atol=1e-6)

    evidence, totals = rows.assign(x=np.nan, kind=None), densities.sum(axis=(1, 2))
    want = densities[:, 1].sum(axis=1) / totals
    np.testing.assert_allclose(mixed.predict_proba(evidence, "kind")[1], want, atol=0.04)
    want = densities.sum(axis=1) @ XS / totals
    np.testing.assert_allclose(mixed.predict(evidence, "x"), want, atol=0.5)
    want = np.log(totals * (XS[1] - XS[0]))
    np.testing.assert_allclose(mixed.log_likelihood(evidence), want, atol=0.12)


def test_a_sampled_answer_does_not_depend_on_the_other_rows(mixed):
    rows = blanked(mixed.sample(30, 1), 0.4)
    together = mixed.predict_proba(rows, "kind")
    alone = pd.concat(mixed.predict_proba(rows.iloc[[i]], "kind") for i in range(len(rows)))
    pd.testing.assert_frame_equal(alone, together)


def test_samples_follow_the_model(mixed):
    model = qoe_model()
    rows = model.sample(100_000, seed=1)
    shares = pd.crosstab(rows["Connection"], rows["QoE"], normalize=True)
    np.testing.assert_allclose(shares, joint_table(model).sum(axis=tuple(range(1, 9))), atol=0.004)
    pd.testing.assert_frame_equal(model.sample(50, seed=2), model.sample(50, seed=2))
    rows = mixed.sample(50_000, seed=1)
    np.testing.assert_allclose(rows.groupby("kind")["y"].mean(), [-4, 4], atol=0.1)
    np.testing.assert_allclose(rows.groupby("kind")["y"].var(), 10, rtol=0.04)


@pytest.mark.parametrize(
    ("change", "warning"),
    [
        (lambda rows: rows.assign(Stalling="endless"), "not seen.*endless in Stalling"),
        (lambda rows: rows.drop(columns="Stalling"), "lack.*Stalling"),
        (lambda rows: rows.assign(Stalling=None).rename(columns=str.upper), None),
        (lambda rows: rows.assign(Stalling="?", QoE="anything"), None),
        (lambda rows: rows.assign(Stalling=None).drop(columns="QoE").iloc[:, ::-1], None),
    ],
)
@pytest.mark.filterwarnings("error")
def test_what_counts_as_blank(change, warning):
    model = qoe_model()
    rows = model.sample(20, 1).set_axis(range(100, 80, -1))
    want = model.predict_proba(rows.assign(Stalling=np.nan), "QoE")
    with pytest.warns(DataWarning, match=warning) if warning else nullcontext():
        pd.testing.assert_frame_equal(model.predict_proba(change(rows), "QoE"), want)
    assert want.index.equals(rows.index)


def test_a_dict_is_one_row():
    model = qoe_model()
    got = model.predict_proba(
        {"Resolution": "SD", "Stalling": "never", "Artefacts": "visible"}, "QoE"
    )
    np.testing.assert_allclose(got, [model.families["QoE"].probabilities[0, 0, 1]])


def test_no_rows_give_no_answers(mixed):
    rows = mixed.sample(0)
    assert mixed.predict_proba(rows, "kind").shape == (0, 2)
    assert mixed.predict(rows, "x").empty
    assert mixed.log_likelihood(rows).empty


def test_bad_requests_name_the_way_out(mixed):
    rows = mixed.sample(5, 1)
    with pytest.raises(ValueError, match="did you mean 'kind'"):
        mixed.predict(rows, "kinds")
    with pytest.raises(ValueError, match="continuous"):
        mixed.predict_proba(rows, "x")
    with pytest.raises(ValueError, match="none of the network's columns"):
        mixed.predict(rows.add_prefix("other_"), "x")
    with pytest.raises(ValueError, match="whole number"):
        mixed.sample(-1)


def test_sampling_agrees_with_least_squares():
    """Send rows that have an exact answer to the sampler, which must find it too."""
    families = {"a": linear(1.0), "b": linear(0.8, a=1.0), "c": linear(1.0, a=-0.5, b=0.7)}
    families |= {"d": linear(0.5, c=1.0), "e": linear(1.0, b=1.0, d=0.4)}
    model = distmb.Model.from_families([Column(name, "continuous") for name in families], families)
    rows = blanked(model.sample(100, 1), 0.4)
    query = ask(model.parameters, "b", lambda name: rows[name].to_numpy(), len(rows))
    np.testing.assert_allclose(simulate(query), solve(query), atol=0.15, rtol=0.1)


def test_a_series_is_one_row():
    model = qoe_model()
    rows = model.sample(1, seed=1)
    assert model.predict_proba(rows.iloc[0], "QoE").equals(model.predict_proba(rows, "QoE"))
