"""Group a map's items into batches, since a Dask task costs more than a short item does."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from typing import NamedTuple

from distmb.runtime.tasks import Entry, Outcome

SCHEDULER_SECONDS = 0.001  # What a task costs Dask, whose scheduler handles one at a time.
SHORTEST = 0.03  # Seconds. A shorter batch would be mostly overhead for its worker.
LONGEST = 1.0  # Seconds. Bounds the work lost with a worker, and the wait for a checkpoint.
PATIENCE = 2  # A batch may take so many times as long as was expected.

# Before a phase of unknown speed gets more than MOST_UNTRIED batches, it tries a few for a while.
MOST_UNTRIED, TRIAL_BATCHES, TRIAL_SECONDS = 128, 32, 0.2


class Batch(NamedTuple):
    """After `seconds`, a worker hands back the entries that it has not begun."""

    entries: list[Entry]
    seconds: float = LONGEST


@dataclass
class ItemTimes:
    """How long a phase's items have taken lately, which sets the size of its next batches."""

    mean: float | None = None
    _seconds: float = 0.0
    _items: int = 0

    def begin_map(self) -> None:
        """Rounds differ, so the last one's mean serves only until this one has its own."""
        self._seconds, self._items = 0.0, 0

    def add(self, outcomes: list[Outcome]) -> None:
        if outcomes:
            self._seconds += sum(outcome.seconds for outcome in outcomes)
            self._items += len(outcomes)
            self.mean = self._seconds / self._items


def make_batches(entries: list[Entry], threads: int, item_seconds: float | None) -> list[Batch]:
    """Batches in the order in which they should run. `item_seconds` is the mean, if known."""
    # Neighbouring items tend to be alike in length, so mixing them evens the batches out.
    entries = random.Random(0).sample(entries, len(entries))
    if not item_seconds:
        # One for each thread, and on a small cluster, where tasks are cheap, more to even them out.
        return _equal_batches(entries, max(threads, min(8 * threads, 32)), LONGEST)
    total_seconds = len(entries) * item_seconds
    # Another batch for every thread pays only if it lasts well beyond the time to start them all.
    shortest = max(SHORTEST, 4 * threads * SCHEDULER_SECONDS)
    if total_seconds > threads * shortest:
        return _shrinking_batches(entries, threads, item_seconds, shortest)
    # Starting n batches and running the last takes n * SCHEDULER_SECONDS + total_seconds / n.
    ends_soonest = math.sqrt(total_seconds / SCHEDULER_SECONDS)
    count = math.ceil(min(threads, ends_soonest, total_seconds / SHORTEST))
    return _equal_batches(entries, count, PATIENCE * max(SHORTEST, total_seconds / count))


def _equal_batches(entries: list[Entry], count: int, seconds: float) -> list[Batch]:
    return [Batch(entries[start::count], seconds) for start in range(min(count, len(entries)))]


def _shrinking_batches(
    entries: list[Entry], threads: int, item_seconds: float, shortest: float
) -> list[Batch]:
    """Guided self-scheduling: batches shrink as the work does, so that threads end together."""
    batches, start = [], 0
    while start < len(entries):
        share = (len(entries) - start) * item_seconds / (2 * threads)
        seconds = max(shortest, min(share, LONGEST / PATIENCE))
        size = max(1, round(seconds / item_seconds))
        batches.append(Batch(entries[start : start + size], PATIENCE * seconds))
        start += size
    return batches
