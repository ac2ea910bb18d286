"""`distmb query`."""

import sys
from typing import Annotated

from typer import Option

from distmb.front.cli.conditions import Do, Given, conditions
from distmb.front.cli.options import ModelFile
from distmb.front.cli.sample import load_model


def query(
    model: ModelFile,
    target: Annotated[
        list[str], Option(metavar="NAME", help="The column to ask about; repeatable.")
    ],
    given: Given = None,
    do: Do = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="Random seed, if it must sample.")] = 0,
) -> None:
    """Ask what is probable, given what is seen or done.

    Prints CSV: each level's probability or, for a continuous column, its mean, sd and quantiles.
    The standard error is 0 where the answer is exact.
    """
    from distmb.export.formats import write_csv

    fitted = load_model(model)
    write_csv(fitted.query(target, seed=seed, **conditions(fitted, given, do)).table, sys.stdout)
