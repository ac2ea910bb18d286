"""What the user has said about how to read a table."""

from __future__ import annotations

import codecs
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from distmb.data.cells import Missing


@dataclass(frozen=True)
class ReadOptions:
    """The options of `read_table`, checked. `labels` names the columns that keep their spelling."""

    transpose: bool
    decimal: str | None
    skip_rows: int | None
    header: bool | None
    encoding: str
    missing: Missing
    labels: frozenset[str]

    @classmethod
    def of(
        cls,
        *,
        transpose: bool = False,
        decimal: str | None = None,
        skip_rows: int | None = None,
        header: bool | None = None,
        encoding: str | None = None,
        missing: Any = None,
        types: Any = None,
    ) -> ReadOptions:
        encoding = encoding or "utf-8"
        if decimal not in (None, ".", ","):
            raise ValueError(f"the decimal mark must be '.' or ',', not {decimal!r}")
        if skip_rows is not None and not (
            isinstance(skip_rows, int | np.integer) and skip_rows >= 0
        ):
            raise ValueError(f"skip_rows must be a whole number from 0 up, not {skip_rows!r}")
        if not isinstance(header, bool | None):
            raise ValueError(
                f"header must be True or False, not {header!r}; skip_rows= says where it is"
            )
        try:
            "".encode(codecs.lookup(encoding).name)
        except LookupError:
            raise ValueError(
                f"unknown encoding {encoding!r}; try utf-8, cp1252 or utf-16"
            ) from None
        kinds = types.items() if isinstance(types, Mapping) else ()
        labels = frozenset(str(name) for name, kind in kinds if _is_labelled(kind))
        return cls(transpose, decimal, skip_rows, header, encoding, Missing.of(missing), labels)


def _is_labelled(kind: Any) -> bool:
    """Whether a type is "categorical", or levels given as text."""
    if isinstance(kind, list | tuple):
        return all(isinstance(level, str) for level in kind)
    return isinstance(kind, str) and (kind == "categorical" or "<" in kind)
