"""What the user knows about the arcs before looking at the data."""

from __future__ import annotations

import tomllib
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from distmb.data.messages import unknown

KEYS = ("required", "forbidden", "tiers")


@dataclass(frozen=True, eq=False)
class Constraints:
    """Knowledge by variable number. Arcs are rows of (parent, child); a tier of -1 is none."""

    required: np.ndarray
    forbidden: np.ndarray
    tiers: np.ndarray

    def __bool__(self) -> bool:
        return bool(len(self.required) or len(self.forbidden) or self._tiered)

    def allows(self, parents: Any, children: Any) -> np.ndarray:
        """Whether each arc may be in the graph. The two index arrays broadcast."""
        parents, children = np.asarray(parents, np.int64), np.asarray(children, np.int64)
        in_order = (self.tiers[children] < 0) | (self.tiers[parents] <= self.tiers[children])
        arcs = parents * len(self.tiers) + children
        return in_order & (self._barred[np.searchsorted(self._barred, arcs)] != arcs)

    def select(self, variables: Sequence[int] | np.ndarray) -> Constraints:
        """The constraints among these variables, numbered by their place in the list."""
        kept = np.asarray(variables, np.int64)
        place = np.full(len(self.tiers), -1)
        place[kept] = np.arange(len(kept))
        required, forbidden = (
            arcs[(arcs >= 0).all(axis=1)] for arcs in (place[self.required], place[self.forbidden])
        )
        return Constraints(required, forbidden, self.tiers[kept])

    @cached_property
    def _tiered(self) -> bool:
        return bool((self.tiers >= 0).any())

    @cached_property
    def _barred(self) -> np.ndarray:
        """One sorted key per barred arc, and a last one that keeps every search in bounds."""
        size = len(self.tiers)
        arcs = np.concatenate([self.forbidden, self.required[:, ::-1]])
        return np.append(np.sort(arcs[:, 0] * size + arcs[:, 1]), size * size)


