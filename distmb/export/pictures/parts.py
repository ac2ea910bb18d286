"""Parts of a scene: those that the user chooses, and as much as can be read."""

from __future__ import annotations

import heapq
import math
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import islice

from distmb.data.messages import plural
from distmb.export.pictures.options import Options
from distmb.export.pictures.scene import Edge, Scene

# A graph past either limit is drawn in part, with half as much.
MAX_NODES = 240
MAX_EDGES = 500


def chosen_part(scene: Scene, options: Options) -> Scene:
    """The edges among the variables in `only`, and the edges of those in `around`."""
    if options.only is None and options.around is None:
        return scene if scene.target is None else _without_side_edges(scene)
    only, centres = set(options.only or ()), set(options.around or ())
    edges = [
        edge
        for edge in scene.edges
        if {edge.source, edge.target} <= only or {edge.source, edge.target} & centres
    ]
    names = only | centres | _ends(edges)
    note = f"A part of the whole: {len(names):,} of {plural(len(scene.nodes), 'variable')}."
    if others := len(_among(scene, names)) - len(edges):
        note += f" Left out: {plural(others, 'further link')} among them."
    focus = [name for name in scene.focus if name in names]
    return replace(scene, nodes=sorted(names), edges=edges, focus=focus, notes=(*scene.notes, note))


def _without_side_edges(blanket: Scene) -> Scene:
    """Only the edges that make a variable a member. The others would hide them."""
    edges = [
        edge
        for edge in blanket.edges
        if blanket.target in (edge.source, edge.target) or blanket.role(edge.source) == "spouse"
    ]
    if others := len(blanket.edges) - len(edges):
        note = f"Left out: {plural(others, 'further link')} among the members."
        return replace(blanket, edges=edges, notes=(*blanket.notes, note))
    return blanket


def strong_part(scene: Scene, at_least: float | None) -> Scene:
    """Without the weaker edges, nor the variables that had no others."""
    edges = [edge for edge in scene.edges if at_least is None or scene.level(edge) >= at_least]
    if len(edges) == len(scene.edges):
        return scene
    cut_off = _ends(scene.edges) - _ends(edges) - set(scene.focus)
    note = f"Left out: {plural(len(scene.edges) - len(edges), 'link')} of {scene.measure} below "
    note += f"{at_least:g}" + (f", and {plural(len(cut_off), 'variable')}." if cut_off else ".")
    nodes = [name for name in scene.nodes if name not in cut_off]
    return replace(scene, nodes=nodes, edges=edges, notes=(*scene.notes, note))


def excerpt(scene: Scene) -> Scene:
    """As much as can be read: neighbourhoods grown along their strongest edges."""
    if len(scene.nodes) <= MAX_NODES and len(scene.edges) <= MAX_EDGES:
        return scene
    reached = dict(islice(_grow(scene), MAX_NODES // 2))
    joining = {id(edge) for edge in reached.values()}
    inside = sorted(
        _among(scene, reached), key=lambda e: (id(e) not in joining, _weakness(scene, e))
    )
    edges = inside[: MAX_EDGES // 2]
    start = scene.short_label(next(iter(reached)))
    note = (
        f"Showing {len(reached):,} of {len(scene.nodes):,} variables and {len(edges):,} of "
        f"{len(scene.edges):,} edges, the strongest around {start}."
    )
    return replace(scene, nodes=sorted(reached), edges=edges, notes=(*scene.notes, note))


def _grow(scene: Scene) -> Iterator[tuple[str, Edge | None]]:
    """Each node with the edge that reaches it, from the best-connected nodes outwards."""
    links: dict[str, list[tuple[tuple[float, float], str, int]]] = {n: [] for n in scene.nodes}
    for index, edge in enumerate(scene.edges):
        links[edge.source].append((_weakness(scene, edge), edge.target, index))
        links[edge.target].append((_weakness(scene, edge), edge.source, index))
    seen: set[str] = set()
    for hub in sorted(links, key=lambda name: (name not in scene.focus, -len(links[name]), name)):
        if hub in seen:
            continue
        if seen and not links[hub]:
            return  # Lone variables would show nothing.
        seen.add(hub)
        yield hub, None
        frontier = sorted(links[hub])
        while frontier:
            _, node, through = heapq.heappop(frontier)
            if node not in seen:
                seen.add(node)
                yield node, scene.edges[through]
                for link in links[node]:
                    heapq.heappush(frontier, link)


def _weakness(scene: Scene, edge: Edge) -> tuple[float, float]:
    """Strength decides among the many edges of equal confidence."""
    return -scene.level(edge), 0 if math.isnan(edge.strength) else -edge.strength


def _among(scene: Scene, names: Collection[str]) -> list[Edge]:
    return [edge for edge in scene.edges if edge.source in names and edge.target in names]


def _ends(edges: list[Edge]) -> set[str]:
    return {edge.source for edge in edges} | {edge.target for edge in edges}
