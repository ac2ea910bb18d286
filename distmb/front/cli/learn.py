"""`distmb learn`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import distmb
from distmb.front.cli.console import check_outputs, say
from distmb.front.cli.options import Collected, Data, Keywords, Outputs, Reading, Running, Search
from distmb.front.cli.pictures import Picture, check_names, check_pictures, save

if TYPE_CHECKING:
    from distmb.data.encode import Dataset
    from distmb.model.network import Network

FITTED = (".json", ".bif", ".html")  # A page shows the fitted curves.


def learn(
    data: Data,
    outputs: Outputs = None,
    *,
    bootstrap: Annotated[
        int | None, Option(min=0, metavar="N", help="Keep the edges that half of N resamples have.")
    ] = None,
    reading: Reading,
    design: Collected,
    search: Search,
    running: Running,
    picture: Picture,
) -> None:
    """Learn a Bayesian network from a table.

    Prints the edges as CSV, or writes the files named by -o: .csv, .graphml, .dot, the pictures
    .svg, .png, .pdf and .html, or .json and .bif, which hold the fitted parameters too.
    """
    from distmb.export.formats import write_csv
    from distmb.front.checks import check_learning
    from distmb.front.on_workers import workers_can_read

    outputs = outputs or []
    check_outputs(outputs, data, search.get("knowledge"))
    check_pictures(outputs, picture)
    check_learning(**search, **design)
    if "knowledge" in search:
        search["knowledge"] = distmb.Knowledge.read(search["knowledge"])
    source: Any
    keep_rows = any(map(_is_fitted, outputs))
    if workers_can_read(data, running) and not keep_rows:
        source, rows, options = data, None, {**reading, **design}
    else:
        source, rows = _read(data, keep_rows=keep_rows, design=design, **reading)
        say(source.summary())
        _check_bif(outputs, source)
        check_names(picture, [column.name for column in source.columns], bool(bootstrap))
        options = {"missing": reading.get("missing")}
    network = distmb.learn(source, bootstrap=bootstrap, **options, **search, **running)
    say(summary(network))
    if outputs:
        save_all(network, rows, outputs, picture)
    else:
        write_csv(network.edges, sys.stdout)


def summary(network: "Network") -> str:
    from distmb.data.messages import plural

    edges, stats = network.edges, network.stats
    counts = {"of open direction": (~edges["directed"]).sum(), "untested": edges["untested"].sum()}
    remarks = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    return (
        f"{network.settings['algorithm']}: {plural(len(edges), 'edge')}"
        f"{remarks and f' ({remarks})'}; {plural(stats.tests, 'test')} in {stats.seconds:.1f} s"
    )


def save_all(network: "Network", rows: Any, outputs: list[Path], picture: Keywords) -> None:
    """Write the graph first, so that a failure in fitting does not lose the search."""
    for output in sorted(outputs, key=_is_fitted):
        if _is_fitted(output) and not isinstance(network, distmb.Model):
            network = network.fit(rows)
        save(network, output, picture)


def _is_fitted(output: Path) -> bool:
    return output.name.lower().endswith(FITTED)


def _read(
    path: str,
    *,
    keep_rows: bool,
    design: Keywords,
    types: Any = None,
    missing: Any = None,
    **layout: Any,
) -> tuple["Dataset", Any]:
    """Read the file once. Only fitting needs its rows; the search needs just their codes."""
    from distmb.data.encode import encode
    from distmb.data.files.read import read_table

    if not keep_rows:
        return encode(path, types=types, missing=missing, **layout, **design), None
    rows = read_table(path, types=types, missing=missing, **layout)
    dataset = encode(rows, types=types, missing=missing, **design)
    return replace(dataset, transposed=layout["transpose"]), rows


def _check_bif(outputs: list[Path], dataset: "Dataset") -> None:
    from distmb.data.messages import listing

    if dataset.design.lags and any(output.name.lower().endswith(".bif") for output in outputs):
        raise ValueError("BIF cannot hold lags; use .json")
    continuous = [column.name for column in dataset.columns if column.kind == "continuous"]
    if continuous and any(output.name.lower().endswith(".bif") for output in outputs):
        raise ValueError(f"BIF cannot hold continuous columns ({listing(continuous)}); use .json")
