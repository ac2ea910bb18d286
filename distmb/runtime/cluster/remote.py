"""What runs on a worker: one batch of a map's items."""

from __future__ import annotations

import pickle
import traceback
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from distributed import Status, get_worker

from distmb import sources
from distmb.background import delaying_exit
from distmb.data import storage
from distmb.runtime.blas import one_blas_thread
from distmb.runtime.cluster.batches import Batch
from distmb.runtime.cluster.serialize import Pickled, dumps
from distmb.runtime.errors import ClusterError, RemoteError, TaskError, describe
from distmb.runtime.tasks import Outcome, StopSignal, attempt, follow


@dataclass(frozen=True)
class SharedArgument:
    """Stands for a shared object among a task's arguments, by the places of its lineage."""

    lineage: list[int]


def run_batch(build: str, pickled_batch: bytes, call: Pickled | bytes, *shared: Pickled) -> bytes:
    """The pickled outcomes of a batch's entries, in order, until one fails or its time is up.

    `call` holds the map's task and its arguments. A small one comes as plain bytes.
    """
    if build != sources.BUILD:
        raise ClusterError(f"this worker has distmb {sources.BUILD}, not {build}")
    pickled_call = Pickled(call, []) if isinstance(call, bytes) else call

    def task(item: Any) -> Any:
        """Unpickling is part of the attempt: it fails where a user's module is missing."""
        function, args = pickled_call.load()
        return function(*map(resolved, args), item)

    def resolved(arg: Any) -> Any:
        if isinstance(arg, SharedArgument):
            return follow([shared[place].load() for place in arg.lineage])
        return arg

    batch: Batch = pickle.loads(pickled_batch)
    should_stop = _stop_signal()
    outcomes = []
    with delaying_exit(), one_blas_thread(), storage.limited(_memory_limit()):
        start = perf_counter()
        for entry in batch.entries:
            outcome = attempt(task, (), entry, should_stop)
            if outcome is None:
                break
            outcomes.append(_portable(outcome))
            if outcome.error is not None or perf_counter() - start > batch.seconds:
                break
    return dumps(outcomes)


def _memory_limit() -> storage.Limit | None:
    worker = get_worker()
    nbytes = worker.memory_manager.memory_limit
    return storage.Limit(nbytes, worker.local_directory) if nbytes else None


def _stop_signal() -> StopSignal:
    """Dask cannot interrupt a task, but it marks one whose future is gone.

    That covers a time limit, a cancel and a dead driver alike, and needs no common clock.
    """
    worker = get_worker()
    task = worker.state.tasks[worker.get_current_task()]
    return lambda: task.state == "cancelled" or worker.status in (Status.closing, Status.closed)


def _portable(outcome: Outcome) -> Outcome:
    if (error := outcome.error) is None:
        return outcome
    copy = TaskError(str(error)) if isinstance(error, TaskError) else RemoteError(describe(error))
    copy.add_note("On the worker:\n" + "".join(traceback.format_exception(error)))
    return outcome._replace(error=copy)
