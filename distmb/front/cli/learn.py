"""`distmb learn`."""

import sys
from typing import Annotated

from typer import Option

import distmb
from distmb.front.cli.console import check_outputs, say
from distmb.front.cli.options import Data, Outputs, Reading, Running, Search


def learn(
    data: Data,
    outputs: Outputs = None,
    *,
    bootstrap: Annotated[
        int, Option(min=0, metavar="N", help="Judge each edge on N resamples of the rows.")
    ] = 0,
    reading: Reading,
    search: Search,
    running: Running,
) -> None:
    """Learn a Bayesian network from a table.

    Prints the edges as CSV, or writes the files named by -o: .csv, .graphml, .dot, the pictures
    .svg, .png and .html, or .json and .bif, which hold the fitted parameters too.
    """
    from distmb.model.files import write_csv

    check_outputs(outputs, data, search.get("knowledge"))
    network = distmb.learn(data, bootstrap=bootstrap, **reading, **search, **running)
    say(network)
    for output in outputs or ():
        network.save(output)
    if not outputs:
        write_csv(network.edges, sys.stdout)
