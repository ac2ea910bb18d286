"""The options that commands share, declared once and in groups.

A group is a function of command-line options that returns keywords of the Python interface.
A command asks for one by annotating a parameter, and receives those keywords::

    def learn(data: Data, *, reading: Reading, running: Running) -> None:
        distmb.learn(data, **reading, **running)

Options left out are left out of the keywords, so every default lives in the Python interface.
"""

import inspect
import re
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args

from typer import Argument, Option

Keywords = dict[str, Any]


def layout_options(
    transpose: Annotated[bool, Option("--transpose", help="Variables are in rows.")] = False,
    decimal: Annotated[str | None, Option(metavar="MARK", help="Decimal mark: . or ,")] = None,
    skip_rows: Annotated[
        int | None, Option(min=0, metavar="N", help="Lines to skip above the header.")
    ] = None,
    header: Annotated[
        bool | None, Option(help="Whether the first row holds the names; by default, as it looks.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="Text encoding, such as cp1252.")
    ] = None,
) -> Keywords:
    return _given(
        transpose=transpose, decimal=decimal, skip_rows=skip_rows, header=header, encoding=encoding
    )


Layout = Annotated[Keywords, layout_options]


def missing_options(
    missing: Annotated[
        list[str] | None,
        Option(
            metavar="[NAME=]TEXT",
            help="A cell that means missing, everywhere or in one column; repeatable. NAME= alone "
            "keeps all of that column's values, even a code such as 999.",
        ),
    ] = None,
) -> Keywords:
    markers: dict[str, list[str]] = {}
    for text in missing or ():
        # A name may hold "=" itself, and so may a marker such as <=5.
        named = re.fullmatch(r"(.*[^<>=])=(.*)", text)
        name, marker = named.groups() if named else ("*", text)
        markers.setdefault(name, []).append(marker)
    return _given(missing=markers.get("*") if markers.keys() <= {"*"} else markers)


Blanks = Annotated[Keywords, missing_options]


def reading_options(
    types: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=KIND",
            help="Read a column as categorical, ordinal, continuous or ignored, or give its levels "
            "as low<mid<high; repeatable. A kind alone applies to every other column.",
        ),
    ] = None,
    *,
    blanks: Blanks,
    layout: Layout,
) -> Keywords:
    kinds = _pairs("--types", [text if "=" in text else f"*={text}" for text in types or ()])
    return _given(types=kinds or None) | blanks | layout


def design_options(
    counts: Annotated[
        str | None, Option(metavar="NAME", help="The column that counts each row's cases.")
    ] = None,
    weights: Annotated[
        str | None, Option(metavar="NAME", help="The column of survey weights.")
    ] = None,
    groups: Annotated[
        str | None, Option(metavar="NAME", help="The column that says which rows are related.")
    ] = None,
    time: Annotated[str | None, Option(metavar="NAME", help="The column of times.")] = None,
    in_order: Annotated[
        bool | None,
        Option(
            "--in-order/--independent",
            help="Whether the rows are steps in time; by default, as they look.",
        ),
    ] = None,
    lags: Annotated[
        int | None, Option(min=0, metavar="N", help="Find effects that take up to N steps.")
    ] = None,
    interventions: Annotated[
        str | None, Option(metavar="NAME", help="The column that names what was set in each row.")
    ] = None,
) -> Keywords:
    if time is not None and in_order is not None:
        raise ValueError("give --time, --in-order or --independent, but only one of them")
    named = _given(counts=counts, weights=weights, groups=groups, interventions=interventions)
    return named | _given(time=in_order if time is None else time, lags=lags)


def search_options(
    algorithm: Annotated[
        str | None, Option(metavar="NAME", help="Search algorithm; hybrid by default.")
    ] = None,
    score: Annotated[
        str | None,
        Option(metavar="NAME", help="flexible, the default, or linear for straight lines."),
    ] = None,
    alpha: Annotated[
        float | None, Option(metavar="P", help="Significance level; by default set by the width.")
    ] = None,
    knowledge: Annotated[
        Path | None, Option(metavar="FILE", help="What is known of the graph (TOML).")
    ] = None,
    seed: Annotated[int | None, Option(min=0, metavar="N", help="Random seed.")] = None,
    own: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="An algorithm's own option; repeatable."),
    ] = None,
) -> Keywords:
    settings = {name.replace("-", "_"): _value(text) for name, text in _pairs("--set", own).items()}
    if taken := sorted(settings.keys() & _NOT_OWN):
        raise ValueError(f"--set is for an algorithm's own options, not {taken[0]}; see --help")
    return (
        _given(algorithm=algorithm, score=score, alpha=alpha, knowledge=knowledge, seed=seed)
        | settings
    )


def worker_options(
    threads: Annotated[
        int | None, Option(min=1, metavar="N", help="Threads in all, or per worker.")
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Start a local Dask cluster of N workers.")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on an existing Dask cluster.")
    ] = None,
    progress: Annotated[
        bool | None, Option(help="Show a progress bar; by default, in a terminal.")
    ] = None,
) -> Keywords:
    return _given(threads=threads, workers=workers, client=scheduler, progress=progress)


Workers = Annotated[Keywords, worker_options]


def running_options(
    *,
    where: Workers,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="Stop then, with the best result so far.")
    ] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="DIR", help="Keep finished work here, and go on from it.")
    ] = None,
) -> Keywords:
    return where | _given(time_limit=time_limit, checkpoint=checkpoint)


Reading = Annotated[Keywords, reading_options]
Collected = Annotated[Keywords, design_options]
Search = Annotated[Keywords, search_options]
Running = Annotated[Keywords, running_options]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A fitted .json, or a BIF file.")]
NetworkFile = Annotated[
    Path, Argument(metavar="NETWORK", help="A saved network (.json), a BIF file or an edge list.")
]
# Not a Path, which would spoil a URL.
Data = Annotated[str, Argument(metavar="DATA", help="A CSV, Parquet, Excel or other table.")]
Outputs = Annotated[
    list[Path] | None,
    Option(
        "--output", "-o", metavar="FILE", help="Write here, in the extension's format; repeatable."
    ),
]


def expand(command: Callable[..., Any]) -> Callable[..., Any]:
    """Replace each group in a function's signature by its options, for Typer to read."""
    groups = {}
    parameters: list[inspect.Parameter] = []
    for parameter in inspect.signature(command, eval_str=True).parameters.values():
        if functions := list(filter(inspect.isfunction, get_args(parameter.annotation))):
            groups[parameter.name] = group = expand(*functions)
            parameters += inspect.signature(group).parameters.values()
        else:
            parameters.append(parameter.replace(kind=parameter.KEYWORD_ONLY))

    @wraps(command)
    def expanded(**values: Any) -> Any:
        for name, group in groups.items():
            values[name] = group(**{key: values.pop(key) for key in group.__annotations__})
        return command(**values)

    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return expanded


_COMMON = reading_options, design_options, search_options, running_options
_NOT_OWN = {"data", "target", "bootstrap", "client", "monitor"}.union(
    *(expand(group).__annotations__.keys() - {"score"} for group in _COMMON)  # DMB has its own.
)


def _given(**values: Any) -> Keywords:
    return {name: value for name, value in values.items() if value is not None}


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        name, equals, value = text.rpartition("=")  # A column's name may hold "=" itself.
        if not equals:
            raise ValueError(f"{option} takes NAME=VALUE, not {text!r}")
        pairs[name] = value
    return pairs


def _value(text: str) -> Any:
    """A number, true, false or none; else the word itself."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return {"true": True, "false": False, "none": None}.get(text.lower(), text)
