"""The record of the tests and scores that a search has computed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

TESTS, SKIPPED, SCORES, FEWEST_ROWS = range(4)  # the slots of `Work.counts`
MOST_UNTESTABLE = 10_000  # pairs listed
_NO_TEST_YET = 2**62


class Work(NamedTuple):
    """Counts that kernels add to, and the pairs that share too few rows for any test."""

    counts: np.ndarray
    untestable: np.ndarray

    @classmethod
    def none(cls) -> Work:
        return cls(np.array([0, 0, 0, _NO_TEST_YET]), np.empty((0, 2), np.int64))

    @classmethod
    def total(cls, parts: Sequence[Work]) -> Work:
        parts = [cls.none(), *parts]
        each = np.array([part.counts for part in parts])
        counts = each.sum(axis=0)
        counts[FEWEST_ROWS] = each[:, FEWEST_ROWS].min()
        pairs = np.concatenate([part.untestable for part in parts])
        if len(pairs):
            pairs = np.unique(np.sort(pairs), axis=0)[:MOST_UNTESTABLE]
        return cls(counts, pairs)
