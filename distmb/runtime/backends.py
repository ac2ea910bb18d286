"""From the user's options to the place where tasks run."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from numbers import Integral
from typing import Any

from distmb.runtime.monitor import Monitor
from distmb.runtime.tasks import Backend
from distmb.runtime.threads import Threads, usable_cores


def check_place(threads: Any, workers: Any, client: Any) -> None:
    for name, count in [("threads", threads), ("workers", workers)]:
        if count is None:
            continue
        if isinstance(count, bool) or not isinstance(count, Integral) or int(count) < 1:
            raise ValueError(f"{name} must be a whole number, 1 or more, not {count!r}")
        if client is not None:
            raise ValueError(f"give {name} or an existing cluster, not both: it has its own {name}")


def uses_cluster(threads: Any, workers: Any, client: Any) -> bool:
    return bool(workers) or client is not None or (not threads and _active_client() is not None)


@contextmanager
def open_backend(
    threads: int | None, workers: int | None, client: Any, monitor: Monitor
) -> Iterator[Backend]:
    with ExitStack() as stack:
        if workers:
            from distmb.runtime.cluster.local import local_cluster

            client = stack.enter_context(local_cluster(int(workers), int(threads or 1), monitor))
        elif client is None and not threads:
            client = _active_client()
        if client is None:
            yield stack.enter_context(closing(Threads(int(threads or usable_cores()))))
        else:
            from distmb.runtime.cluster.backend import open_cluster

            yield stack.enter_context(open_cluster(client, monitor))


def _active_client() -> Any:
    if "distributed.client" not in sys.modules:
        return None
    from distributed import default_client, get_worker

    with suppress(ValueError):
        get_worker()
        return None  # A task that waited for other tasks could block the whole cluster.
    with suppress(ValueError):
        return default_client()
    return None
