"""Quick looks at a block of numbers that has one row per variable."""

from __future__ import annotations

import numpy as np

NARROW = 32


def some(block: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return block if chosen.all() else block[chosen]


def are_whole(block: np.ndarray) -> np.ndarray:
    """Which rows hold no fraction. The first cells settle most measurements."""
    whole = ~(np.floor(block[:, :16]) < block[:, :16]).any(axis=1)
    rest = some(block, whole)
    whole[whole] = ~(np.floor(rest) < rest).any(axis=1)
    return whole


def surely_varied(block: np.ndarray) -> np.ndarray:
    """Which rows show more than `NARROW` values in their first cells alone."""
    head = np.sort(block[:, : 4 * NARROW], axis=1)
    return (head[:, 1:] > head[:, :-1]).sum(axis=1) >= NARROW


def unique(cells: np.ndarray, whole: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The sorted values, each cell's position among them, and their counts."""
    if not (whole and len(cells) and cells.min() >= 0 and cells.max() < 4 * len(cells)):
        return np.unique(cells, return_inverse=True, return_counts=True)
    cells = cells.astype(np.intp)
    counts = np.bincount(cells)
    values = np.flatnonzero(counts)
    return values, (np.cumsum(counts > 0) - 1)[cells], counts[values]


def count(small: np.ndarray) -> list[list[int]]:
    """Each row's counts of 0 up to its largest value. Counting bits beats `bincount` here."""
    tops = small.max(axis=1)
    counts = np.zeros((len(small), tops.max() + 1), np.int64)
    for value in range(counts.shape[1]):
        reach = tops >= value
        bits = np.packbits(some(small, reach) == value, axis=1)
        counts[reach, value] = np.bitwise_count(bits).sum(axis=1, dtype=np.uint32)
    return [row[: top + 1] for row, top in zip(counts.tolist(), tops.tolist(), strict=True)]
