"""`query`, `effect`, `explain` and `check`, and a blanket's confidences."""

import io

import numpy as np
import pandas as pd
import pytest
from curved_models import every_family

import distmb
from distmb.front.cli import run
from distmb.model.example import qoe_model


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    """Run a command line beside a model, its edges and some rows; give its table, or its error."""
    monkeypatch.chdir(tmp_path)
    model = every_family()
    model.save("model.json")
    model.edges[1:].to_csv("edges.csv", index=False)
    model.sample(1500, seed=1).to_csv("rows.csv", index=False)

    def call(line, code=0):
        assert run(line.split()) == code
        out, err = capsys.readouterr()
        return err if code else pd.read_csv(io.StringIO(out))

    return call


def test_query(command):
    table = command(
        "query model.json --target kind --given bowl=2.. --given grade=1 --given grade=3"
    )
    want = every_family().query("kind", given={"bowl": (2, None), "grade": [1, 3]})
    pd.testing.assert_frame_equal(table, want.table)
    table = command("query model.json --target x --target cost --do kind=b")
    assert table.loc[0, ["target", "mean"]].tolist() == ["x", pytest.approx(0.8, abs=0.01)]
    assert "did you mean 'bowl'" in command("query model.json --target x --given bowll=1", 2)
    assert "NAME=VALUE" in command("query model.json --target x --do kind", 2)
    rows = command("sample model.json --rows 50 --given x=..-1 --do flag=True")
    assert (rows["x"].le(-1) & rows["flag"]).all()


def test_effect(command):
    table = command("effect model.json rows.csv --cause kind --outcome x --values b a")
    assert table.loc[0, ["from", "to"]].tolist() == ["b", "a"]
    assert table.loc[0, "low"] < -1.2 < table.loc[0, "high"]
    assert len(command("effect edges.csv rows.csv --cause x --outcome flag")) == 1


def test_explain(command):
    want = every_family().explain("rows.csv")
    pd.testing.assert_frame_equal(command("explain model.json rows.csv"), want, atol=1e-4)


def test_check(command):
    assert command("check model.json rows.csv").empty
    first = command("check edges.csv rows.csv").iloc[0]
    assert (first["finding"], {first["source"], first["target"]}) == ("missing", {"kind", "x"})
    assert len(command("check model.json rows.csv --variables")) == 7


def test_a_blankets_members_get_confidences(tmp_path, capsys):
    rows = qoe_model().sample(150, seed=1)
    found = distmb.blanket(rows, "Bandwidth", bootstrap=10)
    assert found.members == distmb.blanket(rows, "Bandwidth").members
    confidence = found.table.set_index("variable")["confidence"]
    assert confidence.max() == 1
    assert 0 <= confidence.min() < 1
    again = distmb.blanket(rows[::-1], "Bandwidth", bootstrap=10, threads=1)
    pd.testing.assert_frame_equal(again.table, found.table)
    found.save(tmp_path / "blanket.json")
    pd.testing.assert_frame_equal(distmb.load(tmp_path / "blanket.json").table, found.table)
    rows.to_csv(path := tmp_path / "rows.csv", index=False)
    assert run(["blanket", str(path), "--target", "QoE", "--bootstrap", "3"]) == 0
    assert capsys.readouterr().out.startswith("target,variable,role,confidence\n")


def test_a_blanket_with_lags_gets_confidences():
    a, b, c = np.random.default_rng(0).normal(size=(3, 600))
    rows = pd.DataFrame({"a": a, "b": b + np.roll(a, 1), "c": c})
    table = distmb.blanket(rows, "b", lags=1, bootstrap=3).table
    assert table[["variable", "confidence"]].to_numpy().tolist() == [["a", 1.0]]
