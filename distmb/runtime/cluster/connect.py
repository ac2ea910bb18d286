"""From a client, an address or a Dask cluster object to a client."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import Any

from distributed import Client

from distmb import background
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
    # In the background, as Dask waits for ever on a port that accepts and stays silent.
    connecting = background.start(
        Client, address, security=security, timeout=CONNECT_SECONDS, set_as_default=False
    )
    try:
        try:
            client = connecting.result(CONNECT_SECONDS + 1)
        except Exception as error:  # Dask has a different kind for each way to get this wrong.
            raise ClusterError(
                f"cannot reach a Dask scheduler at {address} ({describe(error)}); check the "
                "address, that the scheduler is running and, with TLS, the certificates"
            ) from error
        yield client
    finally:
        connecting.add_done_callback(_close)


def _close(connected: Future[Client]) -> None:
    if connected.exception() is None:
        with suppress(TimeoutError, OSError):
            connected.result().close(CLOSE_SECONDS)
