"""GenPC, RecognizePC and DOS: find a target's parents and children by dropping the others.

GenPC is from the IBN-MB paper (2020), RecognizePC from IPC-MB (Fu and Desmarais 2008), and DOS
(2011) from the survey of Fu and Minn. Each starts from all the target's associates and tries ever
larger separators. They differ only in the order in which they try them.

GenPC's equations are reconstructed from the paper's prose: candidates go by their largest p-value
so far, and a set's weight is the sum of 1/|S| over its members' past separators S.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.graph.sorting import sort_descending
from distmb.jit import helper, kernel
from distmb.local.genset import UNLIMITED, Subsets, new_subsets
from distmb.local.separators import Candidates, Limits, Search, allowance, try_to_separate
from distmb.stats.routines import Routine
from distmb.stats.statistics import Statistics


class Policy(NamedTuple):
    frozen_pool: bool  # what is dropped at one size may still separate others at that size
    weakest_first: bool
    credit: float  # what a successful separator adds to the weight of each member
    shared: bool  # or shares out among them


GEN_PC = Policy(frozen_pool=False, weakest_first=True, credit=1.0, shared=True)
RECOGNIZE_PC = Policy(frozen_pool=True, weakest_first=False, credit=0.0, shared=False)
DOS = Policy(frozen_pool=True, weakest_first=False, credit=1.0, shared=False)


class _Ordering(NamedTuple):
    """What decides the order of the tests, with an entry for each candidate."""

    turn: np.ndarray  # the candidates, in the order in which they are tried
    weight: np.ndarray
    by_weight: np.ndarray  # the candidates, heaviest first
    reliable_tests: np.ndarray


def backward_pc(
    statistics: Statistics,
    target: int | np.ndarray,
    candidates: np.ndarray,
    log_p: np.ndarray,
    limits: Limits,
    policy: Policy = GEN_PC,
    *,
    required: np.ndarray | None = None,
    may_separate: np.ndarray | None = None,
    first_size: int = 1,
) -> Search:
    """Drop each candidate that some set of the others separates from the target.

    `candidates` passed the marginal test with `log_p`, and come strongest first. The masks
    `required` and `may_separate` say which are never dropped, and which may be conditioned on.
    For several searches in one call, join their arrays and give a target for each candidate.
    """
    n = len(candidates)
    state = Candidates.of(candidates, log_p, limits, may_separate)
    if required is not None:
        state.spent[required] = UNLIMITED
    ordering = _Ordering(np.arange(n), np.zeros(n), np.arange(n), np.zeros(n, np.int64))
    subsets, targets = statistics.workspace.scratch(new_subsets), np.full(n, target)
    statistics.run(_search_each, subsets, state, ordering, targets, limits, policy, first_size)
    return state.outcome()


@kernel
def _search_each(
    test: Routine,
    subsets: Subsets,
    c: Candidates,
    ordering: _Ordering,
    targets: np.ndarray,
    limits: Limits,
    policy: Policy,
    first_size: int,
) -> None:
    end = 0
    while end < len(targets):
        start, target = end, targets[end]
        while end < len(targets) and targets[end] == target:
            end += 1
        turn, by_weight = ordering.turn[start:end], ordering.by_weight[start:end]
        if policy.weakest_first:
            for step in range(end - start):
                turn[step] = end - 1 - step

        size, any_reliable = first_size - 1, True
        while any_reliable and size < c.separators.shape[1]:
            size, any_reliable = size + 1, False
            if policy.weakest_first:
                sort_descending(turn, c.log_p)
            for step in range(len(turn)):
                i = turn[step]
                if c.separator_size[i] >= 0 or c.spent[i] == UNLIMITED:
                    continue
                wanted = allowance(c, i, limits) + size + 1
                pooled, reached = _fill_pool(c, ordering.weight, by_weight, i, size, wanted, policy)
                if pooled < size:
                    continue
                trial = try_to_separate(test, subsets, c, target, i, pooled, size, 0, limits)
                reliable = trial.log_p > -math.inf
                any_reliable |= reliable
                ordering.reliable_tests[i] += trial.tried * reliable
                c.untested[i] |= not trial.exhausted or not ordering.reliable_tests[i]
                if c.separator_size[i] >= 0:
                    share = policy.credit / size if policy.shared else policy.credit
                    _reward(subsets.given[:size], share, by_weight[:reached], c, ordering.weight)
        _review_untested(c, start, end, ordering.reliable_tests)


@helper
def _fill_pool(
    c: Candidates,
    weight: np.ndarray,
    by_weight: np.ndarray,
    i: int,
    size: int,
    wanted: int,
    policy: Policy,
) -> tuple[int, int]:
    """Pool the heaviest candidates but i. Returns their number, and how many were looked at."""
    pooled = reached = 0
    while reached < len(by_weight) and pooled < wanted:
        j = by_weight[reached]
        present = c.separator_size[j] < 0 or (policy.frozen_pool and c.separator_size[j] == size)
        c.pool[pooled], c.pool_weight[pooled] = c.variable[j], weight[j]
        pooled += present and c.may_separate[j] and j != i
        reached += 1
    return pooled, reached


@helper
def _reward(
    separator: np.ndarray, share: float, by_weight: np.ndarray, c: Candidates, weight: np.ndarray
) -> None:
    for rank in range(len(by_weight)):
        for member in range(len(separator)):
            if c.variable[by_weight[rank]] == separator[member]:
                weight[by_weight[rank]] += share
    sort_descending(by_weight, weight)


@helper
def _review_untested(c: Candidates, start: int, end: int, reliable_tests: np.ndarray) -> None:
    """A search that was cut short may have covered the pool after all, since that shrank."""
    subsets = 0.5  # of those kept, leaving one out
    for i in range(start, end):
        subsets *= 2 if c.may_separate[i] and c.separator_size[i] < 0 else 1
    for i in range(start, end):
        c.untested[i] &= reliable_tests[i] < subsets - 1
