"""What the user knows about the arcs before looking at the data."""

from __future__ import annotations

import tomllib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from distmb.data.constraints import ANY_NUMBER, NO_TIER, Constraints
from distmb.data.messages import unknown

KEYS = ("required", "forbidden", "tiers", "parents_from", "roots", "leaves", "max_parents")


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
    parents_from : iterable of names, optional
        Only these columns may be parents, such as the regulators among genes.
    roots, leaves : iterable of names
        Columns that have no parents, and columns that have no children.
    max_parents : int, optional
        The most parents that any column may have.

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
    parents_from: tuple[str, ...] | None
    roots: tuple[str, ...]
    leaves: tuple[str, ...]
    max_parents: int | None

    def __init__(
        self,
        required: Iterable[Sequence[Any]] = (),
        forbidden: Iterable[Sequence[Any]] = (),
        tiers: Iterable[Iterable[Any]] = (),
        parents_from: Iterable[Any] | None = None,
        roots: Iterable[Any] = (),
        leaves: Iterable[Any] = (),
        max_parents: int | None = None,
    ) -> None:
        object.__setattr__(self, "required", _arcs("required", required))
        object.__setattr__(self, "forbidden", _arcs("forbidden", forbidden))
        object.__setattr__(self, "tiers", _tiers(tiers))
        sources = None if parents_from is None else _names("parents_from", parents_from)
        object.__setattr__(self, "parents_from", sources)
        object.__setattr__(self, "roots", _names("roots", roots))
        object.__setattr__(self, "leaves", _names("leaves", leaves))
        object.__setattr__(self, "max_parents", _count(max_parents))
        self._check_required_arcs()
        self._check()

    def __bool__(self) -> bool:
        return self != Knowledge()

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Knowledge:
        """Read a TOML file whose keys are any of this class's parameters."""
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
        for group in (
            *self.required,
            *self.forbidden,
            *self.tiers,
            self.parents_from or (),
            self.roots,
            self.leaves,
        ):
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
        tiers = np.array([tier.get(name, NO_TIER) for name in names], np.int64)
        sources = set(names if self.parents_from is None else self.parents_from) - set(self.leaves)
        roots = set(self.roots)
        return Constraints(
            required,
            forbidden[(forbidden >= 0).all(axis=1)],
            tiers,
            may_be_parent=np.array([name in sources for name in names], bool),
            may_be_child=np.array([name not in roots for name in names], bool),
            max_parents=ANY_NUMBER if self.max_parents is None else self.max_parents,
        )

    def _check_required_arcs(self) -> None:
        sources = None if self.parents_from is None else set(self.parents_from)
        counts = Counter(child for _, child in self.required)
        for parent, child in self.required:
            if child in self.roots:
                conflict = f"{child!r} is a root"
            elif parent in self.leaves:
                conflict = f"{parent!r} is a leaf"
            elif sources is not None and parent not in sources:
                conflict = f"{parent!r} is not in parents_from"
            elif self.max_parents is not None and counts[child] > self.max_parents:
                conflict = f"that gives {child!r} more parents than max_parents"
            else:
                continue
            raise ValueError(f"the arc {_show((parent, child))} is required, but {conflict}")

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
            or any(_is_list(name) and not isinstance(name, tuple) for name in names)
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


def _names(key: str, names: Any) -> tuple[str, ...]:
    if not _is_list(names):
        raise ValueError(f"{key} must be a list of column names, not {names!r}")
    return tuple(sorted(set(map(str, names))))


def _count(most: Any) -> int | None:
    if most is None:
        return None
    if isinstance(most, bool) or not isinstance(most, int | np.integer) or most < 0:
        raise ValueError(f"max_parents must be a whole number, 0 or more, not {most!r}")
    return int(most)


def _tiers(tiers: Any) -> tuple[tuple[str, ...], ...]:
    groups = _groups("tiers", tiers, '[["early"], ["late", "also late"], ...]')
    return tuple(tuple(sorted(set(names))) for names in groups)
