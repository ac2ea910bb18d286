"""One map as Dask tasks. Dask queues, places, steals and retries its batches."""

from __future__ import annotations

import concurrent.futures
import operator
import pickle
import pkgutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from queue import SimpleQueue
from threading import Lock
from time import monotonic
from typing import Any
from uuid import uuid4

import dask
from dask.task_spec import Task
from distributed import Client, Future, KilledWorker

from distmb import background, sources
from distmb.runtime.cluster import remote
from distmb.runtime.cluster.batches import (
    MOST_UNTRIED,
    TRIAL_BATCHES,
    TRIAL_SECONDS,
    Batch,
    ItemTimes,
    make_batches,
)
from distmb.runtime.cluster.serialize import Pickled, dumps
from distmb.runtime.cluster.workers import Workers, lost_scheduler
from distmb.runtime.errors import RemoteError
from distmb.runtime.tasks import TICK, Entry, Outcome, Work, drain

_configuring = Lock()  # Dask's configuration is global, and jobs may run at once.

Reply = bytes | BaseException | None  # A batch's outcomes, Dask's error, or None if cancelled.


@contextmanager
def configured(settings: dict[str, Any]) -> Iterator[None]:
    with _configuring, dask.config.set(settings):
        yield


class DaskError(Exception):
    """Dask could not finish a task, and no item is to blame. `reason` is None for a cancel."""

    def __init__(self, reason: BaseException | None) -> None:
        self.reason = reason


def _by_name(function: Callable[..., Any]) -> Task:
    """A function that is looked up in the task. A worker without distmb would die of its pickle."""
    return Task(None, pkgutil.resolve_name, f"{function.__module__}:{function.__name__}")


class Submitter:
    """Hands data and tasks to the scheduler, and counts the bytes."""

    # The data is in the graph on purpose: Dask can rebuild that, but not what was scattered.
    _QUIET = {"distributed.admin.large-graph-warning-threshold": "1 PB"}  # noqa: RUF012

    def __init__(self, client: Client, workers: Workers) -> None:
        self.client = client
        self.workers = workers
        self.bytes_sent = 0

    def data(self, prefix: str, value: Pickled) -> Future:
        """A future that holds the value on one worker, from which others can fetch it."""
        self.bytes_sent += value.nbytes
        with configured(self._QUIET):
            return self.client.submit(
                operator.call,
                _by_name(Pickled),
                value.header,
                value.buffers,
                key=f"{prefix}-{uuid4().hex}",
                workers=self.workers.restriction,
            )

    def graph(self, prefix: str, delayed: Any) -> Future:
        """The same for the result of a Dask graph."""
        pickled = dask.delayed(Pickled.of)(delayed, dask_key_name=f"{prefix}-{uuid4().hex}")
        with configured(self._QUIET):
            return self.client.compute(pickled, workers=self.workers.restriction)

    def batches(self, keys: list[Any], batches: list[Batch], inputs: list[Any]) -> list[Future]:
        """A future for each batch. `inputs` are the last arguments of `remote.run_batch`."""

        def for_each(value: Any) -> list[Any]:
            return [value] * len(batches)

        pickled = [dumps(batch) for batch in batches]
        inline_bytes = sum(len(value) for value in inputs if isinstance(value, bytes))
        self.bytes_sent += inline_bytes + sum(map(len, pickled))
        with configured(self._QUIET):
            return self.client.map(
                operator.call,
                *map(for_each, [_by_name(remote.run_batch), sources.BUILD]),
                pickled,
                *map(for_each, inputs),
                key=keys,
                workers=self.workers.restriction,
                pure=False,
            )


