"""Decide whether columns of repeating numbers are codes, ratings or quantities.

One column is often ambiguous (0 to 3 may be codes, a rating or a rare count), so the others are
asked too. Ratings share a scale and stop at its top, counts tail off, and codes do neither. All
of that is judged by shares of the columns, so that it holds for ten of them as for thousands.
"""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MAX_LEVELS, Kind
from distmb.data.types.histogram import Histogram, expected_next, is_named_as_code

Verdict = tuple[Kind, str]

TWO: Verdict = "categorical", "two values"
CODES: Verdict = "categorical", "integer codes"
RATING: Verdict = "ordinal", "a short scale"
SHARED: Verdict = "ordinal", "a scale that other columns share"
COUNT: Verdict = "continuous", "counts"
NUMBER: Verdict = "continuous", "numbers"
MATRIX: Verdict = "continuous", "part of a count matrix"

VOTERS = 64
LOWEST_STEP, HIGHEST_STEP = -5, 10
LONG = 8  # Levels, from which the shape of a histogram says something.
# The cells expected past a column's largest value, up to which it may be a count.
TYPICAL_OVERFLOW = 1.5
THIN = 4
THIN_TO_VOTE = 7
THIN_AMONG_COUNTS = 12


class Scale(NamedTuple):
    low: int
    high: int


