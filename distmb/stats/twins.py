"""A variable that experiments set has a twin that is blank in those rows, and is scored as that."""

from __future__ import annotations

from distmb.data.table import MISSING, Table
from distmb.stats.workspace import Workspace


def twins_of(table: Table) -> dict[int, int]:
    """Each such variable's twin, numbered after the table's own columns."""
    masks = table.facts.set_by_hand
    targets = [v for v, name in enumerate(table.names) if name in masks] if masks else []
    return {v: len(table.columns) + i for i, v in enumerate(targets)}


def scored_table(workspace: Workspace, table: Table) -> Table:
    """The table, followed by the twins."""
    return workspace.shared(_with_twins, table) if table.facts.set_by_hand else table


def _with_twins(table: Table) -> Table:
    twins = twins_of(table)
    longer = table.select([*range(len(table.columns)), *twins])
    for v, twin in twins.items():
        longer.codes[twin, table.facts.set_by_hand[table.names[v]]] = MISSING
    return longer
