"""The families of a network, taken together."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter

import numpy as np

from distmb.data.messages import listing
from distmb.parameters.families import Family, Graded, Tabular

Columns = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Parameters:
    """Families, parents before children, and numbers of levels (0 if continuous)."""

    families: dict[str, Family]
    sizes: dict[str, int]

    @cached_property
    def rank(self) -> dict[str, int]:
        return {name: i for i, name in enumerate(self.families)}

    @cached_property
    def touching(self) -> dict[str, list[str]]:
        """The families that each variable is in: its own, then its children's."""
        touching = {name: [name] for name in self.families}
        for child, family in self.families.items():
            for parent in family.parents:
                touching.setdefault(parent, []).append(child)
        return touching

    def scope(self, child: str) -> tuple[str, ...]:
        return (*self.families[child].parents, child)

    def cost(self, child: str) -> int:
        """The numbers worked out for one density: a regression needs all the child's levels."""
        return 1 if isinstance(self.families[child], Tabular | Graded) else self.sizes[child] or 1

    def log_density(self, child: str, value: Callable[[str], np.ndarray]) -> np.ndarray:
        family = self.families[child]
        return family.log_density(value(child), [value(name) for name in family.parents])

    def informative(self, blank: Columns) -> Columns:
        """The rows where a variable or a descendant is known. Other families sum to one."""
        found: Columns = {}
        for name in sorted(blank, key=self.rank.__getitem__, reverse=True):
            found[name] = ~blank[name]
            for child in self.touching[name][1:] if blank[name].any() else ():
                found[name] |= found[child]
        return found


def parents_first(parents: Mapping[str, Iterable[str]]) -> list[str]:
    """A topological order that depends on the names alone."""
    try:
        return list(TopologicalSorter({n: parents[n] for n in sorted(parents)}).static_order())
    except CycleError as error:
        raise ValueError(f"the arcs form a cycle: {listing(error.args[1])}") from None
