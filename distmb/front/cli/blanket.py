"""`distmb blanket`."""

import sys
from typing import Annotated

from typer import Argument, Option

import distmb
from distmb.front.cli.console import check_outputs
from distmb.front.cli.options import Collected, Data, Outputs, Reading, Running, Search
from distmb.front.cli.pictures import Picture, check_pictures, is_picture, save


def blanket(
    data: Data,
    more: Annotated[list[str] | None, Argument(metavar="[NAME]...", hidden=True)] = None,
    target: Annotated[
        list[str] | None,
        Option(metavar="NAME...", help="One column or several.", show_default="every column"),
    ] = None,
    outputs: Outputs = None,
    *,
    bootstrap: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Give each member a confidence, by N resamples."),
    ] = None,
    reading: Reading,
    design: Collected,
    search: Search,
    running: Running,
    picture: Picture,
) -> None:
    """Find the Markov blanket of one column, or of several.

    Prints CSV with the columns target, variable and role, or writes the files named by -o: .csv
    or, for one target, .json and the pictures .svg, .png, .pdf and .html.
    """
    import pandas as pd

    from distmb.export.formats import PICTURES, check_output, save_table, write_csv

    if more and not target:
        raise ValueError(f"unexpected argument {more[0]!r}; name a target with --target")
    targets = [*target, *(more or ())] if target else None
    single = targets is not None and len(set(targets)) == 1
    for output in outputs or ():
        check_output(output, (".csv", ".json", *PICTURES) if single else (".csv",))
    check_outputs(outputs, data, search.get("knowledge"))
    check_pictures(outputs, picture)
    blankets = distmb.blanket(
        data, targets, bootstrap=bootstrap, **reading, **design, **search, **running
    )
    rows = [
        (name, variable, role)
        for name, found in blankets.items()
        for variable, role in zip(found.members, found.table["role"], strict=True)
    ]
    table = pd.DataFrame(rows, columns=["target", "variable", "role"])
    if bootstrap:
        table["confidence"] = [x for found in blankets.values() for x in found.table["confidence"]]
    for output in sorted(outputs or (), key=is_picture):  # A picture's options can still fail.
        if targets and single:
            save(blankets[targets[0]], output, picture)
        else:
            save_table(table, output)
    if not outputs:
        write_csv(table, sys.stdout)
