"""The options of pictures, for the commands that write them."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from distmb.front.cli.options import Keywords

if TYPE_CHECKING:
    from distmb.model.result import Result


def picture_options(
    title: Annotated[str | None, Option(metavar="TEXT", help="A picture's title.")] = None,
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="A picture's labels: CSV with name and label.")
    ] = None,
    tiers: Annotated[
        Path | None, Option(metavar="FILE", help="Draw this knowledge file's tiers as rows.")
    ] = None,
    only: Annotated[
        list[str] | None, Option(metavar="NAME", help="Draw just these variables; repeatable.")
    ] = None,
    around: Annotated[
        list[str] | None, Option(metavar="NAME", help="Draw this variable's edges; repeatable.")
    ] = None,
    at_least: Annotated[
        float | None, Option(metavar="X", help="Draw edges of this confidence, or else strength.")
    ] = None,
) -> Keywords:
    options: Keywords = {"title": title, "labels": labels, "tiers": tiers, "only": only or None}
    options |= {"around": around or None, "at_least": at_least}
    return {name: value for name, value in options.items() if value is not None}


Picture = Annotated[Keywords, picture_options]


def check_pictures(outputs: Iterable[Path] | None, picture: Keywords) -> None:
    """Refuse, before any work, pictures that could not be drawn."""
    from distmb.export.formats import FIGURES, PICTURES, check_output
    from distmb.front.cli.console import check_outputs

    formats = set(map(check_output, outputs or ()))
    if not formats.isdisjoint(PICTURES):
        from distmb.export.pictures import graphviz
        from distmb.export.pictures.options import read_options

        check_outputs(outputs, picture.get("labels"), picture.get("tiers"))
        read_options(**picture)
        if not formats.isdisjoint(FIGURES):
            graphviz.check()
    elif picture:
        option = next(iter(picture)).replace("_", "-")
        raise ValueError(
            f"--{option} is for pictures; add an -o that ends in {', '.join(PICTURES)}"
        )


def check_names(picture: Keywords, columns: Sequence[str], has_confidence: bool) -> None:
    """Refuse, before the search, a name that the table does not have."""
    if picture:
        from distmb.export.pictures.options import read_options

        read_options(**picture).check(columns, has_confidence)


def is_picture(output: Path) -> bool:
    from distmb.export.formats import PICTURES

    return output.name.lower().endswith(PICTURES)


def save(result: "Result", output: Path, picture: Keywords) -> None:
    result.save(output, **(picture if is_picture(output) else {}))
