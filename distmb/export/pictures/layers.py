"""Which variables go in which row."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import networkx as nx

from distmb.export.pictures.options import Tier
from distmb.export.pictures.scene import Scene

ROW = 8  # variables


class Band(NamedTuple):
    title: str
    rows: list[list[str]]


def downward(scene: Scene) -> nx.DiGraph:
    """The edges that can all point down: those within a time step, and lagged ones that fit."""
    graph = nx.DiGraph()
    graph.add_nodes_from(scene.nodes)
    for edge in sorted(scene.edges, key=lambda edge: (edge.lag, -scene.level(edge))):
        if not nx.has_path(graph, edge.target, edge.source):
            graph.add_edge(edge.source, edge.target)
    return graph


def bands(scene: Scene) -> list[Band]:
    """The tiers that have a variable in the scene, and then the variables of no tier."""
    graph, present = downward(scene), set(scene.nodes)
    tiers = [Tier(title, tuple(present.intersection(names))) for title, names in scene.tiers]
    free = present.difference(*(tier.names for tier in tiers))
    if free == present:
        return []
    tiers.append(Tier("In no tier", tuple(free)))
    return [
        Band(title, [sorted(names)] if len(names) <= ROW else rows(graph, names))
        for title, names in tiers
        if names
    ]


def rows(graph: nx.DiGraph, names: Collection[str]) -> list[list[str]]:
    """Rows of a readable width, with each of these variables below its parents among them."""
    width = max(ROW, round(len(names) ** 0.5))
    waiting, found = set(names), []
    while waiting:
        ready = [name for name in waiting if waiting.isdisjoint(graph.predecessors(name))]
        ready.sort(key=lambda name: (-graph.out_degree(name), -graph.in_degree(name), name))
        found.append(sorted(ready[:width]))
        waiting.difference_update(found[-1])
    return found
