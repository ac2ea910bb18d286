"""GraphML and DOT, written from the rows of `edges`. A node's id is its column's name."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from distmb.data.messages import listing, warn
from distmb.model.network import Network
from distmb.text import printable

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
# DOT cannot say a backslash before a quote, a line's end or the closing quote.
_NOT_DOT = re.compile(r'[\x00-\x1f]|\\("|\Z)')
_GRAPHML_TYPES = {"b": "boolean", "i": "long", "f": "double"}  # by the kind of a column's dtype


def to_graphml(network: Network) -> bytes:
    """igraph and Cytoscape show a node's `name`, and Gephi its `label`.

    networkx's writer will not do: it spells booleans True and False, which GraphML does not allow.
    """
    ids = _ids(network, _NOT_XML, "GraphML")
    root = Element("graphml", xmlns="http://graphml.graphdrawing.org/xmlns")
    keys = [("node", name, "string") for name in ("name", "label", "kind")]
    for name, dtype in network.edges.dtypes.drop(["source", "target"]).items():
        keys.append(("edge", name, _GRAPHML_TYPES.get(dtype.kind, "string")))
    for owner, name, kind in keys:
        SubElement(root, "key", {"id": name, "for": owner, "attr.name": name, "attr.type": kind})

    graph = SubElement(root, "graph", edgedefault="directed")
    for column in network.columns:
        values = {"name": ids[column.name], "label": printable(column.name), "kind": column.kind}
        _add_data(SubElement(graph, "node", id=ids[column.name]), values)
    for source, target, values in _edges(network, ids):
        _add_data(SubElement(graph, "edge", source=source, target=target), values)
    indent(root)
    # A reader would turn a bare carriage return into a line feed.
    return tostring(root, "utf-8", xml_declaration=True).replace(b"\r", b"&#13;") + b"\n"


def to_dot(network: Network) -> bytes:
    ids, lines = _ids(network, _NOT_DOT, "DOT"), []
    for column in network.columns:
        # A label, unlike an id, is searched for escapes and entities.
        label = printable(column.name).replace("\\", "\\\\").replace("&", "&amp;")
        attributes = _attributes({"kind": column.kind, "label": label})
        lines.append(f"  {_quoted(ids[column.name])} {attributes};")
    for source, target, values in _edges(network, ids):
        look = {} if values["directed"] else {"dir": "none", "style": "dashed"}
        if (lag := values.get("lag")) is not None:  # A key tells apart the edges of one pair.
            look |= {"key": str(lag), "label": f"t-{lag}" if lag else ""}
        lines.append(f"  {_quoted(source)} -> {_quoted(target)} {_attributes(values | look)};")
    return "\n".join(["digraph {", *lines, "}", ""]).encode()


def _ids(network: Network, forbidden: re.Pattern[str], format: str) -> dict[str, str]:
    """Each column's id. A name that the format cannot hold is encoded."""
    ids, taken = {}, set(network.nodes)
    for name in filter(forbidden.search, network.nodes):
        ids[name] = quote(name, safe="")
        while ids[name] in taken:
            ids[name] = quote(ids[name], safe="")
        taken.add(ids[name])
    if ids:
        message = f"{format} cannot hold some names, so they are percent-encoded: {listing([*ids])}"
        warn(message)
    return {name: ids.get(name, name) for name in network.nodes}


def _edges(network: Network, ids: dict[str, str]) -> Iterator[tuple[str, str, dict[str, Any]]]:
    """Each edge's ends, and those of its values that are not blank."""
    for row in network.edges.to_dict("records"):
        values = {name: value for name, value in row.items() if value == value}
        if "strength" in values:  # Readers disagree on how to spell infinity.
            values["strength"] = min(values["strength"], sys.float_info.max)
        yield ids[values.pop("source")], ids[values.pop("target")], values


def _add_data(element: Element, values: dict[str, Any]) -> None:
    for name, value in values.items():
        SubElement(element, "data", key=name).text = _text(value)


def _attributes(values: dict[str, Any]) -> str:
    return "[" + ", ".join(f"{name}={_quoted(_text(v))}" for name, v in values.items()) + "]"


def _text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '\\"') + '"'
