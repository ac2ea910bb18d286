"""Decide whether columns of repeating numbers are codes, ratings or quantities.

One column is often ambiguous (0 to 3 may be codes or a rare count), so the table votes first.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence

from distmb.data.shapes import Tally, is_named_as_code
from distmb.data.table import MAX_LEVELS, Kind

Verdict = tuple[Kind, str]

CODES: Verdict = "categorical", "integer codes"
RATING: Verdict = "ordinal", "a short scale"
COUNT: Verdict = "continuous", "counts"
NUMBER: Verdict = "continuous", "numbers"
MATRIX: Verdict = "continuous", "part of a count matrix"

VOTERS = 200
SCALE = range(5, 12)


def decide(tallies: Sequence[Tally], measurements: int, labelled: int) -> list[Verdict]:
    """A verdict for each tally, given how many other columns hold measurements and labels."""
    counts = [tally for tally in tallies if _is_natural(tally)]
    if len(counts) >= 0.8 * (len(tallies) + measurements) and _is_count_matrix(counts):
        return [MATRIX if _is_natural(tally) else _alone(tally) for tally in tallies]
    if measurements or labelled >= len(tallies) or not all(map(_could_be_codes, tallies)):
        return [_alone(tally) for tally in tallies]
    long = [tally for tally in tallies if len(tally.values) >= 8]
    # A few long columns among many short codes are codes too, however smooth.
    few = len(tallies) >= 20 and len(long) < 0.4 * len(tallies)
    quantities = not few and _most(long, Tally.is_smooth, 0.8)
    ratings = _are_ratings(tallies)
    return [_among_codes(tally, quantities, ratings) for tally in tallies]


def _most(tallies: Sequence[Tally], holds: Callable[[Tally], bool], share: float) -> bool:
    """Whether that share of an even sample passes. The sample is given up once it cannot."""
    voters = tallies[:: len(tallies) // VOTERS + 1]
    spare = (1 - share) * len(voters)
    for tally in voters:
        spare -= not holds(tally)
        if spare < 0:
            return False
    return bool(voters)


def _is_natural(tally: Tally) -> bool:
    return isinstance(tally.values[0], int) and tally.values[0] >= 0


def _is_count_matrix(tallies: Sequence[Tally]) -> bool:
    telling = [tally for tally in tallies if len(tally.values) > 2 or tally.values[-1] > 2]
    long = [tally for tally in telling if len(tally.values) >= 8]
    if len(long) >= 20 and all(t.values[-1] == len(t.values) - 1 for t in long):
        return False  # Counts that reach so far skip a value now and then; codes never do.
    return (
        len(telling) >= max(10, len(tallies) / 10)
        and _most(telling, Tally.tails_off, 0.8)
        and _most(telling, _leans_right, 0.7)
    )


def _leans_right(tally: Tally) -> bool:
    """Counts have their long tail on the right; a rating with two thin ends does not."""
    low, high = tally.values[0], tally.values[-1]
    return tally.mean() - low < (0.42 if high <= 10 else 0.5) * (high - low)


def _could_be_codes(tally: Tally) -> bool:
    levels = len(tally.values)
    if levels == 2:
        return True
    steps = tally.steps()
    if steps is None or levels > MAX_LEVELS:
        return False
    # Rare codes may be absent from a sample.
    return steps[0] >= 0 and steps[1] <= (1.5 * levels + 2 if steps[0] <= 1 else levels + 1)


def _are_ratings(tallies: Sequence[Tally]) -> bool:
    """Whether the scales of a table of small integers are questions of a survey."""
    scales = [tally for tally in tallies if len(tally.values) in SCALE]
    if not scales:
        return False
    from_one = not any(tally.values[0] == 0 for tally in scales)
    _, alike = Counter(tally.values[-1] for tally in scales).most_common(1)[0]
    if alike > len(tallies) / 2:
        return from_one or _most(scales, Tally.has_one_peak, 0.7)
    return from_one and _most(scales, Tally.has_one_peak, 0.5)


def _among_codes(tally: Tally, quantities: bool, ratings: bool) -> Verdict:
    levels = len(tally.values)
    if (quantities and levels >= 8) or (ratings and levels in SCALE):
        return _alone(tally)
    return CODES


def _alone(tally: Tally) -> Verdict:
    """The verdict on a column that its table says nothing about."""
    levels = len(tally.values)
    if levels == 2:
        return "categorical", "two values"
    if is_named_as_code(tally.name) and isinstance(tally.values[0], int):
        return "categorical", "named as a code"
    steps = tally.steps() if levels <= 50 else None
    if steps is None:
        return NUMBER
    low, high = steps
    if low >= -5 and high <= 10 and levels <= SCALE[-1]:
        if levels < SCALE[0]:
            return CODES if high - low < SCALE[0] or high - low > levels + 1 else RATING
        counted = low == 0 and high >= 8 and tally.tails_off() and _leans_right(tally)
        return COUNT if counted else RATING
    if low in (0, 1) and high - low + 1 == levels and tally.seen >= 10 * levels:
        if tally.tails_off():
            return COUNT
        if not tally.is_smooth():
            return ("ordinal", "an evenly used scale") if tally.has_one_peak() else CODES
    return NUMBER
