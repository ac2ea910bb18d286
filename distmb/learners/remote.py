"""What the driver knows of a table that only the workers hold."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from distmb.data.table import Table
from distmb.runtime.map import Shared
from distmb.stats.statistics import TableStatistics


@dataclass(frozen=True)
class _Absent:
    """Stands for the codes. Any use but that of their shape fails aloud."""

    shape: tuple[int, ...]


class Outline(NamedTuple):
    """A table's statistics, with all but the cells."""

    table: Table
    has_blanks: np.ndarray
    flexible: bool
    rows_per_cell: float

    @classmethod
    def of(cls, statistics: TableStatistics) -> Outline:
        table = statistics.table
        absent: Any = _Absent(table.codes.shape)
        without = replace(table, codes=absent)
        return cls(without, table.has_blanks, statistics.flexible, statistics.rows_per_cell)


class RemoteStatistics(TableStatistics):
    """Answers what the outline can. The rest is for tasks, and for `Run.ask` and `Run.derive`."""

    def __init__(self, outline: Outline, handle: Shared) -> None:
        vars(outline.table)["has_blanks"] = outline.has_blanks  # in place of the cached property
        super().__init__(outline.table, outline.flexible, outline.rows_per_cell)
        self.handle = handle
