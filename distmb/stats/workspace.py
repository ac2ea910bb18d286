"""What a process derives from a table, and the scratch space of each of its threads."""

from __future__ import annotations

import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from distmb.stats.routines import Bound
from distmb.stats.work import Work

T = TypeVar("T")


class Workspace:
    """Makes each thing once, on first use. None of it travels: a pickled workspace is empty."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._of_process: dict[Hashable, Any] = {}
        self._of_thread = threading.local()

    def __reduce__(self) -> tuple[Any, ...]:
        return Workspace, ()

    def shared(self, make: Callable[..., T], *args: Hashable) -> T:
        """`make(*args)`, which all threads may read."""
        with self._lock:
            return _once(self._of_process, (make, *args), make, *args)

    def scratch(self, make: Callable[..., T], *args: Hashable) -> T:
        """`make(*args)`, for this thread alone."""
        return _once(vars(self._of_thread), (make, *args), make, *args)

    def part(self, make: Callable[..., T], *args: Hashable) -> T:
        """This thread's `make(workspace, *args)`: a test, a score, or something that they use."""
        return _once(vars(self._of_thread), (make, *args), make, self, *args)

    def bind(self, function: Callable[..., Any], state: Any) -> Bound:
        return Bound(function, state, self.scratch(Work.none).counts)


def _once(store: dict[Any, Any], key: Hashable, make: Callable[..., T], *args: Any) -> T:
    if key not in store:
        store[key] = make(*args)
    return store[key]
