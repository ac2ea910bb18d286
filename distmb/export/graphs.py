"""GraphML and DOT. A node's id is its column's name."""

from __future__ import annotations

import io
import re
import sys
import warnings
from typing import Any
from urllib.parse import quote

import networkx as nx

from distmb.data.messages import DataWarning, listing
from distmb.model.network import Network
from distmb.text import printable

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# DOT cannot say a backslash before a quote, a line's end or the closing quote.
_NOT_DOT = re.compile(r'[\x00-\x1f]|\\("|\Z)')


def to_graphml(network: Network) -> bytes:
    nx.write_graphml_xml(_with_ids(network, _NOT_XML, "GraphML"), stream := io.BytesIO())
    return stream.getvalue()


def to_dot(network: Network) -> bytes:
    graph = _with_ids(network, _NOT_DOT, "DOT")
    lines = []
    for name, (node, data) in zip(network.nodes, graph.nodes(data=True), strict=True):
        # A label, unlike an id, is searched for escapes and entities.
        label = printable(name).replace("\\", "\\\\").replace("&", "&amp;")
        lines.append(f"  {_quoted(node)} {_attributes(data | {'label': label})};")
    for source, target, data in graph.edges(data=True):
        look = {} if data["directed"] else {"dir": "none", "style": "dashed"}
        lines.append(f"  {_quoted(source)} -> {_quoted(target)} {_attributes(data | look)};")
    return "\n".join(["digraph {", *lines, "}", ""]).encode()


def _with_ids(network: Network, forbidden: re.Pattern[str], format: str) -> nx.DiGraph:
    """A copy of the graph without NaNs, and with names that the format cannot hold encoded."""
    ids, taken = {}, set(network.nodes)
    for name in filter(forbidden.search, network.nodes):
        ids[name] = quote(name, safe="")
        while ids[name] in taken:
            ids[name] = quote(ids[name], safe="")
        taken.add(ids[name])
    if ids:
        message = f"{format} cannot hold some names, so they are percent-encoded: {listing([*ids])}"
        warnings.warn(message, DataWarning, stacklevel=5)
    graph = nx.relabel_nodes(network.dag, ids)
    for *_, data in graph.edges(data=True):
        for key in [key for key, value in data.items() if value != value]:
            del data[key]
        if "strength" in data:  # Readers disagree on how to spell infinity.
            data["strength"] = min(data["strength"], sys.float_info.max)
    return graph


def _attributes(data: dict[str, Any]) -> str:
    texts = {key: str(v).lower() if isinstance(v, bool) else str(v) for key, v in data.items()}
    return "[" + ", ".join(f"{key}={_quoted(text)}" for key, text in texts.items()) + "]"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'
