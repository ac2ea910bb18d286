"""Every format keeps what it should, and other tools read it."""

import csv
import io
import json
import shutil
import subprocess
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import distmb
from distmb.data.files.spreadsheet import escape, unescape
from distmb.data.messages import DataWarning
from distmb.data.table import Column
from distmb.export.formats import read_edges, write_csv
from distmb.model.example import qoe_model
from distmb.model.stats import Stats
from distmb.parameters.families import Tabular

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")

VERSION_1 = Path(__file__).with_name("version1.json")
NAMES = [
    *("1st Flr SF", "très bon", "tres_bon", "=1+1", "</script>", 'say "hi"', "back\\", "a,b"),
    *("table", "my_variable", "probability_of", "default_rate", "a.b-c", "NA", "R&amp;D", "中文"),
]
LEVELS = [
    ("(1, 20]", "(20, 40]"),
    (-1, 0, 1),
    (False, True),
    (0.5, 1.5),
    ("+", "-", "=x"),
    ("2", "5more", "table"),
    ("très bon", "None"),
    ("stable", "variable_rate", "e1"),
]


@pytest.fixture(scope="module")
def awkward():
    """A chain over awkward names and levels, a node without edges, and one set aside."""
    rng = np.random.default_rng(0)
    columns = [Column(name, "categorical", LEVELS[i % len(LEVELS)]) for i, name in enumerate(NAMES)]
    columns.append(Column("alone", "ordinal", (1, 2, 3)))
    families = {}
    for i, column in enumerate(columns):
        parents = columns[max(i - 2, 0) : i] if column.name != "alone" else []
        table = rng.dirichlet([0.3] * len(column.levels), [len(p.levels) for p in parents])
        families[column.name] = Tabular(tuple(p.name for p in parents), table)
    model = distmb.Model.from_families([*columns, Column("id", "ignored", reason="id")], families)
    model.edges["strength"] = rng.random(len(model.edges))
    model.edges["confidence"] = model.edges["direction_confidence"] = 0.75
    model.edges.loc[0, "directed"] = False
    model.stats = Stats(
        tests=np.int64(7), untestable=(("id", "alone"),), phases={"p": {"tasks": 1}}
    )
    model.settings = {"alpha": 0.05, "missing": ["-99"]}
    return model


def test_json_holds_everything(awkward, tmp_path):
    awkward.save(tmp_path / "model.json")
    loaded = distmb.load(tmp_path / "model.json")
    pd.testing.assert_frame_equal(loaded.edges, awkward.edges)
    assert repr(loaded.columns) == repr(awkward.columns)  # True is not 1.
    assert (loaded.stats, loaded.settings) == (awkward.stats, awkward.settings)
    pd.testing.assert_frame_equal(loaded.sample(200, 1), awkward.sample(200, 1))


def test_json_gives_back_a_network_or_a_blanket(awkward, tmp_path):
    distmb.Network.from_arcs(awkward.columns, []).save(tmp_path / "net.json")
    network = distmb.load(tmp_path / "net.json")
    assert type(network) is distmb.Network
    assert (network.nodes, len(network.edges)) == (awkward.nodes, 0)
    blanket = qoe_model().blanket("Bandwidth")
    blanket.save(tmp_path / "blanket.json")
    pd.testing.assert_frame_equal(distmb.load(tmp_path / "blanket.json").table, blanket.table)


def test_an_infinite_strength_survives(tmp_path):
    model = qoe_model()
    model.edges.loc[0, "strength"] = np.inf
    model.save(tmp_path / "net.json")
    pd.testing.assert_frame_equal(distmb.load(tmp_path / "net.json").edges, model.edges)


def test_version_1_still_opens(tmp_path):
    model = distmb.load(VERSION_1)
    rows = pd.DataFrame({"sky": ["clear"], "wet": [True], "heat": [23.0], "swim": ["yes"]})
    want = np.log(0.6 * (1 + 2 * 0.5) / (10 + 2) / (1 + np.exp(10 - 0.5 * 23)))
    want += -0.5 * ((23 - 25) / 2) ** 2 - np.log(2 * np.sqrt(2 * np.pi))
    assert model.log_likelihood(rows)[0] == pytest.approx(want)
    model.save(tmp_path / "again.json")
    assert distmb.load(tmp_path / "again.json").log_likelihood(rows)[0] == pytest.approx(want)


