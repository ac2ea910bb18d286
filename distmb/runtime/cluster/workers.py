"""Which of a cluster's workers a run may use.

Dask compares neither distmb's code nor a table's size with a worker's. It waits for ever when
there are no workers, and for a task that is next in line on a paused one.
"""

from __future__ import annotations

import pkgutil
from concurrent.futures import Future
from contextlib import suppress
from threading import Event
from time import monotonic
from typing import Any, NamedTuple

import dask
from dask.utils import format_bytes, parse_timedelta
from distributed import Client

from distmb import background, sources
from distmb.data.messages import warn
from distmb.runtime.errors import ClusterError

POLL = 0.25  # Seconds between looks at the scheduler's list of workers.
DETAILED_POLL = 1.0  # Seconds between looks at their status, which is a much longer message.
FIRST_WAIT, LATER_WAIT = 10, 60  # Seconds without any worker, at the start and during a run.
BASE_BYTES = 256 << 20  # A worker with distmb's kernels loaded.
SPILL_FRACTION = 0.7  # Dask moves a worker's data to disk when it uses this much of its limit.
ASK_BUILD = (pkgutil.resolve_name, "distmb.sources:BUILD")  # Can be sent where distmb is missing.


class WorkerInfo(NamedTuple):
    """`build` is None on a worker without distmb."""

    threads: int
    memory_limit: int | None
    build: str | None


class Workers:
    """A background thread follows the workers as they come and go. `check` judges them.

    Attributes
    ----------
    usable : dict
        The number of threads of each worker that has passed and is not paused, by address.
    restriction : list or None
        The `workers=` for tasks. None, which leaves Dask free, unless a worker has not passed.
    stuck_keys : set
        Tasks that were found waiting on workers which had paused for lack of memory.
    """

    def __init__(self, client: Client, cluster: Any) -> None:
        self.usable: dict[str, int] = {}
        self.restriction: list[str] | None = None
        self.stuck_keys: set[Any] = set()
        self._paused: set[str] = set()
        self._client = client
        self._cluster = cluster
        self._answers: dict[str, Future[WorkerInfo]] | None = None
        self._left_out: set[str] = set()
        self._needed_bytes = 0
        self._begun = False
        self._last_seen = monotonic()
        self._closed = Event()
        self._watching = background.start(self._watch)

    @property
    def all_answered(self) -> bool:
        """Whether every worker seen so far has said what it has."""
        answers = self._answers
        return answers is not None and all(answer.done() for answer in answers.values())

    def close(self) -> None:
        self._closed.set()

    def require_memory(self, nbytes: int) -> None:
        """Refuse to go on unless each worker in use has room for this much data."""
        self._needed_bytes = int((BASE_BYTES + nbytes) / SPILL_FRACTION)
        for address, info in self._answered().items():
            if address in self.usable and (fault := self._fault(address, info)):
                raise ClusterError(fault)

    def check(self) -> None:
        """Bring the attributes up to date. An unfit worker stops a run that has not begun."""
        if self._client.status != "running" or self._watching.done():
            raise lost_scheduler()
        answered, passed = self._answered(), {}
        for address, info in answered.items():
            if fault := self._fault(address, info):
                self._leave_out(address, fault)
            else:
                passed[address] = info.threads
        self.restriction = sorted(passed) if len(passed) < len(answered) else None
        self.usable = {address: passed[address] for address in passed.keys() - self._paused}

    def check_any_left(self) -> None:
        """For a run that has work waiting: raise if it has had no worker for too long."""
        self._begun = self._begun or bool(self.usable)
        setting = parse_timedelta(dask.config.get("distributed.scheduler.no-workers-timeout"))
        requested = getattr(self._cluster, "requested", None)
        # A cluster manager's workers may sit in a queue for hours.
        on_their_way = not setting and not self._answers and requested
        if self.usable or on_their_way:
            self.restart_clock()
        patience = setting or (LATER_WAIT if self._begun else FIRST_WAIT)
        if monotonic() - self._last_seen > patience and self.all_answered:
            raise ClusterError(
                f"the cluster has had no workers able to take tasks for {patience:g} s; start "
                "some or, if they are on their way, raise Dask's setting "
                "distributed.scheduler.no-workers-timeout"
            )

    def restart_clock(self) -> None:
        self._last_seen = monotonic()

    def _leave_out(self, address: str, fault: str) -> None:
        if not self._begun:
            raise ClusterError(fault)
        if address not in self._left_out:
            self._left_out.add(address)
            warn(f"{fault}. The run goes on without it.")

    def _fault(self, address: str, info: WorkerInfo) -> str | None:
        if info.build != sources.BUILD:
            return other_code(f"worker {address}", info.build)
        if info.memory_limit and info.memory_limit < self._needed_bytes:
            return (
                f"this table needs {format_bytes(self._needed_bytes)} of memory on each worker, "
                f"but worker {address} is limited to {format_bytes(info.memory_limit)}; raise the "
                "limit, use fewer workers with more threads, which share one copy, or pass a path "
                "to Parquet that the workers see, and they will work from their disks"
            )
        return None

    def _answered(self) -> dict[str, WorkerInfo]:
        return {
            address: answer.result()
            for address, answer in (self._answers or {}).items()
            if answer.done() and answer.exception() is None
        }

    def _watch(self) -> None:
        details_due = 0.0
        while not self._closed.is_set():
            present = self._client.nthreads()
            answers = {
                address: answer
                for address, answer in (self._answers or {}).items()
                if address in present and not (answer.done() and answer.exception())
            }
            if present.keys() - answers.keys() or monotonic() > details_due:
                details_due = monotonic() + DETAILED_POLL
                details = self._client.scheduler_info(-1)["workers"]
                for address in details.keys() - answers.keys():
                    # Each by itself, as a dead one is slow to fail.
                    answers[address] = background.start(self._ask, address, details[address])
                self._paused = {a for a in details if details[a]["status"] == "paused"}
                if self._paused:
                    background.start(self._find_stuck_keys, list(self._paused))
            self._answers = answers
            self._closed.wait(POLL)

    def _find_stuck_keys(self, paused: list[str]) -> None:
        assigned = {key for keys in self._client.processing(paused).values() for key in keys}
        if assigned:
            running = self._client.call_stack(keys=list(assigned))
            self.stuck_keys = assigned.difference(*running.values())

    def _ask(self, address: str, details: dict[str, Any]) -> WorkerInfo:
        build = None
        with suppress(ImportError, AttributeError):
            build = self._client.run(*ASK_BUILD, workers=[address])[address]
        return WorkerInfo(details["nthreads"], details["memory_limit"], build)


def other_code(who: str, build: str | None) -> str:
    has = f"distmb {build}" if build else "no distmb, or an older version"
    return f"{who} has {has}; install distmb {sources.BUILD} there, the same code as here"


def lost_scheduler() -> ClusterError:
    return ClusterError(
        "the connection to the scheduler was lost; run the job again, and if it has a "
        "checkpoint it will go on from there"
    )
