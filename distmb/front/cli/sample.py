"""`distmb sample`."""

import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import distmb
from distmb.front.cli.conditions import Do, Given, conditions
from distmb.front.cli.console import check_outputs

if TYPE_CHECKING:
    from distmb.model.network import Model

MAX_VARIABLES = 1_000_000
MAX_CELLS = 2_000_000_000


def sample(
    network: Annotated[
        str,
        Argument(
            metavar="NETWORK",
            help="A .bif, .bif.gz or fitted .json file; qoe, the synthetic example; or a random "
            "network such as rand1000 (rand1000-7 is another of that size).",
        ),
    ],
    rows: Annotated[int, Option(min=1, metavar="N", help="Rows to draw.")] = 1000,
    seed: Annotated[int, Option(min=0, metavar="N", help="Random seed for the rows.")] = 0,
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help="Write a .csv, .csv.gz or .parquet file."),
    ] = None,
    edges: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the true network too, in the extension's format."),
    ] = None,
    given: Given = None,
    do: Do = None,
) -> None:
    """Draw rows from a network, and print them as CSV."""
    from distmb.export.formats import TABLES, check_output, save_table, write_csv

    check_outputs([edges] if edges else [], Path(network))
    if output:
        check_output(output, TABLES)
        if edges and edges.resolve() == output.resolve():
            raise ValueError(f"-o and --edges both name {output}; give them different files")
    model = _model(network)
    if rows * len(model.columns) > MAX_CELLS:
        raise ValueError(f"a sample holds at most {MAX_CELLS:,} cells; ask for fewer --rows")
    frame = model.sample(rows, seed, **conditions(model, given, do))
    if edges:
        model.save(edges)
    if output:
        save_table(frame, output)
    else:
        write_csv(frame, sys.stdout)


def load_model(path: str | Path) -> "Model":
    model = distmb.load(path)
    if not isinstance(model, distmb.Model):
        raise ValueError(f"{path} holds no parameters; `distmb learn DATA -o FILE.json` fits them")
    return model


def _model(name: str) -> "Model":
    from distmb.model.example import qoe_model, random_model

    if name.lower() == "qoe":
        return qoe_model()
    if match := re.fullmatch(r"rand([0-9]+)(?:-([0-9]+))?", name):
        if not 1 <= int(match[1]) <= MAX_VARIABLES:
            raise ValueError(f"a random network has from 1 to {MAX_VARIABLES:,} variables")
        return random_model(int(match[1]), int(match[2] or 1))
    if not Path(name).suffix:
        raise ValueError(f"{name!r} is not a .bif or .json file, qoe, or a name such as rand1000")
    return load_model(name)
