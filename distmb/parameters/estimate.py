"""Estimate one family, in the form that the score prefers, from the rows complete for it."""

from __future__ import annotations

import numpy as np

from distmb.data.table import MISSING
from distmb.parameters.families import Family, Linear, Logistic, Support
from distmb.parameters.regressions import read_location_scale, read_logistic
from distmb.parameters.tables import marginal, smoothed_table, with_exceptions
from distmb.parameters.terms import Term
from distmb.stats.partial_correlation import NO_CURVES
from distmb.stats.regression.location_scale import STRAIGHT, location_scale
from distmb.stats.regression.logistic import logistic
from distmb.stats.regression.responses import NUMBER, responses_of
from distmb.stats.scores.flexible import FORM, TABLE, flexible
from distmb.stats.statistics import TableStatistics, evaluate


def estimate(
    statistics: TableStatistics, child: int, parents: list[int], values: np.ndarray
) -> Family:
    """`values` are the child's, in the user's units."""
    table, scored = statistics.table, statistics.as_child(child)
    names, members = tuple(statistics.names[u] for u in parents), [*parents, child]
    own = statistics.scored.codes[scored]
    categories = all(table.columns[v].kind == "categorical" for v in members)
    has_table, form = table.levels[members].all(), TABLE
    if statistics.flexible and not (categories or (has_table and not parents)):
        statistics.family_score(child, parents, "flexible")
        form = int(statistics.part(flexible).state.memo[FORM])
    sizes, worth = table.levels[members].tolist(), table.facts.worth
    if has_table and form == TABLE:
        return smoothed_table(names, np.vstack([table.codes[parents], own]), sizes, worth)

    if statistics.flexible:
        is_number = statistics.shared(responses_of).kind[scored] == NUMBER
    else:
        is_number = not table.levels[child]
        form = STRAIGHT if is_number else NO_CURVES
    model = statistics.part(location_scale if is_number else logistic)
    varies = own.max() > own[own != MISSING].min(initial=own.max())
    if varies and form != TABLE and evaluate(model.routine, form, scored, parents) > -np.inf:
        if is_number:
            return read_location_scale(statistics, model.state, child, parents, form, values)
        trend = read_logistic(statistics, model.state, child, parents, values)
        if has_table and isinstance(trend, Logistic):
            return with_exceptions(trend, np.vstack([table.codes[parents], own]), sizes, worth)
        return trend

    # Too few complete rows for a regression: the child's marginal.
    if table.levels[child]:
        return Logistic(names, (Term((), np.log(marginal(own, table.levels[child], worth))),))
    seen = values[own != MISSING] if (own != MISSING).any() else values[~np.isnan(values)]
    sd = seen.std(ddof=1) if np.ptp(seen) else 1e-4 * (abs(seen[0]) or 1)
    return Linear(names, (Term((), np.array([seen.mean()])),), float(sd), Support.of(seen))
