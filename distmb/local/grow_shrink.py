"""GSMB, IAMB and their kin: admit what depends on the target given the members, then prune.

Each algorithm takes the questions and the target, and returns the members. All assume that the
distribution is faithful to a DAG, and need rows for a test given the whole blanket.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from distmb.local.genset import LARGEST_SET
from distmb.local.pruning import pc_prune, shrink
from distmb.local.questions import Members, Questions, Ranked

Pick = Callable[[Members, np.ndarray], Members]
Prune = Callable[[Questions, int, Members], Members]

_FIRST_BLOCK = 32  # of GSMB's lazy scan
_ALWAYS_REVIEWED = 16
_LARGEST_BATCH = 32  # continuous data would let Fast-IAMB admit hundreds, each slow to remove


def grow_shrink(
    ask: Questions,
    target: int,
    pick: Pick,
    prune: Prune = shrink,
    *,
    interleave: bool = False,
    within: np.ndarray | None = None,
) -> Members:
    """Add `pick(members, outsiders)` until it is empty. `within` is a mask of the candidates.

    Interleaved pruning can cycle, so it ends when the same members recur.
    """
    possible = ask.knowledge.possible_members(target) if within is None else within
    members = ask.marginal(target, ask.knowledge.required_members(target))
    pruned, seen = members, {frozenset(members)}
    while _may_grow(ask, members) and (picked := pick(members, _outsiders(possible, members))):
        members = members | picked
        if interleave and _review_is_due(len(members), len(pruned)):
            members = pruned = prune(ask, target, members)
            interleave = frozenset(members) not in seen
            seen.add(frozenset(members))
    return members if members is pruned else prune(ask, target, members)


def _review_is_due(size: int, last_reviewed: int) -> bool:
    """Testing all of n continuous members costs n⁴, so a large blanket first grows by a fourth."""
    return size <= _ALWAYS_REVIEWED or size >= 1.25 * last_reviewed


def _may_grow(ask: Questions, members: Members) -> bool:
    """Only a user's `max_condition_size` limits a blanket."""
    return ask.limits.max_size == LARGEST_SET or len(members) <= ask.limits.max_size


def _outsiders(possible: np.ndarray, members: Members) -> np.ndarray:
    mask = possible.copy()
    mask[list(members)] = False
    return mask.nonzero()[0]


def _take(ranked: Ranked, *places: int) -> Members:
    return {ranked.variables[i]: ranked.log_p[i] for i in places if i < len(ranked.variables)}


def _strongest(ask: Questions, target: int) -> Pick:
    return lambda members, outsiders: _take(ask.dependents(target, outsiders, members), 0)


def _affordable(ask: Questions, target: int, members: Members, batch: list[int]) -> int:
    """How many of a batch can join before a test given all of them becomes unreliable."""
    sets = [[*members, *batch[:i]] for i in range(1, len(batch))]
    unreliable = map(math.isnan, ask.each(target, batch[1:], sets))
    return 1 + [*unreliable, True].index(True)


def gsmb(ask: Questions, target: int) -> Members:
    """GSMB (Margaritis and Thrun 1999): admit the first dependent variable, in order of name."""

    def first(members: Members, outsiders: np.ndarray) -> Members:
        start = 0
        while start < len(outsiders):
            end = 3 * start + _FIRST_BLOCK
            block, start = outsiders[start:end], end
            ranked = ask.dependents(target, block, members)
            if ranked.variables:
                return _take(ranked, ranked.variables.index(min(ranked.variables)))
        return {}

    return grow_shrink(ask, target, first)


def iamb(ask: Questions, target: int, within: np.ndarray | None = None) -> Members:
    """IAMB (Tsamardinos, Aliferis and Statnikov 2003): admit the strongest."""
    return grow_shrink(ask, target, _strongest(ask, target), within=within)


def inter_iamb(ask: Questions, target: int) -> Members:
    """InterIAMB: IAMB that shrinks after each admission."""
    return grow_shrink(ask, target, _strongest(ask, target), interleave=True)


def iamb_npc(ask: Questions, target: int) -> Members:
    """IAMBnPC: IAMB that prunes with the PC algorithm, whose conditioning sets are smaller."""
    return grow_shrink(ask, target, _strongest(ask, target), pc_prune)


def inter_iamb_npc(ask: Questions, target: int) -> Members:
    """InterIAMBnPC: IAMBnPC that prunes after each admission."""
    return grow_shrink(ask, target, _strongest(ask, target), pc_prune, interleave=True)


