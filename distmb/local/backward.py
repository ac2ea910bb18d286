"""The backward search for a target's parents and children: GenPC, RecognizePC and DOS."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import helper, kernel
from distmb.local.ranking import sort_descending
from distmb.local.subsets import LARGEST_SET, UNLIMITED, Subsets, new_subsets, try_subsets
from distmb.stats.dispatch import Data
from distmb.stats.evidence import Evidence, indices

DEFAULT_BUDGET = 200


class Limits(NamedTuple):
    """When a pair counts as independent, and how long to look for its separator.

    A pair may try `budget` conditioning sets, at most half of what is left on each size.
    """

    log_alpha: float
    budget: int
    max_size: int

    @classmethod
    def of(
        cls, evidence: Evidence, alpha: float, budget: float | None, max_size: int | None
    ) -> Limits:
        if budget is None:
            budget = math.inf if evidence.exact else DEFAULT_BUDGET
        size = LARGEST_SET if max_size is None else min(max_size, LARGEST_SET)
        return cls(math.log(alpha), int(min(budget, UNLIMITED)), int(size))


class Policy(NamedTuple):
    """A successful separator adds `credit` to the weight of each member, or shares it out."""

    frozen_pool: bool
    weakest_first: bool
    credit: float
    shared: bool


GEN_PC = Policy(frozen_pool=False, weakest_first=True, credit=1.0, shared=True)
RECOGNIZE_PC = Policy(frozen_pool=True, weakest_first=False, credit=0.0, shared=False)
DOS = Policy(frozen_pool=True, weakest_first=False, credit=1.0, shared=False)


class Search(NamedTuple):
    """One entry a candidate."""

    kept: np.ndarray
    untested: np.ndarray  # kept for want of budget or of a reliable test
    log_p: np.ndarray  # of its weakest test
    separators: np.ndarray  # padded with -1


# The rows of the kernel's two work arrays, which have a column for each candidate.
_DROPPED_AT, _SPENT, _UNTESTED, _RELIABLE, _TURN, _BY_WEIGHT, _POOL = range(7)
_PMAX, _WEIGHT, _POOL_WEIGHT = range(3)


def backward_pc(
    evidence: Evidence,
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

    Notes
    -----
    GenPC's equations are reconstructed from the paper's prose: candidates go by their largest
    p-value so far, and a set's weight is the sum of 1/|S| over its members' past separators S.
    """
    n = len(candidates)
    state, values = np.zeros((7, n), np.int64), np.zeros((3, n))
    values[_PMAX] = log_p
    if required is not None:
        state[_SPENT, required] = UNLIMITED
    usable = np.ones(n, bool) if may_separate is None else may_separate
    separators = np.full((n, min(limits.max_size, n)), -1, np.int32)
    evidence.run(
        _eliminate_each,
        evidence.scratch(new_subsets),
        np.full(n, target),
        indices(candidates),
        usable,
        limits,
        policy,
        first_size,
        state,
        values,
        separators,
    )
    sizes = state[_DROPPED_AT]
    separators = separators[:, : sizes.max(initial=0)]
    return Search(sizes == 0, state[_UNTESTED] > 0, values[_PMAX], separators)


@kernel
def _eliminate_each(
    data: Data,
    subsets: Subsets,
    targets: np.ndarray,
    candidates: np.ndarray,
    usable: np.ndarray,
    limits: Limits,
    policy: Policy,
    first_size: int,
    state: np.ndarray,
    values: np.ndarray,
    separators: np.ndarray,
) -> None:
    dropped_at, spent, untested = state[_DROPPED_AT], state[_SPENT], state[_UNTESTED]
    pmax, weight, pool, pool_weight = (
        values[_PMAX],
        values[_WEIGHT],
        state[_POOL],
        values[_POOL_WEIGHT],
    )
    end = 0
    while end < len(targets):
        start, target = end, targets[end]
        while end < len(targets) and targets[end] == target:
            end += 1
        turn, by_weight = state[_TURN][start:end], state[_BY_WEIGHT][start:end]
        for step in range(end - start):
            by_weight[step] = start + step
            turn[step] = end - 1 - step if policy.weakest_first else start + step

        size, any_reliable = first_size - 1, True
        while any_reliable and size < separators.shape[1]:
            size, any_reliable = size + 1, False
            if policy.weakest_first:
                sort_descending(turn, pmax)
            for step in range(len(turn)):
                i = turn[step]
                if dropped_at[i] or spent[i] == UNLIMITED:
                    continue
                allowance = (limits.budget - spent[i] + 1) // 2
                pooled = reached = 0
                while reached < len(by_weight) and pooled <= allowance + size:
                    j = by_weight[reached]
                    present = not dropped_at[j] or (policy.frozen_pool and dropped_at[j] == size)
                    pool[pooled], pool_weight[pooled] = candidates[j], weight[j]
                    pooled += present and usable[j] and j != i
                    reached += 1
                if pooled < size:
                    continue
                trial = try_subsets(
                    data,
                    subsets,
                    target,
                    candidates[i],
                    pool[:pooled],
                    pool_weight,
                    size,
                    0,
                    allowance,
                    limits.log_alpha,
                )
                spent[i] += trial.tried
                reliable = trial.log_p > -math.inf
                any_reliable |= reliable
                state[_RELIABLE, i] += trial.tried * reliable
                untested[i] |= not trial.exhausted or not state[_RELIABLE, i]
                if trial.log_p > pmax[i]:
                    pmax[i] = trial.log_p
                if trial.log_p > limits.log_alpha:
                    dropped_at[i] = size
                    for member in range(size):
                        separators[i, member] = subsets.given[member]
                    share = policy.credit / size if policy.shared else policy.credit
                    _reward(subsets.given[:size], share, by_weight[:reached], candidates, weight)
        _review(start, end, dropped_at, usable, state[_RELIABLE], untested)


@helper
def _reward(
    separator: np.ndarray,
    share: float,
    by_weight: np.ndarray,
    candidates: np.ndarray,
    weight: np.ndarray,
) -> None:
    for rank in range(len(by_weight)):
        for member in range(len(separator)):
            if candidates[by_weight[rank]] == separator[member]:
                weight[by_weight[rank]] += share
    sort_descending(by_weight, weight)


@helper
def _review(
    start: int,
    end: int,
    dropped_at: np.ndarray,
    usable: np.ndarray,
    reliable: np.ndarray,
    untested: np.ndarray,
) -> None:
    """A search that was cut short may have covered the pool after all, since that shrank."""
    subsets = 0.5
    for i in range(start, end):
        subsets *= 2 if usable[i] and not dropped_at[i] else 1
    for i in range(start, end):
        untested[i] &= not dropped_at[i] and reliable[i] < subsets - 1
