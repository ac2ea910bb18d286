"""`distmb compare`."""

import sys
import warnings
from pathlib import Path
from typing import Annotated, NamedTuple

from typer import Argument

import distmb

GRAPH = "An edge list (.csv), a saved network (.json) or a BIF file."


class Graph(NamedTuple):
    """An open edge is both of its arcs. An edge list is not `whole`: it omits lone variables."""

    arcs: set[tuple[str, str]]
    names: set[str]
    whole: bool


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

    from distmb.graph import distance
    from distmb.model.files import write_csv

    found, wanted = _read(learned), _read(true)
    _check_names(found, wanted)
    write_csv(pd.DataFrame([distance.compare(found.arcs, wanted.arcs)]).round(4), sys.stdout)


def _read(path: Path) -> Graph:
    from distmb.model.files import read_edges

    nodes: list[str] = []
    if path.name.lower().removesuffix(".gz").endswith((".json", ".bif")):
        if not isinstance(network := distmb.load(path), distmb.Network):
            raise ValueError(f"{path} holds a blanket, not a network")
        edges, nodes = network.edges, network.nodes
    else:
        edges = read_edges(path)
    arcs = set()
    for source, target, directed in edges[["source", "target", "directed"]].itertuples(index=False):
        if source == target or "" in (source, target):
            raise ValueError(f"{path}: {source!r} to {target!r} does not join two variables")
        arcs |= {(source, target)} if directed else {(source, target), (target, source)}
    return Graph(arcs, set(nodes).union(*arcs), bool(nodes))


def _check_names(found: Graph, wanted: Graph) -> None:
    """A variable under two spellings would count all its edges as errors."""
    from distmb.data.messages import DataWarning, listing

    only_found, only_wanted = sorted(found.names - wanted.names), sorted(wanted.names - found.names)
    folded = {name.strip().casefold(): name for name in only_wanted}
    for name in only_found:
        if other := folded.get(name.strip().casefold()):
            raise ValueError(f"LEARNED has {name!r} where TRUE has {other!r}; spell them alike")
    strangers = only_found * wanted.whole + only_wanted * found.whole
    if found.names.isdisjoint(wanted.names) and only_found and only_wanted:
        warnings.warn("the two networks share no variable", DataWarning, stacklevel=1)
    elif strangers:
        warnings.warn(f"only in one network: {listing(strangers)}", DataWarning, stacklevel=1)