class ClusterMap:
    """The unfinished items of one map: in batches that Dask has, or waiting to be batched.

    All are submitted at the start, so that an adaptive cluster sees them. An item waits only during
    a trial, or when a batch has taken too long and handed it back.
    """

    def __init__(self, submitter: Submitter, work: Work, inputs: list[Any], times: ItemTimes):
        self._submitter = submitter
        self._inputs = inputs
        self._times = times
        times.begin_map()
        self._name = f"distmb-{work.phase.replace(' ', '-')}-{uuid4().hex}"
        self._numbers = count()
        self._waiting = list(work.entries)
        self._suspects: list[Entry] = []
        self._isolating = False
        self._submitted: dict[Future, Batch] = {}
        self._trial_ends: float | None = None
        self._done: SimpleQueue[Future] = SimpleQueue()
        self._gathering: concurrent.futures.Future[dict[Future, Reply]] | None = None

    def step(self) -> list[Outcome]:
        """Submit what is due, and return the outcomes that arrive within about a tick."""
        stuck_keys = self._submitter.workers.stuck_keys
        if stuck_keys and self._gathering is None:
            self._take_back([future for future in self._submitted if future.key in stuck_keys])
        if threads := sum(self._submitter.workers.usable.values()):
            self._submit_due(threads)
        return self._settle(self._replies())

    def withdraw(self) -> None:
        """Take back every batch. Those that are running stop at their next item."""
        self._take_back(list(self._submitted))
        self._gathering = None

    def _take_back(self, futures: list[Future]) -> None:
        for future in futures:
            future.release()
            self._waiting += self._submitted.pop(future).entries
            self._isolating = False

    def _submit_due(self, threads: int) -> None:
        if self._suspects or self._isolating:
            if not self._submitted:
                self._isolating = True
                self._submit([Batch([self._suspects.pop()])])
        elif self._trial_ends is not None:
            if not self._submitted or monotonic() > self._trial_ends:
                self._trial_ends = None
                # If some are still out, the items are long, and those that are back say little.
                item_seconds = None if self._submitted else self._times.mean
                self._submit(self._batch_waiting(threads, item_seconds))
        elif self._waiting and len(self._submitted) <= 2 * threads:
            # Items that were handed back gather until they are needed, and make fewer batches.
            batches = self._batch_waiting(threads, self._times.mean)
            if self._times.mean is None and len(batches) > MOST_UNTRIED:
                self._trial_ends = monotonic() + TRIAL_SECONDS
                batches, later = batches[:TRIAL_BATCHES], batches[TRIAL_BATCHES:]
                self._waiting = [entry for batch in later for entry in batch.entries]
            self._submit(batches)

    def _batch_waiting(self, threads: int, item_seconds: float | None) -> list[Batch]:
        waiting, self._waiting = self._waiting, []
        return make_batches(waiting, threads, item_seconds)

    def _submit(self, batches: list[Batch]) -> None:
        keys = [(self._name, next(self._numbers)) for _ in batches]
        futures = self._submitter.batches(keys, batches, self._inputs)
        self._submitted.update(zip(futures, batches, strict=True))
        for future in futures:
            future.add_done_callback(self._done.put)

    def _replies(self) -> dict[Future, Reply]:
        """Gather in the background: if a worker dies just now, that waits for a rerun."""
        if self._gathering is None:
            done = self._await_done()
            if not done:
                return {}
            self._gathering = background.start(_gather, self._submitter.client, done)
        if not concurrent.futures.wait([self._gathering], TICK).done:
            return {}
        gathered, self._gathering = self._gathering, None
        if gathered.exception() is not None:
            raise lost_scheduler() from gathered.exception()
        return gathered.result()

    def _await_done(self) -> list[Future]:
        """Wait a tick, or for half of the batches: a gather costs as much as a task does."""
        done: list[Future] = []
        end = monotonic() + TICK
        while 2 * len(done) < max(1, len(self._submitted)) and (left := end - monotonic()) > 0:
            done += [future for future in drain(self._done, left) if future in self._submitted]
        return done

    def _settle(self, replies: dict[Future, Reply]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        killed: list[Entry] = []
        for future, reply in replies.items():
            entries = self._submitted.pop(future).entries
            future.release()
            if isinstance(reply, bytes):
                finished = pickle.loads(reply)
                outcomes += finished
                self._waiting += entries[len(finished) :]
            elif isinstance(reply, KilledWorker) and reply.task == future.key:
                killed += entries
            else:
                raise DaskError(reply)
        self._times.add(outcomes)
        if killed:
            outcomes += self._blame(killed)
        if replies:
            self._isolating = False
        return outcomes

    def _blame(self, killed: list[Entry]) -> list[Outcome]:
        """Dask blames every batch on a dying worker, so run their items alone to find the one."""
        if self._isolating:
            [(position, _)] = killed
            cause = "worker after worker died or ran out of memory on it; see their logs"
            return [Outcome(position, None, 0.0, RemoteError(cause))]
        self.withdraw()
        self._suspects += killed
        return []


def _gather(client: Client, futures: list[Future]) -> dict[Future, Reply]:
    results = client.gather(dict(enumerate(futures)), errors="skip")
    return {future: results[i] or future.exception() for i, future in enumerate(futures)}
