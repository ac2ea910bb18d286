"""Quick looks at a block of numbers that has one row per variable."""

from __future__ import annotations

import numpy as np

NARROW = 32


def some(block: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return block if chosen.all() else block[chosen]


def ends(block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's least and greatest value, blanks aside."""
    if block.dtype.kind == "f":
        return np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
    return block.min(axis=1), block.max(axis=1)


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


def count(small: np.ndarray, tops: np.ndarray, blanks: bool) -> list[list[int]]:
    """Each row's counts of 0 up to its top; a blank is -1. Counting bits beats `bincount` here."""
    counts = np.zeros((len(small), tops.max() + 1), np.int64)
    for value in range(1, counts.shape[1]):
        reach = tops >= value
        counts[reach, value] = _count_true(some(small, reach) == value)
    seen = _count_true(small >= 0) if blanks else small.shape[1]
    counts[:, 0] = seen - counts.sum(axis=1)
    return [row[: top + 1] for row, top in zip(counts.tolist(), tops.tolist(), strict=True)]


def _count_true(block: np.ndarray) -> np.ndarray:
    return np.bitwise_count(np.packbits(block, axis=1)).sum(axis=1, dtype=np.uint32)
