"""Which variables need the flexible score. The others keep the far cheaper straight one."""

from __future__ import annotations

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.surroundings import Surroundings
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.scoring import Round
from distmb.learners.run import Run
from distmb.stats.regression.design import ROWS
from distmb.stats.regression.location_scale import location_scale
from distmb.stats.regression.responses import NUMBER, responses_of
from distmb.stats.scores.catalog import usual_score
from distmb.stats.scores.flexible import FORM, flexible
from distmb.stats.statistics import TableStatistics, evaluate

_BINS = 6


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


def misfit_left(run: Run, this: Round) -> float:
    """What a flexible variable's parents still tell about its residuals, in nats, on average.

    It is 0 where the flexible model holds. On real tables it seldom does: causes are hidden and
    measurements noisy, and enough rows then turn every approximation into an edge.
    """
    parents, table = this.around.parents, run.data.table
    variables = np.flatnonzero(this.flexible & (parents.degrees > 0) & (table.levels == 0))
    variables = variables[:: len(variables) // tuning.MISFIT_SAMPLE + 1]
    if not len(variables) or not run.data.gains_add_up:
        return 0.0
    left = run.each_variable("misfit", _dependence_of_residuals, parents, variables=variables)
    left, cases = left[~np.isnan(left)], table.rows * table.facts.worth
    if not len(left):
        return 0.0
    error = (_BINS - 1) / cases / np.sqrt(2 * len(left))
    beyond_chance = np.minimum(left, tuning.ODD_MISFIT).mean() - 2 * error - tuning.HARMLESS_MISFIT
    return float(max(beyond_chance, 0) * cases / np.sqrt(1 + cases / tuning.MISFIT_ROWS))


def _dependence_of_residuals(statistics: TableStatistics, parents: Adjacency, v: int) -> np.ndarray:
    """Pearson's statistic of the residuals against the fitted mean and against each parent."""
    child, own = statistics.as_child(v), parents.of(v).tolist()
    if statistics.shared(responses_of).kind[child] != NUMBER or not np.isfinite(
        statistics.family_score(v, own, "flexible")
    ):
        return np.array([np.nan])
    model, form = statistics.part(location_scale), int(statistics.part(flexible).state.memo[FORM])
    evaluate(model.routine, form, child, own)
    fit, rows = model.state, model.state.design.sizes[ROWS]
    residuals = _binned(
        (fit.spread.scaled if fit.spread.weights.any() else fit.design.residuals)[:rows]
    )
    excess = []
    for x in fit.spread.soft_fitted[:rows], *statistics.table.codes[own][:, fit.design.kept[:rows]]:
        cells = np.bincount(_binned(x) * _BINS + residuals, minlength=_BINS**2).reshape(_BINS, -1)
        counts = cells[cells.any(axis=1)] * statistics.table.facts.worth
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum() + 1e-9
        excess.append(
            (((counts - expected) ** 2 / expected).sum() - (len(counts) - 1) * (_BINS - 1))
            / (2 * counts.sum())
        )
    return np.array([np.mean(excess)])


def _binned(values: np.ndarray) -> np.ndarray:
    cuts = np.sort(values)[np.arange(1, _BINS) * len(values) // _BINS]
    # Fitted values that are equal differ by rounding, which follows the residuals.
    return (values > cuts[:, None] + 1e-3 * values.std()).sum(axis=0)
