"""Run tasks on a Dask cluster: the bridge from the calling thread to the client's event loop."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, Future, wait
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import Any
from weakref import WeakKeyDictionary

from distributed import Client

from distmb.runtime.cluster.connect import CLOSE_SECONDS, connect
from distmb.runtime.cluster.crew import Crew, lost_scheduler
from distmb.runtime.cluster.dispatch import Dispatch
from distmb.runtime.cluster.parcel import Parcel
from distmb.runtime.cluster.remote import Reference
from distmb.runtime.errors import ClusterError
from distmb.runtime.monitor import Monitor
from distmb.runtime.tasks import TICK, Entry, Outcome, Shared, Task, drain


class Cluster:
    def __init__(self, client: Client) -> None:
        self._crew = Crew(client)
        self._parcels: WeakKeyDictionary[Shared, Parcel] = WeakKeyDictionary()

    @property
    def width(self) -> int:
        return max(1, self._crew.width)

    @property
    def bytes_sent(self) -> int:
        return self._crew.bytes_sent

    def start(self, monitor: Monitor) -> None:
        with self._running(self._crew.start()) as starting:
            while not wait([starting], TICK).done:
                monitor.check()
                self._crew.check_scheduler()
            starting.result()

    def close(self) -> None:
        with suppress(ClusterError), self._running(self._crew.close()) as closing:
            wait([closing], CLOSE_SECONDS)

    def share(self, value: Any) -> Shared:
        """The object travels with the first map that uses it, and stays while its handle lives."""
        handle, parcel = Shared(value), Parcel(value)
        held = [(handle, parcel), *self._parcels.items()]
        self._crew.reserve(sum(_footprint(shared.value, sent.nbytes) for shared, sent in held))
        self._parcels[handle] = parcel
        return handle

    def run(
        self, task: Task, args: Sequence[Any], entries: list[Entry]
    ) -> Generator[list[Outcome], None, None]:
        parcels = [self._parcels[arg] for arg in args if isinstance(arg, Shared)]
        args = [Reference(self._parcels[a].number) if isinstance(a, Shared) else a for a in args]
        parcels.append(Parcel((task, args)))
        live = [parcel.number for parcel in self._parcels.values()]
        finished: SimpleQueue[Outcome] = SimpleQueue()
        with self._running(Dispatch(self._crew, parcels, live, entries, finished.put).run()) as job:
            while True:
                yield drain(finished)
                self._crew.check_scheduler()
                if job.done():
                    job.result()

    @contextmanager
    def _running(self, work: Coroutine[Any, Any, None]) -> Iterator[Future[None]]:
        try:
            loop: Any = self._crew.client.loop
            future = asyncio.run_coroutine_threadsafe(work, loop.asyncio_loop)
        except RuntimeError:  # The client was closed, and its loop with it.
            work.close()
            raise lost_scheduler() from None
        try:
            yield future
        except (OSError, CancelledError) as error:
            if not future.done():
                raise
            raise lost_scheduler() from error
        finally:
            future.cancel()


def _footprint(value: Any, nbytes: int) -> int:
    """An object and what tasks derive from it: as much again, unless it has `derived_bytes`."""
    return nbytes + int(getattr(value, "derived_bytes", nbytes))


@contextmanager
def open_cluster(target: Any, monitor: Monitor) -> Iterator[Cluster]:
    with connect(target) as client:
        cluster = Cluster(client)
        try:
            cluster.start(monitor)
            yield cluster
        finally:
            cluster.close()
