"""Evidence that is a set or a range, and the families that it limits."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from distmb.parameters.families import Continuous, Discrete, Tabular, log_sum_exp, pick
from distmb.parameters.noise import share_below
from distmb.parameters.terms import Arrays

# The log of a probability of zero. It is finite, so that differences are numbers and a sampler can
# tell breaking one rule from breaking two.
RULED_OUT = -1e9
_FAR = 1e4  # standard deviations


def check_possible(log_chance: float, is_sampled: bool = False) -> None:
    if log_chance < RULED_OUT / 2:
        doubt = ", or too rare for any draw to reach" if is_sampled else ""
        raise ValueError(
            f"the evidence is impossible under this model{doubt}; "
            "leave out a part of it, or widen a range"
        )


class Ranges(NamedTuple):
    """Closed intervals in rising order, none overlapping. An end may be infinite."""

    lows: np.ndarray
    highs: np.ndarray


Value = int | float  # a level's position, or a number


class Conditions(NamedTuple):
    """What is known of one case, by column."""

    observed: dict[str, Value]
    limited: dict[str, np.ndarray | Ranges]  # a mask of levels, or ranges of numbers
    set_by_hand: dict[str, Value]

    @property
    def evidence(self) -> list[str]:
        return [*self.observed, *self.limited]


@dataclass(frozen=True, eq=False)
class Strict(Tabular):
    """A table without the floor that lets a prediction answer for any row."""

    @cached_property
    def logs(self) -> np.ndarray:
        logs = np.full(self.probabilities.shape, RULED_OUT)
        return np.log(self.probabilities, out=logs, where=self.probabilities > 0)


@dataclass(frozen=True, eq=False)
class InSet:
    """A child that has one of the `allowed` levels."""

    family: Discrete
    allowed: np.ndarray  # a mask

    @property
    def parents(self) -> tuple[str, ...]:
        return self.family.parents

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        return np.where(self.allowed[child], self.family.log_density(child, parents), RULED_OUT)


@dataclass(frozen=True, eq=False)
class InRanges:
    """A continuous child whose sampled value lies in one of some ranges."""

    family: Continuous
    ranges: Ranges

    @property
    def parents(self) -> tuple[str, ...]:
        return self.family.parents

    def log_chance(self, parents: Arrays, axes: int) -> np.ndarray:
        return log_sum_exp(self._intervals(parents, axes)[2])

    def draw(self, parents: Arrays, score: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A value within the ranges for each normal score, and their log probability."""
        from scipy.special import ndtri_exp

        lower, upper, logs = self._intervals(parents, score.ndim)
        total, share, which = log_sum_exp(logs), share_below(score), np.zeros((), np.intp)
        if len(logs) > 1:
            chances = np.exp(logs - total)
            which = pick(chances, share)
            before, chance = (_at(a, which) for a in (chances.cumsum(axis=0) - chances, chances))
            share = (share - before) / np.maximum(chance, 1e-300)
            lower, upper = _at(lower, which), _at(upper, which)
        else:
            lower, upper = lower[0], upper[0]
        sign, log_top, ratio = _in_lower_tail(lower, upper)
        share = np.where(sign > 0, share, 1 - share).clip(1e-12, 1 - 1e-12)
        inside = sign * ndtri_exp(log_top + np.log(ratio + share * (1 - ratio)))
        values = self.family.support.keep(self.family.at_score(parents, inside))
        return values.clip(self.ranges.lows[which], self.ranges.highs[which]), total

    def _intervals(self, parents: Arrays, axes: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each range's ends as normal scores, and its log probability; ranges on the first axis."""
        family = self.family
        lows, highs = (ends.reshape(-1, *[1] * axes) for ends in self._before_rounding)
        least, most = (family.at_score(parents, np.array(end)) for end in (-_FAR, _FAR))

        def score(end: np.ndarray) -> np.ndarray:
            if np.isinf(end).all():
                return np.sign(end) * _FAR
            within = family.normal_score(end.clip(least, most), parents).clip(-_FAR, _FAR)
            return np.where(end < least, -_FAR, np.where(end >= most, _FAR, within))

        lower, upper = np.broadcast_arrays(score(np.nextafter(lows, -np.inf)), score(highs))
        _, log_top, ratio = _in_lower_tail(lower, upper)
        # A range that is out of reach still shows a sampler the way towards it.
        gap = np.maximum(np.maximum(lows - most, least - highs), 0) / (most - least + 1e-300)
        is_empty = (ratio >= 1) | (lower >= upper)
        chance = log_top + np.log1p(-np.where(is_empty, 0, ratio))
        return lower, upper, np.where(is_empty, RULED_OUT - 100 * np.minimum(gap, 1e3), chance)

    @cached_property
    def _before_rounding(self) -> Ranges:
        """The values that `Support.keep` takes into the ranges."""
        (lows, highs), support = self.ranges, self.family.support
        if support.whole:
            lows, highs = np.ceil(lows) - 0.5, np.floor(highs) + 0.5
        if support.non_negative:
            lows = np.where(self.ranges.lows <= 0, -np.inf, lows)
            highs = np.where(self.ranges.highs < 0, -np.inf, highs)
        return Ranges(lows, highs)


@dataclass(frozen=True, eq=False)
class Censored:
    """A child in some ranges, whose value nothing else depends on. It counts as observed."""

    limited: InRanges

    @property
    def parents(self) -> tuple[str, ...]:
        return self.limited.parents

    def log_density(self, child: np.ndarray, parents: Arrays) -> np.ndarray:
        axes = max(values.ndim for values in (child, *parents))
        return self.limited.log_chance(parents, axes) + np.zeros(child.shape)


def _in_lower_tail(
    lower: np.ndarray, upper: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Mirror an interval of a standard normal into the lower tail, where floats are precise.

    Returns -1 where it was mirrored, the log of the probability below its top, and the part of
    that probability that is below its bottom too.
    """
    from scipy.special import log_ndtr

    sign = np.where(lower + upper > 0, -1.0, 1.0)
    bottom, top = np.minimum(sign * lower, sign * upper), np.maximum(sign * lower, sign * upper)
    log_top = log_ndtr(top)
    return sign, log_top, np.exp(log_ndtr(bottom) - log_top)


def _at(options: np.ndarray, which: np.ndarray) -> np.ndarray:
    return np.take_along_axis(options, which[None], axis=0)[0]
