"""Write the Bayesian Interchange Format, in the subset that pgmpy, pyAgrum and bnlearn all read."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import count, product
from math import prod

import msgspec
import numpy as np

from distmb.data.messages import listing, warn
from distmb.data.table import Column
from distmb.export.bif_reader import MAX_CELLS, PROPERTY
from distmb.export.saved_columns import to_saved
from distmb.model.network import Model, Network
from distmb.parameters.families import Continuous, Tabular

_KEYWORDS = {
    "network",
    "variable",
    "probability",
    "property",
    "type",
    "discrete",
    "default",
    "table",
}
_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_STATE = re.compile(r"[A-Za-z_][A-Za-z0-9_]*|0|[1-9][0-9]{0,8}")
_PLACEHOLDER = ("set_aside", "unused")


def to_bif(model: Network) -> bytes:
    if not isinstance(model, Model):
        raise ValueError("BIF holds parameters too, so fit them first: net.fit(data).save(path)")
    if model.families.keys() - set(model.nodes):
        raise ValueError("BIF cannot hold lags; save as .json")
    if numeric := [name for name, f in model.families.items() if isinstance(f, Continuous)]:
        raise ValueError(
            f"BIF holds only categorical variables, unlike {listing(numeric)}; save as .json"
        )
    names = dict(zip(model.nodes, _words(model.nodes, _NAME), strict=True))
    states = {c.name: _words(_labels(c), _STATE) for c in model.columns}
    _check_size(model, states)
    renamed = [
        c.name for c in model.columns if [names[c.name], *states[c.name]] != [c.name, *_labels(c)]
    ]
    if renamed:
        warn(
            f"BIF allows only plain words, so names or levels were changed for {listing(renamed)}; "
            "distmb.load restores them"
        )
    lines = ["network distmb {", "}"]
    for column in model.columns:
        lines += _variable(column, names[column.name], states[column.name])
    for name in model.nodes:
        lines += _probability(model, name, names, states)
    return "\n".join([*lines, ""]).encode()


def _labels(column: Column) -> list[str]:
    return list(_PLACEHOLDER if column.kind == "ignored" else map(str, column.levels))


def _words(texts: Sequence[str], allowed: re.Pattern[str]) -> list[str]:
    """A distinct plain word for each text; one that is a plain word already keeps it."""

    def is_plain(text: str) -> bool:
        return bool(allowed.fullmatch(text)) and text not in _KEYWORDS

    taken = set(filter(is_plain, texts))
    suffixes = count(2)
    words = []
    for text in texts:
        word = text
        if not is_plain(text):
            letters = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
            stem = re.sub(r"\W+", "_", letters)
            word = stem = stem if is_plain(stem) else f"x_{stem}"
            while word in taken:
                word = f"{stem}_{next(suffixes)}"
            taken.add(word)
        words.append(word)
    return words


def _check_size(model: Model, states: dict[str, list[str]]) -> None:
    cells = {n: prod(len(states[v]) for v in (n, *f.parents)) for n, f in model.families.items()}
    if sum(cells.values()) > MAX_CELLS:
        raise ValueError(
            f"BIF lists every cell of every table, which here is over {MAX_CELLS:,} (the largest "
            f"is that of {max(cells, key=cells.__getitem__)!r}); save as .json"
        )


def _variable(column: Column, name: str, states: list[str]) -> Iterator[str]:
    yield f"variable {name} {{"
    yield f"  type discrete [ {len(states)} ] {{ {', '.join(states)} }};"
    plain = (column.name, column.kind, column.levels) == (name, "categorical", tuple(states))
    if column.missing_codes or not plain:
        # In hexadecimal, since other readers look for keywords and brackets even in properties.
        yield f"  property {PROPERTY} = x{msgspec.json.encode(to_saved(column)).hex()};"
    yield "}"


def _probability(
    model: Model, name: str, names: dict[str, str], states: dict[str, list[str]]
) -> Iterator[str]:
    family = model.families.get(name, Tabular((), np.array([1.0, 0.0])))
    assert not isinstance(family, Continuous)
    shape = [len(states[parent]) for parent in family.parents]
    table = family.distribution(np.indices(shape, sparse=True))
    rows = (", ".join(map(repr, row)) for row in table.reshape(prod(shape), -1).tolist())
    if not family.parents:
        yield from (f"probability ( {names[name]} ) {{", f"  table {next(rows)};", "}")
        return
    yield f"probability ( {names[name]} | {', '.join(names[p] for p in family.parents)} ) {{"
    for given, row in zip(product(*(states[p] for p in family.parents)), rows, strict=True):
        yield f"  ({', '.join(given)}) {row};"
    yield "}"
