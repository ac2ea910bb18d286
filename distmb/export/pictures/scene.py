"""What a picture shows, whatever its format."""

from __future__ import annotations

import heapq
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import NamedTuple

from distmb.model.blanket import Blanket
from distmb.model.network import Network
from distmb.text import printable

# A graph past either limit is drawn in part, with half as much.
MAX_NODES = 240
MAX_EDGES = 500

FILLS = {
    "": "#eef2f7",
    "target": "#ffd166",
    "parent": "#a8d5f2",
    "child": "#b5e3b0",
    "spouse": "#e3c8f0",
    "neighbour": "#f7c9a8",
    "member": "#d5dbe3",
}


class Edge(NamedTuple):
    """`weight` is the confidence after a bootstrap, else the strength; 0 if there is neither."""

    source: str
    target: str
    directed: bool
    weight: float


@dataclass(frozen=True)
class Scene:
    """Nodes and edges to draw. Only a blanket has `roles`."""

    nodes: list[str]
    edges: list[Edge]
    measure: str = "strength"
    roles: dict[str, str] = field(default_factory=dict)
    note: str = ""

    def excerpt(self) -> Scene:
        """As much as can be read: neighbourhoods grown along their strongest edges."""
        if len(self.nodes) <= MAX_NODES and len(self.edges) <= MAX_EDGES:
            return self
        reached = dict(islice(self._grow(), MAX_NODES // 2))
        joining = set(reached.values())
        inside = [edge for edge in self.edges if edge.source in reached and edge.target in reached]
        inside.sort(key=lambda edge: (edge not in joining, -edge.weight))
        edges = inside[: MAX_EDGES // 2]
        note = (
            f"Showing {len(reached):,} of {len(self.nodes):,} variables and {len(edges):,} of "
            f"{len(self.edges):,} edges, the strongest around {label(next(iter(reached)))}."
        )
        return replace(self, nodes=sorted(reached), edges=edges, note=note.replace("\n", " "))

    def _grow(self) -> Iterator[tuple[str, Edge | None]]:
        """Each node with the edge that reaches it, from the best-connected nodes outwards."""
        links: dict[str, list[tuple[float, str, Edge | None]]] = {node: [] for node in self.nodes}
        for edge in self.edges:
            links[edge.source].append((-edge.weight, edge.target, edge))
            links[edge.target].append((-edge.weight, edge.source, edge))
        seen: set[str] = set()
        for hub in sorted(links, key=lambda n: (self.roles.get(n) != "target", -len(links[n]), n)):
            if seen and not links[hub]:
                return  # Lone variables would show nothing.
            frontier: list[tuple[float, str, Edge | None]] = [(0.0, hub, None)]
            while frontier:
                _, node, through = heapq.heappop(frontier)
                if node not in seen:
                    seen.add(node)
                    yield node, through
                    for link in links[node]:
                        heapq.heappush(frontier, link)


def scene_of(result: Network | Blanket) -> Scene:
    if isinstance(result, Blanket):
        return _blanket_scene(result)
    measure = "confidence" if "confidence" in result.edges else "strength"
    rows = result.edges[["source", "target", "directed", measure]].itertuples(index=False)
    edges = [Edge(a, b, bool(directed), _weight(weight)) for a, b, directed, weight in rows]
    return Scene(sorted(result.nodes), sorted(edges), measure)


def _blanket_scene(blanket: Blanket) -> Scene:
    target, edges = blanket.target, []
    roles = {target: "target"} | dict(blanket.table[["variable", "role"]].to_numpy().tolist())
    for name, role, strength, via in blanket.table[["variable", "role", "strength", "via"]].values:
        weight = _weight(strength)
        if children := [child for child in via if child in roles]:
            edges += [Edge(name, child, True, weight) for child in children]
        elif role == "parent":
            edges.append(Edge(name, target, True, weight))
        elif role != "spouse":
            edges.append(Edge(target, name, role == "child", weight))
    return Scene(sorted(roles), sorted(edges), roles=roles)


def label(name: str) -> str:
    """A name on at most three lines."""
    return textwrap.fill(printable(name)[:200], 32, max_lines=3, placeholder="…")


def _weight(value: float) -> float:
    return float(value) if value > 0 else 0.0  # Not a number fails the comparison too.
