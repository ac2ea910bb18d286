"""The user's own word on column types."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from distmb.data.cells import EVERY
from distmb.data.messages import unknown
from distmb.data.table import Kind, Level


class Override(NamedTuple):
    kind: Kind
    order: tuple[Level, ...] = ()


def overrides(types: Any, names: Sequence[str]) -> dict[str, Override]:
    """Check `types=`: one type for all columns, or a mapping in which "*" is every other one."""
    if types is None:
        return {}
    if isinstance(types, str):
        types = {EVERY: types}
    if not isinstance(types, Mapping):
        raise ValueError("types= takes one type, or a dict from column names to types")
    given = {str(name): _override(kind) for name, kind in types.items()}
    known = set(names)
    rest = dict.fromkeys(names, given.pop(EVERY)) if EVERY in given.keys() - known else {}
    for name in given:
        if name not in known:
            raise ValueError(f"types: {unknown('column', name, names)}")
    return rest | given


def _override(kind: Any) -> Override:
    """A type's name, or the levels of an ordinal column as a list or as `low<mid<high`."""
    if isinstance(kind, str) and "<" in kind:
        kind = kind.split("<")
    if isinstance(kind, list | tuple):
        return Override("ordinal", tuple(kind))
    if kind not in get_args(Kind):
        raise unknown("type", kind, get_args(Kind))
    return Override(kind)
