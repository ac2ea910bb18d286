"""Look for separators of many candidates in one compiled call."""

from __future__ import annotations

import math

import numpy as np

from distmb.jit import kernel
from distmb.local.backward import Limits, Search
from distmb.local.subsets import Subsets, new_subsets, try_subsets
from distmb.stats.dispatch import Data
from distmb.stats.evidence import Evidence, Variables, indices

NOBODY = -1

# The rows of the kernel's work array, which has a column for each candidate.
_DROPPED, _SPENT, _UNTESTED, _BARRED, _POOL = range(5)


class Sieve:
    """A target's candidates, known by their places, and what the tests have shown of each.

    `log_p` is that of a candidate's weakest test so far. Only those that `may_separate` are
    conditioned on.
    """

    def __init__(
        self,
        evidence: Evidence,
        target: int,
        candidates: Variables,
        log_p: np.ndarray,
        limits: Limits,
        may_separate: np.ndarray | None = None,
    ) -> None:
        n = len(candidates)
        self.log_p = np.array(log_p, float)
        self._evidence, self._deepest = evidence, 0
        self._state = np.zeros((5, n), np.int64)
        if may_separate is not None:
            self._state[_BARRED] = ~may_separate
        self._separators = np.full((n, min(limits.max_size, n)), -1, np.int32)
        self._arguments = (
            *(evidence.scratch(new_subsets), target, indices(candidates), limits),
            *(self._state, self.log_p, np.zeros(n), self._separators),
        )

    def purge(
        self,
        suspects: list[int],
        pool: list[int],
        newest: int = NOBODY,
        *,
        smallest: int = 1,
        frozen: bool = False,
        lazy: bool = False,
    ) -> list[int]:
        """The suspects that no subset of the pool separates from the target.

        With `newest`, only subsets that hold it are tried, and else those of `smallest` members or
        more. A dropped suspect leaves the pool unless that is `frozen`. A `lazy` purge ends at the
        first survivor, and returns the later suspects untried.
        """
        if not suspects or (newest == NOBODY and len(pool) < smallest):
            return suspects
        todo = indices(suspects)
        options = todo, indices(pool), newest, smallest, frozen, lazy
        self._deepest = max(self._deepest, self._evidence.run(_purge, *self._arguments, *options))
        return todo[self._state[_DROPPED][todo] == 0].tolist()

    def renew_budget(self) -> None:
        self._state[_SPENT] = 0

    def result(self) -> Search:
        kept = self._state[_DROPPED] == 0
        untested = kept & (self._state[_UNTESTED] > 0)
        return Search(kept, untested, self.log_p, self._separators[:, : self._deepest])


def find_separators(
    evidence: Evidence, target: int, others: list[int], pool: list[int], limits: Limits
) -> Search:
    """For each of the others, a smallest subset of the pool that separates it from the target."""
    place = {v: i for i, v in enumerate(dict.fromkeys([*others, *pool]))}
    sieve = Sieve(evidence, target, list(place), np.full(len(place), -math.inf), limits)
    usable = [place[v] for v in dict.fromkeys(pool) if v != target]
    sieve.purge(list(range(len(others))), usable, smallest=0, frozen=True)
    return Search._make(part[: len(others)] for part in sieve.result())


@kernel
def _purge(
    data: Data,
    subsets: Subsets,
    target: int,
    candidates: np.ndarray,
    limits: Limits,
    state: np.ndarray,
    log_p: np.ndarray,
    no_weights: np.ndarray,
    separators: np.ndarray,
    suspects: np.ndarray,
    pool: np.ndarray,
    newest: int,
    smallest: int,
    frozen: bool,
    lazy: bool,
) -> int:
    dropped, spent, others = state[_DROPPED], state[_SPENT], state[_POOL]
    fixed = deepest = 0
    if newest != NOBODY:
        if state[_BARRED, newest]:
            return 0
        fixed, smallest, subsets.given[0] = 1, 0, candidates[newest]
    for step in range(len(suspects)):
        i, pooled = suspects[step], 0
        for rank in range(len(pool)):
            j = pool[rank]
            if j != i and j != newest and not state[_BARRED, j] and (frozen or not dropped[j]):
                others[pooled] = candidates[j]
                pooled += 1
        state[_UNTESTED, i] = 0
        for size in range(smallest, pooled + 1):
            if fixed + size > separators.shape[1]:
                break
            # The newest member alone is always tried: it separates most of what will ever go.
            allowance = (limits.budget - spent[i] + 1) // 2 if size else 1
            trial = try_subsets(
                *(data, subsets, target, candidates[i], others[:pooled], no_weights),
                *(size, fixed, allowance, limits.log_alpha),
            )
            spent[i] += trial.tried if size else 0
            reliable = trial.log_p > -math.inf
            state[_UNTESTED, i] |= not trial.exhausted or (not reliable and size == 1)
            if trial.log_p > log_p[i]:
                log_p[i] = trial.log_p
            if trial.log_p > limits.log_alpha:
                dropped[i] = 1
                for member in range(fixed + size):
                    separators[i, member] = subsets.given[member]
                if fixed + size > deepest:
                    deepest = fixed + size
            if dropped[i] or not reliable:
                break
        if lazy and not dropped[i]:
            break
    return deepest
