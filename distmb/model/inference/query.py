"""What a target's posterior depends on, row by row."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from distmb.model.families import Family, Tabular
from distmb.model.rows import is_blank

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
                touching[parent].append(child)
        return touching

    def scope(self, child: str) -> tuple[str, ...]:
        return (*self.families[child].parents, child)

    def cost(self, child: str) -> int:
        """The numbers worked out for one density: a regression needs all the child's levels."""
        return 1 if isinstance(self.families[child], Tabular) else self.sizes[child] or 1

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


@dataclass(frozen=True, eq=False)
class Query:
    """A target and its evidence. Rows lie along the last axis of every array.

    `hidden` marks the cells to sum out, the target's included, and `active` the rows in which a
    family touches one; each lists only variables with such a row. In `values`, blanks are zero.
    """

    model: Parameters
    target: str
    values: Columns
    hidden: Columns
    active: Columns

    @property
    def rows(self) -> int:
        return len(self.hidden[self.target])

    def take(self, rows: np.ndarray | slice) -> Query:
        hidden, active = (
            {name: part for name, mask in masks.items() if (part := mask[rows]).any()}
            for masks in (self.hidden, self.active)
        )
        used = {name for child in active for name in self.model.scope(child)}
        values = {name: self.values[name][..., rows] for name in used}
        return replace(self, values=values, hidden=hidden, active=active)

    def families_of(self, name: str) -> list[str]:
        return [child for child in self.model.touching[name] if child in self.active]


def ask(model: Parameters, target: str, read: Callable[[str], np.ndarray], rows: int) -> Query:
    """Spread from the target through blank cells, reading only the columns that this reaches."""
    values = {target: np.full(rows, -1 if model.sizes[target] else np.nan)}
    for name in (reached := [target]):
        for other in (other for child in model.touching[name] for other in model.scope(child)):
            if other not in values:
                values[other] = read(other)
                if is_blank(values[other]).any():
                    reached.append(other)
    blank = {name: is_blank(column) for name, column in values.items()}
    # The target's ancestors matter even where nothing below them is known.
    informative = model.informative(blank | {target: np.zeros(rows, bool)})
    hidden, active = _spread(model, target, blank, informative)
    values = {name: np.where(blank[name], 0, column) for name, column in values.items()}
    return Query(model, target, values, hidden, active)


def _spread(
    model: Parameters, target: str, blank: Columns, informative: Columns
) -> tuple[Columns, Columns]:
    hidden: Columns = {target: blank[target]}
    active: Columns = {}
    waiting = deque([target])
    while waiting:
        name = waiting.popleft()
        for child in model.touching[name]:
            if _grow(active, child, hidden[name] & informative[child]):
                for other in model.scope(child):
                    if _grow(hidden, other, active[child] & blank[other]) and other not in waiting:
                        waiting.append(other)
    return hidden, active


def _grow(masks: Columns, name: str, rows: np.ndarray) -> bool:
    """Add rows to a mask, and tell whether any was new."""
    before = masks.get(name, np.False_)
    if not (rows > before).any():
        return False
    masks[name] = rows | before
    return True
