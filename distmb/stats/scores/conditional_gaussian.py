"""The score of a mixed table under one joint model (Lauritzen and Wermuth 1989).

The categories have the Dirichlet score, and the numbers are regressed on their indicators. Since
that is one distribution, equivalent graphs score alike, whichever kind is the child.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.stats.routines import Bound, Routine, call
from distmb.stats.scores.dirichlet import dirichlet
from distmb.stats.workspace import Workspace


class _State(NamedTuple):
    dirichlet: Routine
    gaussian: Routine
    is_category: np.ndarray
    categories: np.ndarray  # scratch


def conditional_gaussian(
    regression: Callable[..., Bound], workspace: Workspace, table: Table
) -> Bound:
    """An ordinal column counts among the numbers."""
    state = _State(
        workspace.part(dirichlet, table).routine,
        workspace.part(regression, table).routine,
        table.is_kind("categorical"),
        np.empty(len(table.columns), np.int64),
    )
    return workspace.bind(_gain, state)


def _gain(
    state: Sequence[_State], x: int, child: int, parents: np.ndarray
) -> tuple[float, int, int]:
    s = state[0]
    if not (s.is_category[x] and s.is_category[child]):
        return call(s.gaussian, x, child, parents)
    size = 0
    for i in range(len(parents)):
        s.categories[size] = parents[i]
        size += s.is_category[parents[i]]
    categories = s.categories[:size]
    by_table, effort, rows = call(s.dirichlet, x, child, categories)
    if size == len(parents) or by_table == -math.inf:
        return by_table, effort, rows
    # The numbers among the parents add the difference that they make to the linear gain.
    with_numbers, more_effort, rows = call(s.gaussian, x, child, parents)
    if with_numbers == -math.inf:
        return with_numbers, 1, rows
    without_numbers = call(s.gaussian, x, child, categories)[0]
    return by_table + with_numbers - without_numbers, effort + 2 * more_effort, rows
