"""The default learner: tests propose, a score decides, and orders are searched by annealing.

search.py has the search itself. This file says which rows it sees: blanks are filled from a first
sketch, and the flexible score passes over no more rows than it needs.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from functools import partial

import numpy as np

from distmb.data.constraints import Constraints
from distmb.data.table import MISSING
from distmb.graph.adjacency import Adjacency
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.search import Options, State, search
from distmb.learners.hybrid.weighing import weigh
from distmb.learners.learned import Drafts
from distmb.learners.run import Run
from distmb.local.parent_sets import MOST_CANDIDATES
from distmb.parameters.censoring import uncensored
from distmb.parameters.glitches import without_glitches
from distmb.parameters.imputation import complete
from distmb.stats.statistics import TableStatistics


def hybrid(run: Run, alpha: float | None = None, *, effort: float = 1.0) -> Drafts:
    """Learn a network by score. `effort` scales the sets scored and the sweeps made."""
    return learn_network(run, Options(alpha, effort, width=run.size))


def learn_network(run: Run, options: Options) -> Drafts:
    if np.bincount(run.constraints.required[:, 1], minlength=1).max() > MOST_CANDIDATES:
        raise ValueError(f"hybrid takes at most {MOST_CANDIDATES} required parents a column")
    table = run.data.table
    if table.kinds == {"categorical"} and not table.has_blanks.any():
        yield from _search_and_weigh(run, options, observed=run)
        return
    with run.on(run.derive(_ordered)) as ordered:
        if not table.has_blanks.any():
            yield from _search_and_weigh(ordered, options, observed=ordered)
            return
        # Scores on differing rows are too noisy to direct arcs, but good enough to fill blanks.
        for sketch in _search_enough_rows(ordered, options._replace(is_sketch=True)):
            yield partial(weigh, ordered.inline(), sketch, ordered)
        filled = ordered.derive(_filled, sketch.parents, run.seed)
    with run.on(filled) as completed:
        *_, result = _search_and_weigh(completed, options, observed=ordered)
    yield result


def _search_and_weigh(run: Run, options: Options, observed: Run) -> Drafts:
    inline = run.inline()
    for state in _search_enough_rows(run, options):
        yield partial(weigh, inline, state, observed)
    # The first network shows if floors or glitches hide values. Then search with those drawn.
    drawn = None
    if state.flexible.any():
        drawn = run.derive(_drawn, state.parents, np.flatnonzero(state.flexible), run.seed)
    with nullcontext(run) if drawn is None else run.on(drawn) as last:
        if drawn is not None:
            *_, state = _search_enough_rows(last, options)
        result = weigh(last, state, observed)
    yield lambda: result


def _search_enough_rows(run: Run, options: Options) -> Iterator[State]:
    """Search a long table's first rows; then all, for the families that are cheap to score."""
    rows = run.ask(_rows_for_flexible_score) if run.data.flexible else run.data.rows
    if options.is_sketch:
        rows = round(tuning.SKETCH_ROWS / run.data.table.facts.worth)
    if rows >= run.data.rows:
        yield from search(run, options)
        return
    with run.on(run.derive(_first_rows, rows)) as sample:
        for first in search(sample, options):
            yield first
    if first.flexible.all() or options.is_sketch:
        return
    with run.on(run.derive(TableStatistics.straight), _settling(run.constraints, first)) as rest:
        *_, second = search(rest, options)
    verdicts = first.verdicts.carried_over(first.parents, second.parents)
    yield second._replace(flexible=first.flexible, verdicts=verdicts)


def _ordered(statistics: TableStatistics) -> TableStatistics:
    """Draws and sums of floats follow the rows' order, so that must not be the source's."""
    return statistics.of(statistics.table.take(statistics.table.rows_by_content))


def _filled(statistics: TableStatistics, parents: Adjacency, seed: int) -> TableStatistics:
    return statistics.of(complete(statistics, parents.lists(), seed))


def _drawn(
    statistics: TableStatistics, parents: Adjacency, among: np.ndarray, seed: int
) -> TableStatistics | None:
    table = statistics.table
    if table.rows > 2 * (enough := round(tuning.FLEXIBLE_ROWS / table.facts.worth)):
        sample = _first_rows(statistics, enough)
        if _drawn(sample, parents, among, seed) is None:
            return None
    for mend in without_glitches, uncensored:
        table = mend(table, parents, among, seed) or table
    return None if table is statistics.table else statistics.of(table)


def _first_rows(statistics: TableStatistics, rows: int) -> TableStatistics:
    return statistics.of(statistics.table.take(np.arange(rows)))


def _rows_for_flexible_score(statistics: TableStatistics) -> int:
    table = statistics.table
    if table.kinds == {"categorical"}:
        return table.rows
    usual = round(tuning.FLEXIBLE_ROWS / table.facts.worth)
    if usual >= table.rows:
        return usual
    rarest = 1.0
    for codes in table.codes:
        seen = codes[:usual][codes[:usual] != MISSING]
        minority = len(seen) - np.unique_counts(seen).counts.max(initial=0)
        rarest = min(rarest, (minority + 1) / usual)
    return max(usual, round(tuning.RARE_CASES / table.facts.worth / rarest))


def _settling(constraints: Constraints, state: State) -> Constraints:
    """The knowledge, with the flexible variables' parents fixed as they are."""
    arcs = np.column_stack([state.parents.other, state.parents.owner])
    required = np.unique(
        np.vstack([constraints.required, arcs[state.flexible[arcs[:, 1]]]]), axis=0
    )
    return replace(
        constraints, required=required, may_be_child=constraints.may_be_child & ~state.flexible
    )
