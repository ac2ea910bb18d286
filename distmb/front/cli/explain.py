"""`distmb explain`."""

import sys

from distmb.front.cli.console import say
from distmb.front.cli.options import Blanks, Data, Layout, ModelFile
from distmb.front.cli.sample import load_model

_NAMED = 3


def explain(model: ModelFile, data: Data, *, blanks: Blanks, layout: Layout) -> None:
    """Find where an incident began.

    Prints CSV like DATA, with each cell's surprise given its parents: about 1 on average, and above
    7 once in a thousand.
    """
    from distmb.export.formats import write_csv

    surprise = load_model(model).explain(data, **blanks, **layout)
    if len(most := surprise.mean().dropna().nlargest(_NAMED)):
        say("Most surprising on average: " + ", ".join(f"{n!r} {x:.1f}" for n, x in most.items()))
    write_csv(surprise.round(4), sys.stdout)
