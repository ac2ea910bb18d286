"""`distmb effect`."""

import sys
from typing import Annotated

from typer import Option

from distmb.front.cli.console import say
from distmb.front.cli.networks import load_network
from distmb.front.cli.options import Collected, Data, NetworkFile, Reading


def effect(
    network: NetworkFile,
    data: Data,
    cause: Annotated[str, Option(metavar="NAME", help="The column that would be set.")],
    outcome: Annotated[str, Option(metavar="NAME", help="The column whose mean would change.")],
    values: Annotated[
        tuple[str, str] | None,
        Option(
            metavar="FROM TO",
            help="The cause's two values; by default its first and last level, or its quartiles.",
        ),
    ] = None,
    level: Annotated[
        str | None,
        Option(metavar="VALUE", help="The outcome's level whose probability is meant."),
    ] = None,
    *,
    reading: Reading,
    design: Collected,
) -> None:
    """Estimate the effect of one column on another.

    Prints CSV: the change in the outcome's mean with its 95% interval, and one more line for each
    other answer that open edges allow. It assumes that there is no hidden common cause.
    """
    from distmb.export.formats import write_csv
    from distmb.model.assessment.effect import ASSUMPTION

    graph, options = load_network(network, data, reading | design)
    found = graph.effect(data, cause, outcome, values, level=level, **options)
    say(f"{found.title()}\n{ASSUMPTION}")
    table = found.table
    table["adjusted_for"] = table["adjusted_for"].map(";".join)
    table["if_directed"] = [";".join(map("->".join, arcs)) for arcs in table["if_directed"]]
    before, after = found.values
    asked = {
        "cause": cause,
        "outcome": outcome,
        "from": [before] * len(table),
        "to": [after] * len(table),
    }
    write_csv(table.assign(**asked)[[*asked, *table]], sys.stdout)
