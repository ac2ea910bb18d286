"""The scores by name. Each is made as `make(workspace, table)`."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from distmb.data.table import Table
from distmb.stats.routines import Bound
from distmb.stats.scores.bdeu import bdeu
from distmb.stats.scores.bic import bic
from distmb.stats.scores.conditional_gaussian import conditional_gaussian
from distmb.stats.scores.dirichlet import dirichlet
from distmb.stats.scores.flexible import flexible
from distmb.stats.scores.gaussian_bic import additive_bic, gaussian_bic
from distmb.stats.scores.mit import mit

SCORES: dict[str, Callable[..., Bound]] = {
    "bdeu": bdeu,
    "bic": bic,
    "mit": mit,
    "dirichlet": dirichlet,
    "gaussian-bic": gaussian_bic,
    "additive-bic": additive_bic,
    "mixed gaussian-bic": partial(conditional_gaussian, gaussian_bic),
    "mixed additive-bic": partial(conditional_gaussian, additive_bic),
    "flexible": flexible,
}
WHOLE_FAMILIES = {"flexible"}  # The others give the gain of one parent, which is far cheaper.


def usual_score(table: Table, curves: bool = False) -> str:
    """The score by gains that suits a table's kinds of column."""
    if table.kinds == {"categorical"}:
        return "dirichlet"
    regression = "additive-bic" if curves else "gaussian-bic"
    return f"mixed {regression}" if "categorical" in table.kinds else regression
