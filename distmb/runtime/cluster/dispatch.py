"""One map on a cluster. Lives on the client's event loop.

Each batch is pinned to a worker that has passed the version check and holds the data, and a worker
gets a new batch as it finishes one. Left to Dask, batches could go to any worker, and would be
rebalanced only once a second.
"""

from __future__ import annotations

import asyncio
import pickle
from collections import defaultdict
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any
from uuid import uuid4

from distributed import KilledWorker

from distmb.runtime.cluster import remote
from distmb.runtime.cluster.backlog import MOST_LOSSES, Backlog
from distmb.runtime.cluster.crew import POLL, Crew, Departed, Member, unless_gone
from distmb.runtime.cluster.parcel import Parcel, dumps
from distmb.runtime.errors import ClusterError, RemoteError
from distmb.runtime.tasks import Entry, Outcome

GROUP = 64  # Workers sent to at once: the scheduler holds a block for each.


class Dispatch:
    """`parcels` ends with the call; `live` numbers every parcel that workers should keep."""

    def __init__(
        self,
        crew: Crew,
        parcels: list[Parcel],
        live: list[int],
        entries: list[Entry],
        report: Callable[[Outcome], None],
    ) -> None:
        self._crew = crew
        self._parcels = parcels
        self._live = live
        self._backlog = Backlog(entries)
        self._report = report
        self._call = parcels[-1].number
        self._chores: set[asyncio.Task[None]] = set()
        self._batches: dict[Member, list[list[Entry]]] = defaultdict(list)
        self._supplying = False
        self._lost_supplies = 0

    async def run(self) -> None:
        try:
            while self._backlog.unfinished:
                self._crew.check()
                self._hand_out()
                await self._wait()
        finally:
            for chore in self._chores:
                chore.cancel()
            await asyncio.gather(*self._chores, return_exceptions=True)

    def _spawn(self, chore: Coroutine[Any, Any, None]) -> None:
        self._chores.add(asyncio.create_task(chore))

    async def _wait(self) -> None:
        if not self._chores:
            return await asyncio.sleep(POLL)
        done, _ = await asyncio.wait(self._chores, timeout=POLL, return_when="FIRST_COMPLETED")
        for chore in done:
            chore.result()
        self._chores -= done
        return None

    def _hand_out(self) -> None:
        members = self._crew.members.values()
        ready = [member for member in members if self._call in member.holds]
        if len(ready) < len(members) and self._backlog.waiting and not self._supplying:
            self._supplying = True
            self._spawn(self._supply([m for m in members if self._call not in m.holds][:GROUP]))
        width = self._crew.width
        for depth in (1, 2):
            for member in ready:
                while self._has_room(member, depth, width):
                    self._batches[member].append(batch := self._backlog.take(width))
                    self._spawn(self._work(member, batch, priority=1 - depth))

    def _has_room(self, member: Member, depth: int, width: int) -> bool:
        """A second batch a thread hides the round trip, but at the end it would only wait."""
        waiting, batches = self._backlog.waiting, self._batches[member]
        if (
            not waiting
            or len(batches) >= depth * member.threads
            or (depth > 1 and len(waiting) <= width)
        ):
            return False
        firsts = [waiting[0], *(batch[0] for batch in batches)]
        return not batches or not any(map(self._backlog.is_suspect, firsts))

    async def _supply(self, members: list[Member]) -> None:
        for parcel in self._parcels:
            await self._crew.deliver(parcel, members, self._live)
        self._supplying = False
        self._lost_supplies += all(member.gone.done() for member in members)
        if self._lost_supplies >= MOST_LOSSES and not any(self._batches.values()):
            raise ClusterError(
                "workers keep dying or dropping out while they receive the table; see their "
                "logs, and check that they have enough memory"
            )

    async def _work(self, member: Member, batch: list[Entry], priority: int) -> None:
        try:
            reply = await self._submit(member, batch, priority)
        finally:
            self._batches[member] = [b for b in self._batches[member] if b is not batch]
        if reply is None:
            self._crew.drop(member)
            if (culprit := self._backlog.lose(batch)) is not None:
                cause = f"{MOST_LOSSES} workers died or ran out of memory on it; see their logs"
                self._report(Outcome(culprit, None, 0.0, RemoteError(cause)))
            return
        outcomes = pickle.loads(reply)
        self._backlog.settle(batch, outcomes)
        for outcome in outcomes:
            self._report(outcome)

    async def _submit(self, member: Member, batch: list[Entry], priority: int) -> bytes | None:
        """The batch's pickled outcomes, or None if the worker is lost."""
        client, entries = self._crew.client, dumps(batch)
        self._crew.bytes_sent += len(entries)
        future = client.submit(
            remote.run_batch,
            self._crew.run,
            self._call,
            entries,
            key=f"distmb-{uuid4().hex}",
            workers=[member.address],
            priority=priority,  # A batch sent ahead gives way to another job's first.
        )
        # A client's gathers share one request, so cancelling ours would cancel them all. An
        # abandoned one ends when the future is released, with an error that nobody needs.
        gather = asyncio.ensure_future(future)
        gather.add_done_callback(lambda done: done.cancelled() or done.exception())
        try:
            with suppress(Departed, KilledWorker):
                return await unless_gone([member], asyncio.shield(gather))
            return None
        finally:
            future.release()
