"""A scene as one HTML file that needs no network. Its markup, style and scripts are in web/."""

from __future__ import annotations

import json
import math
from html import escape
from pathlib import Path
from string import Template
from typing import Any

from distmb.data.files import spreadsheet
from distmb.data.messages import warn
from distmb.export.pictures import graphviz
from distmb.export.pictures.layout import Box, Layout, Route, lay_out, lay_out_plainly
from distmb.export.pictures.look import FILLS, PALE, key, looks
from distmb.export.pictures.marks import place_marks
from distmb.export.pictures.scene import Edge, Scene
from distmb.text import printable

_HERE = Path(__file__).parent
# In this order, since each uses those before it.
_SCRIPTS = ("graph", "words", "picture", "panel", "search", "download", "page")


def page(scene: Scene, opening: Scene, at_least: float | None) -> bytes:
    """The whole scene as data, with the part that the page opens on."""
    number = {name: i for i, name in enumerate(scene.nodes)}
    names = [printable(name) for name in scene.nodes]
    data = {
        "title": _title(scene),
        "rows": scene.rows,
        "notes": scene.notes,
        "names": names,
        "cells": list(map(spreadsheet.escape, names)),
        "labels": list(map(scene.label, scene.nodes)),
        "boxTexts": list(map(scene.box_text, scene.nodes)),
        "setAside": {
            number[n]: printable(why) for n, why in scene.set_aside.items() if n in number
        },
        "orders": {number[name]: levels for name, levels in scene.orders.items()},
        "edges": _edges(scene, number),
        "measure": scene.measure,
        "atLeast": at_least,
        "key": [look._asdict() | {"meaning": meaning} for look, meaning in key(scene)],
        "colours": FILLS | {"pale": PALE},
    }
    if scene.target is None:
        data["overview"] = _overview(scene, opening, number)
    else:
        data["blanket"] = {
            "target": number[scene.target],
            "members": _members(scene, opening, number),
        }
    web = _HERE / "web"
    parts = {
        "title": escape(_title(scene)),
        # With no "<" left, no name can close the script element or open a comment.
        "data": json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
        "style": (web / "page.css").read_text("utf-8"),
        "library": (_HERE / "vendor" / "cytoscape.min.js").read_text("utf-8"),
        "script": "\n".join((web / f"{name}.js").read_text("utf-8") for name in _SCRIPTS),
    }
    return Template((web / "page.html").read_text("utf-8")).substitute(parts).encode()


def _title(scene: Scene) -> str:
    """Unless one is given, a network is named after its best-connected variables."""
    if scene.title or scene.target is not None:
        return scene.heading
    hubs = sorted(scene.nodes, key=lambda name: -scene.degrees[name])[:3]
    others = len(scene.nodes) - len(hubs)
    return f"Network of {', '.join(map(scene.short_label, hubs))}" + (
        f" and {others:,} more" if others else ""
    )


def _edges(scene: Scene, number: dict[str, int]) -> dict[str, list[Any]]:
    """A list for each field, which is far smaller than a record for each edge."""
    fields: dict[str, list[Any]] = {}
    for edge, look in zip(scene.edges, looks(scene), strict=True):
        record = edge._asdict() | look._asdict() | {"level": scene.level(edge)}
        record |= {"source": number[edge.source], "target": number[edge.target]}
        record["shape"] = edge.shape and edge.shape._asdict()
        for name, value in record.items():
            fields.setdefault(name, []).append(value)
    return {name: values for name, values in fields.items() if not all(map(_is_blank, values))}


def _is_blank(value: Any) -> bool:
    return value is None or value is False or (isinstance(value, float) and math.isnan(value))


def _members(scene: Scene, opening: Scene, number: dict[str, int]) -> list[dict[str, Any]]:
    drawn = set(opening.nodes)
    return [
        member._asdict()
        | {"node": number[name], "via": [number[v] for v in member.via if v in number]}
        | {"leftOut": name not in drawn}
        for name, member in scene.members.items()
    ]


def _overview(scene: Scene, opening: Scene, number: dict[str, int]) -> dict[str, Any]:
    """Where the opening view's nodes go, and how the edges between them bend."""
    layout = _layout(opening)
    index = {(edge.source, edge.target, edge.lag): i for i, edge in enumerate(scene.edges)}
    marks = place_marks(layout, [look.mark for look in looks(opening)])
    courses = {
        index[edge.source, edge.target, edge.lag]: _course(edge, route, marks.get(i), layout)
        for i, (edge, route) in enumerate(zip(opening.edges, layout.routes, strict=True))
    }
    return {
        "places": {number[name]: _place(box) for name, box in layout.boxes.items()},
        "courses": courses,
        "frames": [{"title": title, **_place(box)} for title, box in layout.frames],
        "focus": [number[name] for name in opening.focus],
        "notes": opening.notes[len(scene.notes) :],
    }


def _layout(opening: Scene) -> Layout:
    try:
        return lay_out(opening, looks(opening))
    except graphviz.Unavailable as error:
        message = f"the page has a plainer layout, for want of Graphviz. {error.remedy}"
        warn(message)
        return lay_out_plainly(opening)


def _place(box: Box) -> dict[str, int]:
    x, y, width, height = box.centre.real, box.centre.imag, box.size.real, box.size.imag
    return {"x": round(x), "y": round(y), "width": round(width), "height": round(height)}


def _course(edge: Edge, route: Route, mark: Box | None, layout: Layout) -> dict[str, Any]:
    """A route for Cytoscape: its inner points are shares along the edge and distances from it."""
    tail, head = layout.boxes[edge.source].centre, layout.boxes[edge.target].centre
    if edge.source == edge.target:
        is_on_right = route.beside is not None and route.beside.real > tail.real + 1
        return {"side": "90deg"} if is_on_right else {}
    if route.points[0] == route.points[1]:  # A straight line of the plain layout.
        return {}
    relative = [(point - tail) / (head - tail) for point in route.points[1:-1]]
    course: dict[str, Any] = {
        "shares": [round(z.real, 3) for z in relative],
        "distances": [round(z.imag * abs(head - tail)) for z in relative],
    }
    if mark:
        course |= {"markAtSource": True, "offset": round(abs(mark.centre - route.points[0]))}
    return course
