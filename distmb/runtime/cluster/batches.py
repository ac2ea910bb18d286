"""Group a map's items into batches, since a Dask task costs more than a short item does."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from typing import NamedTuple

from distmb.runtime.tasks import Entry, Outcome

SCHEDULER_SECONDS = 0.002  # What a task costs Dask, whose scheduler handles one at a time.
SHORTEST = 0.03  # Seconds. A shorter batch would be mostly overhead for its worker.
LONGEST = 1.0  # Seconds. Bounds the work lost with a worker, and the wait for a checkpoint.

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
        count = min(len(entries), _first_batch_count(threads))
        return [Batch(entries[start::count]) for start in range(count)]
    batches, start = [], 0
    shortest = _shortest_seconds(len(entries) * item_seconds, threads)
    longest = max(LONGEST / 2, 2 * shortest)
    while start < len(entries):
        # Guided self-scheduling: batches shrink as the work does, so that threads end together.
        share = (len(entries) - start) * item_seconds / (2 * threads)
        seconds = min(max(share, shortest), longest)
        size = max(1, round(seconds / item_seconds))
        batches.append(Batch(entries[start : start + size], min(4 * seconds, 2 * longest)))
        start += size
    return batches


def _first_batch_count(threads: int) -> int:
    """One for each thread, and on a small cluster, where tasks are cheap, more to even them out."""
    return max(threads, min(8 * threads, 32))


def _shortest_seconds(total_seconds: float, threads: int) -> float:
    """The length below which the scheduler, not the threads, would set the map's pace."""
    keeps_all_busy = threads * SCHEDULER_SECONDS
    # Starting n batches and running the last takes n * SCHEDULER_SECONDS + total_seconds / n.
    ends_soonest = math.sqrt(total_seconds * SCHEDULER_SECONDS)
    return max(SHORTEST, min(keeps_all_busy, ends_soonest))