def decide(
    open_columns: Mapping[int, Histogram], codes: np.ndarray, measurements: int, labelled: int
) -> list[Verdict]:
    """A verdict for each histogram, given how many other columns hold measurements and labels."""
    histograms = list(open_columns.values())
    telling = [histogram for histogram in histograms if len(histogram.values) > 2]
    if not telling:
        return [TWO] * len(histograms)
    voters = telling[:: len(telling) // VOTERS + 1]
    coded = not measurements and labelled < len(histograms) and all(map(_could_be_codes, telling))
    unbroken = _chance_of_no_gap(telling) if coded else 1
    if unbroken < 0.005:
        return [CODES] * len(histograms)
    scale = _shared_scale(voters, len(telling) / len(histograms) if coded else 1)
    if scale in ((0, 2), (1, 3)) and not _move_together(open_columns, codes):
        scale = None  # Genotypes and other codes of three levels look the same one at a time.
    if scale is None and measurements <= len(histograms) / 4 and _are_counts(voters):
        return _in_count_matrix(histograms)
    if coded:
        judge = _among_codes(voters, unbroken)
    elif scale is None and _are_counts([h for h in voters if h.values[-1] <= 2 * HIGHEST_STEP]):
        judge = _beside_counts
    else:
        judge = _alone
    return [SHARED if scale and _is_on(h, scale) else judge(h) for h in histograms]


def _most(
    histograms: Sequence[Histogram], holds: Callable[[Histogram], bool], share: float
) -> bool:
    """Whether that share passes. The count is given up once it cannot."""
    spare = (1 - share) * len(histograms)
    for histogram in histograms:
        spare -= not holds(histogram)
        if spare < 0:
            return False
    return bool(histograms)


# Ratings.


def _short_scale(histogram: Histogram) -> Scale | None:
    steps = histogram.steps() if len(histogram.values) <= HIGHEST_STEP + 1 else None
    return Scale(*steps) if steps and steps[0] >= LOWEST_STEP and steps[1] <= HIGHEST_STEP else None


def _is_on(histogram: Histogram, scale: Scale) -> bool:
    if len(histogram.values) == 2 or is_named_as_code(histogram.name):
        return False
    own = _short_scale(histogram)
    return own is not None and scale.low <= own.low and own.high <= scale.high


def _shared_scale(voters: Sequence[Histogram], weight: float) -> Scale | None:
    """The scale of a survey's questions. `weight` is the share of the table that may vouch."""
    short = [(h, scale) for h in voters if (scale := _short_scale(h))]
    tops = Counter(scale.high for _, scale in short)
    # In few rows, many questions never get the highest answer.
    top = max((top for top, count in tops.items() if count >= max(2, len(short) / 5)), default=0)
    items = [h for h, s in short if s.high == top or (s.high < top and h.overflow() < THIN)]
    if len(items) < 3 or len(items) <= len(short) / 2:
        return None
    lows = Counter(scale.low for _, scale in short if scale.high == top)
    low = min((low for low, count in lows.items() if count >= tops[top] / 5), default=0)
    if low != 0:  # Neither counts nor a program's codes, which start at zero.
        return Scale(low, top) if _stop_at(voters, top) or not _are_counts(voters) else None
    # A network's codes have many sizes, and the commonest of them is no scale.
    common = weight * len(items) > len(voters) / 2 and weight * tops[top] > len(voters) / 3
    common = common or (weight == 1 and tops[top] > len(short) / 2)
    evident = common and _stop_at(voters, top) and _most(items, Histogram.has_one_peak, 0.7)
    return Scale(low, top) if evident else None


def _stop_at(voters: Sequence[Histogram], top: int) -> bool:
    """Whether far fewer cells lie just past the top than the tails of counts would put there."""
    pooled: Counter[int] = Counter()
    beyond = 0
    for histogram in voters:
        steps = histogram.steps() if len(histogram.values) <= 2 * HIGHEST_STEP else None
        if steps and steps[1] <= top:
            # Values that are skipped so near the top are too rare to matter.
            pooled[steps[1]] += histogram.counts[-1]
            pooled[steps[1] - 1] += histogram.counts[-2]
        elif steps and steps[1] <= top + 3 and histogram.overflow() < THIN:
            beyond += 1
    return expected_next(pooled[top - 1], pooled[top], max(top, 1)) > 3 + 4 * beyond


def _move_together(open_columns: Mapping[int, Histogram], codes: np.ndarray) -> bool:
    """Whether most pairs of columns are correlated, as the questions of one survey are."""
    items = [v for v, histogram in open_columns.items() if len(histogram.values) == 3]
    block = codes[items[:: len(items) // 12 + 1]]
    seen = block >= 0
    centred = np.where(seen, block - block.mean(axis=1, where=seen, keepdims=True), 0)
    squares = np.corrcoef(centred)[np.triu_indices(len(block), 1)] ** 2
    return bool(len(squares)) and np.sort(squares)[len(squares) // 4] > 0.01 + 1 / codes.shape[1]


# Counts.


def _is_natural(histogram: Histogram) -> bool:
    return isinstance(histogram.values[0], int) and histogram.values[0] >= 0


def _tails_off(histogram: Histogram, thin: float, lean: float) -> bool:
    return histogram.overflow() < thin and histogram.leans_right(lean) and histogram.has_one_peak()


def _are_counts(voters: Sequence[Histogram]) -> bool:
    def is_count(histogram: Histogram) -> bool:
        plausible = histogram.values[0] == 0 or histogram.values[-1] > 7  # Unlike 1 to 7.
        return _is_natural(histogram) and plausible and _tails_off(histogram, THIN_TO_VOTE, 0.55)

    # One count may well end a little early, but the typical one leaves hardly a cell expected.
    typical = _most(voters, lambda histogram: histogram.overflow() < TYPICAL_OVERFLOW, 0.5)
    return len(voters) > 1 and typical and _most(voters, is_count, 0.7)


def _may_be_count(histogram: Histogram) -> bool:
    """Among counts, only a column that ends as abruptly as a group's code or a flag is none."""
    if not _is_natural(histogram) or is_named_as_code(histogram.name):
        return False
    return histogram.overflow() < THIN_AMONG_COUNTS or _alone(histogram)[0] == "continuous"


def _in_count_matrix(histograms: Sequence[Histogram]) -> list[Verdict]:
    sizes = Counter(len(histogram.values) for histogram in histograms)
    # If the rare flags were counts, some of their like would have reached 2 or 3.
    fewest = 2 if sizes[3] + sizes[4] >= sizes[2] / 50 else 3
    return [
        MATRIX if len(h.values) >= fewest and _may_be_count(h) else _alone(h) for h in histograms
    ]


def _beside_counts(histogram: Histogram) -> Verdict:
    counted = len(histogram.values) > 2 and _may_be_count(histogram) and histogram.leans_right(0.55)
    return COUNT if counted else _alone(histogram)


# Codes.


def _could_be_codes(histogram: Histogram) -> bool:
    levels, steps = len(histogram.values), histogram.steps()
    if steps is None or levels > MAX_LEVELS:
        return False
    # Rare codes may be absent from a sample.
    return steps[0] >= 0 and steps[1] <= (1.5 * levels + 2 if steps[0] <= 1 else levels + 1)


def _chance_of_no_gap(histograms: Sequence[Histogram]) -> float:
    """How likely counts are to skip no value, as codes never do; 1 if these columns skip one.

    A value that only a cell or two hold could easily have been absent.
    """
    if any(histogram.values[-1] != len(histogram.values) - 1 for histogram in histograms):
        return 1
    inner = (count for histogram in histograms for count in histogram.counts[1:-1])
    return math.prod(1 - math.exp(-count) for count in inner if count < 5)


def _among_codes(voters: Sequence[Histogram], unbroken: float) -> Callable[[Histogram], Verdict]:
    """The judge for a table of nothing but small integers, where codes are the default."""
    long = [histogram for histogram in voters if len(histogram.values) >= LONG]
    tops = Counter(histogram.values[-1] for histogram in long)
    one_range = max(tops.values(), default=0) > max(len(voters) / 2, 1)
    bells = unbroken > 0.1 and _most(long, _is_bell, 0.7)
    quantities = _most(long, Histogram.is_smooth, 0.8) and (one_range or bells)
    scales = [histogram for histogram in voters if 5 <= len(histogram.values) <= HIGHEST_STEP + 1]
    from_one = not any(histogram.values[0] == 0 for histogram in scales)
    ratings = from_one and _most(scales, Histogram.has_one_peak, 0.5)

    def judge(histogram: Histogram) -> Verdict:
        levels = len(histogram.values)
        if (quantities and levels >= LONG) or (ratings and 5 <= levels <= HIGHEST_STEP + 1):
            return _alone(histogram)
        return CODES

    return judge


def _is_bell(histogram: Histogram) -> bool:
    return histogram.overflow() < THIN_AMONG_COUNTS and histogram.has_one_peak()


def _alone(histogram: Histogram) -> Verdict:
    """The verdict on a column that its table says nothing about."""
    levels = len(histogram.values)
    if levels == 2:
        return TWO
    if is_named_as_code(histogram.name) and isinstance(histogram.values[0], int):
        return "categorical", "named as a code"
    steps = histogram.steps() if levels <= 50 else None
    if steps is None:
        return NUMBER
    low, high = steps
    if low >= LOWEST_STEP and high <= HIGHEST_STEP and levels <= HIGHEST_STEP + 1:
        if low == 0 and levels > 3 and _tails_off(histogram, THIN, 0.46):
            return COUNT
        if levels < 5:
            return CODES if high - low < 4 or high - low > levels + 1 else RATING
        return RATING
    if low in (0, 1) and high - low + 1 == levels and histogram.seen >= 10 * levels:
        if histogram.has_one_peak() and (
            histogram.overflow() < THIN or histogram.leans_right(0.25)
        ):
            return COUNT
        if not histogram.is_smooth():
            return ("ordinal", "an evenly used scale") if histogram.has_one_peak() else CODES
    return NUMBER
