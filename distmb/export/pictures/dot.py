"""The pieces of the DOT language that laying out and drawing share."""

from __future__ import annotations

import math
from html import escape

from distmb.export.pictures.look import FILLS, share_text
from distmb.export.pictures.scene import Scene

FONT = "Arial,Liberation Sans,Helvetica,sans-serif"
INCH = 72  # Places are in points, and sizes in inches.
CENTRED, LEFT = "\\n", "\\l"  # the ends of a line of text


def digraph(lines: list[str]) -> str:
    defaults = [
        f'node [shape=box style="rounded,filled" color="#8795a8" fontname="{FONT}" fontsize=12]',
        'node [height=0.32 width=0.4 margin="0.12,0.05"]',
        "edge [arrowsize=0.65]",
    ]
    return "\n".join(["digraph network {", *defaults, *lines, "}"])


def box(scene: Scene, name: str) -> str:
    """A variable's attributes. In a blanket, its role is written under its name."""
    text, role = scene.box_text(name), scene.role(name)
    if name in scene.members and not math.isnan(confidence := scene.members[name].confidence):
        text += f"\n({role}, {share_text(confidence)})"
    elif role:
        text += f"\n({role})"
    if name in scene.focus:
        return f'label={quoted(text)} fillcolor="{FILLS["target"]}" color=black penwidth=2'
    return f'label={quoted(text)} fillcolor="{FILLS[role]}"'


def quoted(text: str, end: str = CENTRED) -> str:
    """Graphviz reads backslash escapes and HTML entities, and 14.1 can crash on an empty line."""
    lines = escape(text).replace("\\", "\\\\").split("\n")
    return '"' + "".join((line or " ") + end for line in lines) + '"'


def point(place: complex) -> str:
    return f"{place.real:.2f},{-place.imag:.2f}"


def read_point(text: str) -> complex:
    """Graphviz counts upwards; layouts count down, as screens do."""
    x, y = map(float, text.split(","))
    return complex(x, -y)
