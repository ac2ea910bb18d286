"""From the search's graph to a result: each arc's strength, and whether its direction is known."""

from __future__ import annotations

import numpy as np

from distmb.data.table import MIN_ROWS, MISSING
from distmb.graph.adjacency import Adjacency
from distmb.graph.cpdag import compelled_arcs
from distmb.learners.experiments import fixed_by_experiments
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.search import State
from distmb.learners.learned import Learned
from distmb.learners.run import Run, join
from distmb.stats.scores.catalog import usual_score
from distmb.stats.statistics import TableStatistics


def weigh(run: Run, state: State, observed: Run) -> Learned:
    """`observed` has the table with its blanks. An arc is weighed where both its ends are seen.

    An arc that those rows do not pay for is dropped: it owed its place to the vote or the filling.
    """
    parents, table = state.parents, observed.data.table
    blanks = observed.ask(_blank_rows) if table.has_blanks.any() else {}
    strength = _gains(run, parents, state.flexible, blanks) - state.penalty
    required = np.zeros(len(strength), bool)
    required[parents.find(*run.constraints.required.T[::-1])] = len(run.constraints.required) > 0
    blank = np.zeros(run.size)
    blank[list(blanks)] = [np.bitwise_count(bits).sum() / table.rows for bits in blanks.values()]
    unseen = 1 - (1 - blank[parents.owner]) * (1 - blank[parents.other])
    supported = strength > np.where(unseen > 0, tuning.BLANK_HANDICAP * unseen, -state.penalty)
    keep = required | supported

    kept, by_experiment = parents.where(keep), fixed_by_experiments(table, parents)[keep]
    directed = compelled_arcs(kept, run.constraints, state.verdicts.fixed[keep] | by_experiment)
    certain = by_experiment | ~run.constraints.allows(kept.owner, kept.other)
    directed &= certain | ~state.verdicts.doubtful[keep]
    return Learned(kept, directed, strength[keep], np.zeros(len(directed), bool))


def _blank_rows(statistics: TableStatistics) -> dict[int, np.ndarray]:
    table = statistics.table
    gappy = np.flatnonzero(table.has_blanks).tolist()
    return {v: np.packbits(table.codes[v] == MISSING) for v in gappy}


def _gains(
    run: Run, parents: Adjacency, flexible: np.ndarray, blanks: dict[int, np.ndarray]
) -> np.ndarray:
    items = []
    for part in run.parts(run.size):
        block, own = np.arange(part.start, part.stop), parents.part(part)
        involved = {*block.tolist(), *own.other.tolist()} if blanks else set()
        needed = {v: blanks[v] for v in involved & blanks.keys()}
        items.append((block, own, flexible[block], needed))
    return join(run.map("strengths", _gains_of_block, items, label=lambda item: run.label(item[0])))


def _gains_of_block(
    statistics: TableStatistics,
    item: tuple[np.ndarray, Adjacency, np.ndarray, dict[int, np.ndarray]],
) -> np.ndarray:
    variables, parents, flexible, blanks = item
    gains = []
    for v, mine, is_flexible in zip(variables.tolist(), parents.lists(), flexible, strict=True):
        score = None
        if is_flexible:
            score = (
                "flexible"
                if statistics.gains_add_up
                else usual_score(statistics.table, curves=True)
            )
        for u in mine:
            others = [w for w in mine if w != u]
            if u in blanks or v in blanks:
                unseen = np.unpackbits(
                    np.bitwise_or.reduce([blanks[w] for w in (u, v) if w in blanks]),
                    count=statistics.rows,
                )
                family = statistics.table.select([v, u, *others]).take(unseen == 0)
                gains.append(_gain_on_own_rows(statistics.of(family), score))
            else:
                gains.append(statistics.gains(v, [u], others, score).item())
    return np.nan_to_num(np.array(gains, float), nan=0.0, neginf=0.0, posinf=0.0)


def _gain_on_own_rows(family: TableStatistics, score: str | None) -> float:
    """What the first variable gains by the second, given the rest."""
    if family.rows * family.table.facts.worth < MIN_ROWS:
        return 0.0
    if score != "flexible" or family.table.kinds == {"categorical"}:
        score = usual_score(family.table, curves=score is not None)
    return family.gains(0, [1], list(range(2, len(family))), score).item()
