"""Fit every family of a network, on every row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from distmb.data import grid
from distmb.data.table import Column, RowFacts
from distmb.parameters.estimate import estimate
from distmb.parameters.families import Family
from distmb.parameters.imputation import Imputation
from distmb.stats.statistics import TableStatistics

EM_STEPS = 4
# The last fit averages over several fillings of the blanks, as many as make about so many rows.
MOST_FILLINGS, FILLED_ROWS = 8, 20_000


def fit_families(
    columns: Sequence[Column],
    edges: pd.DataFrame,
    settings: Mapping[str, Any],
    values: Mapping[str, np.ndarray],
    facts: RowFacts | None = None,
) -> dict[str, Family]:
    """The family of each column in `values`."""
    used = sorted((column for column in columns if column.name in values), key=lambda c: c.name)
    number = {column.name: v for v, column in enumerate(used)}
    parents: list[list[int]] = [[] for _ in used]
    for source, target in sorted(zip(edges["source"], edges["target"], strict=True)):
        parents[number[target]].append(number[source])

    cells = [values[column.name] for column in used]
    table = grid.table_of(used, cells, facts or RowFacts())
    if table.kinds != {"categorical"} or table.has_blanks.any():  # Counts ignore the rows' order.
        order = table.rows_by_content
        table, cells = table.take(order), [column[order] for column in cells]
    statistics = TableStatistics.by_score(table, settings.get("score", "flexible"))
    families = _fit_with_blanks(statistics, cells, parents) if table.has_blanks.any() else {}
    for v, name in enumerate(table.names):
        if name not in families:
            families[name] = estimate(statistics, v, parents[v], cells[v])
    return families


def _fit_with_blanks(
    statistics: TableStatistics, cells: list[np.ndarray], parents: list[list[int]]
) -> dict[str, Family]:
    """The families that have a member with blanks."""
    imputation = Imputation(statistics, cells, parents, seed=0)
    imputation.improve(EM_STEPS)
    table, fillings = (
        statistics.table,
        int(np.clip(FILLED_ROWS // statistics.rows, 1, MOST_FILLINGS)),
    )
    codes, values = [], []
    for filling in range(fillings):
        if filling:
            imputation.sweep()
        codes.append(imputation.table().codes)
        values.append({name: column.copy() for name, column in imputation.values.items()})
    facts = table.facts.take(np.tile(np.arange(table.rows), fillings))
    stacked = statistics.of(
        replace(table, codes=np.hstack(codes), facts=replace(facts, worth=facts.worth / fillings))
    )
    families = {}
    for v in imputation.touched:
        name = table.names[v]
        families[name] = estimate(
            stacked, v, parents[v], np.concatenate([filled[name] for filled in values])
        )
    return families
