"""What a question depends on, row by row, and the form of its answer."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from distmb.data.grid import is_blank
from distmb.model.inference.relevance import ASKED, BLANK, OBSERVED, Structure, relevant
from distmb.parameters.joint import Columns, Parameters

Reader = Callable[[str], np.ndarray]


class Effort(NamedTuple):
    """The work that one row may take."""

    table_cells: int  # in variable elimination
    points: int  # over all combinations of levels, where each has an integral of its own
    grid: int  # cells with which a numerical integral starts
    reach: float  # of that grid, in standard deviations
    largest_share: float  # of a rough integral, that one cell may hold
    particles: int
    moves: int  # of each particle, at each stage of tempering
    replicates: int  # of the sampler
    seed: int = 0


class Weighted(NamedTuple):
    """The targets' posterior in some rows, as weighted points.

    Arrays broadcast to points by columns. Each column belongs to a row, and a row's columns lie
    together. The exponentials of a row's `logs` add up to the probability of its evidence.
    """

    rows: np.ndarray  # of each column
    values: Columns
    logs: np.ndarray
    variances: Columns | None = None  # if each point stands for a normal distribution around it
    is_sampled: bool = False  # each column is then an independent run of the sampler


@dataclass(frozen=True, eq=False)
class Query:
    """Targets and their evidence. Rows lie along the last axis of every array.

    `hidden` marks the cells to sum out, the targets' included, and `active` the rows in which a
    family counts. Each has parents first, and only variables with such a row. In `values`, blanks
    are zero. If `as_sampled`, hidden numbers keep to their column's support, as samples do.
    """

    model: Parameters
    targets: tuple[str, ...]
    rows: int
    values: Columns
    hidden: Columns
    active: Columns
    as_sampled: bool = False

    def take(self, rows: np.ndarray) -> Query:
        hidden, active = (
            {name: part for name, mask in masks.items() if (part := mask[rows]).any()}
            for masks in (self.hidden, self.active)
        )
        used = {*self.targets, *(name for child in active for name in self.model.scope(child))}
        values = {name: self.values[name][rows] for name in used}
        return replace(self, rows=len(rows), values=values, hidden=hidden, active=active)

    def batches(
        self, chosen: np.ndarray, cells: np.ndarray | int, limit: int
    ) -> Iterator[tuple[np.ndarray, Query]]:
        """The chosen rows, in batches of about `limit` cells, given the cells of each row."""
        rows = np.flatnonzero(chosen)
        if not len(rows):
            return
        if isinstance(cells, np.ndarray):
            batch = (cells[rows].cumsum() - cells[rows]) // limit
            starts = np.flatnonzero(np.diff(batch)) + 1
        else:
            starts = np.arange(0, len(rows), max(limit // cells, 1))[1:]
        for part in np.split(rows, starts):
            yield part, self if len(part) == self.rows else self.take(part)

    def families_of(self, name: str) -> list[str]:
        return [child for child in self.model.touching[name] if child in self.active]

    def count_hidden(self, names: Sequence[str]) -> np.ndarray:
        """How many of these variables each row hides."""
        count = np.zeros(self.rows, np.int32)
        for name in names:
            if name in self.hidden:
                count += self.hidden[name]
        return count

    def combinations(self, names: Sequence[str]) -> np.ndarray:
        """How many combinations of levels each row hides among these variables; at most 2^40."""
        count = np.ones(self.rows, np.int64)
        for name in names:
            if name in self.hidden and (size := self.model.sizes[name]):
                count = np.minimum(count * np.where(self.hidden[name], size, 1), 2**40)
        return count

    def spell_out(self, names: Sequence[str], rows: np.ndarray) -> tuple[np.ndarray, Columns]:
        """Repeat each row for every combination of its hidden levels, the last name's fastest.

        Returns the row that each copy came from, and these variables' values in the copies.
        """
        counts = self.combinations(names)[rows]
        origin = rows.repeat(counts)
        number = np.arange(len(origin)) - (counts.cumsum() - counts).repeat(counts)
        values = {name: self.values[name][origin] for name in names}
        for name in reversed(names):
            if name in self.hidden and (size := self.model.sizes[name]):
                hidden = self.hidden[name][origin]
                number, level = np.divmod(number, np.where(hidden, size, 1))
                values[name] = np.where(hidden, level, values[name])
        return origin, values

    @property
    def widest(self) -> int:
        return max(map(self.model.cost, self.active), default=1)


def ask(
    model: Parameters,
    targets: Sequence[str],
    read: Reader,
    rows: int,
    seeds: Sequence[str] = (),
    roles: Mapping[str, int] | None = None,
) -> Query:
    """Spread through blank cells from the families of the targets, and of any other seeds.

    Only the columns that this reaches are read. `roles` has those that no cell can show.
    """
    roles = {**(roles or {}), **dict.fromkeys(targets, ASKED)}
    values, blank = _read_around(model, targets, seeds, read, rows)
    names = sorted(values, key=model.rank.__getitem__)

    # Rows without a blank are all alike, so one of them stands for the others.
    unusual = np.zeros(rows, bool)
    for name in blank.keys() - roles.keys():
        unusual |= blank[name]
    examples = np.append(np.flatnonzero(unusual), unusual.argmin())
    table = np.full((len(examples), len(names)), OBSERVED, np.int8)
    for v, name in enumerate(names):
        if name in roles:
            table[:, v] = roles[name]
        elif name in blank:
            table[blank[name][examples], v] = BLANK
    start = np.array([names.index(name) for name in (*targets, *seeds)], np.int64)

    def in_all_rows(found: np.ndarray) -> Columns:
        masks = {}
        for v in np.flatnonzero(found.any(axis=0)).tolist():
            masks[names[v]] = np.full(rows, found[-1, v])
            masks[names[v]][examples] = found[:, v]
        return masks

    hidden, active = map(in_all_rows, relevant(Structure.of(model, names), table, start))
    values |= {name: np.where(mask, 0, values[name]) for name, mask in blank.items()}
    return Query(model, tuple(targets), rows, values, hidden, active)


def _read_around(
    model: Parameters, targets: Sequence[str], seeds: Sequence[str], read: Reader, rows: int
) -> tuple[Columns, Columns]:
    """The columns that blanks join to the targets and the seeds; and those blanks."""
    values = {name: np.zeros(rows, np.int16 if model.sizes[name] else float) for name in targets}
    blank = {name: np.ones(rows, bool) for name in targets}
    families = [*seeds, *(child for name in targets for child in model.touching[name])]
    for child in families:  # grows
        for name in model.scope(child):
            if name not in values:
                values[name] = read(name)
                if (mask := is_blank(values[name])).any():
                    blank[name] = mask
                    families += model.touching[name]
    return values, blank
