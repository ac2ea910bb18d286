"""GraphML and DOT, as other programs need them."""

from xml.etree import ElementTree

import networkx as nx
import pygraphviz
from pictured import LAWN, SERIES, network

GRAPHML = "{http://graphml.graphdrawing.org/xmlns}"


def test_graphml_spells_booleans_as_its_schema_does(tmp_path):
    LAWN.save(tmp_path / "n.graphml")
    root = ElementTree.parse(tmp_path / "n.graphml")
    flags = {
        key.get("id") for key in root.iter(f"{GRAPHML}key") if key.get("attr.type") == "boolean"
    }
    assert flags == {"directed", "untested"}
    assert {d.text for d in root.iter(f"{GRAPHML}data") if d.get("key") in flags} == {
        "true",
        "false",
    }


def test_graphml_nodes_have_a_name_and_a_label(tmp_path):
    network([("a <&> b", "two\r\nlines")]).save(tmp_path / "n.graphml")
    nodes = nx.read_graphml(tmp_path / "n.graphml").nodes
    assert [(node, nodes[node]["name"], nodes[node]["label"]) for node in nodes] == [
        ("a <&> b", "a <&> b", "a <&> b"),
        ("two\r\nlines", "two\r\nlines", "two\\r\\nlines"),
    ]


def test_graph_files_hold_every_lagged_edge(tmp_path):
    wanted = sorted(SERIES.edges[["source", "target", "lag"]].itertuples(index=False, name=None))
    SERIES.save(tmp_path / "n.graphml")
    assert sorted(nx.read_graphml(tmp_path / "n.graphml").edges(data="lag")) == wanted
    SERIES.save(tmp_path / "n.dot")
    graph = pygraphviz.AGraph(str(tmp_path / "n.dot"))
    assert sorted((*edge, int(edge.attr["lag"])) for edge in graph.edges()) == wanted
