"""Rows that come in groups: what varies within them, and what varies only between them.

A number is replaced by its distance from its group's mean, as in a fixed-effects regression. A
category cannot be, so it gets its levels' shares in the group as context (Mundlak 1978).
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from distmb.data import grid, storage
from distmb.data.rows.cases import Cases, Context
from distmb.data.table import MIN_ROWS, MISSING, Column, RowFacts, Table

_MOST_SHARES = 4  # of a category's commonest levels


def constant_within(table: Table, groups: np.ndarray) -> np.ndarray:
    """A mask of the columns that never differ within a group."""
    constant = np.empty(len(table.columns), bool)
    for v, codes in enumerate(table.codes):
        constant[v] = ((codes == _any_value(codes, groups)[groups]) | (codes == MISSING)).all()
    return constant


def _any_value(codes: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """By group, one of its cells that is not blank, if it has any."""
    values, seen = np.full(groups.max() + 1, MISSING, np.int16), codes != MISSING
    values[groups[seen]] = codes[seen]
    return values


def group_means(
    values: np.ndarray, seen: np.ndarray, groups: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """By group, the mean of the cells that are seen (else NaN), and their number."""
    counts = np.bincount(groups, seen)
    return np.bincount(groups, values * seen) / np.where(counts, counts, np.nan), counts


def as_numbers(table: Table, v: int) -> Iterator[np.ndarray]:
    """The codes; or for a category, whether each row has each of its commonest levels."""
    codes = table.codes[v]
    if table.columns[v].kind != "categorical":
        yield codes.astype(float)
        return
    counts = np.bincount(codes[codes != MISSING], minlength=1)
    for level in np.argsort(-counts, kind="stable")[: min(table.levels[v] - 1, _MOST_SHARES)]:
        yield (codes == level).astype(float)


def intraclass(values: np.ndarray, seen: np.ndarray, groups: np.ndarray) -> tuple[float, float]:
    """The share of variance that lies between groups, and its evidence in standard errors."""
    means, counts = group_means(values, seen, groups)
    rows, used = counts.sum(), np.count_nonzero(counts)
    if not 1 < used < rows:
        return 0.0, 0.0
    total = values[seen].var() * rows + 1e-9
    between = np.nansum(counts * (means - values[seen].mean()) ** 2)
    ratio = (between / (used - 1)) / (max(total - between, 1e-9 * total) / (rows - used))
    error = np.sqrt(2 / (used - 1) + 2 / (rows - used))
    return (ratio - 1) / (ratio - 1 + rows / used), (ratio - 1) / error


def _shifts(table: Table, v: int, groups: np.ndarray) -> bool:
    seen = table.codes[v] != MISSING
    return any(intraclass(x, seen, groups)[1] > 2 for x in as_numbers(table, v))


def within_groups(cases: Cases, groups: np.ndarray) -> Cases:
    """Every group must have two rows or more."""
    table, contexts = cases.table, []
    columns, codes = list(table.columns), storage.stack([table.codes])
    scales = [table.scale(v) for v in range(len(columns))]
    for v, column in enumerate(table.columns):
        seen = codes[v] != MISSING
        if column.kind == "categorical":
            for i, indicator in enumerate(
                as_numbers(table, v) if _shifts(table, v, groups) else ()
            ):
                shares = np.nan_to_num(group_means(indicator, seen, groups)[0])[groups]
                contexts.append(
                    Context.of_values(v, f"{column.name} (group's share {i + 1})", shares)
                )
            continue
        means, counts = (by_group[groups] for by_group in group_means(codes[v], seen, groups))
        # A small group's mean takes more of each row with it.
        distances = (codes[v] - means) * np.sqrt(counts / np.maximum(counts - 1, 1))
        distances[~seen | (counts < 2)] = np.nan
        if np.isnan(distances).all():
            codes[v] = 0
            continue
        (codes[v],), (scale,) = grid.place_evenly(distances[None])
        # What is left of a few levels has a lumpy shape, which says nothing of directions.
        scales[v] = scale._replace(is_residual=bool(column.levels) or scales[v].is_residual)
        columns[v] = replace(column, kind="continuous", levels=())
    worth = table.facts.worth * (1 - len(np.unique(groups)) / table.rows)
    facts = replace(table.facts, worth=worth, clusters=groups)
    centred = replace(table, columns=tuple(columns), codes=codes, scales=tuple(scales), facts=facts)
    return replace(cases, table=centred).with_contexts(contexts)


def with_level_so_far(cases: Cases, groups: np.ndarray) -> Cases:
    """For series, which must be in time order: each variable's mean over the group's earlier rows.

    The mean of all its rows would hold the future, and bias the lags (Nickell 1981).
    """
    table, contexts = cases.table, []
    start = np.searchsorted(groups, groups)
    for v, column in enumerate(table.columns):
        if _shifts(table, v, groups):
            seen, values = table.codes[v] != MISSING, next(as_numbers(table, v))
            sums, counts = (np.append(0, x.cumsum())[:-1] for x in (values * seen, seen))
            level = (sums - sums[start] + values[seen].mean()) / (counts - counts[start] + 1)
            context = Context.of_values(v, f"{column.name} (level so far)", level)
            contexts.append(context._replace(is_required=False))
    return cases.with_contexts(contexts)


def between_groups(table: Table, groups: np.ndarray, constant: np.ndarray) -> Table | None:
    """A row for each group: the constant columns, and the others' means. None if too few."""
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() + 1 < MIN_ROWS:
        return None
    columns, scales = list(table.columns), [table.scale(v) for v in range(len(constant))]
    codes = np.empty((len(columns), groups.max() + 1), np.int16)
    for v, own in enumerate(table.codes):
        if constant[v]:
            codes[v] = _any_value(own, groups)
            continue
        means = [group_means(x, own != MISSING, groups)[0] for x in as_numbers(table, v)]
        (codes[v],), (scales[v],) = grid.place(max(means, key=np.nanvar)[None])
        columns[v] = Column(columns[v].name, "continuous")
    return Table(tuple(columns), codes, tuple(scales), RowFacts())
