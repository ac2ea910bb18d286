"""distmb's own format: one JSON document that holds everything."""

from __future__ import annotations

import math
from typing import Annotated, Any, Literal

import msgspec
import pandas as pd
from msgspec import Meta, Struct

import distmb
from distmb.data.table import Column
from distmb.export.saved_columns import from_saved, to_saved
from distmb.export.saved_families import FamilyRecord, from_record, to_record
from distmb.model.blanket import Blanket
from distmb.model.names import Labels
from distmb.model.network import EDGE_TYPES, Model, Network
from distmb.model.series import arcs_of, pasts_of
from distmb.model.stats import Stats
from distmb.parameters.joint import parents_first

FORMAT = "distmb"
VERSION = 2

_TYPES = EDGE_TYPES | {"rows": "int64", "lag": "int64"}
Strength = float | Literal["inf"] | None  # JSON has no number for infinity or NaN.
Share = Annotated[float, Meta(ge=0, le=1)]


class Header(Struct):
    format: Any = None
    version: Any = None


class Document(Struct, tag_field="kind", forbid_unknown_fields=True):
    format: str
    version: int
    written_by: str
    stats: Stats


class Edges(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """A list for each column of the table."""

    source: list[str]
    target: list[str]
    directed: list[bool]
    strength: list[Strength]
    untested: list[bool]
    confidence: list[Share | None] | None = None
    direction_confidence: list[Share | None] | None = None
    effect: list[float | None] | None = None
    rows: list[int] | None = None
    lag: list[Annotated[int, Meta(ge=0)]] | None = None


class SavedNetwork(Document, tag="network"):
    settings: dict[str, Any]
    columns: list[Column]
    edges: Edges


class SavedModel(SavedNetwork, tag="model"):
    families: dict[str, FamilyRecord]


class Member(Struct, forbid_unknown_fields=True):
    variable: str
    role: Literal["parent", "child", "spouse", "neighbour", "member"]
    strength: Strength
    via: tuple[str, ...]


class SavedBlanket(Document, tag="blanket"):
    target: str
    members: list[Member]
    edges: Edges | None = None
    required: tuple[tuple[str, str], ...] = ()
    columns: tuple[Column, ...] = ()
    confidence: list[Share | None] | None = None  # of each member, after a bootstrap


def to_json(result: Network | Blanket) -> bytes:
    head = FORMAT, VERSION, distmb.__version__, result.stats
    document: Document
    if isinstance(result, Blanket):
        rows = _spelled(result.table)[list(Member.__struct_fields__)].itertuples(index=False)
        document = SavedBlanket(*head, result.target, [Member(*row) for row in rows])
        if "confidence" in result.table:
            document.confidence = result.table["confidence"].tolist()
        if result.edge_rows:
            document.edges = Edges(**_spelled(result.edges).to_dict("list"))
        names = {result.target, *result.members}
        document.required = tuple((a, b) for a, b in result.required if {a, b} <= names)
        # A picture needs the order of levels, and why a target was set aside; `load`, the labels.
        needed = (
            c for c in result.columns if c.levels or c.kind == "ignored" or c.label is not None
        )
        document.columns = tuple(to_saved(c) for c in needed if c.name in names)
    else:
        edges = Edges(**_spelled(result.edges).to_dict("list"))
        graph = *head, result.settings, list(map(to_saved, result.columns)), edges
        if isinstance(result, Model):
            document = SavedModel(*graph, {n: to_record(f) for n, f in result.families.items()})
        else:
            document = SavedNetwork(*graph)
    return msgspec.json.encode(document, enc_hook=lambda array: array.tolist()) + b"\n"


def _spelled(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(strength=["inf" if s == math.inf else s for s in table["strength"]])


def from_json(text: str) -> Network | Blanket:
    header = _decode(text, Header)
    if header.format != FORMAT:
        raise ValueError("it is not a file that distmb saved")
    if isinstance(header.version, int) and header.version > VERSION:
        raise ValueError(
            f"it has format version {header.version}, and this distmb reads up to {VERSION}; "
            "upgrade distmb"
        )
    document = _decode(text, SavedNetwork | SavedModel | SavedBlanket)
    try:
        if document.version not in range(1, VERSION + 1):  # Each only adds to the one before.
            raise ValueError(f"there is no format version {document.version}")
        if isinstance(document, SavedBlanket):
            return _blanket(document)
        network = _network(document)
        return _model(network, document) if isinstance(document, SavedModel) else network
    except ValueError as error:
        raise ValueError(f"it is damaged: {error}") from error


def _decode(text: str, record: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=record)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(f"it is damaged, or not a file that distmb saved: {error}") from error


def _blanket(document: SavedBlanket) -> Blanket:
    rows = map(msgspec.structs.astuple, document.members)
    table = pd.DataFrame(list(rows), columns=list(Member.__struct_fields__))
    table, edge_rows = table.astype({"strength": float}), None
    if document.confidence is not None:
        table["confidence"] = pd.array(document.confidence, "float64")
    if document.edges:
        ends = {*document.edges.source, *document.edges.target}
        if strangers := ends - {document.target, *table["variable"]}:
            raise ValueError(f"an edge ends at {min(strangers)!r}, which is not in the blanket")
        edge_rows = _edge_table(document.edges).to_dict("records")
    columns = list(map(from_saved, document.columns))
    blanket = Blanket(document.target, table, document.stats, edge_rows, document.required, columns)
    return blanket.labelled(Labels.of(columns))


def _edge_table(edges: Edges) -> pd.DataFrame:
    lists = {k: v for k, v in msgspec.structs.asdict(edges).items() if v is not None}
    return pd.DataFrame(lists).astype({name: _TYPES.get(name, "float64") for name in lists})


def _network(document: SavedNetwork) -> Network:
    seen = set()
    for column in document.columns:
        if column.name in seen:
            raise ValueError(f"column {column.name!r} appears twice")
        seen.add(column.name)
    parents: dict[str, set[str]] = {c.name: set() for c in document.columns if c.kind != "ignored"}
    edges = _edge_table(document.edges)
    for source, (parent, target) in zip(edges["source"], arcs_of(edges), strict=True):
        if source not in parents or target not in parents or parent in parents[target]:
            raise ValueError(f"the edge {parent!r} -> {target!r} is repeated or has no such column")
        parents[target].add(parent)
    parents_first(parents)
    return Network(
        list(map(from_saved, document.columns)), edges, document.stats, document.settings
    )


def _model(network: Network, document: SavedModel) -> Model:
    edges = network.spelled().edges
    pasts = [past.column for past in pasts_of(network.columns, edges).values()]
    sizes = {c.name: len(c.levels) for c in (*network.columns, *pasts) if c.kind != "ignored"}
    arcs = [
        (parent, name) for name, record in document.families.items() for parent in record.parents
    ]
    listed = arcs_of(edges)
    if not sizes or document.families.keys() != sizes.keys() or sorted(arcs) != sorted(listed):
        raise ValueError("its parameters do not match its graph")
    families = {}
    for name, record in document.families.items():
        try:
            families[name] = from_record(record, [sizes[v] for v in (*record.parents, name)])
        except ValueError as error:
            raise ValueError(f"in the parameters of {name!r}, {error}") from error
    return Model(network, families)
