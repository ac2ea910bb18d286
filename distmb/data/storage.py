"""Room for arrays as large as the table: in memory or, on a worker that is short of it, on disk.

Such an array is mapped from a file that has no name, so it is gone with the array or the process.
"""

from __future__ import annotations

import math
import mmap
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from tempfile import TemporaryFile
from threading import Thread
from time import sleep
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

_SMALLEST_MAPPED = 4 << 20  # bytes
_ROOMY = 0.5  # of the limit. Dask begins to spill at 0.6, and pauses a worker at 0.8.
_LOOK_SECONDS = 0.005  # A pass over the table touches a few gigabytes a second.


class Limit(NamedTuple):
    """The memory that this process may use, and a folder for what does not fit."""

    nbytes: int
    folder: str


_limit: ContextVar[Limit | None] = ContextVar("limit", default=None)


@contextmanager
def limited(limit: Limit | None) -> Iterator[None]:
    token = _limit.set(limit)
    try:
        yield
    finally:
        _limit.reset(token)


def memory_limit() -> int | None:
    """In bytes, if this thread works under one."""
    limit = _limit.get()
    return limit.nbytes if limit else None


def folder() -> str | None:
    """For large temporary files: a worker's own or, with None, the system's."""
    limit = _limit.get()
    return limit.folder if limit else None


def zeros(shape: tuple[Any, ...], dtype: DTypeLike) -> np.ndarray:
    limit, nbytes = _limit.get(), math.prod(shape) * np.dtype(dtype).itemsize
    if limit is None or nbytes < _SMALLEST_MAPPED or _resident() + nbytes < _ROOMY * limit.nbytes:
        return np.zeros(shape, dtype)
    with TemporaryFile(dir=limit.folder) as file:
        # Written out, since a full disk is an error here and a crash in a mapped page.
        for start in range(0, nbytes, _SMALLEST_MAPPED):
            file.write(bytes(min(_SMALLEST_MAPPED, nbytes - start)))
        file.flush()
        pages = mmap.mmap(file.fileno(), nbytes)
    if hasattr(mmap, "MADV_DONTNEED"):  # Not on Windows.
        watch = weakref.ref(pages), limit.nbytes
        Thread(target=_let_go_when_short, args=watch, name="distmb-pages", daemon=True).start()
    return np.frombuffer(pages, dtype).reshape(shape)


def take(codes: np.ndarray, positions: Any, axis: int) -> np.ndarray:
    """`codes.take`, for a result that may be as large as the table."""
    positions = np.asarray(positions, np.int64)
    if _limit.get() is None:
        return codes.take(positions, axis)
    shape = (len(positions), codes.shape[1]) if axis == 0 else (len(codes), len(positions))
    # In its usual mode, `take` would fill a buffer in memory first.
    return codes.take(positions, axis, out=zeros(shape, codes.dtype), mode="wrap")


def stack(parts: Sequence[np.ndarray]) -> np.ndarray:
    """`np.vstack`, likewise. Of one part, it makes a copy."""
    blocks = [np.atleast_2d(part) for part in parts]
    shape = sum(map(len, blocks)), blocks[0].shape[1]
    return np.concatenate(blocks, out=zeros(shape, np.result_type(*{b.dtype for b in blocks})))


def _resident() -> int:
    import psutil  # Only workers get here.

    return psutil.Process().memory_info().rss


def _let_go_when_short(reference: weakref.ref[mmap.mmap], limit: int) -> None:
    """Dask counts a file's pages against the worker once they are touched, and would kill it.

    Letting go of them loses nothing. They stay in the system's cache for as long as that has room.
    """
    import psutil

    process = psutil.Process()
    while (pages := reference()) is not None:
        if process.memory_info().rss > _ROOMY * limit:
            pages.madvise(mmap.MADV_DONTNEED)
        del pages
        sleep(_LOOK_SECONDS)
