"""The scores by name. Each is made as `make(workspace, table)`, and gives one parent's gain."""

from __future__ import annotations

from distmb.data.table import Table
from distmb.stats.scores.bdeu import bdeu
from distmb.stats.scores.bic import bic
from distmb.stats.scores.conditional_gaussian import conditional_gaussian
from distmb.stats.scores.dirichlet import dirichlet
from distmb.stats.scores.gaussian_bic import gaussian_bic
from distmb.stats.scores.mit import mit

SCORES = {
    "bdeu": bdeu,
    "bic": bic,
    "conditional-gaussian": conditional_gaussian,
    "dirichlet": dirichlet,
    "gaussian-bic": gaussian_bic,
    "mit": mit,
}


def usual_score(table: Table) -> str:
    if table.kinds == {"categorical"}:
        return "dirichlet"
    return "gaussian-bic" if table.kinds == {"continuous"} else "conditional-gaussian"
