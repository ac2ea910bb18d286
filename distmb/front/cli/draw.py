"""`distmb draw`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import distmb
from distmb.front.cli.console import check_outputs
from distmb.front.cli.options import Outputs
from distmb.front.cli.pictures import Picture, check_pictures, save


def draw(
    result: Annotated[
        Path, Argument(metavar="RESULT", help="A saved network, model or blanket: .json or .bif.")
    ],
    outputs: Outputs = None,
    *,
    picture: Picture,
) -> None:
    """Draw a saved result.

    Writes the files named by -o: the figures .svg, .png and .pdf, the page .html, or any other
    format that `learn` writes.
    """
    if not outputs:
        raise ValueError("name the picture to write, as in -o figure.pdf")
    check_outputs(outputs, result)
    check_pictures(outputs, picture)
    loaded = distmb.load(result)
    for output in outputs:
        save(loaded, output, picture)
