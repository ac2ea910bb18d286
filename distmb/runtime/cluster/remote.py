"""What runs on the workers and the scheduler.

Parcels are kept here rather than as Dask results, which Dask would spill under pressure and drop
between phases, along with everything that the tasks have derived from them.
"""

from __future__ import annotations

import asyncio
import pickle
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from distributed import Scheduler, SchedulerPlugin, Worker

from distmb.runtime.cluster.parcel import Arrival, Block, dumps
from distmb.runtime.errors import RemoteError, TaskError, describe
from distmb.runtime.tasks import Outcome, attempt

BATCH_LIMIT = 1.0  # Seconds after which a batch hands back the items that it has not begun.

runs: dict[str, dict[int, Arrival]] = {}


@dataclass(frozen=True)
class Reference:
    """Stands for a shared object among a task's arguments."""

    number: int


def request(function: Callable[..., Any], pickled_args: Any) -> dict[str, Any]:
    """The message with which `Client.run` has a worker call a function."""
    return {"op": "run", "function": pickle.dumps(function), "args": pickled_args}


def open_run(run: str, dask_worker: Worker) -> int | None:
    """Make room for a run's parcels, and report the worker's memory limit."""
    runs.setdefault(run, {})
    return dask_worker.memory_manager.memory_limit


def close_run(run: str) -> None:
    runs.pop(run, {}).clear()


def receive(run: str, number: int, sizes: list[int], live: list[int], block: Block) -> bool:
    """Store a block, and drop older parcels that are not `live`. False if the run is unknown."""
    if (held := runs.get(run)) is None:
        return False
    for old in [old for old in held if old < number and old not in live]:
        del held[old]
    if number not in held:
        held[number] = Arrival(sizes)
    held[number].add(block)
    return True


def run_batch(run: str, call: int, entries: bytes) -> bytes | None:
    """Pickled outcomes of the first entries, or None if this worker lacks the call."""
    held = runs.get(run, {})
    if (arrival := held.get(call)) is None:
        return None

    def task(item: Any) -> Any:
        """Unpickling is part of the attempt: it fails where a user's module is missing."""
        function, args = arrival.open()
        args = [held[arg.number].open() if isinstance(arg, Reference) else arg for arg in args]
        return function(*args, item)

    outcomes, start = [], perf_counter()
    for entry in pickle.loads(entries):
        outcome = attempt(task, (), entry)
        outcomes.append(_portable(outcome))
        # Dask cannot interrupt a task, so a batch looks for itself whether it is still wanted.
        if outcome.error or call not in held or perf_counter() - start > BATCH_LIMIT:
            break
    return dumps(outcomes)


def _portable(outcome: Outcome) -> Outcome:
    if (error := outcome.error) is None:
        return outcome
    copy = TaskError(str(error)) if isinstance(error, TaskError) else RemoteError(describe(error))
    copy.add_note("On the worker:\n" + "".join(traceback.format_exception(error)))
    return outcome._replace(error=copy)


async def sweep(run: str, dask_scheduler: Scheduler) -> None:
    """Close a run on every worker."""
    dask_scheduler.plugins.pop(run, None)
    call = request(close_run, pickle.dumps((run,)))
    await dask_scheduler.broadcast(msg=call, on_error="ignore")


class Janitor(SchedulerPlugin):
    """Sweeps a run whose client has gone without doing so, as after a kill -9."""

    def __init__(self, run: str, client: str) -> None:
        self.name = run
        self._client = client

    def remove_client(self, scheduler: Scheduler, client: str) -> None:
        if client == self._client:
            self._sweeping = asyncio.create_task(sweep(self.name, scheduler))
