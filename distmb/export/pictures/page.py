"""A scene as one HTML file that needs no network."""

import json
from pathlib import Path
from string import Template
from typing import Any

from distmb.export.pictures.drawing import FIXED, OPEN, draw, widths
from distmb.export.pictures.scene import FILLS, Scene, label
from distmb.text import printable

_HERE = Path(__file__).parent


def page(scene: Scene) -> bytes:
    """The whole graph as data, opening on the same view as a still picture."""
    number = {name: i for i, name in enumerate(scene.nodes)}
    data = {
        "names": [printable(name) for name in scene.nodes],
        "labels": [label(name) for name in scene.nodes],
        "edges": [(number[a], number[b], directed, w) for a, b, directed, w in scene.edges],
        "widths": widths(scene),
        "measure": scene.measure,
        "roles": {number[name]: role for name, role in scene.roles.items()},
        "colours": FILLS | {"fixed": FIXED, "open": OPEN},
        "overview": _overview(scene, number),
    }
    parts = {
        # With no "<" left, no name can close the script element or open a comment.
        "data": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        "library": (_HERE / "vendor" / "cytoscape.min.js").read_text("utf-8"),
        "script": (_HERE / "page.js").read_text("utf-8"),
    }
    return Template((_HERE / "page.html").read_text("utf-8")).substitute(parts).encode()


def _overview(scene: Scene, number: dict[str, int]) -> dict[str, Any]:
    """Where Graphviz puts the excerpt's nodes, and how it bends the edges between them."""
    excerpt = scene.excerpt()
    laid_out = json.loads(draw(excerpt, "json0"))
    nodes = [number[name] for name in excerpt.nodes]
    places = [_point(node["pos"]) for node in laid_out.get("objects", ())]
    index = {(number[edge.source], number[edge.target]): i for i, edge in enumerate(scene.edges)}
    bends = {
        index[nodes[e["tail"]], nodes[e["head"]]]: _bends(
            e["pos"], places[e["tail"]], places[e["head"]]
        )
        for e in laid_out.get("edges", ())
    }
    return {
        "places": {node: {"x": p.real, "y": p.imag} for node, p in zip(nodes, places, strict=True)},
        "bends": bends,
        "note": excerpt.note,
    }


def _point(text: str) -> complex:
    x, y = map(float, text.split(","))
    return complex(x, -y)


def _bends(spline: str, tail: complex, head: complex) -> tuple[list[float], list[float]]:
    """A spline's inner points as Cytoscape takes them: shares along the edge, distances from it."""
    inner = [_point(text) for text in spline.split() if text[0] != "e"][1:-1]
    relative = [(point - tail) / (head - tail or 1) for point in inner]
    return [round(z.real, 3) for z in relative], [
        round(z.imag * abs(head - tail)) for z in relative
    ]
