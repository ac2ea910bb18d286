"""Find a column that names groups of rows, when nobody has said that there are any."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from distmb.data import grid
from distmb.data.rows.groups import as_numbers, group_means, intraclass
from distmb.data.table import MIN_ROWS, MISSING, Table
from distmb.data.types.histogram import is_named_as_code

_MOST_SUSPECTS, _WITNESSES = 16, 16  # columns
_CLUSTERED = 0.1  # the intraclass correlation that half of the witnesses must reach
_EVIDENCE = 4.0  # standard errors
_SMOOTH = 3.2  # standard errors by which close values may have like rows, in any of the witnesses


class Grouping(NamedTuple):
    name: str
    groups: np.ndarray


def find_groups(table: Table, suspects: Mapping[str, np.ndarray]) -> Grouping | None:
    """The suspect within whose values most other columns are alike, if there is one."""
    found = {name: _clustering(table, name, groups) for name, groups in suspects.items()}
    name = max(found, key=found.__getitem__, default=None)
    return Grouping(name, suspects[name]) if name and found[name] > _CLUSTERED else None


def possible_labels(table: Table, kind: str) -> dict[str, np.ndarray]:
    """Variables of one kind that have many values, each in several rows; with their groups."""
    variables = [
        v for v, column in enumerate(table.columns) if column.kind == kind and not column.missing
    ]
    if kind == "categorical":
        variables = [v for v in variables if table.levels[v] >= 2 * MIN_ROWS]
    else:
        scales = ((v, table.scale(v)) for v in variables)
        variables = [
            v for v, s in scales if not (s.is_residual or s.values[0] % 1 or s.values[-1] % 1)
        ]
    variables.sort(key=lambda v: not is_named_as_code(table.names[v]))
    found = {}
    for v in variables[:_MOST_SUSPECTS]:
        offsets = table.codes[v].astype(int) - MISSING
        groups = np.cumsum(np.bincount(offsets) > 0)[offsets] - 1
        sizes, span = np.bincount(groups), np.ptp(table.scale(v).values)
        # Unless a name says what they are, labels must be handed out in turn, to like groups.
        in_turn = len(sizes) > 0.8 * span and sizes.std() < 1.2 * sizes.mean()
        is_label = kind == "categorical" or is_named_as_code(table.names[v]) or in_turn
        if is_label and MIN_ROWS <= len(sizes) <= table.rows / 2:
            found[table.names[v]] = groups
    return found


def _clustering(table: Table, name: str, groups: np.ndarray) -> float:
    """The other columns' median intraclass correlation; 0 if the column is a quantity after all."""
    others = [v for v, other in enumerate(table.names) if other != name]
    is_variable = len(others) < len(table.names)
    is_number = is_variable and not table.levels[table.names.index(name)]
    if is_variable and not is_number:  # Among categories, any hub looks just like this.
        others = [v for v in others if not table.levels[v]]
    witnesses, shares = others[:: len(others) // _WITNESSES + 1], []
    for v in witnesses:
        seen, values = table.codes[v] != MISSING, next(as_numbers(table, v))
        share, evidence = intraclass(values, seen, groups)
        shares.append(share if evidence > _EVIDENCE else 0.0)
        if 2 * shares.count(0) > len(witnesses):
            return 0.0
        if is_number and shares[-1] and _is_smooth(*group_means(values, seen, groups)):
            return 0.0
    return float(np.median(shares)) if len(shares) > 1 else 0.0


def _is_smooth(means: np.ndarray, counts: np.ndarray) -> bool:
    """Whether groups with close values have like means, or some values are far commoner."""
    scores = grid.normal_scores(means[counts > 0])
    sizes = grid.normal_scores(counts)
    return any(
        x[1:] @ x[:-1] > _SMOOTH * np.sqrt(len(x)) * max(x.var(), 0.1) for x in (scores, sizes)
    )
