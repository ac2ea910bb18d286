"""What a target's posterior depends on, row by row."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from distmb.data.grid import is_blank
from distmb.parameters.joint import Columns, Parameters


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
