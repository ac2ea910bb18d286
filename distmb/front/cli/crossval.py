"""`distmb crossval`."""

import sys
from typing import Annotated

from typer import Option

from distmb.front.cli.options import Collected, Data, Reading, Search, Workers


def crossval(
    data: Data,
    target: Annotated[str, Option(metavar="NAME", help="The column to predict.")],
    folds: Annotated[int, Option(min=2, metavar="K", help="Number of folds.")] = 10,
    *,
    reading: Reading,
    design: Collected,
    search: Search,
    where: Workers,
) -> None:
    """Measure how well a learned network predicts one column.

    Learns the structure and the parameters afresh in each fold. Prints CSV with each fold's
    accuracy and F-measure (averaged over the classes), then their means.
    """
    from distmb.export.formats import write_csv
    from distmb.front.crossval import cross_validate

    scores = cross_validate(data, target, folds=folds, **reading, **design, **search, **where)
    table = scores.astype({"fold": str})
    table.loc[len(table)] = ["mean", scores["rows"].sum(), *scores.iloc[:, 2:].mean()]
    write_csv(table.round(4), sys.stdout)
