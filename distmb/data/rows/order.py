"""Whether the order of the rows is evidence, when nobody has said so.

Neighbouring rows are alike in a series. They are also alike in a table that was sorted, or that
lists every possible case once, and there the order says nothing.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from distmb.data.rows.drift import drifting, step_correlations
from distmb.data.rows.notes import RowNotes
from distmb.data.rows.series import Timeline
from distmb.data.table import MISSING, Table, digest_rows

_MOST_WITNESSES = 256  # columns; a few tell as much as all
_TIED = 4  # rows for each value of a key, on average, before rows are compared within its values
_LOCAL_EVIDENCE = 4.0  # standard errors
_EXPECTED_REPEATS = 20


class Drift(NamedTuple):
    """The variables that drift along a timeline, and where that came from."""

    timeline: Timeline
    variables: np.ndarray
    clock: str


def find_drift(table: Table, variables: int, notes: RowNotes, is_series: bool) -> Drift | None:
    """Among the first so many columns. If the rows are a series, there is no other explanation."""
    orders = dict(_orders(table, notes, is_series))
    clock = next(iter(orders))
    if len(orders) > 1:
        codes = table.codes[: variables : variables // _MOST_WITNESSES + 1]
        alike = {c: (step_correlations(codes[:, rows]) ** 2).sum() for c, rows in orders.items()}
        alike["file order"] /= 1.2  # A clock that does as well does not depend on the file.
        clock = max(alike, key=alike.__getitem__)
    order = orders[clock]
    ordered = table if (np.diff(order) == 1).all() else table.take(order)
    found = drifting(ordered, variables, within_groups=notes.groups is not None)
    if len(found) < 2:  # A false edge takes two.
        return None
    follows = np.ones(table.rows - 1, bool)
    if notes.groups is not None:
        follows = np.diff(notes.groups[order]) == 0
    if not is_series:
        conditions = _same_condition(ordered)
        keys, tied = _sort_keys(ordered, variables, follows & conditions)
        found = np.setdiff1d(found, keys)
        is_sorted = (keys or not conditions.all()) and not are_locally_alike(
            ordered.select(found).codes, tied
        )
        if len(found) < 2 or is_sorted or _is_enumerated(ordered):
            return None
    return Drift(Timeline.of(order, follows), found, clock)


def _orders(table: Table, notes: RowNotes, is_series: bool) -> Iterator[tuple[str, np.ndarray]]:
    """Each order in which the rows may have come, group by group."""
    groups = notes.groups
    if notes.times is None:
        yield (
            "file order",
            np.arange(table.rows) if groups is None else groups.argsort(kind="stable"),
        )
    clocks = {} if is_series else notes.clocks
    for clock, times in ({"time": notes.times} if notes.times is not None else clocks).items():
        series = _series_of(table, times) if groups is None else groups
        # Ties fall at random, in a way that the file's order does not touch.
        shuffled = np.random.default_rng(0).permutation(table.rows_by_content)
        yield clock, shuffled[np.lexsort((times[shuffled], series[shuffled]))]


def _series_of(table: Table, times: np.ndarray) -> np.ndarray:
    """Where rows share their times, a column of labels that tells them apart; else zeros."""
    moments, distinct = pd.factorize(times)
    if len(distinct) < table.rows:
        for v in np.flatnonzero(table.levels * len(distinct) >= table.rows):
            if pd.Index(moments << 16 | table.codes[v].view(np.uint16)).is_unique:
                return table.codes[v]
    return np.zeros(table.rows, int)


def _same_condition(table: Table) -> np.ndarray:
    """Which rows continue an experiment, if the table lists one after another; else all."""
    same = np.ones(table.rows - 1, bool)
    for rows in table.facts.set_by_hand.values():
        same &= rows[1:] == rows[:-1]
    return same | (np.count_nonzero(~same) > 4 * len(table.facts.set_by_hand))


def _sort_keys(table: Table, variables: int, follows: np.ndarray) -> tuple[list[int], np.ndarray]:
    """The columns that the rows are sorted by, and which rows tie on them with the row before."""
    keys, tied = [], follows
    while tied.any():
        new = [v for v in range(variables) if v not in keys and _is_sorted(table, v, tied)]
        keys += new
        finer = tied.copy()
        for v in new:
            same = table.codes[v, 1:] == table.codes[v, :-1]
            if table.levels[v] or same.mean() > 1 - 1 / _TIED:
                finer &= same
        if (finer == tied).all():
            break
        tied = finer
    return keys, tied


def _is_sorted(table: Table, v: int, tied: np.ndarray) -> bool:
    """Within each stretch of tied rows: numbers go one way, and no level comes back."""
    codes = table.codes[v]
    changes = tied & (codes[1:] != codes[:-1])
    if not table.levels[v]:
        changes &= (codes[1:] != MISSING) & (codes[:-1] != MISSING)
        rises = np.count_nonzero(changes & (codes[1:] > codes[:-1]))
        return rises in (0, np.count_nonzero(changes))
    if changes.sum() > (np.count_nonzero(~tied) + 1) * table.levels[v]:
        return False
    stretch, starts = np.append(0, np.cumsum(~tied)), np.append(True, changes | ~tied)
    return bool(pd.Index(stretch[starts] << 16 | codes[starts].view(np.uint16)).is_unique)


def are_locally_alike(codes: np.ndarray, tied: np.ndarray) -> bool:
    """Whether, in many of these columns, rows one apart are more alike than rows two apart.

    Sorting makes smooth trends in the other columns, which this comparison does not see.
    """
    if len(codes) < 2:
        return False
    triples, alike = tied[1:] & tied[:-1], []
    for column in codes[:: len(codes) // _MOST_WITNESSES + 1]:
        seen = column != MISSING
        steps = np.diff(column.astype(float))
        usable = triples & seen[2:] & seen[1:-1] & seen[:-2]
        first, second = steps[:-1][usable], steps[1:][usable]
        excess = (first + second) ** 2 - (first**2 + second**2) / 2
        alike.append(abs(excess.sum()) > _LOCAL_EVIDENCE * np.sqrt(excess @ excess))
    return sum(alike) >= max(2, len(alike) / 3)


def _is_enumerated(table: Table) -> bool:
    """Whether many rows differ in just one cell, and yet none is repeated, as some would be."""
    if not table.levels.all() or not pd.Index(table.digests).is_unique:
        return False
    size = len(table.columns)
    for v in range(0, size, size // 32 + 1):
        others = digest_rows([*table.codes[:v], *table.codes[v + 1 :]])
        if pd.Index(others).duplicated().sum() / (table.levels[v] - 1) >= _EXPECTED_REPEATS:
            return True
    return False
