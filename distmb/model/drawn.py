"""A graph that the user has drawn, held against the columns of a table."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from distmb.data.messages import listing, unknown
from distmb.data.table import Column
from distmb.model.names import name_finder
from distmb.parameters.joint import parents_first

Arc = tuple[str, str]


def read_arcs(edges: Any, columns: Sequence[Column]) -> dict[Arc, bool]:
    """Each arc, and whether its direction is fixed."""
    by_name = {column.name: column for column in columns}
    find = name_finder(by_name)
    arcs = {(find(a), find(b)): fixed for (a, b), fixed in _listed(edges).items()}
    parents: dict[str, list[str]] = {name: [] for name in by_name}
    for source, target in arcs:
        for name in source, target:
            if name not in by_name:
                raise unknown("column", name, by_name)
            if by_name[name].kind == "ignored":
                raise ValueError(
                    f"{name!r} is set aside ({by_name[name].reason}), so it can have no edge; "
                    "drop its edges, or give it a type with types= (--types)"
                )
        parents[target].append(source)
    parents_first(parents)  # It refuses a cycle.
    return dict(sorted(arcs.items()))


def _listed(edges: Any) -> dict[Arc, bool]:
    if isinstance(edges, pd.DataFrame):
        if not {"source", "target"} <= set(edges):
            raise ValueError(
                f"a table of edges needs the columns source and target, not {listing(list(edges))}"
            )
        if "lag" in edges and (edges["lag"].astype(float) > 0).any():
            raise ValueError("a graph of your own cannot have lags; keep the edges of lag 0")
        directed = edges["directed"] if "directed" in edges else [True] * len(edges)
        rows = zip(edges["source"], edges["target"], directed, strict=True)
        return {(str(source), str(target)): bool(fixed) for source, target, fixed in rows}
    if hasattr(edges, "is_directed"):  # A networkx graph.
        if not edges.is_directed():
            raise ValueError("the graph has no directions; give a networkx DiGraph")
        edges = edges.edges
    arcs = {}
    for edge in edges if isinstance(edges, Iterable) and not isinstance(edges, str) else [edges]:
        if isinstance(edge, str) or not isinstance(edge, Iterable) or len(ends := [*edge]) != 2:
            raise ValueError(f'edges are pairs, as in [("parent", "child")], not {edge!r}')
        arcs[str(ends[0]), str(ends[1])] = True
    return arcs
