"""Fit every family of a network, on every row."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from distmb.data import grid
from distmb.data.rows.series import timeline
from distmb.data.rows.weights import rows_of_weights
from distmb.data.table import Column, RowFacts
from distmb.model.rows import Training
from distmb.model.series import Past, arcs_of, pasts_of
from distmb.parameters.calibration import calibrated
from distmb.parameters.estimate import estimate
from distmb.parameters.families import Family
from distmb.parameters.imputation import Imputation
from distmb.runtime.blas import one_blas_thread
from distmb.stats.statistics import TableStatistics

EM_STEPS = 4
# The last fit averages over several fillings of the blanks, as many as make about so many rows.
MOST_FILLINGS, FILLED_ROWS = 8, 20_000
WEIGHTED_ROWS = 50_000  # Weights are rounded to copies of rows, finely enough with so many.


def fit_families(
    columns: Sequence[Column], edges: pd.DataFrame, settings: Mapping[str, Any], training: Training
) -> dict[str, Family]:
    """The family of each column that was not set aside, and of each lagged parent."""
    pasts = pasts_of(columns, edges)
    values, notes = _with_pasts(training, pasts) if pasts else training
    columns = [*columns, *(past.column for past in pasts.values())]
    used = sorted((column for column in columns if column.name in values), key=lambda c: c.name)
    number = {column.name: v for v, column in enumerate(used)}
    parents: list[list[int]] = [[] for _ in used]
    for source, target in sorted(arcs_of(edges)):
        parents[number[target]].append(number[source])

    cells = [values[column.name] for column in used]
    table = grid.table_of(used, cells, RowFacts(notes.worth, set_by_hand=notes.set_by_hand))
    if notes.weights is not None:
        enough = min(WEIGHTED_ROWS, 8 * table.rows)
        rows, facts = rows_of_weights(table, notes.weights, at_least=enough)
        table, cells = replace(table.take(rows), facts=facts), [column[rows] for column in cells]
    if table.kinds != {"categorical"} or table.has_blanks.any():  # Counts ignore the rows' order.
        order = table.rows_by_content
        table, cells = table.take(order), [column[order] for column in cells]
    statistics = TableStatistics.by_score(table, settings.get("score", "flexible"))
    with one_blas_thread():
        families = _fit_with_blanks(statistics, cells, parents) if table.has_blanks.any() else {}
        for v, name in enumerate(table.names):
            if name not in families:
                families[name] = estimate(statistics, v, parents[v], cells[v])
    # Neither a series nor an experiment has the marginals that independent draws would have.
    if pasts or notes.set_by_hand or not statistics.flexible:
        return families
    by_name = dict(zip(table.names, cells, strict=True))
    return calibrated(families, by_name, table.rows * table.facts.worth)


def _with_pasts(training: Training, pasts: Mapping[str, Past]) -> Training:
    """Only the rows that have all of them."""
    values, notes = training
    line = timeline(notes, len(next(iter(values.values()))))
    earlier = {name: past.values(values[past.of], line) for name, past in pasts.items()}
    memory = max(past.lag for past in pasts.values())
    if not (line.past >= memory).any():
        raise ValueError(f"no row has the {memory} unbroken steps before it that the lags need")
    return Training(values | earlier, notes).take(line.order[line.past >= memory])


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
