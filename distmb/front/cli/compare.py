"""`distmb compare`."""

import sys
from pathlib import Path
from typing import Annotated, NamedTuple
from unicodedata import normalize

from typer import Argument

import distmb
from distmb.front.cli.console import say

GRAPH = "An edge list (.csv), a saved network (.json) or a BIF file."


Arc = tuple[str, str]


class Graph(NamedTuple):
    """An open edge is both of its arcs."""

    arcs: set[Arc]
    names: set[str]


def compare(
    learned: Annotated[Path, Argument(metavar="LEARNED", help=GRAPH)],
    true: Annotated[Path, Argument(metavar="TRUE", help=GRAPH)],
) -> None:
    """Measure how far a learned network is from the true one.

    Prints CSV: shd, the structural Hamming distance between the two equivalence classes, which is
    the sum of extra, missing and misdirected edges; and precision, recall and f1 of the edges,
    whatever their direction.
    """
    import pandas as pd

    from distmb.export.formats import write_csv
    from distmb.graph import distance

    errors = distance.compare(*_align(_read(learned), _read(true)))
    write_csv(pd.DataFrame([errors]).round(4), sys.stdout)


def _read(path: Path) -> Graph:
    from distmb.data.messages import plural
    from distmb.export.formats import read_edges

    nodes: list[str] = []
    if path.name.lower().removesuffix(".gz").endswith((".json", ".bif")):
        if not isinstance(network := distmb.load(path), distmb.Network):
            raise ValueError(f"{path} holds a blanket, not a network")
        edges, nodes = network.spelled().edges, network.spelled().nodes
    else:
        edges = read_edges(path)
    if "lag" in edges:  # As `distmb.compare` does for networks.
        is_lagged = edges["lag"] > 0
        if is_lagged.any():
            say(f"{path}: {plural(is_lagged.sum(), 'edge')} with a lag left out of the comparison")
        edges = edges[~is_lagged]
    arcs = set()
    for source, target, directed in edges[["source", "target", "directed"]].itertuples(index=False):
        if len({source.strip(), target.strip()} - {""}) < 2:
            raise ValueError(f"{path}: {source!r} to {target!r} does not join two variables")
        arcs |= {(source, target)} if directed else {(source, target), (target, source)}
    return Graph(arcs, set(nodes).union(*arcs))


def _align(found: Graph, wanted: Graph) -> list[set[Arc]]:
    """Both graphs' arcs under one spelling, since a second would count its edges as errors."""
    from distmb.data.messages import listing, warn

    shared = found.names & wanted.names
    spelling = {
        name: name if name in shared else normalize("NFC", name.strip())
        for name in found.names | wanted.names
    }
    ours, theirs = ({spelling[name] for name in graph.names} for graph in (found, wanted))
    folded = {name.casefold(): name for name in sorted(theirs - ours)}
    for name in sorted(ours - theirs):
        if other := folded.get(name.casefold()):
            raise ValueError(f"LEARNED has {name!r} where TRUE has {other!r}; spell them alike")
    for side, names in ("LEARNED", ours - theirs), ("TRUE", theirs - ours):
        if names:
            warn(f"only {side} names {listing(sorted(names))}")
    return [{(spelling[a], spelling[b]) for a, b in graph.arcs} for graph in (found, wanted)]