@dataclass(frozen=True, init=False)
class Knowledge:
    """Arcs that must or must not be in the graph.

    Parameters
    ----------
    required, forbidden : iterable of (parent, child)
        Forbidding an arc leaves its reverse open; forbid both to keep two columns apart.
    tiers : iterable of lists of names
        Earliest first. No arc runs from a later tier to an earlier one; a column in no tier
        is free.

    Raises
    ------
    ValueError
        If the statements contradict each other or the required arcs form a cycle.

    Examples
    --------
    >>> Knowledge(required=[("a", "b")], tiers=[["age"], ["a", "b"]]).required
    (('a', 'b'),)
    """

    required: tuple[tuple[str, ...], ...]
    forbidden: tuple[tuple[str, ...], ...]
    tiers: tuple[tuple[str, ...], ...]

    def __init__(
        self,
        required: Iterable[Sequence[Any]] = (),
        forbidden: Iterable[Sequence[Any]] = (),
        tiers: Iterable[Iterable[Any]] = (),
    ) -> None:
        object.__setattr__(self, "required", _arcs("required", required))
        object.__setattr__(self, "forbidden", _arcs("forbidden", forbidden))
        object.__setattr__(self, "tiers", _tiers(tiers))
        self._check()

    def __bool__(self) -> bool:
        return bool(self.required or self.forbidden or any(self.tiers))

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Knowledge:
        """Read a TOML file with any of the keys `required`, `forbidden` and `tiers`."""
        try:
            statements = tomllib.loads(Path(path).expanduser().read_text(encoding="utf-8-sig"))
            for key in statements:
                if key not in KEYS:
                    raise unknown("key", key, KEYS)
            return cls(**statements)
        except OSError as error:
            raise ValueError(f"cannot read knowledge file {path}: {error.strerror}") from error
        except UnicodeDecodeError as error:
            raise ValueError(f"knowledge file {path} is not UTF-8; save it as UTF-8") from error
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise ValueError(
                f"knowledge file {path} is not valid TOML: {error}. "
                'A line looks like: required = [["parent", "child"]]'
            ) from error
        except ValueError as error:
            raise ValueError(f"knowledge file {path}: {error}") from error

    def constraints(self, names: Sequence[str], ignored: Collection[str] = ()) -> Constraints:
        """Number the statements by `names`. Columns set aside may be in any but a required arc."""
        place = {**dict.fromkeys(ignored, -1), **{name: v for v, name in enumerate(names)}}
        for group in (*self.required, *self.forbidden, *self.tiers):
            for name in group:
                if name not in place:
                    raise ValueError(f"knowledge: {unknown('column', name, place)}")
        for arc in self.required:
            for name in arc:
                if place[name] < 0:
                    raise ValueError(
                        f"the arc {_show(arc)} is required, but {name!r} is set aside; "
                        "drop the arc, or give the column a type with types= (--types)"
                    )
        tier = self._tier_of()
        required, forbidden = (
            np.array([(place[a], place[b]) for a, b in arcs], np.int64).reshape(-1, 2)
            for arcs in (self.required, self.forbidden)
        )
        tiers = np.array([tier.get(name, -1) for name in names], np.int64)
        return Constraints(required, forbidden[(forbidden >= 0).all(axis=1)], tiers)

    def _tier_of(self) -> dict[str, int]:
        tier: dict[str, int] = {}
        for rank, names in enumerate(self.tiers):
            for name in names:
                if tier.setdefault(name, rank) != rank:
                    raise ValueError(f"{name!r} is in tiers {tier[name] + 1} and {rank + 1}")
        return tier

    def _check(self) -> None:
        if both := set(self.required) & set(self.forbidden):
            raise ValueError(f"the arc {_show(min(both))} is both required and forbidden")
        parents: dict[str, list[str]] = {}
        for parent, child in self.required:
            parents.setdefault(child, []).append(parent)
        try:
            order = list(TopologicalSorter(parents).static_order())
        except CycleError as error:
            raise ValueError(f"the required arcs form a cycle: {_show(error.args[1])}") from None

        # A path of required arcs may not lead back in time, even through columns in no tier.
        tier = self._tier_of()
        latest: dict[str, tuple[int, str]] = {}
        for name in order:
            rank, ancestor = max((latest[p] for p in parents.get(name, ())), default=(-1, name))
            if tier.get(name, rank) < rank:
                raise ValueError(
                    f"required arcs lead from {ancestor!r} in tier {rank + 1} "
                    f"back to {name!r} in tier {tier[name] + 1}"
                )
            latest[name] = (tier[name], name) if name in tier else (rank, ancestor)


def _show(path: Iterable[str]) -> str:
    return " -> ".join(map(repr, path))


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _groups(key: str, groups: Any, example: str) -> list[tuple[str, ...]]:
    """Lists of names. A flat list is refused: its names would be read letter by letter."""
    found = []
    # A mapping with pairs for keys, such as a graph's edge view, is a list of arcs.
    for group in groups if _is_list(groups) else [groups]:
        names = list(group) if _is_list(group) and not isinstance(group, Mapping) else None
        if (
            names is None
            or any(map(_is_list, names))
            or (isinstance(group, Set) and key != "tiers")
        ):
            raise ValueError(f"{key} must look like {example}, but holds {group!r}")
        found.append(tuple(map(str, names)))
    return found


def _arcs(key: str, arcs: Any) -> tuple[tuple[str, ...], ...]:
    pairs = _groups(key, arcs, '[["parent", "child"], ...]')
    for pair in pairs:
        if len(pair) != 2:
            raise ValueError(f"a {key} arc is a parent and a child, not {list(pair)}")
        if pair[0] == pair[1] and key == "required":
            raise ValueError(f"the required arc {_show(pair)} is a cycle")
    return tuple(sorted({pair for pair in pairs if pair[0] != pair[1]}))


def _tiers(tiers: Any) -> tuple[tuple[str, ...], ...]:
    groups = _groups("tiers", tiers, '[["early"], ["late", "also late"], ...]')
    return tuple(tuple(sorted(set(names))) for names in groups)
