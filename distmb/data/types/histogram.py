"""What the histogram of a column of numbers says about it."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np

from distmb.data.table import MAX_LEVELS, MISSING

SENTINELS = (-99999, -9999, -999, -99, -9, -1, 99, 999, 9999, 99999)
_CODE_NAME = re.compile(r"(?:^|[\W_])(?i:id|zip|(?:zip|post)?code)$|[a-z](?:I[dD]|Code)$")
SENTINEL_REMARK = "may be a code for missing"


@dataclass(slots=True)
class Histogram:
    """A column of numbers whose kind is still open. Its codes are positions in `values`."""

    name: str
    values: list
    counts: list[int]

    @property
    def seen(self) -> int:
        return sum(self.counts)

    def expand(self, codes: np.ndarray) -> np.ndarray:
        """The column's cells as floats."""
        return np.array([*self.values, np.nan])[np.where(codes == MISSING, -1, codes)]

    def steps(self) -> tuple[int, int] | None:
        """The first and last value, in units of the scale's step, if the values are on a scale.

        So 10, 20, 30 and 1e-9, 2e-9, 3e-9 both run from 1 to 3.
        """
        low, high = self.values[0], self.values[-1]
        if isinstance(low, int) and high - low == len(self.values) - 1:
            return low, high
        multiples = np.array(self.values, float)
        multiples /= np.diff(multiples).min() or 1
        if np.allclose(multiples, np.rint(multiples), rtol=0, atol=1e-4):
            return round(multiples[0]), round(multiples[-1])
        return (low, high) if isinstance(low, int) else None

    def has_one_peak(self) -> bool:
        """Whether the counts past the first value rise and then fall, up to chance."""
        roots = np.sqrt(self.counts[1:])  # The root of a count has a standard error of one half.
        peak = roots.argmax()
        sides = roots[peak:], roots[peak::-1]
        return all((side - np.minimum.accumulate(side)).max() < 2 for side in sides)

    def tails_off(self) -> bool:
        """Whether the largest values are ever rarer, as those of a count are."""
        before, last = self.counts[-2:]
        # At the rate of the last fall, the next value would hardly be seen.
        fading = last * last / before < 3 and last < self.seen / 25
        return (fading or last <= max(4, self.seen / 200)) and self.has_one_peak()

    def is_smooth(self) -> bool:
        """Whether neighbouring values have like counts, which shuffled or flat codes do not."""
        roots = np.sqrt(self.counts)
        return bool((np.diff(roots) ** 2).sum() < len(roots) * roots.var())

    def mean(self) -> float:
        return float(np.average(np.array(self.values, float), weights=self.counts))


def is_named_as_code(name: str) -> bool:
    """Whether a name such as `store_id` or `zip` says what the values alone cannot."""
    return bool(_CODE_NAME.search(name))


def is_id(name: str, values: np.ndarray, rows: int) -> bool:
    """Whether these sorted, distinct whole numbers were handed out rather than measured.

    A measurement dense enough to show the same gap again and again would also show ties.
    """
    if len(values) > min(max(8, rows / 2), MAX_LEVELS) and is_named_as_code(name):
        return True
    if len(values) < 0.9 * rows or (values[0] >= 1700 and values[-1] <= 2200):  # Years.
        return False
    commonest_gap = np.unique_counts(np.diff(values)).counts.max(initial=0)
    return bool(commonest_gap >= max(9, rows / 20) + 10 * (rows - len(values)))


def sentinel_hint(values: list | np.ndarray) -> str:
    """A remark on a code such as -99 that lies apart from the other sorted, distinct values."""
    if len(values) < 3:
        return ""
    spread = values[-2] - values[1]
    for end, neighbour in (values[0], values[1]), (values[-1], values[-2]):
        if end in SENTINELS:
            alone_below_zero = end < 0 <= neighbour and (end < -1 or len(values) > 4)
            if alone_below_zero or abs(end - neighbour) > max(spread / 2, 5):
                return f"; {end:g} {SENTINEL_REMARK}"
    return ""
