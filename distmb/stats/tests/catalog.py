"""The tests by name. Each is made as `make(workspace, table, rows_per_cell)`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from distmb.data.table import Table
from distmb.stats.routines import Bound
from distmb.stats.tests.curves import curves
from distmb.stats.tests.fisher_z import fisher_z
from distmb.stats.tests.g2 import g2
from distmb.stats.tests.mixed import mixed

TESTS: dict[str, Callable[..., Bound]] = {
    "g2": g2,
    "fisher-z": fisher_z,
    "curves": curves,
    "mixed fisher-z": partial(mixed, fisher_z),
    "mixed curves": partial(mixed, curves),
}


def usual_test(table: Table, flexible: bool) -> str:
    if table.kinds == {"categorical"}:
        return "g2"
    regression = "curves" if flexible else "fisher-z"
    return regression if table.kinds == {"continuous"} else f"mixed {regression}"
