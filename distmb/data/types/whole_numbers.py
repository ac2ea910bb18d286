"""Decide whether columns of repeating numbers are codes, ratings or quantities.

One column is often ambiguous (0 to 3 may be codes or a rare count), so the table votes first.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from distmb.data.table import MAX_LEVELS, Kind
from distmb.data.types.histogram import Histogram, is_named_as_code

Verdict = tuple[Kind, str]

CODES: Verdict = "categorical", "integer codes"
RATING: Verdict = "ordinal", "a short scale"
COUNT: Verdict = "continuous", "counts"
NUMBER: Verdict = "continuous", "numbers"
MATRIX: Verdict = "continuous", "part of a count matrix"

VOTERS = 200
SCALE = range(5, 12)


def decide(histograms: Sequence[Histogram], measurements: int, labelled: int) -> list[Verdict]:
    """A verdict for each histogram, given how many other columns hold measurements and labels."""
    counts = [histogram for histogram in histograms if _is_natural(histogram)]
    if len(counts) >= 0.8 * (len(histograms) + measurements) and _is_count_matrix(counts):
        return [MATRIX if _is_natural(histogram) else _alone(histogram) for histogram in histograms]
    if measurements or labelled >= len(histograms) or not all(map(_could_be_codes, histograms)):
        return [_alone(histogram) for histogram in histograms]
    long = [histogram for histogram in histograms if len(histogram.values) >= 8]
    # A few long columns among many short codes are codes too, however smooth.
    few = len(histograms) >= 20 and len(long) < 0.4 * len(histograms)
    quantities = not few and _most(long, Histogram.is_smooth, 0.8)
    ratings = _are_ratings(histograms)
    return [_among_codes(histogram, quantities, ratings) for histogram in histograms]


def _most(
    histograms: Sequence[Histogram], holds: Callable[[Histogram], bool], share: float
) -> bool:
    """Whether that share of an even sample passes. The sample is given up once it cannot."""
    voters = histograms[:: len(histograms) // VOTERS + 1]
    spare = (1 - share) * len(voters)
    for histogram in voters:
        spare -= not holds(histogram)
        if spare < 0:
            return False
    return bool(voters)


def _is_natural(histogram: Histogram) -> bool:
    return isinstance(histogram.values[0], int) and histogram.values[0] >= 0


def _is_count_matrix(histograms: Sequence[Histogram]) -> bool:
    telling = [
        histogram
        for histogram in histograms
        if len(histogram.values) > 2 or histogram.values[-1] > 2
    ]
    long = [histogram for histogram in telling if len(histogram.values) >= 8]
    if len(long) >= 20 and all(t.values[-1] == len(t.values) - 1 for t in long):
        return False  # Counts that reach so far skip a value now and then; codes never do.
    return (
        len(telling) >= max(10, len(histograms) / 10)
        and _most(telling, Histogram.tails_off, 0.8)
        and _most(telling, _leans_right, 0.7)
    )


def _leans_right(histogram: Histogram) -> bool:
    """Counts have their long tail on the right; a rating with two thin ends does not."""
    low, high = histogram.values[0], histogram.values[-1]
    return histogram.mean() - low < (0.42 if high <= 10 else 0.5) * (high - low)


def _could_be_codes(histogram: Histogram) -> bool:
    levels = len(histogram.values)
    if levels == 2:
        return True
    steps = histogram.steps()
    if steps is None or levels > MAX_LEVELS:
        return False
    # Rare codes may be absent from a sample.
    return steps[0] >= 0 and steps[1] <= (1.5 * levels + 2 if steps[0] <= 1 else levels + 1)


def _are_ratings(histograms: Sequence[Histogram]) -> bool:
    """Whether the scales of a table of small integers are questions of a survey."""
    scales = [histogram for histogram in histograms if len(histogram.values) in SCALE]
    if not scales:
        return False
    from_one = not any(histogram.values[0] == 0 for histogram in scales)
    _, alike = Counter(histogram.values[-1] for histogram in scales).most_common(1)[0]
    if alike > len(histograms) / 2:
        return from_one or _most(scales, Histogram.has_one_peak, 0.7)
    return from_one and _most(scales, Histogram.has_one_peak, 0.5)


def _among_codes(histogram: Histogram, quantities: bool, ratings: bool) -> Verdict:
    levels = len(histogram.values)
    if (quantities and levels >= 8) or (ratings and levels in SCALE):
        return _alone(histogram)
    return CODES


def _alone(histogram: Histogram) -> Verdict:
    """The verdict on a column that its table says nothing about."""
    levels = len(histogram.values)
    if levels == 2:
        return "categorical", "two values"
    if is_named_as_code(histogram.name) and isinstance(histogram.values[0], int):
        return "categorical", "named as a code"
    steps = histogram.steps() if levels <= 50 else None
    if steps is None:
        return NUMBER
    low, high = steps
    if low >= -5 and high <= 10 and levels <= SCALE[-1]:
        if levels < SCALE[0]:
            return CODES if high - low < SCALE[0] or high - low > levels + 1 else RATING
        counted = low == 0 and high >= 8 and histogram.tails_off() and _leans_right(histogram)
        return COUNT if counted else RATING
    if low in (0, 1) and high - low + 1 == levels and histogram.seen >= 10 * levels:
        if histogram.tails_off():
            return COUNT
        if not histogram.is_smooth():
            return ("ordinal", "an evenly used scale") if histogram.has_one_peak() else CODES
    return NUMBER
