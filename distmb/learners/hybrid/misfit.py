"""Which variables need the flexible score. The others keep the straight one, which is far cheaper."""

from __future__ import annotations

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.surroundings import Surroundings
from distmb.learners.hybrid import tuning
from distmb.learners.run import Run
from distmb.stats.scores.catalog import usual_score
from distmb.stats.statistics import TableStatistics


def find_misfits(
    run: Run, around: Surroundings, known: np.ndarray, variables: np.ndarray
) -> np.ndarray:
    """Add to `known` those of the variables that straight lines or Gaussian noise do not fit."""
    variables = variables[~known[variables]]
    if not run.data.flexible or run.data.table.kinds == {"categorical"} or not len(variables):
        return known
    misfits = known.copy()
    misfits[variables] = run.each_variable("misfit", _misfits, around, variables=variables)
    return misfits


def with_neighbours(misfits: np.ndarray, parents: Adjacency) -> np.ndarray:
    """Both ends of an edge must have the same score, or its two directions could not be compared."""
    flexible = misfits.copy()
    flexible[parents.owner[misfits[parents.other]]] = True
    flexible[parents.other[misfits[parents.owner]]] = True
    return flexible


def _misfits(statistics: TableStatistics, around: Surroundings, v: int) -> np.ndarray:
    table, terms = statistics.table, statistics.terms
    if table.columns[v].kind == "categorical" or table.scale(v).is_residual:
        return np.array([False])  # It is flexible only beside a number that is.
    if not terms.is_normal[v]:
        return np.array([True])
    parents, children = (side.of(v)[: tuning.MOST_INHERITED].tolist() for side in around)
    if any(table.columns[u].kind == "categorical" for u in (*parents, *children)):
        return np.array([True])
    score = "flexible" if statistics.gains_add_up else usual_score(table, curves=True)
    added = (
        statistics.family_score(v, family, score) - statistics.family_score(v, family)
        for family in (parents, *([child] for child in children))
    )
    return np.array([any(nats > tuning.MISFIT for nats in added)])
