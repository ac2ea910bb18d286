"""Wrappers that keep any test sound on tables with exact relations or experiments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.stats.routines import UNRELIABLE, Bound, Routine, call
from distmb.stats.workspace import Workspace


class _Relations(NamedTuple):
    test: Routine
    start: np.ndarray  # of each relation in `members`
    members: np.ndarray
    is_member: np.ndarray
    known: np.ndarray  # scratch, by variable


def unless_determined(
    workspace: Workspace, test: Routine, relations: Sequence[Sequence[int]], size: int
) -> Bound:
    """A variable that the given ones determine is independent of everything, which tells nothing.

    Such a test counts as unreliable (Lemeire et al. 2012). Otherwise a total and its parts would
    each explain away the others' edges.
    """
    members = np.concatenate(relations).astype(np.int64)
    start = np.cumsum([0, *map(len, relations)])
    is_member = np.isin(np.arange(size), members)
    state = _Relations(test, start, members, is_member, np.zeros(size, bool))
    return workspace.bind(_unless_determined, state)


def _unless_determined(
    state: Sequence[_Relations], x: int, y: int, given: np.ndarray
) -> tuple[float, int, int]:
    test, start, members, is_member, known = state[0]
    if len(given) > 1 and (is_member[x] or is_member[y]):
        for i in range(len(members)):
            known[members[i]] = False
        for i in range(len(given)):
            known[given[i]] = is_member[given[i]]
        growing = True
        while growing:
            growing = False
            for r in range(len(start) - 1):
                unknown, last = 0, 0
                for i in range(start[r], start[r + 1]):
                    if not known[members[i]]:
                        unknown, last = unknown + 1, members[i]
                if unknown == 1:
                    known[last] = growing = True
        if known[x] or known[y]:
            return 0.0, UNRELIABLE, 0
    return call(test, x, y, given)


class _Experiments(NamedTuple):
    test: Routine
    twin: np.ndarray
    rows_set: np.ndarray


def across_experiments(
    workspace: Workspace, test: Routine, twin: np.ndarray, rows_set: np.ndarray
) -> Bound:
    """Two variables that were set in different rows would seem to exclude each other.

    So the one that was set less often is tested through its twin, which is blank in those rows.
    """
    return workspace.bind(_across_experiments, _Experiments(test, twin, rows_set))


def _across_experiments(
    state: Sequence[_Experiments], x: int, y: int, given: np.ndarray
) -> tuple[float, int, int]:
    test, twin, rows_set = state[0]
    if rows_set[x] and rows_set[y]:
        if rows_set[x] < rows_set[y] or (rows_set[x] == rows_set[y] and x < y):
            return call(test, twin[x], y, given)
        return call(test, x, twin[y], given)
    return call(test, x, y, given)
