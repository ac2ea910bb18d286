"""The NETWORK of a command that also takes the data: a saved one, or the user's own edges."""

from pathlib import Path
from typing import TYPE_CHECKING

import distmb
from distmb.front.cli.options import Keywords

if TYPE_CHECKING:
    from distmb.model.network import Network


def load_network(path: Path, data: str, options: Keywords) -> tuple["Network", Keywords]:
    """The network, and the options that still apply to reading the data."""
    from distmb.export.formats import read_edges

    others = {name: value for name, value in options.items() if name != "types"}
    if not path.name.lower().removesuffix(".gz").endswith((".json", ".bif")):
        return distmb.Network.from_edges(read_edges(path), data, **options), others
    if "types" in options:
        raise ValueError(f"{path} has its columns' types already; --types is for an edge list")
    if not isinstance(network := distmb.load(path), distmb.Network):
        raise ValueError(f"{path} holds a blanket, not a network")
    return network, others
