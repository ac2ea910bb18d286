"""The search for a separator: a set given which a candidate is independent of the target."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import helper, kernel
from distmb.local.genset import LARGEST_SET, UNLIMITED, Subsets, Trial, new_subsets, try_subsets
from distmb.stats.routines import Routine
from distmb.stats.statistics import Statistics, Variables, indices

DEFAULT_BUDGET = 200
NOBODY = -1


class Limits(NamedTuple):
    """When a pair counts as independent, and how long to look for its separator.

    A pair may try `budget` conditioning sets, at most half of what is left on each size.
    """

    log_alpha: float
    budget: int
    max_size: int

    @classmethod
    def of(
        cls, statistics: Statistics, alpha: float, budget: float | None, max_size: int | None
    ) -> Limits:
        if budget is None:
            budget = math.inf if statistics.exact else DEFAULT_BUDGET
        size = LARGEST_SET if max_size is None else min(max_size, LARGEST_SET)
        return cls(math.log(alpha), int(min(budget, UNLIMITED)), int(size))


class Search(NamedTuple):
    """The outcome of a search, with an entry for each candidate."""

    kept: np.ndarray
    untested: np.ndarray  # kept for want of budget or of a reliable test
    log_p: np.ndarray  # of its weakest test
    separators: np.ndarray  # padded with -1


class Candidates(NamedTuple):
    """A search in progress, with an entry for each candidate."""

    variable: np.ndarray
    may_separate: np.ndarray  # whether it may be conditioned on
    log_p: np.ndarray  # of its weakest test so far
    separator_size: np.ndarray  # -1 until it is dropped
    separators: np.ndarray
    spent: np.ndarray  # of its budget
    untested: np.ndarray
    pool: np.ndarray  # scratch: the variables from which one candidate's sets are drawn
    pool_weight: np.ndarray

    @classmethod
    def of(
        cls,
        variables: Variables,
        log_p: np.ndarray,
        limits: Limits,
        may_separate: np.ndarray | None,
    ) -> Candidates:
        n = len(variables)
        return cls(
            indices(variables),
            np.ones(n, bool) if may_separate is None else may_separate,
            np.array(log_p, float),
            separator_size=np.full(n, -1),
            separators=np.full((n, min(limits.max_size, n)), -1, np.int32),
            spent=np.zeros(n, np.int64),
            untested=np.zeros(n, bool),
            pool=np.empty(n, np.int64),
            pool_weight=np.zeros(n),
        )

    def outcome(self) -> Search:
        kept, widest = self.separator_size < 0, self.separator_size.max(initial=0)
        return Search(kept, kept & self.untested, self.log_p, self.separators[:, :widest])


@helper
def allowance(c: Candidates, i: int, limits: Limits) -> int:
    """How many sets of one size candidate i may try."""
    return (limits.budget - c.spent[i] + 1) // 2


@helper
def try_to_separate(
    test: Routine,
    subsets: Subsets,
    c: Candidates,
    target: int,
    i: int,
    pooled: int,
    size: int,
    fixed: int,
    limits: Limits,
) -> Trial:
    """Try `subsets.given[:fixed]` with each set of this size from the pool; note the result."""
    # The fixed part alone is free: it separates most of what will ever go.
    most = allowance(c, i, limits) if size else 1
    pool, x = c.pool[:pooled], c.variable[i]
    trial = try_subsets(
        test, subsets, target, x, pool, c.pool_weight, size, fixed, most, limits.log_alpha
    )
    c.spent[i] += trial.tried if size else 0
    if trial.log_p > c.log_p[i]:
        c.log_p[i] = trial.log_p
    if trial.log_p > limits.log_alpha:
        c.separator_size[i] = fixed + size
        for member in range(fixed + size):
            c.separators[i, member] = subsets.given[member]
    return trial


class _Rules(NamedTuple):
    """The arguments of `SeparatorSearch.purge` that say which sets to try."""

    newest: int
    smallest: int
    frozen: bool
    lazy: bool


class SeparatorSearch:
    """One target's candidates, known by their places, for searches that drop them step by step."""

    def __init__(
        self,
        statistics: Statistics,
        target: int,
        candidates: Variables,
        log_p: np.ndarray,
        limits: Limits,
        may_separate: np.ndarray | None = None,
    ) -> None:
        self.candidates = Candidates.of(candidates, log_p, limits, may_separate)
        self._statistics = statistics
        self._arguments = statistics.workspace.scratch(new_subsets), self.candidates, target, limits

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
        todo, rules = indices(suspects), _Rules(int(newest), smallest, frozen, lazy)
        self._statistics.run(_purge, *self._arguments, todo, indices(pool), rules)
        return todo[self.candidates.separator_size[todo] < 0].tolist()

    def renew_budget(self) -> None:
        self.candidates.spent[:] = 0


def find_separators(
    statistics: Statistics, target: int, others: list[int], pool: list[int], limits: Limits
) -> Search:
    """For each of the others, a smallest subset of the pool that separates it from the target."""
    place = {v: i for i, v in enumerate(dict.fromkeys([*others, *pool]))}
    search = SeparatorSearch(
        statistics, target, list(place), np.full(len(place), -math.inf), limits
    )
    usable = [place[v] for v in dict.fromkeys(pool) if v != target]
    search.purge(list(range(len(others))), usable, smallest=0, frozen=True)
    return Search._make(part[: len(others)] for part in search.candidates.outcome())


@kernel
def _purge(
    test: Routine,
    subsets: Subsets,
    c: Candidates,
    target: int,
    limits: Limits,
    suspects: np.ndarray,
    pool: np.ndarray,
    rules: _Rules,
) -> None:
    newest, smallest, frozen, lazy = rules
    fixed = 0
    if newest != NOBODY:
        if not c.may_separate[newest]:
            return
        fixed, smallest, subsets.given[0] = 1, 0, c.variable[newest]
    for step in range(len(suspects)):
        i, pooled = suspects[step], 0
        for rank in range(len(pool)):
            j = pool[rank]
            if j != i and j != newest and c.may_separate[j] and (frozen or c.separator_size[j] < 0):
                c.pool[pooled] = c.variable[j]
                pooled += 1
        c.untested[i] = False
        for size in range(smallest, pooled + 1):
            if fixed + size > c.separators.shape[1]:
                break
            trial = try_to_separate(test, subsets, c, target, i, pooled, size, fixed, limits)
            reliable = trial.log_p > -math.inf
            c.untested[i] |= not trial.exhausted or (not reliable and size == 1)
            if c.separator_size[i] >= 0 or not reliable:
                break
        if lazy and c.separator_size[i] < 0:
            break
