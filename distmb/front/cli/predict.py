"""`distmb predict`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from distmb.front.cli.console import check_outputs
from distmb.front.cli.options import Blanks, Data, Layout, ModelFile
from distmb.front.cli.sample import load_model


def predict(
    model: ModelFile,
    data: Data,
    target: Annotated[str, Option(metavar="NAME", help="The column to predict.")],
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add each level's probability.")
    ] = False,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write a .csv file.")
    ] = None,
    *,
    blanks: Blanks,
    layout: Layout,
) -> None:
    """Predict one column from the others.

    Prints CSV with one line for each non-empty row of DATA, in order: the most probable level or,
    for a continuous column, its mean. Blank cells are summed out.
    """
    from distmb.export.formats import check_output, save_table, write_csv

    if output:
        check_output(output, (".csv",))
        check_outputs([output], model, data)
    fitted = load_model(model)
    if probabilities:
        chances = fitted.predict_proba(data, target, **blanks, **layout)
        result = chances.rename(columns=lambda level: f"P({target}={level})")
        result.insert(0, target, chances.idxmax(axis=1))
    else:
        result = fitted.predict(data, target, **blanks, **layout).to_frame()
    if output:
        save_table(result, output)
    else:
        write_csv(result, sys.stdout)
