"""What the user may ask of a picture, checked and brought into one form."""

from __future__ import annotations

import csv
import math
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, fields
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from distmb.data.cells import unquoted
from distmb.data.files.lists import read_list
from distmb.data.knowledge import Knowledge
from distmb.data.messages import listing, unknown, warn
from distmb.model.names import name_finder


class Tier(NamedTuple):
    title: str
    names: tuple[str, ...]


@dataclass(frozen=True)
class Options:
    """See `Result.save`. None stands for an option that was not given."""

    title: str
    labels: dict[str, str]
    tiers: list[Tier] | None
    only: list[str] | None
    around: list[str] | None
    at_least: float | None

    def check(self, columns: Collection[str], has_confidence: bool, is_whole: bool = True) -> None:
        """Tiers are written for a whole table, so they may name more than a blanket."""
        known = set(columns)
        in_tiers = [name for tier in self.tiers or () for name in tier.names] if is_whole else []
        for option, names in ("only", self.only), ("around", self.around), ("tiers", in_tiers):
            for name in names or ():
                if name not in known:
                    what = "column" if is_whole else "member"
                    raise ValueError(f"{option}: {unknown(what, name, columns)}")
        if has_confidence and not 0 <= (self.at_least or 0) <= 1:
            raise ValueError(
                f"after a bootstrap, at_least is a confidence from 0 to 1, not {self.at_least:g}"
            )

    def labels_of(self, columns: Collection[str]) -> dict[str, str]:
        """The labels, by the names as these columns spell them."""
        find = name_finder(columns)
        return {find(name): label for name, label in self.labels.items()}

    def warn_of_unused_labels(self, columns: Collection[str]) -> None:
        if unused := sorted(self.labels_of(columns).keys() - set(columns)):
            message = f"some labels are for no column: {listing(unused)}"
            warn(message)


def read_options(**given: Any) -> Options:
    names = [field.name for field in fields(Options)]
    for name in given:
        if name not in names:
            raise unknown("option", name, names)
    return Options(
        title=str(given.get("title") or ""),
        labels=_labels(given.get("labels")),
        tiers=_tiers(given.get("tiers")),
        only=_names("only", given.get("only")),
        around=_names("around", given.get("around")),
        at_least=_number(given.get("at_least")),
    )


def numbered(tiers: Iterable[Iterable[str]]) -> list[Tier]:
    return [Tier(f"Tier {i}", tuple(names)) for i, names in enumerate(tiers, 1)]


def _labels(labels: Any) -> dict[str, str]:
    if labels is None:
        return {}
    if isinstance(labels, str | PathLike):
        labels = _read_labels(Path(labels))
    if not hasattr(labels, "items"):
        raise ValueError("labels must be a dict from name to label, or the path of a CSV file")
    # A codebook has blanks, which are None or NaN.
    filled = {name: text for name, text in labels.items() if text is not None and text == text}
    return {str(name): str(text) for name, text in filled.items() if str(text).strip()}


def _read_labels(path: Path) -> dict[str, str]:
    try:
        table = read_list(path.expanduser(), [{"name", "label"}])
        if not {"name", "label"} <= set(table) or table.columns.has_duplicates:
            raise ValueError("its header must name the columns name and label, once each")
    except (OSError, EOFError, ValueError, csv.Error) as error:
        cause = getattr(error, "strerror", None) or error
        raise ValueError(f"cannot read labels from {path}: {cause}") from error
    return dict(zip(table["name"], table["label"].map(unquoted), strict=True))


def _tiers(tiers: Any) -> list[Tier] | None:
    if tiers is None:
        return None
    if isinstance(tiers, str | PathLike):
        tiers = Knowledge.read(tiers)
    if isinstance(tiers, Knowledge):
        return numbered(tiers.tiers)
    if isinstance(tiers, Mapping):
        groups = Knowledge(tiers=list(tiers.values())).tiers
        return [Tier(str(title), names) for title, names in zip(tiers, groups, strict=True)]
    return numbered(Knowledge(tiers=tiers).tiers)


def _names(option: str, names: Any) -> list[str] | None:
    if names is None:
        return None
    if isinstance(names, str) or not isinstance(names, Iterable):
        return [str(names)]
    if listed := sorted(set(map(str, names))):
        return listed
    raise ValueError(f"{option} names no column; leave it out to draw them all")


def _number(value: Any) -> float | None:
    if value is None:
        return None
    if not isinstance(value, Real) or not math.isfinite(value):
        raise ValueError(f"at_least must be a number, not {value!r}")
    return float(value)
