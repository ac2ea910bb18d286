"""The tests by name. Each is made as `make(workspace, table, rows_per_cell)`."""

from __future__ import annotations

from distmb.data.table import Table
from distmb.stats.tests.fisher_z import fisher_z
from distmb.stats.tests.g2 import g2
from distmb.stats.tests.mixed import mixed

TESTS = {"g2": g2, "fisher-z": fisher_z, "mixed": mixed}


def usual_test(table: Table) -> str:
    if table.kinds == {"categorical"}:
        return "g2"
    return "fisher-z" if table.kinds == {"continuous"} else "mixed"
