"""Where a scene's variables and edges go. A place is a complex number: x + yj, in points."""

from __future__ import annotations

import json
import math
import textwrap
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

import networkx as nx

from distmb.export.pictures import dot, graphviz, layers
from distmb.export.pictures.layers import Band
from distmb.export.pictures.look import Look
from distmb.export.pictures.scene import Edge, Scene
from distmb.text import printable

# Past these, layers are too wide to read or cross too many edges to lay out quickly.
MAX_LAYER = 80
MAX_SPAN = 600

LETTER = 7  # a generous guess at a letter's width
TITLE_LETTERS = 14
ROW_HEIGHT = 75  # without Graphviz
GOLDEN_RATIO = 0.618


class Box(NamedTuple):
    centre: complex
    size: complex

    @classmethod
    def around(cls, places: Iterable[complex]) -> Box:
        xs, ys = zip(*((place.real, place.imag) for place in places), strict=True)
        first, last = complex(min(xs), min(ys)), complex(max(xs), max(ys))
        return cls((first + last) / 2, last - first)

    @property
    def corners(self) -> tuple[complex, complex]:
        return self.centre - self.size / 2, self.centre + self.size / 2

    @property
    def outline(self) -> list[complex]:
        """Clockwise from the upper left."""
        first, last = self.corners
        return [first, complex(last.real, first.imag), last, complex(first.real, last.imag)]


class Route(NamedTuple):
    """Cubic Bézier pieces from source to target, and the tip of the arrow if there is one."""

    points: list[complex]
    tip: complex | None = None
    beside: complex | None = None  # the place of a loop's mark


class Frame(NamedTuple):
    """A tier's strip, which has room on the left for its title."""

    title: str
    box: Box


class Layout(NamedTuple):
    """`routes` follow the scene's edges."""

    boxes: dict[str, Box]
    routes: list[Route]
    frames: list[Frame]


def lay_out(scene: Scene, looks: list[Look]) -> Layout:
    """Tiers as rows; else layers, with parents first, where they can be read; else springs."""
    number = {name: i for i, name in enumerate(scene.nodes)}
    bands = layers.bands(scene)
    rows = [row for band in bands for row in band.rows]
    rows = rows or list(nx.topological_generations(layers.downward(scene)))
    depth = {name: i for i, row in enumerate(rows) for name in row}
    # Inches between the boxes of a tier. Loops and parallel edges are as wide as this too.
    gap = 0.45 if any(edge.lag for edge in scene.edges) else 0.13
    if bands:
        engine, lines = "dot", _fixed_rows(rows, number, gap)
    else:
        engine, lines = _free_rows(scene, depth, max((k.letters for k in looks), default=0))
    lines += [f"{i} [{dot.box(scene, name)}]" for name, i in number.items()]
    # Graphviz would break a loop wherever it liked, so an edge that runs up is given in reverse.
    runs_up = [depth[edge.source] > depth[edge.target] for edge in scene.edges]
    spring = 2.2 + max(scene.degrees.values(), default=0) / 50
    for i, (edge, look) in enumerate(zip(scene.edges, looks, strict=True)):
        tail, head = number[edge.source], number[edge.target]
        ends = f"{head} -> {tail}" if runs_up[i] else f"{tail} -> {head}"
        arrow = ("back" if runs_up[i] else "forward") if edge.directed else "none"
        room = _room(edge, look, depth[edge.source] == depth[edge.target], gap, spring)
        lines.append(f"{ends} [id={i} dir={arrow} penwidth={look.width} {room}]")

    answer = json.loads(graphviz.run(dot.digraph(lines), engine, "json0"))
    nodes = {item["name"]: item for item in answer.get("objects", ())}
    splines = {item.get("id"): item for item in answer.get("edges", ())}
    boxes = {name: _box(nodes[str(i)]) for name, i in number.items()}
    routes = [_route(splines[str(i)], reverse) for i, reverse in enumerate(runs_up)]
    return Layout(boxes, routes, _frames(bands, boxes, routes))


