"""Edge lists and blankets as CSV."""

from __future__ import annotations

import csv
from os import PathLike
from pathlib import Path

import pandas as pd

from distmb.data.files.lists import read_list
from distmb.data.files.spreadsheet import unescape
from distmb.data.messages import listing, warn
from distmb.export.tables import csv_bytes
from distmb.model.blanket import Blanket
from distmb.model.network import Network

ENDS = ({"source", "target"}, {"from", "to"})
NUMBERS = ("strength", "confidence", "direction_confidence", "lag")
MEMBER_COLUMNS = ["target", "variable", "role", "confidence"]
FLAGS = ("directed", "untested")
TRUTH = {"true": True, "false": False, "1": True, "0": False}


def to_csv(result: Network | Blanket) -> bytes:
    """One row per edge and nothing else: any reader would take another row for an edge."""
    if isinstance(result, Blanket):
        return csv_bytes(result.table.assign(target=result.target).filter(MEMBER_COLUMNS))
    joined = {*result.edges["source"], *result.edges["target"]}
    if alone := [name for name in result.nodes if name not in joined]:
        warn(
            f"an edge list has no row for columns without edges ({listing(alone)}); "
            "every other format keeps them"
        )
    return csv_bytes(result.edges)


def read_edges(path: str | PathLike[str]) -> pd.DataFrame:
    """Read an edge list with the columns source and target (or from and to).

    Edges are directed unless a column `directed` says otherwise.
    """
    try:
        # Not `read_table`, which would take the names 01 and NA for a number and a blank.
        return _typed(read_list(Path(path).expanduser(), ENDS))
    except (OSError, EOFError, ValueError, csv.Error) as error:
        cause = getattr(error, "strerror", 0) or str(error).strip()
        raise ValueError(f"cannot read edges from {path}: {cause}") from error


def _typed(edges: pd.DataFrame) -> pd.DataFrame:
    if "source" not in edges and "target" not in edges:
        edges = edges.rename(columns={"from": "source", "to": "target"})
    if not {"source", "target"} <= set(edges) or edges.columns.has_duplicates:
        raise ValueError(f"it needs the columns source and target, but has {listing(list(edges))}")
    if "directed" not in edges:
        edges["directed"] = "true"
    for name in edges:
        if name in ("source", "target"):
            edges[name] = edges[name].map(unescape).astype(str)
        elif name in NUMBERS:
            edges[name] = (
                edges[name]
                .str.strip()
                .replace(["", "NA"], "nan")
                .str.replace(",", ".")
                .astype(float)
            )
        elif name in FLAGS:
            flags = edges[name].str.strip().str.lower().map(TRUTH)
            if len(bad := edges[name][flags.isna()]):
                raise ValueError(f"{name} must be true or false, not {bad.iloc[0]!r}")
            edges[name] = flags.astype(bool)
    return edges
