"""`distmb check`."""

import sys
from typing import Annotated

from typer import Option

from distmb.front.cli.console import say
from distmb.front.cli.networks import load_network
from distmb.front.cli.options import Collected, Data, NetworkFile, Reading


def check(
    network: NetworkFile,
    data: Data,
    alpha: Annotated[
        float, Option(metavar="P", help="The chance that a true graph fails any test.")
    ] = 0.05,
    variables: Annotated[
        bool, Option("--variables", help="Print each variable's fit in place of the findings.")
    ] = False,
    *,
    reading: Reading,
    design: Collected,
) -> None:
    """Hold a graph against a table.

    Prints CSV with a line for each finding: the edges that may be missing, strongest first, and
    then the edges without support.
    """
    import pandas as pd

    from distmb.export.formats import write_csv

    graph, options = load_network(network, data, reading | design)
    report = graph.check(data, alpha=alpha, **options)
    say(report.summary())
    if variables:
        table = report.variables.assign(parents=report.variables["parents"].map(";".join))
    else:
        table = pd.concat({"missing": report.missing, "unsupported": report.unsupported})
        table = table.assign(given=table["given"].map(";".join)).droplevel(1)
        table = table.reset_index(names="finding")
    write_csv(table, sys.stdout)
