"""The backward search for a target's parents and children: GenPC, RecognizePC and DOS."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import kernel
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
    """A successful separator of k members adds `credit / k**decay` to the weight of each."""

    frozen_pool: bool
    weakest_first: bool
    credit: float
    decay: float


GEN_PC = Policy(frozen_pool=False, weakest_first=True, credit=1.0, decay=1.0)
RECOGNIZE_PC = Policy(frozen_pool=True, weakest_first=False, credit=0.0, decay=0.0)
DOS = Policy(frozen_pool=True, weakest_first=False, credit=1.0, decay=0.0)


class Search(NamedTuple):
    """One entry a candidate."""

    kept: np.ndarray
    untested: np.ndarray  # kept for want of budget or of a reliable test
    log_p: np.ndarray  # of its weakest test
    separators: np.ndarray  # padded with -1


# The rows of the kernel's two work arrays, which have a column for each candidate.
_DROPPED_AT, _SPENT, _CUT_SHORT, _RELIABLE, _TURN, _BY_WEIGHT, _POOL = range(7)
_PMAX, _WEIGHT, _POOL_WEIGHT = range(3)


def backward_pc(
    evidence: Evidence,
    target: int,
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

    Notes
    -----
    GenPC's equations are reconstructed from the paper's prose: candidates go by their largest
    p-value so far, and a set's weight is the sum of 1/|S| over its members' past separators S.
    """
    n = len(candidates)
    state = np.zeros((7, n), np.int64)
    state[_TURN] = state[_BY_WEIGHT] = np.arange(n)
    if required is not None:
        state[_SPENT, required] = UNLIMITED
    values = np.zeros((3, n))
    values[_PMAX] = log_p
    separators = np.full((n, min(limits.max_size, n)), -1, np.int32)
    usable = np.ones(n, bool) if may_separate is None else may_separate
    if policy.weakest_first:
        state[_TURN] = np.arange(n)[::-1]
    deepest = evidence.run(
        _eliminate,
        *(evidence.scratch(new_subsets), target, indices(candidates), usable),
        *(limits, policy, first_size, state, values, separators),
    )
    kept = state[_DROPPED_AT] == 0
    untested = kept & (state[_CUT_SHORT] > 0)
    if untested.any():  # A pool that shrank later may have been covered after all.
        untested &= state[_RELIABLE] < 2 ** min(int((kept & usable).sum()) - 1, 62) - 1
    return Search(kept, untested, values[_PMAX], separators[:, :deepest])


@kernel
def _eliminate(
    data: Data,
    subsets: Subsets,
    target: int,
    candidates: np.ndarray,
    usable: np.ndarray,
    limits: Limits,
    policy: Policy,
    first_size: int,
    state: np.ndarray,
    values: np.ndarray,
    separators: np.ndarray,
) -> int:
    dropped_at, spent, turn = state[_DROPPED_AT], state[_SPENT], state[_TURN]
    by_weight, pool = state[_BY_WEIGHT], state[_POOL]
    pmax, weight, pool_weight = values[_PMAX], values[_WEIGHT], values[_POOL_WEIGHT]
    deepest = 0
    for size in range(first_size, separators.shape[1] + 1):
        if policy.weakest_first:
            sort_descending(turn, pmax)
        any_reliable = False
        for step in range(len(turn)):
            i = turn[step]
            if dropped_at[i] or spent[i] == UNLIMITED:
                continue
            allowance = (limits.budget - spent[i] + 1) // 2
            pooled = reached = 0
            for rank in range(len(by_weight)):
                j = by_weight[rank]
                present = not dropped_at[j] or (policy.frozen_pool and dropped_at[j] == size)
                if present and usable[j] and j != i:
                    pool[pooled], pool_weight[pooled] = candidates[j], weight[j]
                    pooled, reached = pooled + 1, rank + 1
                    if pooled > allowance + size:
                        break
            if pooled < size:
                continue
            trial = try_subsets(
                *(data, subsets, target, candidates[i], pool[:pooled], pool_weight),
                *(size, 0, allowance, limits.log_alpha),
            )
            spent[i] += trial.tried
            reliable = trial.log_p > -math.inf
            any_reliable |= reliable
            state[_RELIABLE, i] += trial.tried * reliable
            state[_CUT_SHORT, i] |= not trial.exhausted or not state[_RELIABLE, i]
            if trial.log_p > pmax[i]:
                pmax[i] = trial.log_p
            if trial.log_p > limits.log_alpha:
                dropped_at[i] = deepest = size
                for member in range(size):
                    separators[i, member] = subsets.given[member]
                    for rank in range(reached):
                        j = by_weight[rank]
                        if candidates[j] == subsets.given[member]:
                            weight[j] += policy.credit / size**policy.decay
                            break
                sort_descending(by_weight[:reached], weight)
        if not any_reliable:
            break
    return deepest
