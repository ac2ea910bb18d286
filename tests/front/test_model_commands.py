"""`sample`, `predict` and `crossval`, and fitting the real tables."""

import io

import numpy as np
import pandas as pd
import pytest

import distmb
from distmb.data.files.read import read_table
from distmb.export.formats import read_edges
from distmb.front.cli import run
from distmb.front.crossval import cross_validate
from distmb.model.example import qoe_model

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command line beside qoe.bif and qoe.csv; give its table, or its error."""
    monkeypatch.chdir(tmp_path)
    qoe_model().save("qoe.bif")
    qoe_model().sample(1500, seed=1).to_csv("qoe.csv", index=False)

    def call(line, code=0):
        assert run(line.split()) == code
        out, err = capsys.readouterr()
        return err if code else pd.read_csv(io.StringIO(out)) if out else None

    return call


def test_sample_prints_the_models_rows(command):
    want = pd.read_csv("qoe.csv")
    pd.testing.assert_frame_equal(command("sample qoe.bif --rows 1500 --seed 1"), want)
    for name in ("rows.parquet", "rows.csv.gz"):
        command(f"sample qoe --rows 1500 --seed 1 -o {name}")
        assert read_table(name).to_numpy().tolist() == want.to_numpy().tolist()


def test_a_random_network_comes_with_its_edges(command):
    rows = command("sample rand30 --rows 5000 --edges true.csv")
    true, learned = (
        set(map(frozenset, edges[["source", "target"]].to_numpy()))
        for edges in (read_edges("true.csv"), distmb.learn(rows).edges)
    )
    assert rows.shape == (5000, 30)
    assert len(true ^ learned) <= 0.1 * len(true)


def test_predict_gives_a_line_for_each_row(command):
    want = qoe_model().predict_proba("qoe.csv", "QoE")
    got = command("predict qoe.bif qoe.csv --target QoE --probabilities")
    assert list(got) == ["QoE", *(f"P(QoE={level})" for level in range(1, 6))]
    np.testing.assert_allclose(got.iloc[:, 1:], want)
    assert got["QoE"].tolist() == want.idxmax(axis=1).tolist()
    assert command("predict qoe.bif qoe.csv --target QoE").equals(got[["QoE"]])


def test_crossval_comes_near_the_true_networks_accuracy(command):
    got = command("crossval qoe.csv --target QoE --folds 3").set_index("fold")
    rows = pd.read_csv("qoe.csv")
    best = (qoe_model().predict(rows, "QoE") == rows["QoE"]).mean()
    assert got["rows"].to_dict() == {"1": 500, "2": 500, "3": 500, "mean": 1500}
    assert got.loc["mean", "accuracy"] == pytest.approx(best, abs=0.04)


def test_crossval_depends_on_neither_order_nor_place():
    rows = qoe_model().sample(600, seed=1)
    rows["QoE"] = rows["QoE"].mask(rows.index < 30)
    options = {"folds": 3, "algorithm": "ibn-mb"}
    want = cross_validate(rows, "QoE", threads=1, **options)
    assert want["rows"].sum() == 570
    assert cross_validate(rows.iloc[::-1, ::-1], "QoE", threads=2, **options).equals(want)
    assert cross_validate(rows, "QoE", workers=1, **options).equals(want)


def test_crossval_does_not_learn_from_the_rows_it_scores():
    noise = pd.DataFrame(np.random.default_rng(0).integers(0, 4, (800, 6))).add_prefix("c")
    memory = distmb.Knowledge(required=[(f"c{i}", "c0") for i in range(1, 6)])
    assert cross_validate(noise, "c0", folds=4, knowledge=memory)["accuracy"].mean() < 0.35


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("sample alarm", "rand1000"),
        ("sample none.bif", "none.bif"),
        ("sample rand0", "from 1"),
        ("sample qoe --rows 99999999999", "fewer"),
        ("sample qoe -o rows.svg", ".parquet"),
        ("sample qoe.bif --edges qoe.bif", "also an input"),
        ("predict qoe.bif qoe.csv --target qoe", "did you mean 'QoE'"),
        ("predict qoe.bif qoe.csv --target QoE -o qoe.csv", "also an input"),
        ("crossval qoe.csv --target QoE --folds 2000", "folds"),
        ("crossval qoe.csv --target QoE --algorithm ibn", "did you mean"),
        ("crossval qoe.csv --target QoE --types QoE=continuous", "QoE=categorical"),
    ],
)
def test_bad_input_names_its_cause(command, line, cause):
    assert cause in command(line, code=2)


@pytest.mark.parametrize(
    ("file", "target"),
    [
        ("ames-housing.csv.gz", "SalePrice"),
        ("myocardial-infarction.tsv.gz", "C124"),
        ("sachs-continuous.tsv.gz", "mek"),
        ("splice.csv.gz", "Class"),
    ],
)
def test_real_tables_fit_predict_and_reload(shared, tmp_path, file, target):
    frame = read_table(shared / "data/real" / file).iloc[::3]
    distmb.learn(frame, algorithm="ibn-mb").fit(frame).save(tmp_path / "model.json")
    model = distmb.load(tmp_path / "model.json")
    rows = frame.sample(100, random_state=0)
    predicted, true = model.predict(rows, target), rows[target]
    if predicted.dtype.kind == "f":
        assert ((predicted - true) ** 2).mean() < 0.5 * true.var()
    else:
        assert (predicted == true).mean() >= true.value_counts(normalize=True).max() - 0.02
    assert np.isfinite(model.log_likelihood(rows[:3])).all()
    assert list(model.sample(5)) == list(frame)


@pytest.mark.parametrize("option", [{"checkpoint": "folder"}, {"test": lambda *_: 0.5}])
def test_crossval_refuses_what_folds_cannot_share(option):
    with pytest.raises(ValueError, match="cannot use"):
        cross_validate(qoe_model().sample(100, seed=1), "QoE", **option)
