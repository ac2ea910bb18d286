"""Work on other threads, and an exit that does not pull its memory away.

When Python exits it frees each remaining thread's local data, scratch arrays included, and then
LLVM's globals. A thread that is in a kernel or in the compiler holds no GIL, so it runs on in the
freed memory and the process crashes. Python must therefore wait for such threads.
"""

from __future__ import annotations

import atexit
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from threading import Thread
from time import sleep
from typing import Any, NoReturn, TypeVar

T = TypeVar("T")

INTERRUPTED = 130  # The exit code after Ctrl-C.

_delays: set[object] = set()


def start(function: Callable[..., T], *args: Any, **options: Any) -> Future[T]:
    """Call a function on a thread of its own, which the caller is free to stop waiting for."""
    future: Future[T] = Future()

    def call() -> None:
        try:
            future.set_result(function(*args, **options))
        except BaseException as error:
            future.set_exception(error)

    Thread(target=call, name="distmb-background", daemon=True).start()
    return future


@contextmanager
def delaying_exit() -> Iterator[None]:
    """Have Python wait for this block before it exits. For use off the main thread."""
    token = object()
    _delays.add(token)
    try:
        yield
    finally:
        _delays.remove(token)


def exit_interrupted() -> NoReturn:
    """End the process at once. Nothing is freed, so running kernels come to no harm."""
    for stream in sys.stdout, sys.stderr:
        with suppress(OSError, ValueError):  # Its reader has gone, or it is closed.
            stream.flush()
    os._exit(INTERRUPTED)


@atexit.register
def _wait_for_threads() -> None:
    try:
        while _delays:
            sleep(0.01)
    except KeyboardInterrupt:
        exit_interrupted()
