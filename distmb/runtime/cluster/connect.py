"""From a client, an address or a Dask cluster object to a client."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from typing import Any

from distributed import Client
from distributed.utils import LoopRunner

from distmb.runtime.errors import ClusterError, describe

CONNECT_SECONDS = 5.0
CLOSE_SECONDS = 3


def connect(target: Any) -> AbstractContextManager[Client]:
    """The caller's client, which stays open, or one of our own."""
    if isinstance(target, Client):
        if target.asynchronous:
            raise ClusterError("client is asynchronous; pass its scheduler's address instead")
        if target.status != "running":
            raise ClusterError("client is closed or has lost its scheduler; make a new one")
        return nullcontext(target)
    address = getattr(target, "scheduler_address", target)
    if not isinstance(address, str) or not address.strip():
        raise ValueError(f"client must be a Dask Client or a scheduler's address, not {target!r}")
    return _own_client(address, getattr(target, "security", None))


@contextmanager
def _own_client(address: str, security: Any) -> Iterator[Client]:
    """Asynchronous, as a blocking one waits for ever on a port that accepts and stays silent."""

    async def start() -> Client:
        client = Client(
            address,
            security=security,
            timeout=CONNECT_SECONDS,
            asynchronous=True,
            set_as_default=False,
        )
        stack.callback(close, client)
        return await asyncio.wait_for(client, CONNECT_SECONDS + 1)

    def close(client: Client) -> None:
        with suppress(TimeoutError, OSError):
            loop.run_sync(client.close, callback_timeout=CLOSE_SECONDS)

    with ExitStack() as stack:
        loop = LoopRunner()
        loop.start()
        stack.callback(loop.stop)
        try:
            client = loop.run_sync(start)
        except Exception as error:  # Dask has a different kind for each way to get this wrong.
            raise ClusterError(
                f"cannot reach a Dask scheduler at {address} ({describe(error)}); check the "
                "address, that the scheduler is running and, with TLS, the certificates"
            ) from error
        yield client
