"""Wrappers that keep any test sound on tables with exact relations or experiments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.jit import helper
from distmb.stats.chi_square import log_p
from distmb.stats.routines import UNRELIABLE, Bound, Routine, call
from distmb.stats.tests.catalog import TESTS
from distmb.stats.twins import scored_table, twins_of
from distmb.stats.workspace import Workspace


def guarded_test(
    workspace: Workspace, name: str, table: Table, rows_per_cell: float
) -> list[Bound]:
    """The test of that name, then each guard that the table needs around the one before."""
    twins, size = twins_of(table), len(table.columns)
    tests = [workspace.part(TESTS[name], scored_table(workspace, table), rows_per_cell)]
    if twins:
        twin = np.array([twins.get(v, v) for v in range(size)])
        tests.append(across_experiments(workspace, tests[-1].routine, twin, table.rows))
    if relations := table.numbered_relations():
        tests.append(around_relations(workspace, tests[-1].routine, relations, size))
    return tests


class _Relations(NamedTuple):
    test: Routine
    start: np.ndarray  # of each relation in `members`
    members: np.ndarray
    is_member: np.ndarray
    known: np.ndarray  # scratch, by variable
    fewer: np.ndarray  # scratch for a smaller set


def around_relations(
    workspace: Workspace, test: Routine, relations: Sequence[Sequence[int]], size: int
) -> Bound:
    """A variable that the given ones determine is independent of everything, which tells nothing.

    A total and its parts would each explain away the others' edges (Lemeire et al. 2012). So such
    a test is made with one of the determining variables left out: the one that is missed least.
    """
    members = np.concatenate(relations).astype(np.int64)
    start = np.cumsum([0, *map(len, relations)])
    is_member = np.isin(np.arange(size), members)
    scratch = np.zeros(size, bool), np.zeros(size, np.int64)
    return workspace.bind(_around_relations, _Relations(test, start, members, is_member, *scratch))


def _around_relations(
    state: Sequence[_Relations], x: int, y: int, given: np.ndarray
) -> tuple[float, int, int]:
    s = state[0]
    if not _determines(s, given, x, y):
        return call(s.test, x, y, given)
    statistic, df, rows, largest = 0.0, UNRELIABLE, 0, -math.inf
    fewer = s.fewer[: len(given) - 1]
    for left_out in range(len(given)):
        for i in range(len(fewer)):
            fewer[i] = given[i + (i >= left_out)]
        if s.is_member[given[left_out]] and not _determines(s, fewer, x, y):
            its_statistic, its_df, its_rows = call(s.test, x, y, fewer)
            value = log_p(its_statistic, its_df)
            if value > largest:
                statistic, df, rows, largest = its_statistic, its_df, its_rows, value
    return statistic, df, rows


@helper
def _determines(s: _Relations, given: np.ndarray, x: int, y: int) -> bool:
    """Whether these fix x or y, through one relation or a chain of them."""
    if len(given) < 2 or not (s.is_member[x] or s.is_member[y]):
        return False
    for i in range(len(s.members)):
        s.known[s.members[i]] = False
    for i in range(len(given)):
        s.known[given[i]] = s.is_member[given[i]]
    growing = True
    while growing:
        growing = False
        for r in range(len(s.start) - 1):
            unknown, last = 0, 0
            for i in range(s.start[r], s.start[r + 1]):
                if not s.known[s.members[i]]:
                    unknown, last = unknown + 1, s.members[i]
            if unknown == 1:
                s.known[last] = growing = True
    return s.known[x] | s.known[y]


class _Experiments(NamedTuple):
    test: Routine
    twin: np.ndarray  # by variable; itself if it was never set
    enough_rows: int


def across_experiments(workspace: Workspace, test: Routine, twin: np.ndarray, rows: int) -> Bound:
    """The kind of experiment is a hidden cause of all that was set, and would join those.

    So a pair is tested where neither was set. If that leaves few rows, each is tested as a child,
    where it was not set, and the stronger result counts.
    """
    return workspace.bind(_across_experiments, _Experiments(test, twin, rows // 4))


def _across_experiments(
    state: Sequence[_Experiments], x: int, y: int, given: np.ndarray
) -> tuple[float, int, int]:
    test, twin, enough_rows = state[0]
    untouched = call(test, twin[x], twin[y], given)
    if untouched[2] >= enough_rows or (twin[x] == x and twin[y] == y):
        return untouched
    one, other = call(test, twin[x], y, given), call(test, x, twin[y], given)
    if one[1] == UNRELIABLE or log_p(other[0], other[1]) < log_p(one[0], one[1]):
        return other
    return one
