"""Columns whose names are not text, or are typed loosely."""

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


def test_lists_of_edges_and_labels_may_pad_names_and_decompose_accents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = np.random.default_rng(0).normal(size=(300, 2))
    frame = pd.DataFrame(steps.cumsum(axis=1), columns=["x", "caf\u00e9 noir"])
    typed = " cafe\u0301\u00a0noir "
    net = distmb.Network.from_edges([("x ", typed)], frame)
    assert list(net.dag.edges) == [tuple(frame)]
    (tmp_path / "l.csv").write_text(f"Codebook\n\nname, label\n{typed}, Coffee\n", "utf-8")
    net.save("file.svg", labels="l.csv")
    net.save("dict.svg", labels={frame.columns[1]: "Coffee"})
    assert (tmp_path / "file.svg").read_bytes() == (tmp_path / "dict.svg").read_bytes()
