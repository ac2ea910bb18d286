"""Fill a table's blanks by stochastic EM (Celeux and Diebolt 1985).

The blanks are drawn given the rest of each row, the families are fitted to the filled table, and so
on in turn. Blanks are taken to fall at random, given the cells that are there.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from distmb.data import grid, storage
from distmb.data.table import MISSING, Table
from distmb.parameters.estimate import estimate
from distmb.parameters.families import Continuous, draw
from distmb.parameters.gibbs import redraw
from distmb.parameters.joint import Parameters, parents_first
from distmb.stats.statistics import TableStatistics

# The first sweeps are hot, so that neighbouring blanks do not lock each other into a poor state.
_WARM_UP = (0.3, 0.55, 0.8, 1.0)
_SWEEPS = 2  # between fits


class Imputation:
    """A table whose blanks are filled, and the families that they were last drawn from.

    The table's rows must already be in an order that does not depend on the source's.
    """

    def __init__(
        self,
        statistics: TableStatistics,
        values: Sequence[np.ndarray],
        parents: Sequence[list[int]],
        seed: int,
    ) -> None:
        table, names = statistics.table, statistics.names
        self._statistics, self._parents, self._rng = (
            statistics,
            parents,
            np.random.default_rng(seed),
        )
        self.values = {name: column.copy() for name, column in zip(names, values, strict=True)}
        self._blanks = {
            v: np.flatnonzero(table.codes[v] == MISSING)
            for v in np.flatnonzero(table.has_blanks).tolist()
        }
        self.touched = [v for v in range(len(names)) if table.has_blanks[[v, *parents[v]]].any()]
        self._fit(statistics)
        number = {name: v for v, name in enumerate(names)}
        self._order = [
            number[name] for name in self._model.families if number[name] in self._blanks
        ]
        for v in self._order:
            family, rows = self._model.families[names[v]], self._blanks[v]
            given = [self.values[parent][rows] for parent in family.parents]
            self.values[names[v]][rows] = draw(family, given, self._rng.random(len(rows)))
        for coldness in _WARM_UP:
            self.sweep(coldness)

    def improve(self, times: int) -> None:
        for _ in range(times):
            self._fit(self._statistics.of(self.table()))
            for _ in range(_SWEEPS):
                self.sweep()

    def sweep(self, coldness: float = 1.0) -> None:
        names, set_by_hand = self._statistics.names, self._statistics.table.facts.set_by_hand
        for v in self._order:
            redraw(
                self._model,
                self.values,
                names[v],
                self._blanks[v],
                self._rng,
                set_by_hand,
                coldness,
            )

    def table(self) -> Table:
        """The filled table. No draw goes beyond the range of its column."""
        table = self._statistics.table
        codes = storage.stack([table.codes])
        for v, rows in self._blanks.items():
            column = self.values[table.names[v]]
            family, scale = self._model.families[table.names[v]], table.scale(v)
            if isinstance(family, Continuous):
                column[rows] = family.support.keep(column[rows]).clip(*scale.values[[0, -1]])
            codes[v, rows] = (
                column[rows] if table.levels[v] else grid.encode_values(scale, column[rows])
            )
        return replace(table, codes=codes)

    def _fit(self, statistics: TableStatistics) -> None:
        names = statistics.names
        families = {
            names[v]: estimate(statistics, v, self._parents[v], self.values[names[v]])
            for v in self.touched
        }
        order = parents_first({name: family.parents for name, family in families.items()})
        sizes = dict(zip(names, statistics.table.levels.tolist(), strict=True))
        self._model = Parameters(
            {name: families[name] for name in order if name in families}, sizes
        )


def complete(statistics: TableStatistics, parents: Sequence[list[int]], seed: int) -> Table:
    """The table with its blanks drawn from a network."""
    table = statistics.table
    codes = iter(storage.zeros((np.count_nonzero(table.levels), table.rows), np.int16))
    numbers = iter(storage.zeros((np.count_nonzero(table.levels == 0), table.rows), float))
    values = [next(codes if levels else numbers) for levels in table.levels]
    for v, own in enumerate(values):
        own[:] = grid.values_of(table, v)
    imputation = Imputation(statistics, values, parents, seed)
    imputation.improve(1)
    return imputation.table()