def fast_iamb(ask: Questions, target: int) -> Members:
    """Fast-IAMB (Yaramakala and Margaritis 2005): admit as many as the rows allow, then shrink.

    The search ends when the rows cut a batch short and nothing of it is removed. Blanks decide
    what the rows allow, so each further member of a batch costs one trial test.
    """
    full: set[int] | None = None

    def batch(members: Members, outsiders: np.ndarray) -> Members:
        nonlocal full
        if members.keys() == full:
            return {}
        ranked = ask.dependents(target, outsiders, members)
        wanted = ranked.variables[:_LARGEST_BATCH]
        count = _affordable(ask, target, members, wanted)
        full = {*members, *wanted[:count]} if count < len(wanted) else None
        return _take(ranked, *range(count))

    return grow_shrink(ask, target, batch, interleave=True)


def kiamb(ask: Questions, target: int, *, k: float = 0.8) -> Members:
    """KIAMB (Peña et al. 2007): admit the strongest in a random share `k` of the dependents."""
    rng = np.random.default_rng([ask.seed, target])

    def best_of_sample(members: Members, outsiders: np.ndarray) -> Members:
        ranked = ask.dependents(target, outsiders, members)
        count = len(ranked.variables)
        return _take(ranked, rng.permutation(count)[: max(1, int(k * count))].min(initial=count))

    return grow_shrink(ask, target, best_of_sample)


def lambda_iamb(ask: Questions, target: int, *, lam: float = 0.8) -> Members:
    """λ-IAMB (2010): admit the runner-up too if it tells `lam` times as much as the best.

    The rule is reconstructed from the survey's prose.
    """

    def one_or_two(members: Members, outsiders: np.ndarray) -> Members:
        ranked = ask.dependents(target, outsiders, members)
        gain = ranked.information
        best = sorted(range(len(gain)), key=gain.__getitem__, reverse=True)[:2]
        if len(best) == 2 and gain[best[1]] >= lam * gain[best[0]]:
            pair = [ranked.variables[i] for i in best]
            return _take(ranked, *best[: _affordable(ask, target, members, pair)])
        return _take(ranked, *best[:1])

    return grow_shrink(ask, target, one_or_two)


def fbed(ask: Questions, target: int, *, k: float = 1) -> Members:
    """FBED (Borboudakis and Tsamardinos 2019): a run forgets what it once found independent.

    `k` is the number of further runs. With none, spouses are missed.
    """
    left: list[int] = []
    runs = 0

    def strongest_left(members: Members, outsiders: np.ndarray) -> Members:
        nonlocal left, runs
        ranked = ask.dependents(target, left, members) if left else Ranked([], [], [])
        if not ranked.variables and runs <= k:
            runs += 1
            ranked = ask.dependents(target, outsiders, members)
        left = ranked.variables[1:]
        return _take(ranked, 0)

    return grow_shrink(ask, target, strongest_left)


def iamb_fdr(ask: Questions, target: int, within: np.ndarray | None = None) -> Members:
    """IAMB-FDR (Peña 2008): alpha bounds the false discovery rate, after Benjamini and Yekutieli.

    Each round removes the weakest member that fails, or else admits the strongest outsider that
    passes. A variable whose move would bring back an earlier state moves no more.
    """
    possible = ask.knowledge.possible_members(target) if within is None else within
    bounds = _fdr_bounds(ask, max(int(possible.sum()), 1))
    members = ask.marginal(target, ask.knowledge.required_members(target))
    frozen, seen, reviewed = set(members), {frozenset(members)}, 0
    while True:
        if review := _review_is_due(len(members), reviewed):
            members |= _reliable(members, ask.given_the_rest(target, list(members), members))
            reviewed = len(members)
        outsiders = _outsiders(possible, members)[: None if _may_grow(ask, members) else 0]
        log_p = ask.scan(target, outsiders, members, bounds[-1]).log_p
        hopeful = log_p <= bounds[-1]
        tested = members | dict(zip(outsiders[hopeful].tolist(), log_p[hopeful], strict=True))
        ranked = sorted(tested, key=tested.__getitem__)
        passes = {v: tested[v] <= bounds[min(i, len(bounds) - 1)] for i, v in enumerate(ranked)}
        failing = [v for v in reversed(ranked) if v in members and not passes[v] and review]
        for v in failing + [v for v in ranked if v not in members and passes[v]]:
            if v not in frozen and (state := frozenset(members.keys() ^ {v})) not in seen:
                seen.add(state)
                if members.pop(v, None) is None:
                    members[v] = float(tested[v])
                else:
                    reviewed = 0
                break
            frozen.add(v)
        else:
            if review:
                return members
            reviewed = 0


def _fdr_bounds(ask: Questions, count: int) -> np.ndarray:
    """The largest log p-value that passes at each rank among so many tests."""
    log_level = ask.log_alpha
    if (
        ask.alpha_is_default
    ):  # The default is the level for one test; the ranks correct for the count.
        log_level = min(log_level + math.log(count), math.log(0.05))
    ranks = np.arange(1, count + 1)
    return log_level + np.log(ranks / (count * (1 / ranks).sum()))


def _reliable(members: Members, log_p: list[float]) -> Members:
    return {v: value for v, value in zip(members, log_p, strict=True) if not math.isnan(value)}
