"""What a picture shows, whatever its format."""

from __future__ import annotations

import math
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from distmb.data.table import Column
from distmb.export.pictures.options import Options, Tier, numbered
from distmb.export.pictures.shapes import Shape, shapes_of
from distmb.model.blanket import Blanket
from distmb.model.network import Model, Network
from distmb.text import printable

LETTERS = 32  # on a line of a box


class Edge(NamedTuple):
    """A row of `edges`. A number that the result does not hold is NaN.

    Numbers are rounded here as they will be shown, so that a filter acts on what the reader sees.
    A `tie` is no edge of a graph: it joins a blanket's target to a member that has none.
    """

    source: str
    target: str
    lag: int = 0
    directed: bool = False
    strength: float = math.nan
    confidence: float = math.nan
    direction_confidence: float = math.nan
    effect: float = math.nan
    rows: float = math.nan
    sign: int = 0
    untested: bool = False
    required: bool = False
    tie: bool = False
    shape: Shape | None = None


class Member(NamedTuple):
    """A row of a blanket's `table`."""

    role: str
    strength: float
    confidence: float
    via: tuple[str, ...]


@dataclass(frozen=True)
class Scene:
    """Nodes and edges to draw.

    Attributes
    ----------
    measure : str
        What thickness and filters follow: "confidence" after a bootstrap, else "strength".
    focus : list of str
        The variables that the picture is about.
    target, members
        Those of a blanket.
    orders : dict
        For a variable whose levels are words, and which has an edge with a sign: low to high.
    set_aside : dict
        The reason for each column that took no part in the search.
    notes : tuple of str
        What the reader must know is left out.
    """

    nodes: list[str]
    edges: list[Edge]
    measure: str = "strength"
    title: str = ""
    labels: dict[str, str] = field(default_factory=dict)
    tiers: list[Tier] = field(default_factory=list)
    focus: list[str] = field(default_factory=list)
    target: str | None = None
    members: dict[str, Member] = field(default_factory=dict)
    orders: dict[str, tuple[str, ...]] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)
    rows: int = 0
    notes: tuple[str, ...] = ()

    def label(self, name: str) -> str:
        return printable(self.labels.get(name, name))

    def short_label(self, name: str) -> str:
        return _wrapped(self.label(name), 3).replace("\n", " ")

    def box_text(self, name: str) -> str:
        """Of two levels, it names the one that a sign refers to: "high" sorts before "low"."""
        text = _wrapped(self.label(name), 3)
        if len(levels := self.orders.get(name, ())) == 2:
            text += "\n" + _wrapped(f"= {levels[1]}", 1)
        return text

    @property
    def heading(self) -> str:
        if self.title or self.target is None:
            return self.title
        return f"Markov blanket of {self.short_label(self.target)}"

    @cached_property
    def degrees(self) -> Counter[str]:
        """The number of edges of each variable that has any."""
        return Counter(name for edge in self.edges for name in (edge.source, edge.target))

    def role(self, name: str) -> str:
        if name == self.target:
            return "target"
        return self.members[name].role if name in self.members else ""

    def level(self, edge: Edge) -> float:
        """The highest filter that an edge passes. One that is required or not measured stays."""
        value = getattr(edge, self.measure)
        return math.inf if edge.required or math.isnan(value) else value


def scene_of(result: Network | Blanket, options: Options) -> Scene:
    is_blanket, has_confidence = isinstance(result, Blanket), "confidence" in result.edges
    target, members, tiers = None, {}, options.tiers
    if isinstance(result, Blanket):
        target, members = result.target, _members(result)
        nodes, edges = [target, *members], _edges(result, result.required, {})
        edges += _ties(target, members, edges)
    else:
        shapes = shapes_of(result) if isinstance(result, Model) else {}
        nodes, edges = result.nodes, _edges(result, result.settings.get("required", ()), shapes)
        options.warn_of_unused_labels(nodes)
        if tiers is None:
            tiers = numbered(result.settings.get("tiers", ()))
    options.check(nodes, has_confidence, is_whole=not is_blanket)
    cut_short = "A time limit ended the search early, so this result is incomplete."
    return Scene(
        nodes=sorted(nodes),
        edges=sorted(edges, key=lambda edge: (edge.source, edge.target, edge.lag)),
        measure="confidence" if has_confidence else "strength",
        title=printable(options.title),
        labels=options.labels_of(nodes),
        tiers=tiers or [],
        focus=options.around or ([] if target is None else [target]),
        target=target,
        members=members,
        orders=_orders(result.columns, edges),
        set_aside={c.name: c.reason for c in result.columns if c.kind == "ignored"},
        rows=result.stats.rows,
        notes=(cut_short,) if result.stats.partial else (),
    )


def _edges(
    result: Network | Blanket,
    required: Iterable[Sequence[str]],
    shapes: Mapping[tuple[str, str, int], Shape],
) -> list[Edge]:
    required_arcs = {(source, target, 0) for source, target in required}
    edges = []
    for row in result.edges.to_dict("records"):
        arc, effect = (row["source"], row["target"], row.get("lag", 0)), _number(row, "effect")
        edges.append(
            Edge(
                *arc,
                directed=bool(row["directed"]),
                strength=_strength(row),
                confidence=_share(row, "confidence"),
                direction_confidence=_share(row, "direction_confidence"),
                effect=round(effect, 3),
                rows=_number(row, "rows"),
                sign=(effect > 0) - (effect < 0),
                untested=bool(row.get("untested")),
                required=arc in required_arcs,
                shape=shapes.get(arc),
            )
        )
    return edges


def _members(blanket: Blanket) -> dict[str, Member]:
    return {
        row["variable"]: Member(row["role"], _strength(row), _share(row, "confidence"), row["via"])
        for row in blanket.table.to_dict("records")
    }


def _ties(target: str, members: dict[str, Member], edges: list[Edge]) -> list[Edge]:
    joined = {edge.source for edge in edges} | {edge.target for edge in edges}
    return [
        Edge(target, name, strength=member.strength, tie=True)
        for name, member in members.items()
        if name not in joined
    ]


def _orders(columns: Sequence[Column], edges: list[Edge]) -> dict[str, tuple[str, ...]]:
    signed = {name for edge in edges if edge.sign for name in (edge.source, edge.target)}
    return {
        column.name: tuple(map(printable, column.levels))
        for column in columns
        if column.name in signed and any(isinstance(level, str) for level in column.levels)
    }


def _wrapped(text: str, lines: int) -> str:
    if len(text) <= LETTERS:
        return text
    return textwrap.fill(text[:200], LETTERS, max_lines=lines, placeholder="…")


def _number(row: Mapping[str, Any], column: str) -> float:
    return float(row.get(column, math.nan))


def _strength(row: Mapping[str, Any]) -> float:
    return round(_number(row, "strength"), 1)


def _share(row: Mapping[str, Any], column: str) -> float:
    """Rounded down, so that no share reads as reaching a threshold that it misses."""
    thousandths = round(1000 * _number(row, column), 6)  # 1000 * 0.57 is just below 570.
    return thousandths // 1 / 1000
