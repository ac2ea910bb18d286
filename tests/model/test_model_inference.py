"""Posteriors and likelihoods, against enumeration, closed forms and pyAgrum."""

import gzip
import tracemalloc
from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from curved_models import constant, curved, every_family, linear, model_of
from scipy import stats
from scipy.special import softmax

import distmb
from distmb.data.messages import DataWarning
from distmb.data.table import Column
from distmb.model.example import qoe_model, random_model
from distmb.model.inference import elimination, engine, posterior
from distmb.parameters.families import Logistic, Tabular, draw
from distmb.parameters.noise import Gaussian
from distmb.parameters.terms import Term


def blanked(frame, share, seed=0):
    return frame.mask(np.random.default_rng(seed).random(frame.shape) < share)


@pytest.fixture
def only_sampling(monkeypatch):
    """Call it to switch off the exact methods for hidden numbers."""

    def switch_off():
        for method in "mix_gaussians", "mix_integrals":
            monkeypatch.setattr(engine, method, lambda *_: iter(()))

    return switch_off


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
    monkeypatch.setattr(posterior, "ROW_EFFORT", posterior.ROW_EFFORT._replace(table_cells=1))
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
    np.testing.assert_allclose(mixed.predict_proba(evidence, "kind")[1], want, atol=1e-6)
    want = densities.sum(axis=1) @ XS / totals
    np.testing.assert_allclose(mixed.predict(evidence, "x"), want, atol=1e-6)
    want = np.log(totals * (XS[1] - XS[0]))
    np.testing.assert_allclose(mixed.log_likelihood(evidence), want, atol=1e-6)


@pytest.mark.parametrize("target", ["kind", "x", "visits"])
def test_an_answer_does_not_depend_on_the_other_rows(target):
    model = every_family()
    rows = blanked(model.sample(25, 1), 0.4)
    predict = model.predict_proba if target == "kind" else model.predict
    alone = pd.concat(predict(rows.iloc[[i]], target) for i in range(len(rows)))
    np.testing.assert_allclose(alone, predict(rows, target), atol=1e-9)


@pytest.mark.parametrize("share", [0, 0.4])
def test_every_family_matches_weighted_samples(share):
    """The reference draws each row's blanks from their families, 20,000 times."""
    model, rng = every_family(), np.random.default_rng(0)
    rows = blanked(model.sample(12, 1), share)
    cells = rows.apply(lambda c: c.cat.codes.where(c.notna()) if c.dtype == "category" else c)

    def weighted(row):
        values, logs = {}, np.zeros(20_000)
        for name, family in model.families.items():
            parents = [values[parent] for parent in family.parents]
            if np.isnan(row[name]):
                values[name] = draw(family, parents, rng.random(len(logs)))
            else:
                values[name] = np.array(row[name], int if model.parameters.sizes[name] else float)
                logs += family.log_density(values[name], parents)
        return values, np.exp(logs)

    want = [np.log(weighted(row)[1].mean()) for _, row in cells.iterrows()]
    np.testing.assert_allclose(model.log_likelihood(rows), want, atol=0.15)
    for target, size in model.parameters.sizes.items():
        draws = [weighted(row) for _, row in cells.assign(**{target: np.nan}).iterrows()]
        want = [np.average(values[target], weights=weights) for values, weights in draws]
        if size:
            got = model.predict_proba(rows, target) @ np.arange(size)
        else:
            got = model.predict(rows, target)
        np.testing.assert_allclose(got, want, atol=0.12, rtol=0.03, err_msg=target)


@pytest.mark.parametrize("sd", [0.1, 1e-3, 1e-5])
def test_both_narrow_peaks_of_a_posterior_are_found(sd):
    """y is |x|, so x is y or -y, in the ratio of their densities."""
    model = model_of({"x": linear(1.0, 0.3), "y": curved(Gaussian(sd), x=abs)})
    rows = pd.DataFrame({"y": np.linspace(0.7, 2.5, 9)})
    spread = np.hypot(1, sd)
    right, left = (stats.norm.pdf(side * rows["y"], 0.3, spread) for side in (1, -1))
    peak = (rows["y"] * (right - left) / (right + left) + 0.3 * sd**2) / spread**2
    np.testing.assert_allclose(model.predict(rows.assign(x=None), "x"), peak, atol=0.03)
    got = model.log_likelihood(rows.assign(x=None))
    np.testing.assert_allclose(got, np.log(right + left), atol=0.02)


def test_memory_does_not_grow_as_levels_by_rows():
    levels, count = 2000, 6000
    slopes = Term((0,), np.linspace(-1, 1, levels))
    families = {"x": linear(1.0), "town": Logistic(("x",), (constant(*[0] * levels), slopes))}
    families["y"] = linear(1.0, town=np.linspace(0, 3, levels))
    model = model_of(families, town=tuple(range(levels)))
    rows = model.sample(count, 1)
    rows.loc[::10, "town"] = None
    model.log_likelihood(rows[:11])  # Imports are not measured.
    tracemalloc.start()
    model.predict(rows, "town"), model.log_likelihood(rows)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * levels * count / 2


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


def test_sampling_agrees_with_least_squares(only_sampling):
    """Send rows that have an exact answer to the sampler, which must find it too."""
    families = {"a": linear(1.0), "b": linear(0.8, a=1.0), "c": linear(1.0, a=-0.5, b=0.7)}
    families |= {"d": linear(0.5, c=1.0), "e": linear(1.0, b=1.0, d=0.4)}
    model = distmb.Model.from_families([Column(name, "continuous") for name in families], families)
    rows = blanked(model.sample(100, 1), 0.4)
    exact = model.predict(rows, "b"), model.log_likelihood(rows)
    only_sampling()
    assert 0 < abs(model.predict(rows, "b") - exact[0]).max() < 0.15
    assert 0 < abs(model.log_likelihood(rows) - exact[1]).mean() < 0.03


def test_a_series_is_one_row():
    model = qoe_model()
    rows = model.sample(1, seed=1)
    assert model.predict_proba(rows.iloc[0], "QoE").equals(model.predict_proba(rows, "QoE"))