def test_a_newer_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / "new.json").write_text(json.dumps({"format": "distmb", "version": 99, "x": 1}))
    with pytest.raises(ValueError, match=r"version 99.*upgrade"):
        distmb.load(tmp_path / "new.json")


def test_csv_holds_the_edges(awkward, tmp_path):
    with pytest.warns(DataWarning, match="'alone', 'id'"):
        awkward.save(tmp_path / "edges.csv")
    pd.testing.assert_frame_equal(read_edges(tmp_path / "edges.csv"), awkward.edges)
    assert "\n'=1+1," in (tmp_path / "edges.csv").read_text("utf-8")


@given(st.lists(st.text("'=+-@1.e\t\r\n\", a", min_size=1), min_size=1))
def test_cells_stay_text_reversibly(cells):
    write_csv(pd.DataFrame({cells[0]: cells}), stream := io.StringIO(newline=""))
    written = [row[0] for row in csv.reader(io.StringIO(stream.getvalue(), newline=""))]
    assert list(map(unescape, written)) == [cells[0], *cells]
    assert all(cell[0] not in "=+-@\t\r" or float(cell) <= 0 for cell in written)


@pytest.mark.parametrize("cell", ["age", "a-b", "-3", "-0.5", "-1e-9", "'quoted'", -2])
def test_ordinary_cells_are_untouched(cell):
    assert escape(cell) == cell


def test_a_model_reads_its_own_guarded_sample(awkward, tmp_path):
    rows = awkward.sample(100, 1)
    with (tmp_path / "rows.csv").open("w", encoding="utf-8", newline="") as stream:
        write_csv(rows, stream)
    got = awkward.log_likelihood(tmp_path / "rows.csv")
    np.testing.assert_allclose(got, awkward.log_likelihood(rows))


def test_graphml_keeps_nodes_and_attributes(awkward, tmp_path):
    awkward.save(tmp_path / "net.graphml")
    graph = nx.read_graphml(tmp_path / "net.graphml")
    assert dict(graph.nodes(data="kind")) == dict(awkward.dag.nodes(data="kind"))
    assert dict(graph.edges) == dict(awkward.dag.edges)


def test_graphviz_reads_the_dot_file(awkward, tmp_path):
    import pygraphviz

    with pytest.warns(DataWarning, match="percent-encoded.*back"):
        awkward.save(tmp_path / "net.dot")
    graph = pygraphviz.AGraph(str(tmp_path / "net.dot"))
    want = nx.relabel_nodes(awkward.dag, {"back\\": "back%5C"})
    assert set(graph.nodes()) == set(want)
    assert set(graph.edges()) == set(want.edges)
    assert [edge for edge in graph.edges() if edge.attr["dir"] == "none"] == [tuple(NAMES[:2])]


@pytest.fixture(scope="module")
def exported(awkward, tmp_path_factory):
    """The BIF file, and for each name in it, the parents' names and the table."""
    path = tmp_path_factory.mktemp("bif") / "net.bif"
    with pytest.warns(DataWarning, match="restores"):
        awkward.save(path)
    lines = path.read_text("ascii").splitlines()
    words = [line.split()[1] for line in lines if line.startswith("variable ")]
    word = dict(zip(awkward.nodes, words, strict=True))
    families = awkward.families.items()
    return path, {word[n]: ([word[p] for p in f.parents], f.probabilities) for n, f in families}


def test_bif_restores_names_and_levels(awkward, exported):
    loaded = distmb.load(exported[0])
    assert repr(loaded.columns) == repr(awkward.columns)
    pd.testing.assert_frame_equal(loaded.sample(200, 1), awkward.sample(200, 1))


def test_pyagrum_reads_the_bif(awkward, exported):
    peer = pytest.importorskip("pyagrum").loadBN(str(exported[0]))
    assert peer.size() == len(awkward.nodes)
    for name, (parents, table) in exported[1].items():
        axes = list(reversed(peer.cpt(name).names))
        got = peer.cpt(name).toarray().transpose([axes.index(v) for v in (*parents, name)])
        np.testing.assert_allclose(got, table, atol=1e-7)  # It reads single precision.


