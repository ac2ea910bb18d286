"""How kernels are compiled, cached and chosen by the type of their data.

Kernels allocate nothing: callers hand them their scratch arrays. That lets numba drop reference
counting, which would cost more than a small test does, and it shortens compiling.
"""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching
from numba.extending import overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


@cache
def _sources_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(s for s in sources if b"distmb.jit" in s)).hexdigest()


@cache
def _announce() -> None:
    print("distmb: compiling kernels (once per install)...", file=sys.stderr)


class _Cache(caching.FunctionCache):
    """numba watches only a kernel's own file; this watches the files of its callees too."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = caching.IndexDataCacheFile(
            self._cache_path, self._impl.filename_base, _sources_digest()
        )

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce()
        return compiled


def kernel(function: F) -> F:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    compiled = numba.njit(nogil=True, **OPTIONS)(function)
    with suppress(RuntimeError):  # No writable folder: compile in each process.
        compiled._cache = _Cache(function)
    return compiled


def helper(function: F) -> F:
    """Let kernels call a function, which stays plain Python for other callers."""
    return register_jitable(**OPTIONS)(function)


def compiled_as(function: Callable[..., Any], choose: Callable[..., Any]) -> None:
    """Compile calls of `function` as the function that `choose` picks for the argument types."""
    overload(function, jit_options=OPTIONS, strict=False)(choose)


def by_data_type(implementations: dict[type, Callable[..., Any]]) -> Callable[[F], F]:
    """In kernels, replace a function by the one listed for its first argument's named tuple."""

    def register(function: F) -> F:
        compiled_as(function, lambda data, *_: implementations[data.instance_class])
        return function

    return register
