"""A scene as a still picture. Everything has its place by now, and Graphviz only paints it."""

from __future__ import annotations

import re
import textwrap
from html import escape

from distmb.export.pictures import dot, graphviz
from distmb.export.pictures.layout import Box, Layout, Route, lay_out
from distmb.export.pictures.look import INK, Look, key, merge_lags
from distmb.export.pictures.marks import mark_size, place_marks
from distmb.export.pictures.scene import Scene
from distmb.text import printable

STRIP = "#f1f1ee"
LINE = 16  # the height of a line of the key
KEY_LETTER = 5.0  # a letter's width in the key
ARROW = 8
_BARE = 'shape=plaintext style=""'


def figure(scene: Scene, format: str) -> bytes:
    """The scene as "svg", "png" or "pdf"."""
    merged, looks = merge_lags(scene)
    layout, canvas = lay_out(merged, looks), _Canvas()
    for frame in layout.frames:
        canvas.node(frame.box, f"class=tier {_BARE} label={dot.quoted(frame.title, dot.LEFT)}")
    _draw_graph(canvas, merged, looks, layout)
    whole = Box.around([*canvas.extent, *(p for route in layout.routes for p in route.points)])
    first, last = whole.corners
    width = max(whole.size.real, 320)
    _draw_key(canvas, scene, complex(first.real, last.imag + 14), width)
    if title := scene.heading:
        lines = textwrap.wrap(title, int(width / 8)) or [""]
        canvas.text(first - 1j * (19 * len(lines) + 12), lines, 16, "black")

    _, upper_right, _, lower_left = Box.around([*canvas.extent, first, last]).outline
    strips = " ".join(_strip(frame.box) for frame in layout.frames)
    settings = [
        f'graph [bb="{dot.point(lower_left)},{dot.point(upper_right)}" notranslate=true]',
        f'graph [margin=0 pad=0.15 outputorder=edgesfirst _background="{strips}"]',
        'graph [dpi=144 size="40,40"]' if format == "png" else "",
    ]
    source = dot.digraph([*settings, *canvas.lines])
    picture = graphviz.run(source, "nop2", format)
    if format == "svg":
        return _with_titles(picture.decode(), canvas.titles | {"graph0": title}).encode()
    return picture


class _Canvas:
    """Lines of DOT, each of which puts something at a fixed place.

    `titles` has what shows under the pointer, by id, and `extent` the corners of all nodes.
    """

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.titles: dict[str, str] = {}
        self.extent: list[complex] = []

    def node(self, box: Box, attributes: str, title: str = "") -> str:
        name, size = self._new_id(title), box.size / dot.INCH
        place = f'pos="{dot.point(box.centre)}" width={size.real:.3f} height={size.imag:.3f}'
        self.lines.append(f"{name} [id={name} {place} fixedsize=true {attributes}]")
        self.extent += box.corners
        return name

    def edge(self, ends: list[str], route: Route, look: Look, kind: str, title: str = "") -> None:
        spline = " ".join(map(dot.point, route.points))
        tip = "" if route.tip is None else f"e,{dot.point(route.tip)} "
        self.lines.append(
            f'{ends[0]} -> {ends[1]} [id={self._new_id(title)} class="{kind}" pos="{tip}{spline}" '
            f"dir={'forward' if tip else 'none'} style={look.line} penwidth={look.width} "
            f'color="{look.colour}"]'
        )

    def mark(self, box: Box, look: Look, kind: str, title: str = "") -> None:
        """In a ring, or a minus would pass for a dash of its line."""
        ring = f'color="{look.colour}" fillcolor=white penwidth=0.6 margin=0'
        form = "shape=circle fontsize=12" if len(look.mark) == 1 else "fontsize=9"
        text = f'label={dot.quoted(look.mark)} fontcolor="{look.colour}"'
        self.node(box, f"class={kind} {ring} {form} {text}", title)

    def text(self, corner: complex, lines: list[str], size: int, colour: str = INK) -> None:
        """From this top left corner."""
        extent = complex(0.53 * size * max(map(len, lines)), (size + 4) * len(lines))
        label = dot.quoted("\n".join(lines), dot.LEFT)
        style = f'{_BARE} margin=0 fontsize={size} fontcolor="{colour}"'
        self.node(Box(corner + extent / 2, extent), f"class=words {style} label={label}")

    def _new_id(self, title: str) -> str:
        self.titles[name := f"part{len(self.titles)}"] = title
        return name


def _strip(box: Box) -> str:
    """A filled rectangle in Graphviz's xdot language, which alone can paint behind edges."""
    corners = " ".join(dot.point(corner).replace(",", " ") for corner in box.outline)
    return f"c 7 -{STRIP} C 7 -{STRIP} P 4 {corners}"


def _draw_graph(canvas: _Canvas, scene: Scene, looks: list[Look], layout: Layout) -> None:
    ids = {name: canvas.node(box, dot.box(scene, name), name) for name, box in layout.boxes.items()}
    marks = place_marks(layout, [look.mark for look in looks])
    for i, (edge, look) in enumerate(zip(scene.edges, looks, strict=True)):
        title = f"{edge.source} to {edge.target}" + (", lagged" if edge.lag else "")
        canvas.edge([ids[edge.source], ids[edge.target]], layout.routes[i], look, "", title)
        if i in marks:
            canvas.mark(marks[i], look, "mark", title)


def _draw_key(canvas: _Canvas, scene: Scene, corner: complex, width: float) -> None:
    """In as many columns as fit, and then the notes."""
    entries = key(scene)
    sample = 32 + max((mark_size(entry.look.mark).real for entry in entries), default=0)
    column = sample + 24 + KEY_LETTER * max((len(entry.meaning) for entry in entries), default=0)
    rows = -(-len(entries) // max(int(width / column), 1))
    for i, (look, meaning) in enumerate(entries):
        start = corner + complex(i // rows * column, i % rows * LINE + 7)
        anchor = canvas.node(Box(start, 1 + 1j), 'class=key style=invis label=""')
        tip = start + sample if look.line == "solid" else None
        end = start + sample - (0 if tip is None else ARROW + look.width)
        canvas.edge([anchor, anchor], Route([start, start, end, end], tip), look, "key")
        if look.mark:
            canvas.mark(Box((start + end) / 2, mark_size(look.mark)), look, "key")
        canvas.text(start + sample + 8 - 7j, [meaning], 10)
    notes = [line for note in scene.notes for line in textwrap.wrap(note, max(int(width / 5), 110))]
    if notes:
        canvas.text(corner + 1j * (rows * LINE + 4), notes, 10)


def _with_titles(svg: str, titles: dict[str, str]) -> str:
    """Put whole names in place of ids in the titles, which show under the pointer."""

    def retitle(match: re.Match[str]) -> str:
        title = escape(printable(titles.get(match[2], "")))
        return match[1] + (f"\n<title>{title}</title>" if title else "")

    svg = re.sub(r"<!-- part.*?-->\n", "", svg)
    return re.sub(r'(<g id="(\w+)"[^>]*>)\n<title>[^<]*</title>', retitle, svg)
