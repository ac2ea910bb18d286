"""Koller and Sahami's backward elimination by approximate blankets."""

from __future__ import annotations

import numpy as np

from distmb.local.questions import Members, Questions
from distmb.stats.statistics import Outcomes, TableStatistics

SHORTLIST = 200


def koller_sahami(ask: Questions, target: int, *, n_keep: int, k: float = 2) -> Members:
    """Koller-Sahami (1996): keep `n_keep` variables, whatever the tests say.

    Each step removes the variable that tells least about the target given the `k` others that
    best stand in for it. That needs every pair, so in a wide table only the 200 strongest marginal
    associates (or twice `n_keep`) take part. It is a heuristic, and ignores alpha and reliability.
    """
    certain = ask.knowledge.required_members(target)
    others = np.flatnonzero(ask.knowledge.possible_members(target) & ask.outside(target, certain))
    if len(others) > (most := max(SHORTLIST, 2 * n_keep)):
        others = np.sort(others[ask.scan(target, others).log_p.argsort(kind="stable")[:most]])
    variables = [*others.tolist(), *certain, target]
    local = TableStatistics(ask.data.table.select(variables), ask.data.flexible, rows_per_cell=0)
    kept, log_p = _eliminate(local, len(others), n_keep, int(min(k, len(variables))))
    ask.statistics.add_work(local.take_work())
    return {variables[i]: float(log_p[i]) for i in kept}


def _eliminate(
    statistics: TableStatistics, removable: int, n_keep: int, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The target is the last variable, and only the first so many may go."""
    target = len(statistics) - 1
    left = every = np.arange(target)
    pairs = np.where(every != every[:, None], every, -1)
    # A cutoff of -inf spares most of the tails, which nothing here looks at.
    given_one = statistics.tests(pairs, np.full(target, target), every[:, None], -np.inf)
    covers = np.where(pairs < 0, np.inf, _information(given_one).reshape(pairs.shape)).T.copy()
    blankets = np.full((target, k), -1)
    loss, log_p, stale = np.zeros(target), np.zeros(target), every
    while True:
        size = max(min(k, len(left) - 1), 0)
        blankets[stale] = -1
        blankets[stale, :size] = covers[stale].argsort(kind="stable")[:, :size]
        outcomes = statistics.tests(stale[:, None], np.full(len(stale), target), blankets[stale])
        loss[stale], log_p[stale] = _information(outcomes), np.nan_to_num(outcomes.log_p)
        if len(left) <= n_keep or left[0] >= removable:
            return left, log_p
        weakest = left[loss[left[left < removable]].argmin()]
        left = left[left != weakest]
        covers[:, weakest] = np.inf
        stale = left[(blankets[left] == weakest).any(axis=1)]


def _information(outcomes: Outcomes) -> np.ndarray:
    return outcomes.statistic / np.maximum(outcomes.rows, 1)
