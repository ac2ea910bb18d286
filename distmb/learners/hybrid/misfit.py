"""Which variables need the flexible score. The others keep the far cheaper straight one."""

from __future__ import annotations

import numpy as np

from distmb.data.table import MISSING, digest_rows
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
    """What the families leave unexplained that a right model would not, in nats, on average.

    It is 0 where the model holds. On real tables it seldom does: causes are hidden and measurements
    noisy, and enough rows then turn every approximation into an edge.
    """
    parents, table = this.around.parents, run.data.table
    is_checked = this.flexible & (parents.degrees > 0) & (table.levels == 0)
    if table.facts.set_by_hand:
        is_checked |= table.levels > 0
    variables = np.flatnonzero(is_checked)
    variables = variables[:: len(variables) // tuning.MISFIT_SAMPLE + 1]
    if not len(variables) or not run.data.gains_add_up:
        return 0.0
    left = run.each_variable("misfit", _left_by_family, parents, variables=variables)
    left, cases = left[~np.isnan(left)], table.rows * table.facts.worth
    if not len(left):
        return 0.0
    error = (_BINS - 1) / cases / np.sqrt(2 * len(left))
    beyond_chance = np.minimum(left, tuning.ODD_MISFIT).mean() - 2 * error
    return in_nats(run, max(beyond_chance, 0))


def in_nats(run: Run, misfit_a_row: float) -> float:
    cases = run.data.rows * run.data.table.facts.worth
    return float(misfit_a_row * cases / np.sqrt(1 + cases / tuning.MISFIT_ROWS))


def _left_by_family(statistics: TableStatistics, parents: Adjacency, v: int) -> np.ndarray:
    """In nats a row, or NaN if this family cannot tell."""
    measure = _side_effects if statistics.table.levels[v] else _dependence_of_residuals
    return np.array([measure(statistics, v, parents.of(v).tolist())])


def _dependence_of_residuals(statistics: TableStatistics, v: int, own: list[int]) -> float:
    """On the fitted mean, and on each parent."""
    child = statistics.as_child(v)
    if statistics.shared(responses_of).kind[child] != NUMBER or not np.isfinite(
        statistics.family_score(v, own, "flexible")
    ):
        return np.nan
    model, form = statistics.part(location_scale), int(statistics.part(flexible).state.memo[FORM])
    evaluate(model.routine, form, child, own)
    fit, rows = model.state, model.state.design.sizes[ROWS]
    residuals = _binned(
        (fit.spread.scaled if fit.spread.weights.any() else fit.design.residuals)[:rows]
    )
    others = fit.spread.soft_fitted[:rows], *statistics.table.codes[own][:, fit.design.kept[:rows]]
    worth = statistics.table.facts.worth
    return float(np.mean([_excess(_binned(x), residuals, worth) for x in others]) / (rows * worth))


def _side_effects(statistics: TableStatistics, v: int, own: list[int]) -> float:
    """How far v depends, given its parents, on experiments that did not set it."""
    table, child = statistics.table, statistics.scored.codes[statistics.as_child(v)]
    (rows,) = (child != MISSING).nonzero()
    if not table.levels[own].all() or not len(rows):
        return np.nan
    masks = list(table.facts.set_by_hand.values())
    experiment = np.unique_inverse(digest_rows(masks)).inverse_indices
    strata = digest_rows([np.zeros(table.rows, np.int16), *table.codes[own]])[rows]
    order = strata.argsort()
    parts = np.split(rows[order], np.flatnonzero(np.diff(strata[order])) + 1)
    nats = sum(_excess(experiment[part], child[part], table.facts.worth) for part in parts)
    return nats / (len(rows) * table.facts.worth)


def _excess(a: np.ndarray, b: np.ndarray, worth: float) -> float:
    """Half of what Pearson's statistic for two columns of codes has beyond its expectation."""
    width = b.max() + 1
    cells = np.bincount(a * width + b, minlength=(a.max() + 1) * width).reshape(-1, width)
    counts = cells[cells.any(axis=1)][:, cells.any(axis=0)] * worth
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic = ((counts - expected) ** 2 / expected).sum()
    return float(statistic - (len(counts) - 1) * (counts.shape[1] - 1)) / 2


def _binned(values: np.ndarray) -> np.ndarray:
    cuts = np.sort(values)[np.arange(1, _BINS) * len(values) // _BINS]
    # Fitted values that are equal differ by rounding, which follows the residuals.
    return (values > cuts[:, None] + 1e-3 * values.std()).sum(axis=0)
