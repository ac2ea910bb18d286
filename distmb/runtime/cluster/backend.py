"""Run tasks on a Dask cluster.

Every call that waits for the cluster is made in the background, so that a time limit, a cancel or
Ctrl-C takes effect even while the scheduler is silent.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import wait
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from time import monotonic, sleep
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

from distributed import Client, KilledWorker, futures_of

from distmb import background, sources
from distmb.runtime.cluster.batches import ItemTimes
from distmb.runtime.cluster.connect import connect
from distmb.runtime.cluster.remote import SharedArgument
from distmb.runtime.cluster.replicas import SHARED_PREFIX, Replicas, keep_shared_replicas
from distmb.runtime.cluster.serialize import Pickled
from distmb.runtime.cluster.submit import ClusterMap, DaskError, Submitter
from distmb.runtime.cluster.workers import ASK_BUILD, Workers, lost_scheduler, other_code
from distmb.runtime.errors import ClusterError, describe
from distmb.runtime.monitor import Monitor
from distmb.runtime.tasks import TICK, Outcome, Shared, Work

T = TypeVar("T")
Ticks = Generator[list[Outcome], None, T]  # Yields no outcomes while it waits, then returns a T.

INLINE_BYTES = 2048  # Arguments no larger than Dask's own message go with each batch.
BRIEF = 0.005  # Seconds between looks at something that should soon be over.
DETECTION_SECONDS = 2  # Enough for `Workers` to see a worker that has just joined.


class Cluster:
    def __init__(self, client: Client, workers: Workers) -> None:
        self._client = client
        self._workers = workers
        self._submitter = Submitter(client, workers)
        self._times: dict[str, ItemTimes] = defaultdict(ItemTimes)
        # A handle's entries go when it does, and Dask then frees the workers' replicas.
        self._pickles: WeakKeyDictionary[Shared, Pickled] = WeakKeyDictionary()
        self._graphs: WeakKeyDictionary[Shared, Any] = WeakKeyDictionary()
        self._replicas: WeakKeyDictionary[Shared, Replicas] = WeakKeyDictionary()
        self._everywhere = self.share(None)

    @property
    def width(self) -> int:
        return max(1, sum(self._workers.usable.values()))

    @property
    def bytes_sent(self) -> int:
        return self._submitter.bytes_sent

    def start(self) -> Ticks[None]:
        """Check the scheduler and the workers that are there."""
        yield from self._call(_prepare_scheduler, self._client)
        while not self._workers.all_answered:
            yield from self._pause()
        self._workers.check()

    def close(self) -> None:
        for replicas in list(self._replicas.values()):
            replicas.release()

    def share(self, value: Any, source: Shared | None = None) -> Shared:
        """The object travels with the first map that uses it, and stays while its handle lives."""
        handle, pickled = Shared(value, source), Pickled.of(value)
        held = [(handle, pickled), *self._pickles.items()]
        self._workers.require_memory(sum(_footprint(h.value, p.nbytes) for h, p in held))
        self._pickles[handle] = pickled
        return handle

    def compute(self, delayed: Any) -> Shared | None:
        """Not a graph that was persisted through another client, whose results may be elsewhere."""
        if any(future.client is not self._client for future in futures_of(delayed)):
            return None
        handle = Shared(None)
        self._graphs[handle] = delayed
        return handle

    def run(self, work: Work) -> Ticks[None]:
        """Dask may use any worker. When an unfit one turns up, submit the rest again without it."""
        unfinished = dict(work.entries)
        self._workers.restart_clock()
        while True:
            yield from self._await_worker()
            restriction = self._workers.restriction
            try:
                with closing(self._submit(replace(work, entries=[*unfinished.items()]))) as ticks:
                    while self._can_finish(restriction):
                        outcomes = next(ticks)
                        for outcome in outcomes:
                            del unfinished[outcome.position]
                        yield outcomes
            except DaskError as error:
                yield from self._await_unfit_worker(error.reason, restriction)
            for handle, replicas in list(self._replicas.items()):
                if replicas.future.status != "finished":
                    self._replicas.pop(handle).release()

    def _can_finish(self, restriction: list[str] | None) -> bool:
        """Whether Dask can finish what was submitted under this restriction."""
        stranded = any(each.is_stranded(self._workers.usable) for each in self._replicas.values())
        return self._workers.restriction == restriction and not stranded

    def _submit(self, work: Work) -> Ticks[None]:
        lineages = [arg.lineage() for arg in work.args if isinstance(arg, Shared)]
        handles = list(dict.fromkeys(handle for lineage in lineages for handle in lineage))
        args = [
            SharedArgument([*map(handles.index, arg.lineage())]) if isinstance(arg, Shared) else arg
            for arg in work.args
        ]
        call = Pickled.of((work.task, args))
        inline = call.nbytes <= INLINE_BYTES  # Then it is all header.
        if not handles and not inline:
            # Without an input that all hold, a few batches would all go where the arguments are.
            handles = [self._everywhere]
        shared = []
        for handle in handles:
            shared.append((yield from self._replicate(handle)))
        with ExitStack() as stack:
            inputs: list[Any] = [replicas.future for replicas in shared]
            if inline:
                inputs.insert(0, call.header)
            else:
                inputs.insert(0, self._submitter.data("distmb-arguments", call))
                stack.callback(inputs[0].release)
            batches = ClusterMap(self._submitter, work, inputs, self._times[work.phase])
            stack.callback(batches.withdraw)
            while True:
                yield batches.step()
                self._workers.check()
                self._workers.check_any_left()
                for replicas in shared:  # For workers that have joined since.
                    yield from self._extend(replicas)

    def _await_worker(self) -> Ticks[None]:
        self._workers.check()
        if not self._workers.usable:
            demand = self._client.submit(int, pure=False)  # An adaptive cluster grows for a task.
            try:
                while not self._workers.usable:
                    self._workers.check_any_left()
                    yield from self._pause(TICK)
            finally:
                demand.release()
        self._workers.check_any_left()

    def _await_unfit_worker(
        self, reason: BaseException | None, restriction: list[str] | None
    ) -> Ticks[None]:
        """Raise, unless a worker that was yet to be checked can account for Dask's error."""
        if reason is None:
            raise lost_scheduler()
        if isinstance(reason, KilledWorker):
            raise ClusterError(
                "workers keep dying while they receive the table; see their logs, and check that "
                "they have enough memory. From a path to Parquet they need far less"
            )
        end = monotonic() + DETECTION_SECONDS
        while self._workers.restriction == restriction:
            if monotonic() > end and self._workers.all_answered:
                message = f"the cluster could not run the job ({describe(reason)}); see its logs"
                raise ClusterError(message) from reason
            yield from self._pause()

    def _replicate(self, handle: Shared) -> Ticks[Replicas]:
        """On a handle's first use, send its object and wait until the workers have it."""
        if handle not in self._replicas:
            if handle in self._graphs:
                future = self._submitter.graph(SHARED_PREFIX, self._graphs[handle])
            else:
                future = self._submitter.data(SHARED_PREFIX, self._pickles[handle])
            replicas = self._replicas[handle] = Replicas(
                self._client, future, self._workers.restriction
            )
            while not (self._workers.usable and replicas.reached(self._workers.usable)):
                yield from self._pause()
                self._workers.check_any_left()
                if future.status in ("error", "cancelled"):
                    raise DaskError((yield from self._call(future.exception)))
                yield from self._extend(replicas)
        return self._replicas[handle]

    def _extend(self, replicas: Replicas) -> Ticks[None]:
        if replicas.future.status == "finished" and not replicas.reached(self._workers.usable):
            who_has = yield from self._call(self._client.who_has, [replicas.future])
            replicas.extend(self._workers.usable, who_has[replicas.future.key])

    def _pause(self, seconds: float = BRIEF) -> Ticks[None]:
        sleep(seconds)
        yield []
        self._workers.check()

    def _call(self, function: Callable[..., T], *args: Any) -> Ticks[T]:
        call = background.start(function, *args)
        while not wait([call], TICK).done:
            yield []
            self._workers.check()
        try:
            return call.result()
        except (OSError, RuntimeError) as error:  # The second, from a client that was closed.
            raise lost_scheduler() from error


def _prepare_scheduler(client: Client) -> None:
    try:
        build = client.run_on_scheduler(*ASK_BUILD)
    except (ImportError, AttributeError):
        build = None
    if build != sources.BUILD:
        raise ClusterError(other_code("the scheduler", build))
    client.run_on_scheduler(keep_shared_replicas)


def _footprint(value: Any, nbytes: int) -> int:
    """An object and what tasks derive from it: as much again, unless it has `derived_bytes`."""
    return nbytes + int(getattr(value, "derived_bytes", nbytes))


@contextmanager
def open_cluster(target: Any, monitor: Monitor) -> Iterator[Cluster]:
    """`target` is a client, a scheduler's address or one of Dask's cluster managers."""
    with (
        connect(target) as client,
        closing(Workers(client, client.cluster or target)) as workers,
        closing(Cluster(client, workers)) as cluster,
    ):
        for _ in cluster.start():
            monitor.check()
        yield cluster
