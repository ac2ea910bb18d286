"""Columns whose names are not text."""

import numpy as np
import pandas as pd
import pytest

import distmb
from distmb.front.cli import run


@pytest.fixture(params=[[0, 1, 2], [("u", "a"), ("u", "b"), ("v", "c")]], ids=["numbers", "tuples"])
def frame(request):
    steps = np.random.default_rng(0).normal(size=(300, 3))
    return pd.DataFrame(steps.cumsum(axis=1), columns=pd.Index(request.param))


def test_they_serve_in_knowledge_queries_and_pictures(frame, tmp_path):
    a, b, c = frame.columns
    knowledge = distmb.Knowledge(required=[(a, b)], tiers=[[b], [c]])
    model = distmb.learn(frame, knowledge=knowledge).fit(frame)
    assert set(model.cpdag.edges) == {(a, b), (b, c)}
    assert model.query(b, given={a: 2.0}).mean == pytest.approx(2, abs=0.3)
    model.save(tmp_path / "one.svg", around=a)
    model.save(tmp_path / "list.svg", around=[a])
    assert (tmp_path / "one.svg").read_bytes() == (tmp_path / "list.svg").read_bytes()


def test_a_saved_blanket_gives_them_back(frame, tmp_path):
    a, b, c = frame.columns
    for blanket in distmb.blanket(frame, b), distmb.learn(frame).blanket(b):
        blanket.save(tmp_path / "b.json")
        loaded = distmb.load(tmp_path / "b.json")
        assert (loaded.target, set(loaded.members)) == (b, {a, c})


def test_compare_reads_a_saved_network(frame, tmp_path, capsys):
    distmb.learn(frame).save(path := tmp_path / "n.json")
    assert run(["compare", str(path), str(path)]) == 0
    assert capsys.readouterr().out.splitlines()[1].startswith("0,")
