"""The workers that one run may use, as they come and go. Lives on the client's event loop."""

from __future__ import annotations

import asyncio
import pickle
import pkgutil
import warnings
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic
from typing import Any
from uuid import uuid4

import dask
from dask.utils import format_bytes, parse_timedelta
from distributed import Client
from distributed.core import clean_exception
from distributed.protocol import to_serialize

import distmb
from distmb.data.messages import DataWarning
from distmb.runtime.cluster import remote
from distmb.runtime.cluster.parcel import Parcel
from distmb.runtime.errors import ClusterError, describe

POLL = 0.25  # Seconds between looks at the scheduler's list of workers.
FIRST_WAIT, LATER_WAIT = 10, 60  # Seconds without any worker, at the start and during a run.
BASE_BYTES = 256 << 20  # A worker with distmb's kernels loaded.
PAUSE_FRACTION = 0.8  # Dask stops giving tasks to a worker that uses this much of its limit.
VERSION = (pkgutil.resolve_name, "distmb:__version__")  # Can be asked where distmb is missing.


@dataclass(eq=False)
class Member:
    address: str
    threads: int
    memory: int | None = None
    holds: set[int] = field(default_factory=set)
    gone: asyncio.Future[None] = field(default_factory=asyncio.Future)


class Crew:
    def __init__(self, client: Client) -> None:
        self.client = client
        self.run = f"distmb-{uuid4().hex}"
        self.members: dict[str, Member] = {}
        self.bytes_sent = 0
        self._known: dict[str, Member] = {}  # Members, and workers being checked or turned away.
        self._need = 0
        self._chores: set[asyncio.Task[None]] = set()
        self._last_seen = monotonic()
        patience = parse_timedelta(dask.config.get("distributed.scheduler.no-workers-timeout"))
        self._first_wait, self._later_wait = patience or FIRST_WAIT, patience or LATER_WAIT

    @property
    def width(self) -> int:
        return sum(member.threads for member in list(self.members.values()))

    async def start(self) -> None:
        """Check the scheduler and the workers that are there, waiting for one if need be."""
        try:
            version = await self.client.run_on_scheduler(*VERSION)
        except (ImportError, AttributeError) as error:
            version = error
        _refuse([_version_fault("the scheduler", version)])
        await self.client.register_plugin(remote.Janitor(self.run, self.client.id))
        self._spawn(self._watch())
        while not self.members:
            self.check(self._first_wait)
            await asyncio.wait(self._chores, timeout=0.01)

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)
        if self.client.status == "running":
            await self.client.run_on_scheduler(remote.sweep, self.run)

    def check(self, patience: float | None = None) -> None:
        """Raise if the run cannot go on."""
        self.check_scheduler()
        for chore in [chore for chore in self._chores if chore.done()]:
            self._chores.remove(chore)
            chore.result()
        patience = patience or self._later_wait
        admitting = len(self._chores) > 1  # One is the watch.
        if not self.members and not admitting and monotonic() - self._last_seen > patience:
            raise ClusterError(
                f"the cluster has had no workers able to take tasks for {patience:g} s; start "
                "some, or call client.wait_for_workers(1) first if they are on their way"
            )

    def check_scheduler(self) -> None:
        if self.client.status != "running":
            raise lost_scheduler()

    def reserve(self, nbytes: int) -> None:
        """Require room on each worker for this much data."""
        self._need = int((BASE_BYTES + nbytes) / PAUSE_FRACTION)
        _refuse([self._memory_fault(member) for member in list(self.members.values())])

    def drop(self, member: Member) -> None:
        """Forget a worker. If the scheduler still lists it, it will be taken in afresh."""
        if not member.gone.done():
            member.gone.set_result(None)
            del self._known[member.address]
            self.members.pop(member.address, None)
            self._last_seen = monotonic()

    async def deliver(self, parcel: Parcel, members: Sequence[Member], live: list[int]) -> None:
        """Send a parcel to those who lack it. Each block leaves the driver once for them all."""
        members = [member for member in members if parcel.number not in member.holds]
        for block in parcel.blocks() if members else ():
            call = (self.run, parcel.number, parcel.sizes, live, block)
            replies = await self._ask(members, remote.receive, *call)
            self.bytes_sent += sum(len(piece) for *_, piece in block)
            for member, stored in replies.items():
                if isinstance(stored, Exception):
                    raise stored
                if not stored:
                    self.drop(member)
        for member in members:
            member.holds.add(parcel.number)

    async def _ask(
        self, members: Sequence[Member], function: Callable[..., Any], *args: Any
    ) -> dict[Member, Any]:
        """Each survivor's result or exception. Dask alone would wait long for the dead."""
        # Unlike `Client.run`, this lets a block pass through the scheduler without being copied.
        request = remote.request(function, to_serialize(memoryview(pickle.dumps(args, 5))))
        while members := [member for member in members if not member.gone.done()]:
            call = self.client.scheduler.broadcast(
                msg=request, workers=[m.address for m in members], on_error="ignore"
            )
            with suppress(Departed):
                replies = await unless_gone(members, call)
                for member in members:
                    if member.address not in replies:
                        self.drop(member)
                return {m: _answer(replies[m.address]) for m in members if not m.gone.done()}
        return {}

    def _spawn(self, chore: Any) -> None:
        self._chores.add(asyncio.create_task(chore))

    async def _watch(self) -> None:
        strict = True
        while True:
            running = await self.client.scheduler.ncores_running()
            for member in [m for m in self._known.values() if m.address not in running]:
                self.drop(member)
            if new := [
                Member(*worker) for worker in running.items() if worker[0] not in self._known
            ]:
                self._known.update({member.address: member for member in new})
                self._spawn(self._admit(new, strict))
                strict = False
            await asyncio.sleep(POLL)

    async def _admit(self, new: list[Member], strict: bool) -> None:
        """An unfit worker stops a run that has not begun; later on it is only left out."""
        versions = await self._ask(new, *VERSION)
        faults = {m: _version_fault(f"worker {m.address}", v) for m, v in versions.items()}
        limits = await self._ask([m for m in faults if not faults[m]], remote.open_run, self.run)
        for member, limit in limits.items():
            if isinstance(limit, Exception):
                faults[member] = f"worker {member.address} cannot run distmb: {describe(limit)}"
            else:
                member.memory = limit
                faults[member] = self._memory_fault(member)
        if strict:
            _refuse(list(faults.values()))
        for member, fault in faults.items():
            if fault:
                warnings.warn(f"{fault}. The run goes on without it.", DataWarning, stacklevel=1)
            elif not member.gone.done():
                self.members[member.address] = member

    def _memory_fault(self, member: Member) -> str | None:
        if not member.memory or member.memory >= self._need:
            return None
        return (
            f"this table needs {format_bytes(self._need)} of memory on each worker, but worker "
            f"{member.address} is limited to {format_bytes(member.memory)}; raise the limit, or "
            "use fewer workers with more threads, which share one copy"
        )


class Departed(Exception):
    """A worker left before it answered."""


async def unless_gone(members: Sequence[Member], call: Awaitable[Any]) -> Any:
    answer = asyncio.ensure_future(call)
    try:
        await asyncio.wait([answer, *(m.gone for m in members)], return_when="FIRST_COMPLETED")
        if answer.done():
            return answer.result()
        raise Departed
    finally:
        answer.cancel()


def _answer(reply: dict[str, Any]) -> Any:
    return reply["result"] if reply["status"] == "OK" else clean_exception(**reply)[1]


def lost_scheduler() -> ClusterError:
    return ClusterError(
        "the connection to the scheduler was lost; run the job again, and if it has a "
        "checkpoint it will go on from there"
    )


def _version_fault(who: str, version: str | Exception) -> str | None:
    if version == distmb.__version__:
        return None
    has = "no distmb" if isinstance(version, Exception) else f"distmb {version}"
    return f"{who} has {has}; install distmb {distmb.__version__} there, as on this machine"


def _refuse(faults: list[str | None]) -> None:
    if fault := next(filter(None, faults), None):
        raise ClusterError(fault)
