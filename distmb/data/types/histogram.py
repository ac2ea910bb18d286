"""What the histogram of a column of numbers says about it."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from operator import mul

import numpy as np

from distmb.data.table import MAX_LEVELS, MISSING

SENTINELS = (-99999, -9999, -999, -99, -9, -1, 99, 999, 9999, 99999)
_CODE_NAME = re.compile(r"(?:^|[\W_])(?i:id|zip|(?:zip|post)?code)$|[a-z](?:I[dD]|Code)$")
_SAVED_INDEX = re.compile(r"Unnamed: 0(?:\.\d+)*")
_ROW_NUMBER_NAMES = ("index", "level_0", "rownames", "__index_level_0__", "...1")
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
        if len(self.counts) < 4:
            return True
        roots = np.sqrt(self.counts[1:])  # The root of a count has a standard error of one half.
        peak = roots.argmax()
        sides = roots[peak:], roots[peak::-1]
        return all((side - np.minimum.accumulate(side)).max() < 2 for side in sides)

    def overflow(self) -> float:
        """How many cells would hold the next value, if the last fall went on as a count's does.

        None is seen, so a large number says that the scale ends here.
        """
        return expected_next(self.counts[-2], self.counts[-1], len(self.counts) - 1)

    def leans_right(self, share: float) -> bool:
        """Whether the mean lies in that lower share of the range, as a count's does."""
        low, high = self.values[0], self.values[-1]
        mean = sum(map(mul, self.values, self.counts)) / self.seen
        return bool(mean - low < share * (high - low))

    def is_smooth(self) -> bool:
        """Whether neighbouring values have like counts, which shuffled or flat codes do not."""
        roots = np.sqrt(self.counts)
        return bool((np.diff(roots) ** 2).sum() < len(roots) * roots.var())


def expected_next(before: int, last: int, value: int) -> float:
    """The frequency after those of `value` - 1 and `value`, in the tail of a Poisson count."""
    return last * min(last / max(before, 1), 1) * value / (value + 1)


def is_named_as_code(name: str) -> bool:
    """Whether a name such as `store_id` or `zip` says what the values alone cannot."""
    return bool(_CODE_NAME.search(name))


def saved_indexes(names: Sequence[str]) -> list[int]:
    """The columns named as pandas names an index that was written to a file, once or again."""
    return [v for v, name in enumerate(names) if "Unnamed" in name and _SAVED_INDEX.fullmatch(name)]


def is_id(name: str, values: np.ndarray, rows: int) -> bool:
    """Whether these sorted, distinct whole numbers were handed out rather than measured.

    A measurement dense enough to show the same gap again and again would also show ties.
    """
    if len(values) > min(max(8, rows / 2), MAX_LEVELS) and is_named_as_code(name):
        return True
    if len(values) == rows and name in _ROW_NUMBER_NAMES:
        return True
    if len(values) < 0.9 * rows or (values[0] >= 1700 and values[-1] <= 2200):  # Years.
        return False
    commonest_gap = np.unique_counts(np.diff(values)).counts.max(initial=0)
    return bool(commonest_gap >= max(9, rows / 20) + 10 * (rows - len(values)))


def sentinel_hint(values: list | np.ndarray) -> str:
    """A remark on a code such as -99 that lies apart from the other sorted, distinct values."""
    if len(values) < 3 or (values[0] >= 0 and values[-1] < 99):
        return ""
    spread = values[-2] - values[1]
    for end, neighbour in (values[0], values[1]), (values[-1], values[-2]):
        if end in SENTINELS:
            alone_below_zero = end < 0 <= neighbour and (end < -1 or len(values) > 4)
            if alone_below_zero or abs(end - neighbour) > max(spread / 2, 5):
                return f"; {end:g} {SENTINEL_REMARK}"
    return ""
