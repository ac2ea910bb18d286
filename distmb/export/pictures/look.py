"""How edges and variables look, and the key that explains it. Figures and the page share both.

Colour only repeats what a line, a mark or a word says, so that nothing is lost in greyscale.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from distmb.export.pictures.scene import Edge, Scene

FILLS = {
    "": "#eef2f7",
    "target": "#ffd166",
    "parent": "#a8d5f2",
    "child": "#b5e3b0",
    "spouse": "#e3c8f0",
    "neighbour": "#f7c9a8",
    "member": "#d5dbe3",
}
INK, NEGATIVE, PALE = "#34445a", "#b3361f", "#b4bcc8"
THIN, THICK = 0.8, 3.0
MINUS = "\N{MINUS SIGN}"


class Look(NamedTuple):
    """`line` is solid (with an arrow), dashed or dotted. `mark` is written on it."""

    line: str = "solid"
    width: float = 1.3
    colour: str = INK
    mark: str = ""

    @property
    def letters(self) -> int:
        """On the longest line of the mark."""
        return max(map(len, self.mark.split("\n")))


class KeyEntry(NamedTuple):
    look: Look
    meaning: str


def looks(scene: Scene) -> list[Look]:
    """One for each edge."""
    return [
        Look(_line(edge), width, NEGATIVE if edge.sign < 0 else INK, _mark(edge))
        for edge, width in zip(scene.edges, _widths(scene), strict=True)
    ]


def merge_lags(scene: Scene) -> tuple[Scene, list[Look]]:
    """One arrow for all the lagged edges of a pair, with a line of its mark for each."""
    arrows: dict[tuple[str, str, bool], tuple[Edge, Look]] = {}
    for edge, look in sorted(zip(scene.edges, looks(scene), strict=True), key=lambda p: p[0][:3]):
        pair = edge.source, edge.target, edge.lag > 0
        if pair in arrows:
            edge, earlier = arrows[pair]
            colour = look.colour if look.colour == earlier.colour else INK
            width = max(look.width, earlier.width)
            look = Look(look.line, width, colour, f"{earlier.mark}\n{look.mark}")
        arrows[pair] = edge, look
    merged = replace(scene, edges=[edge for edge, _ in arrows.values()])
    return merged, [look for _, look in arrows.values()]


def key(scene: Scene) -> list[KeyEntry]:
    """An entry for each kind of line or mark that the scene has."""
    edges = scene.edges
    lines, signs = set(map(_line, edges)), set(map(_sign, edges))
    entries = []

    def add(present: object, look: Look, meaning: str) -> None:
        if present:
            entries.append(KeyEntry(look, meaning))

    add("solid" in lines, Look(), "Direct link, from parent to child")
    add("dashed" in lines, Look("dashed"), "Direct link, direction open")
    add("dotted" in lines, Look("dotted"), "In the blanket, role unknown")
    thicker = "found in more resamples" if scene.measure == "confidence" else "stronger evidence"
    add(len(set(_widths(scene))) > 1, Look(width=THICK), f"Thicker: {thicker} ({scene.measure})")
    names_a_level = any(len(scene.orders.get(name, ())) == 2 for name in scene.nodes)
    level = " (a level after = counts as high)" if names_a_level else ""
    add("+" in signs, Look(mark="+"), "Both rise together" + level)
    opposed = "One falls as the other rises" + ("" if "+" in signs else level)
    add(MINUS in signs, Look(colour=NEGATIVE, mark=MINUS), opposed)
    add("~" in signs, Look(mark="~"), "Curved: rises in one range, falls in another")
    for edge in sorted(filter(_shares, edges), key=lambda edge: not edge.directed)[:1]:
        which = "the link / with its direction" if "/" in _shares(edge) else "the link"
        add(True, Look(mark=_shares(edge)), f"Share of resamples with {which}; all, if no number")
    if lag := min((edge.lag for edge in edges if edge.lag), default=0):
        steps = "one step" if lag == 1 else f"{lag} steps"
        add(True, Look(mark=_lag(lag)), f"The parent's value {steps} earlier, and so on")
    return entries


def share_text(share: float) -> str:
    return f"{share:.3f}".removesuffix("0")


def _line(edge: Edge) -> str:
    if edge.tie:
        return "dotted"
    return "solid" if edge.directed else "dashed"


def _widths(scene: Scene) -> list[float]:
    """Strengths span orders of magnitude, and a copy's is infinite. An unknown one is thin."""
    values = [getattr(edge, scene.measure) for edge in scene.edges]
    values = [value if value > 0 else 0.0 for value in values]
    if scene.measure == "confidence":
        shares = [max(2 * value - 1, 0) for value in values]  # A consensus starts at a half.
    else:
        heaviest = max(filter(math.isfinite, values), default=0) or 1
        shares = [math.sqrt(min(value / heaviest, 1)) for value in values]
    return [round(THIN + (THICK - THIN) * share, 1) for share in shares]


def _mark(edge: Edge) -> str:
    return " ".join(filter(None, [_sign(edge), _shares(edge), _lag(edge.lag)]))


def _sign(edge: Edge) -> str:
    if edge.sign:
        return "+" if edge.sign > 0 else MINUS
    return "~" if edge.shape and edge.shape.turns else ""


def _shares(edge: Edge) -> str:
    """An edge's confidence and an arrow's, unless every resample agreed."""
    shares = [edge.confidence, edge.direction_confidence] if edge.directed else [edge.confidence]
    shares = [share for share in shares if not math.isnan(share)]
    return "/".join(map(share_text, shares)) if min(shares, default=1) < 1 else ""


def _lag(lag: int) -> str:
    return f"t{MINUS}{lag}" if lag else ""
