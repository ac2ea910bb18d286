"""A model of tables alone, laid out once, so that a query is just three calls of kernels."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from distmb.model.inference.buckets import Factors, eliminate_rows
from distmb.model.inference.limits import RULED_OUT, Conditions, Strict
from distmb.model.inference.ordering import elimination_orders
from distmb.model.inference.relevance import ASKED, OBSERVED, SET_BY_HAND, Structure, relevant
from distmb.parameters.families import Tabular
from distmb.parameters.joint import Parameters


class PackedTables:
    def __init__(self, model: Parameters) -> None:
        self._number, self._sizes = model.rank, model.sizes
        self._structure = Structure.of(model, list(model.families))
        tables = [f.probabilities for f in model.families.values() if isinstance(f, Tabular)]
        self._starts = [0, *accumulate(table.size for table in tables)]
        logs = Strict((), np.concatenate(tables, axis=None)).logs
        starts = np.array([self._starts[:-1]], np.int64)
        self._factors = Factors(logs, starts, np.ones(len(tables), bool))
        self._has_zeros = np.logical_or.reduceat(logs == RULED_OUT, starts[0]).tolist()

    def joint_logs(
        self,
        targets: Sequence[str],
        conditions: Conditions,
        most_cells: int,
    ) -> np.ndarray | None:
        """The logs of the targets' probabilities, up to a constant; None if it is too much work."""
        number, factors = self._number, self._factors
        observed, masks, set_by_hand = conditions
        roles, levels = np.zeros((1, len(number)), np.int8), np.zeros((1, len(number)), np.int64)
        for role, values in (OBSERVED, observed), (SET_BY_HAND, set_by_hand):
            for name, level in values.items():
                roles[0, number[name]], levels[0, number[name]] = role, level
        if masks:
            factors = factors._replace(logs=factors.logs.copy())
        for name, mask in masks.items():
            assert isinstance(mask, np.ndarray)
            v = number[name]
            table = factors.logs[self._starts[v] : self._starts[v + 1]].reshape(-1, len(mask))
            roles[0, v], table[:, ~mask] = ASKED, RULED_OUT
        seeds, cells = [number[name] for name in targets], 1
        for name in targets:
            roles[0, number[name]], cells = ASKED, cells * self._sizes[name]
        # Evidence that tells nothing of the targets may still be impossible, if it has zeros.
        seeds += [v for name in (*observed, *masks) if self._has_zeros[v := number[name]]]

        start = np.array(seeds, np.int64)
        asked = start[: len(targets)]
        hidden, active = relevant(self._structure, roles, start)
        orders = elimination_orders(self._structure, hidden, active, asked, most_cells)
        if orders.cells[0] > most_cells:
            return None
        logs = np.empty((1, cells))
        eliminate_rows(self._structure, factors, levels, active, orders, asked, logs)
        return logs[0]
