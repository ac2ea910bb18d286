"""Shared objects: futures of which every worker keeps a replica.

Workers pass such a future among themselves, and Dask rebuilds it if they all die. Two things have
to be added, each shown by a test in tests/runtime/test_dask_limits.py.
"""

from __future__ import annotations

from collections.abc import Collection, Generator
from typing import Any

from distributed import Client, Future, Scheduler
from distributed.active_memory_manager import ReduceReplicas

SHARED_PREFIX = "distmb-shared"
BRANCHING = 3  # Workers that fetch a replica at once, for each that has one.


class Replicas:
    """Has each worker fetch a future's result, in a tree so that no one link carries it all.

    Dask gives a few tasks only to workers that hold one of their inputs, however busy those are.
    `Client.replicate` would not serve workers that join later.
    """

    def __init__(self, client: Client, future: Future, restriction: list[str] | None) -> None:
        self.future = future
        self._restriction = restriction
        self._client = client
        self._served: set[str] = set()
        self._fetching: dict[str, Future] = {}

    def is_stranded(self, workers: Collection[str]) -> bool:
        """Whether the result has to be made again, and only workers that are gone may make it."""
        if self._restriction is None or self.future.status == "finished":
            return False
        return set(self._restriction).isdisjoint(workers)

    def reached(self, workers: Collection[str]) -> bool:
        return self._served.issuperset(workers)

    def extend(self, workers: Collection[str], holders: Collection[str]) -> None:
        """Take the next step towards a replica on each worker, given those that have one."""
        self._served.update(holders)
        # A fetch ends elsewhere if its worker has paused or died. That one is not waited for.
        self._served.update(address for address, task in self._fetching.items() if task.done())
        lacking = [address for address in workers if address not in self._served]
        for address in self._fetching.keys() - set(lacking):
            self._fetching.pop(address).release()
        for address in lacking:
            if address not in self._fetching and len(self._fetching) < BRANCHING * len(holders):
                self._fetching[address] = self._client.submit(
                    id, self.future, workers=[address], allow_other_workers=True, pure=False
                )

    def release(self) -> None:
        for future in self.future, *self._fetching.values():
            future.release()


class KeepShared(ReduceReplicas):
    """Dask's policy of dropping idle replicas, with an exception for shared objects.

    Between two maps no task needs the table, so it would be sent and indexed again and again.
    """

    def run(self) -> Generator[Any, Any, None]:
        for suggestion in super().run():
            if not str(suggestion.ts.key).startswith(SHARED_PREFIX):
                yield suggestion


def keep_shared_replicas(dask_scheduler: Scheduler) -> None:
    """Swap the policy in. It treats other programs' data as before, so it can stay."""
    manager = dask_scheduler.extensions.get("amm")
    if manager is None:
        return
    for policy in list(manager.policies):
        if type(policy) is ReduceReplicas:
            manager.policies.remove(policy)
            manager.add_policy(KeepShared())