def test_pgmpy_reads_the_bif(awkward, exported):
    peer = pytest.importorskip("pgmpy.readwrite").BIFReader(str(exported[0])).get_model()
    assert len(peer) == len(awkward.nodes)
    for name, (parents, table) in exported[1].items():
        assert peer.get_cpds(name).variables == [name, *parents]
        np.testing.assert_allclose(np.moveaxis(peer.get_cpds(name).values, 0, -1), table)


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R with bnlearn")
def test_bnlearn_reads_the_bif(awkward, exported):
    script = """
        if (!requireNamespace("bnlearn", quietly = TRUE)) quit(status = 3)
        for (node in bnlearn::read.bif(commandArgs(TRUE)))
            cat(node$node, sprintf("%.17g", node$prob), "\\n")"""
    run = subprocess.run(["Rscript", "-e", script, exported[0]], capture_output=True, text=True)
    if run.returncode == 3:
        pytest.skip("needs bnlearn")
    got = {name: rest for name, *rest in map(str.split, run.stdout.splitlines())}
    assert len(got) == len(awkward.nodes), run.stderr
    for name, (_, table) in exported[1].items():
        want = np.moveaxis(table, -1, 0).ravel("F")
        np.testing.assert_allclose(np.array(got[name], float), want)


@pytest.mark.parametrize("name", ["child", "hailfinder", "hepar2", "pigs"])
def test_reference_networks_load(shared, yardstick, name):
    model, want = distmb.load(shared / f"data/networks/{name}.bif.gz"), yardstick.load(name)
    assert set(model.dag.edges) == set(want.dag.edges)
    for column in model.columns:
        assert list(column.levels) == want.states[column.name]
        table = model.families[column.name].probabilities
        np.testing.assert_allclose(table.reshape(-1, len(column.levels)), want.tables[column.name])


def test_the_older_bif_dialect_loads(tmp_path):
    (tmp_path / "old.bif").write_text(
        """// Quoted names, no commas, and tables in one piece.
        network "Old" { property "note; with {marks}"; }
        variable "rain fall" { type discrete[2] { "yes" "no" }; property position = (1, 2); }
        variable "wet" { /* a
        comment */ type discrete[2] { "yes" "no" }; }
        variable slip { type discrete[2] { yes, no }; }
        probability ( "rain fall" ) { table 0.2 0.8; }
        probability ( "wet" "rain fall" ) { table 0.9 0.3 0.1 0.7; }
        probability ( slip | wet ) { default 0, 1; (yes) .5, .5; }"""
    )
    families = distmb.load(tmp_path / "old.bif").families
    assert families["wet"].parents == ("rain fall",)
    np.testing.assert_allclose(families["wet"].probabilities, [[0.9, 0.1], [0.3, 0.7]])
    np.testing.assert_allclose(families["slip"].probabilities, [[0.5, 0.5], [0, 1]])


def test_a_failed_save_leaves_the_old_file(awkward, tmp_path, monkeypatch):
    (path := tmp_path / "net.bif").write_text("old")
    with pytest.raises(ValueError, match="only categorical"):
        distmb.load(VERSION_1).save(path)
    with pytest.raises(ValueError, match="fit them first"):
        distmb.Network.from_arcs(awkward.columns, []).save(path)

    def full_disk(_):
        raise OSError("no space left")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="no space"):
        awkward.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(("name", "cause"), [("a.txt", "must end in"), ("no/a.csv", "no folder")])
def test_a_bad_output_is_refused(awkward, tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause):
        awkward.save(tmp_path / name)


@pytest.mark.parametrize("delimiter", ",;\t| ")
def test_an_edge_list_may_have_any_usual_delimiter(tmp_path, delimiter):
    rows = [["From", "To", "strength"], ["01", "NA", "1,5"], ["a;b", "c,d", "2"]]
    with (tmp_path / "edges.csv").open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(rows)
    edges = read_edges(tmp_path / "edges.csv")
    assert edges.to_numpy().tolist() == [["01", "NA", 1.5, True], ["a;b", "c,d", 2, True]]
