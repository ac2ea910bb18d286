"""Find variables that are copies of each other, without comparing every pair."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import pandas as pd

from distmb.data.grid import centre
from distmb.data.table import MISSING, Table, split

TOLERANCE = 1e-6
PROBES = 8


def find_copies(table: Table) -> list[list[int]]:
    """Sorted groups of variables that carry the same information and have the same blanks.

    Columns with levels are copies if they are equal up to relabelling, continuous ones if their
    correlation is within `TOLERANCE` of 1 or -1.
    """
    discrete = table.levels > 0
    groups = [
        *_relabelled(table, np.flatnonzero(discrete)),
        *_rescaled(table.codes, np.flatnonzero(~discrete)),
    ]
    return sorted(sorted(group) for group in groups if len(group) > 1)


def _relabelled(table: Table, variables: np.ndarray) -> list[list[int]]:
    # Where a column changes value does not depend on its labels. The first rows tell most apart.
    groups = [variables.tolist()]
    for rows in min(512, table.rows), table.rows:
        alike = defaultdict(list)
        for batch in split([v for group in groups for v in group], rows):
            block = table.codes[batch, :rows]
            changes = np.packbits(block[:, 1:] != block[:, :-1], axis=1)
            for v, bits in zip(batch.tolist(), changes, strict=True):
                alike[table.levels[v], hash(bits.tobytes())].append(v)
        groups = [group for group in alike.values() if len(group) > 1]
    return [copies for group in groups for copies in _equal_once_renamed(table.codes, group)]


def _equal_once_renamed(codes: np.ndarray, variables: list[int]) -> list[list[int]]:
    equal = defaultdict(list)
    for v in variables:
        by_first_use = pd.factorize(codes[v])[0].astype(np.int16)
        by_first_use[codes[v] == MISSING] = MISSING
        equal[by_first_use.tobytes()].append(v)
    return list(equal.values())


def _shadows(block: np.ndarray, probes: np.ndarray) -> np.ndarray:
    """The size of each row's projections, once centred and of length one."""
    centred, _ = centre(block, np.float32)
    length = np.sqrt(np.maximum(np.einsum("ij,ij->i", centred, centred), 1e-9))
    return abs(centred @ probes) / length[:, None]


def _rescaled(codes: np.ndarray, variables: np.ndarray) -> Iterator[list[int]]:
    """Unit vectors of copies are close up to sign, so their shadows on any direction are too."""
    if len(variables) < 2:
        return
    rows = codes.shape[1]
    probes = np.random.default_rng(0).standard_normal((rows, PROBES), np.float32)
    shadows = np.concatenate([_shadows(codes[batch], probes) for batch in split(variables, rows)])
    reach = 7 * np.sqrt(2 * TOLERANCE)  # Seven standard deviations of the gap between shadows.
    order = np.argsort(shadows[:, 0], kind="stable")
    shadows, variables = shadows[order], variables[order]
    ends = np.searchsorted(shadows[:, 0], shadows[:, 0] + reach, side="right")
    free = np.ones(len(variables), bool)
    for i in np.flatnonzero(ends > np.arange(len(ends)) + 1).tolist():
        if not free[i]:
            continue
        close = abs(shadows[i + 1 : ends[i]] - shadows[i]).max(axis=1) < reach
        if close.any():
            near = (i + 1 + np.flatnonzero(close)).tolist()
            copies = [j for j in near if free[j] and _collinear(codes[variables[[i, j]]])]
            free[copies] = False
            yield variables[[i, *copies]].tolist()


def _collinear(pair: np.ndarray) -> bool:
    (x, y), _ = centre(pair)
    close = abs(x @ y) >= (1 - TOLERANCE) * np.sqrt((x @ x) * (y @ y))
    return bool(close) and np.array_equal(*(pair == MISSING))
