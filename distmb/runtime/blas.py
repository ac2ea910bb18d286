"""Limit linear algebra to one thread: tasks have a thread each already."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any, NamedTuple

from threadpoolctl import ThreadpoolController

_lock = Lock()
_holders: set[object] = set()
_process_limit: list[Any] = []  # Holds the limit while there are holders.


class Libraries(NamedTuple):
    """BLAS libraries by the reach of their limit. NumPy's and SciPy's wheels are `per_process`."""

    per_process: ThreadpoolController
    per_thread: ThreadpoolController


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Blocks may overlap on any threads: the first to begin sets the limit, the last lifts it."""
    holder = object()
    with _lock:
        libraries = blas_libraries()
        thread_limit = libraries.per_thread.limit(limits=1)
        if not _holders:
            _process_limit.append(libraries.per_process.limit(limits=1))
            _give_up_control(libraries.per_process)
        _holders.add(holder)
    try:
        yield
    finally:
        with _lock:
            _holders.remove(holder)
            thread_limit.restore_original_limits()
            if not _holders:
                _process_limit.pop().restore_original_limits()
                _give_up_control(libraries.per_process)


def _give_up_control(libraries: ThreadpoolController) -> None:
    """threadpoolctl ignores all other threads until the one that set a limit ends a block."""
    with libraries.limit(limits=None):
        pass


@cache
def blas_libraries() -> Libraries:
    import scipy.linalg  # noqa: F401  (the controller sees only libraries that are loaded)

    blas = ThreadpoolController().select(user_api="blas")
    per_process, per_thread = [], []
    for library in blas.info(debugging_info=True):
        if library["thread_limit_scope"] == "current_thread":
            per_thread.append(library["filepath"])
        else:
            per_process.append(library["filepath"])
    return Libraries(blas.select(filepath=per_process), blas.select(filepath=per_thread))
