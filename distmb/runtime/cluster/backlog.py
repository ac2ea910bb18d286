"""The items of one map that wait for a worker, and how many of them make a batch."""

from __future__ import annotations

import math
from collections import Counter, deque

from distmb.runtime.tasks import Entry, Outcome

# A batch costs Dask a few milliseconds; the longest one bounds the work lost with a worker.
SHORTEST, LONGEST = 0.1, 0.75
MOST_LOSSES = 4  # As in Dask: work that was under this many dying workers may be what kills them.


class Backlog:
    def __init__(self, entries: list[Entry]) -> None:
        self.waiting = deque(entries)
        self.unfinished = len(entries)
        self._pace: float | None = None  # Seconds an item, lately.
        self._losses: Counter[int] = Counter()

    def is_suspect(self, entry: Entry) -> bool:
        """Whether an item was lost twice. It then runs alone, so that no other is blamed."""
        return self._losses[entry[0]] >= 2

    def take(self, width: int) -> list[Entry]:
        """The next batch. Batches shrink as the backlog does, so that workers end together."""
        size = len(self.waiting) / (3 * width)
        if self._pace:
            even = len(self.waiting) / width
            size = min(max(size, min(SHORTEST / self._pace, even)), LONGEST / self._pace)
        if self.is_suspect(self.waiting[0]):
            size = 1
        return [self.waiting.popleft() for _ in range(math.ceil(size))]

    def settle(self, batch: list[Entry], outcomes: list[Outcome]) -> None:
        """Note the outcomes of a batch's first items, and take back the rest."""
        self.unfinished -= len(outcomes)
        self.waiting.extendleft(reversed(batch[len(outcomes) :]))
        pace = sum(outcome.seconds for outcome in outcomes) / len(outcomes)
        self._pace = (pace + (self._pace or pace)) / 2

    def lose(self, batch: list[Entry]) -> int | None:
        """Take back a dead worker's batch. Returns the position of an item to give up on."""
        self.waiting.extendleft(reversed(batch))
        self._losses.update(position for position, _ in batch)
        return next((at for at, _ in batch if self._losses[at] >= MOST_LOSSES), None)
