"""Knowledge as the searches use it: by variable number, and as masks of who may be a parent."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

NO_TIER = -1
ANY_NUMBER = 2**31  # of parents


@dataclass(frozen=True, eq=False)
class Constraints:
    """Arcs are rows of (parent, child). The other arrays have an entry for each variable."""

    required: np.ndarray
    forbidden: np.ndarray
    tiers: np.ndarray
    may_be_parent: np.ndarray
    may_be_child: np.ndarray
    max_parents: int = ANY_NUMBER

    @classmethod
    def none(cls, size: int) -> Constraints:
        arcs, everyone = np.empty((0, 2), np.int64), np.ones(size, bool)
        return cls(arcs, arcs, np.full(size, NO_TIER), everyone, everyone)

    def __bool__(self) -> bool:
        """Whether any arc is required or ruled out."""
        return self._restricts

    def allows(self, parents: Any, children: Any) -> np.ndarray:
        """Whether each arc may be in the graph, as a required one always may. Arrays broadcast."""
        allowed = self.may_be_parent[parents] & self.may_be_child[children]
        if self._tiered:
            theirs = self.tiers[children]
            allowed &= (theirs == NO_TIER) | (self.tiers[parents] <= theirs)
        if len(self._barred) > 1:
            arcs = np.asarray(parents, np.int64) * len(self.tiers) + children
            allowed &= self._barred[np.searchsorted(self._barred, arcs)] != arcs
            allowed |= self._required[np.searchsorted(self._required, arcs)] == arcs
        return allowed

    def allows_edge(self, a: Any, b: Any) -> np.ndarray:
        """Whether each pair may be joined, in either direction."""
        return self.allows(a, b) | self.allows(b, a)

    def possible_parents(self, child: int) -> np.ndarray:
        """A mask over all variables."""
        mask = self.allows(np.arange(len(self.tiers)), child)
        mask[child] = False
        return mask

    def required_parents(self, v: int) -> list[int]:
        return list(self._required_by_variable[0].get(v, ()))

    def required_children(self, v: int) -> list[int]:
        return list(self._required_by_variable[1].get(v, ()))

    def required_neighbours(self, v: int) -> list[int]:
        return self.required_parents(v) + self.required_children(v)

    def required_members(self, target: int) -> list[int]:
        """The part of the blanket that the required arcs make certain."""
        spouses = [v for c in self.required_children(target) for v in self.required_parents(c)]
        return sorted({*self.required_neighbours(target), *spouses} - {target})

    def kept_apart(self, target: int) -> list[int]:
        """The variables that may be joined to the target in neither direction."""
        if not self:
            return []
        apart = ~self.allows_edge(np.arange(len(self.tiers)), target)
        apart[target] = False
        return np.flatnonzero(apart).tolist()

    def may_share_a_child(self, a: int, b: int, among: np.ndarray) -> bool:
        among = among[(among != a) & (among != b)]
        return bool((self.allows(a, among) & self.allows(b, among)).any())

    def possible_members(self, target: int) -> np.ndarray:
        """A mask of the variables that may be the target's neighbours or spouses."""
        mask = np.ones(len(self.tiers), bool)
        mask[target] = False
        if apart := self.kept_apart(target):
            children = np.flatnonzero(self.allows(target, np.arange(len(mask))))
            for v in apart:
                mask[v] = self.may_be_parent[v] and self.may_share_a_child(target, v, children)
        return mask

    def select(self, variables: Sequence[int] | np.ndarray) -> Constraints:
        """The constraints among these variables, numbered by their place in the list."""
        kept = np.asarray(variables, np.int64)
        place = np.full(len(self.tiers), -1)
        place[kept] = np.arange(len(kept))
        required, forbidden = (
            arcs[(arcs >= 0).all(axis=1)] for arcs in (place[self.required], place[self.forbidden])
        )
        masks = self.tiers[kept], self.may_be_parent[kept], self.may_be_child[kept]
        return Constraints(required, forbidden, *masks, self.max_parents)

    @cached_property
    def _tiered(self) -> bool:
        return bool((self.tiers != NO_TIER).any())

    @cached_property
    def _restricts(self) -> bool:
        masked = not (self.may_be_parent.all() and self.may_be_child.all())
        return bool(len(self.required) or len(self.forbidden) or self._tiered or masked)

    @cached_property
    def _required_by_variable(self) -> tuple[dict[int, list[int]], dict[int, list[int]]]:
        parents: dict[int, list[int]] = {}
        children: dict[int, list[int]] = {}
        for parent, child in self.required.tolist():
            parents.setdefault(child, []).append(parent)
            children.setdefault(parent, []).append(child)
        return parents, children

    @cached_property
    def _barred(self) -> np.ndarray:
        return self._keys(np.concatenate([self.forbidden, self.required[:, ::-1]]))

    @cached_property
    def _required(self) -> np.ndarray:
        return self._keys(self.required)

    def _keys(self, arcs: np.ndarray) -> np.ndarray:
        """One sorted key per arc, and a last one that keeps every search in bounds."""
        size = len(self.tiers)
        return np.append(np.sort(arcs[:, 0] * size + arcs[:, 1]), size * size)
