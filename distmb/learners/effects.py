"""Each arc's sign and size, and the number of rows behind it."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from distmb.data import grid
from distmb.data.table import MIN_ROWS, MISSING, Table, split
from distmb.graph.adjacency import Adjacency
from distmb.learners.learned import Learned
from distmb.learners.run import Run, join
from distmb.parameters.copula import has_order
from distmb.stats.scores.catalog import usual_score
from distmb.stats.statistics import TableStatistics
from distmb.stats.terms import MOST_INDICATORS

_VARIABLES_A_TASK = 256
_STRAIGHT_SHARE = 0.4  # A line that explains less of what the curve does has no sign worth giving.
_CLEAR_CURVE = 10.0  # nats


class _Effects(NamedTuple):
    effect: np.ndarray
    rows: np.ndarray


def with_effects(run: Run, learned: Learned) -> Learned:
    """The effect is the standardised coefficient in the child's regression on all its parents.

    It is blank where an end has more than two levels without an order, or the relation turns back.
    """
    parents = learned.parents
    if not isinstance(run.statistics, TableStatistics) or not len(parents.other):
        arcs = len(parents.other)
        return learned._replace(
            effect=np.full(arcs, np.nan), rows=np.full(arcs, run.statistics.rows)
        )
    items = [
        (block, parents.select(block)) for block in split(range(run.size), 1, _VARIABLES_A_TASK)
    ]
    found = join(
        run.map(
            "effects",
            _effects_of_block,
            items,
            label=lambda item: run.label(item[0]),
            returns=_Effects,
        )
    )
    return learned._replace(effect=found.effect, rows=found.rows)


def _effects_of_block(statistics: TableStatistics, item: tuple[np.ndarray, Adjacency]) -> _Effects:
    variables, parents = item
    table, heads, tails = statistics.scored, variables[parents.owner], parents.other
    children = np.array([statistics.as_child(v) for v in heads.tolist()], np.int64)
    rows = np.full(len(tails), table.rows)
    for arc in np.flatnonzero(table.has_blanks[children] | table.has_blanks[tails]):
        rows[arc] = np.count_nonzero(
            (table.codes[[children[arc], tails[arc]]] != MISSING).all(axis=0)
        )

    has_sign = statistics.shared(has_order)
    wanted, effect = has_sign[heads] & has_sign[tails], np.full(len(tails), np.nan)
    # Families of one size are solved together, since NumPy's overhead would outweigh their work.
    by_size = defaultdict(list)
    for i in np.unique(parents.owner[wanted]).tolist():
        members = [*parents.of(i).tolist(), statistics.as_child(int(variables[i]))]
        gram, first = _gram(table, members)
        by_size[len(gram)].append((i, gram, first))
    for families in by_size.values():
        solved = _coefficients(np.array([gram for _, gram, _ in families]))
        for (i, _, first), coefficients in zip(families, solved, strict=True):
            effect[parents.span(i)] = coefficients[first]
    effect[~wanted] = np.nan
    if statistics.flexible:
        for arc in np.flatnonzero(wanted & (table.levels[tails] != 2)):
            others = [u for u in parents.of(parents.owner[arc]).tolist() if u != tails[arc]]
            if _turns_back(statistics, int(heads[arc]), int(tails[arc]), others):
                effect[arc] = np.nan
    return _Effects(effect.round(6), np.rint(rows * table.facts.worth).astype(np.int64))


def _gram(table: Table, members: list[int]) -> tuple[np.ndarray, list[int]]:
    """The members' centred sums of products on complete rows, and each parent's first place."""
    codes, first = table.codes[members], []
    design: list[np.ndarray] = []
    if table.has_blanks[members].any():
        codes = codes[:, (codes != MISSING).all(axis=0)]
    for v, column in zip(members, codes, strict=True):
        first.append(len(design))
        if table.columns[v].kind == "categorical" and table.levels[v] > 2:
            common = np.argsort(-np.bincount(column, minlength=table.levels[v]), kind="stable")
            design += [column == level for level in common[:-1][:MOST_INDICATORS]]
        elif (scale := table.scale(v)).is_warped:
            design.append(np.rint(np.interp(column, scale.codes, grid.even_codes(scale))))
        else:
            design.append(column)
    if codes.shape[1] < len(design) + MIN_ROWS // 2:
        return np.full((len(design), len(design)), np.nan), first[:-1]
    # Whole numbers, so the sums are exact and do not depend on the order of the rows.
    x = np.array([*design, np.ones(codes.shape[1], bool)], float)
    sums = x @ x.T
    return sums[:-1, :-1] - np.outer(sums[-1, :-1], sums[-1, :-1]) / sums[-1, -1], first[:-1]


def _coefficients(grams: np.ndarray) -> np.ndarray:
    sd = np.sqrt(np.maximum(np.diagonal(grams, axis1=1, axis2=2), 1e-9))
    correlations = grams / sd[:, :, None] / sd[:, None, :]
    unknown = np.isnan(correlations).any(axis=(1, 2))
    correlations = np.nan_to_num(correlations) + 1e-9 * np.eye(grams.shape[1])
    coefficients = np.linalg.solve(correlations[:, :-1, :-1], correlations[:, :-1, -1:])[..., 0]
    coefficients[unknown] = np.nan
    return coefficients


def _turns_back(statistics: TableStatistics, child: int, parent: int, others: list[int]) -> bool:
    curved = statistics.gains(
        child, [parent], others, usual_score(statistics.table, curves=True)
    ).item()
    return (
        curved > _CLEAR_CURVE
        and statistics.gains(child, [parent], others).item() < _STRAIGHT_SHARE * curved
    )