def lay_out_plainly(scene: Scene) -> Layout:
    """Without Graphviz: rows, each variable near its links above, and straight edges."""
    graph, bands = layers.downward(scene), layers.bands(scene)
    rows = [row for band in bands for row in band.rows] or layers.rows(graph, scene.nodes)
    boxes: dict[str, Box] = {}

    def pull(name: str) -> float:
        return fmean(
            [boxes[v].centre.real for v in nx.all_neighbors(graph, name) if v in boxes] or [0]
        )

    sizes = {name: _text_size(scene.box_text(name)) for name in scene.nodes}
    slot = 20 + max((size.real for size in sizes.values()), default=0)
    width = max(slot * max(map(len, rows), default=0), ROW_HEIGHT * len(rows))
    for depth, row in enumerate(rows):
        # No two rows start alike, so that an edge past a row seldom runs through a box.
        start = (0.5 + depth * GOLDEN_RATIO) % 1
        for i, name in enumerate(sorted(row, key=pull)):
            centre = complex((start + i) * width / len(row), ROW_HEIGHT * depth)
            boxes[name] = Box(centre, sizes[name])
    ends = [(boxes[edge.source].centre, boxes[edge.target].centre) for edge in scene.edges]
    routes = [Route([tail, tail, head, head]) for tail, head in ends]
    return Layout(boxes, routes, _frames(bands, boxes, routes))


def _room(edge: Edge, look: Look, is_flat: bool, gap: float, spring: float) -> str:
    """The attributes that say how much room an edge needs."""
    if edge.source == edge.target:  # A mark would cover a loop, so it goes beside it.
        return f'label={dot.quoted(look.mark)} fontname="{dot.FONT}" fontsize=13'
    if is_flat:  # Along a row, a length is counted in gaps.
        return f"minlen={math.ceil((0.55 + 0.065 * look.letters) / gap)}"
    # A strong edge is a short spring, so that clusters show.
    return f"len={spring / math.sqrt(look.width):.2f}"


def _fixed_rows(rows: list[list[str]], number: dict[str, int], gap: float) -> list[str]:
    """A chain of unseen nodes keeps the rows in order."""
    lines = [f"graph [nodesep={gap} ranksep=0.7 nslimit=5 mclimit=0.5]"]
    for i, row in enumerate(rows):
        lines.append(f"row{i} [shape=point style=invis width=0 height=0]")
        lines.append(f"{{rank=same row{i} {' '.join(str(number[name]) for name in row)}}}")
    return lines + [f"row{a} -> row{b} [style=invis]" for a, b in pairwise(range(len(rows)))]


def _free_rows(scene: Scene, depth: dict[str, int], letters: int) -> tuple[str, list[str]]:
    """Graphviz's engine and its settings. `letters` is the length of the longest mark."""
    widths = Counter(depth[name] for name in scene.degrees)
    widest = max(widths.values(), default=0)
    span = sum(abs(depth[edge.target] - depth[edge.source]) for edge in scene.edges)
    if widest > MAX_LAYER or span > MAX_SPAN:
        return "neato", ['graph [pack=8 overlap=vpsc sep="+12" maxiter=200]']
    # Names are wide, so they stack better than they queue. Long marks need room.
    direction = "LR" if widest > 7 else "TB"
    apart = 0.18 + 0.04 * letters * (direction == "TB")
    gap = max(0.55 + 0.03 * letters, 0.2 * widest / max(len(widths), 1))
    spacing = f"nodesep={apart:.2f} ranksep={gap:.2f}"
    return "dot", [f"graph [pack=8 rankdir={direction} {spacing} nslimit=20]"]


def _box(node: dict[str, str]) -> Box:
    size = complex(float(node["width"]), float(node["height"])) * dot.INCH
    return Box(dot.read_point(node["pos"]), size)


def _route(edge: dict[str, str], reverse: bool) -> Route:
    """An arrow's tip comes first, as "e,x,y" or "s,x,y"."""
    texts = edge["pos"].split()
    tip = dot.read_point(texts.pop(0)[2:]) if texts[0][0] in "es" else None
    points = list(map(dot.read_point, texts))
    beside = dot.read_point(edge["lp"]) if "lp" in edge else None
    return Route(points[::-1] if reverse else points, tip, beside)


def _text_size(text: str) -> complex:
    lines = text.split("\n")
    return complex(16 + LETTER * max(map(len, lines)), 10 + 14 * len(lines))


def _frames(bands: list[Band], boxes: dict[str, Box], routes: list[Route]) -> list[Frame]:
    if not bands:
        return []
    corners = [corner for box in boxes.values() for corner in box.corners]
    corners += [place for route in routes for place in route.points]
    corners += [route.beside + 3 * LETTER for route in routes if route.beside is not None]
    first, last = Box.around(corners).corners
    titles = [
        textwrap.fill(printable(band.title), TITLE_LETTERS, max_lines=3, placeholder="…")
        for band in bands
    ]
    left, right = first.real - max(_text_size(t).real for t in titles) - 8, last.real + 12
    frames = []
    for title, band in zip(titles, bands, strict=True):
        own = Box.around(c for row in band.rows for name in row for c in boxes[name].corners)
        centre = complex((left + right) / 2, own.centre.imag)
        frames.append(Frame(title, Box(centre, complex(right - left, own.size.imag + 36))))
    return frames
