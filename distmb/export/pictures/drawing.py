"""A scene as a still picture."""

import math
import re
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from html import escape

from distmb.export.pictures import graphviz
from distmb.export.pictures.scene import FILLS, Scene, label
from distmb.text import printable

FONT = "Arial,Liberation Sans,Helvetica,sans-serif"
FIXED, OPEN = "#44546a", "#d9731a"

# Past these, layers are too wide to read or cross too many edges to lay out quickly.
MAX_LAYER = 80
MAX_SPAN = 600


def draw(scene: Scene, format: str) -> bytes:
    """The scene in one of Graphviz's formats. Nodes are numbered in the scene's order."""
    engine, layout = _layout(scene)
    number = {name: i for i, name in enumerate(scene.nodes)}
    lines = [
        layout,
        f'graph [pad=0.2 pack=8 outputorder=edgesfirst fontname="{FONT}" fontsize=11]',
        f'graph [fontcolor="#5a6675" label={_quoted(_caption(scene))}]',
        'graph [dpi=144 size="40,40"]' if format == "png" else "",
        f'node [shape=box style="rounded,filled" color="#8795a8" fontname="{FONT}" fontsize=12]',
        'node [height=0.32 width=0.4 margin="0.12,0.05"]',
        f'edge [color="{FIXED}" arrowsize=0.65]',
    ]
    for name, i in number.items():
        fill = FILLS[scene.roles.get(name, "")]
        lines.append(f'{i} [label={_quoted(label(name))} fillcolor="{fill}"]')
    for (source, target, directed, _), width in zip(scene.edges, widths(scene), strict=True):
        look = "" if directed else f'dir=none style=dashed color="{OPEN}"'
        lines.append(f"{number[source]} -> {number[target]} [penwidth={width} {look}]")
    picture = graphviz.run("\n".join(["digraph network {", *lines, "}"]), engine, format)
    return _with_names(picture.decode(), scene.nodes).encode() if format == "svg" else picture


def widths(scene: Scene) -> list[float]:
    """Each edge's thickness. Strengths span orders of magnitude, and a copy's is infinite."""
    shares = [edge.weight for edge in scene.edges]
    if scene.measure == "strength":
        heaviest = max(filter(math.isfinite, shares), default=0) or 1
        shares = [math.sqrt(min(weight / heaviest, 1)) for weight in shares]
    return [round(0.8 + 1.6 * share, 1) for share in shares]


def _with_names(svg: str, nodes: list[str]) -> str:
    """Put whole names in place of numbers in the titles, which show under the pointer."""

    def title(match: re.Match[str]) -> str:
        names = (escape(printable(nodes[int(i)])) for i in match.groups() if i)
        return f"<title>{' to '.join(names)}</title>"

    return re.sub(r"<title>(\d+)(?:&#45;&gt;(\d+))?</title>", title, svg)


def _layout(scene: Scene) -> tuple[str, str]:
    """Layers, with causes before effects, where they can be read; else springs."""
    depth = _depths(scene)
    widest = max(Counter(depth.values()).values(), default=0)
    span = sum(abs(depth[edge.target] - depth[edge.source]) for edge in scene.edges)
    if widest > MAX_LAYER or span > MAX_SPAN:
        degrees = Counter(node for edge in scene.edges for node in edge[:2])
        length = 1.4 + max(degrees.values()) / 30
        return "neato", f'graph [overlap=vpsc sep="+8" maxiter=200] edge [len={length:.2f}]'
    direction = (
        "LR" if widest > 7 else "TB"
    )  # Names are wide, so they stack better than they queue.
    gap = max(0.45, 0.15 * widest / (max(depth.values(), default=0) + 1))
    return "dot", f"graph [rankdir={direction} nodesep=0.18 ranksep={gap:.2f} nslimit=20]"


def _depths(scene: Scene) -> dict[str, int]:
    """The longest path down to each node that has an edge."""
    parents = defaultdict(list)
    for edge in scene.edges:
        parents[edge.target].append(edge.source)
    depth: dict[str, int] = {}
    for node in TopologicalSorter(parents).static_order():
        depth[node] = max((depth[parent] + 1 for parent in parents[node]), default=0)
    return depth


def _caption(scene: Scene) -> str:
    lines = [scene.note]
    if len({edge.weight for edge in scene.edges}) > 1:
        lines.append(f"Thickness: {scene.measure}.")
    if "member" in scene.roles.values():
        lines.append("Dashed: in the blanket, role unknown.")
    elif not all(edge.directed for edge in scene.edges):
        lines.append("Dashed: direction open.")
    return "\n" + " ".join(filter(None, lines))


def _quoted(text: str) -> str:
    """Graphviz reads backslash escapes and HTML entities, and 14.1 can crash on an empty line."""
    lines = escape(text).replace("\\", "\\\\").split("\n")
    return '"' + "\\n".join(line or " " for line in lines) + '"'
