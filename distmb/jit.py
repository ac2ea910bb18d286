"""How kernels are compiled and cached.

Kernels allocate nothing: callers hand them their scratch arrays. That lets numba drop reference
counting, which would cost more than a small test does, and it shortens compiling.

Do not call a kernel while its module is being imported: it is compiled on another thread, which
would wait for that import.
"""

from __future__ import annotations

import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pickle import UnpicklingError
from threading import current_thread, main_thread
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import caching
from numba.core.ccallback import CFunc
from numba.extending import intrinsic, overload, register_jitable

from distmb import background, sources

F = TypeVar("F", bound=Callable[..., Any])

_UNCOUNTED = {"_nrt": False, "error_model": "numpy"}
OPTIONS: Any = {**_UNCOUNTED, "no_cfunc_wrapper": True}
# A kernel's machine code holds its callees and the constants that they read, from any of these.
KERNEL_LAYERS = ("jit", "data", "stats", "local", "graph")


@cache
def _announce() -> None:
    print("distmb: compiling kernels on their first use...", file=sys.stderr)


def _sources_digest(function: Callable[..., Any]) -> str:
    """A digest of all the code that a kernel can reach, given that layers import downwards."""
    if any(function.__module__.startswith(f"distmb.{layer}.") for layer in KERNEL_LAYERS):
        return sources.digest(*KERNEL_LAYERS)
    return sources.digest()


class _CacheFiles:
    """Keeps each compiled form of a kernel under a name of its own.

    numba numbers the forms in one index, without a lock. Two processes that compile at once, for
    other processors or argument types, could then each load the other's code.
    """

    def __init__(self, folder: str, name: str, sources_digest: str) -> None:
        self._folder = folder
        self._name = name
        self._sources_digest = sources_digest

    def load(self, key: Any) -> Any:
        try:
            return self._file(key).load(key)
        except (OSError, EOFError, UnpicklingError):  # Unreadable or cut short: compile again.
            return None

    def save(self, key: Any, compiled: Any) -> None:
        file = self._file(key)
        file.flush()  # The index may be the damaged file.
        file.save(key, compiled)

    def _file(self, key: Any) -> caching.IndexDataCacheFile:
        """numba's key holds the argument types, and the processor with its features."""
        form = repr((key, self._sources_digest, numba.__version__))
        name = f"{self._name}.{hashlib.sha256(form.encode()).hexdigest()[:16]}"
        return caching.IndexDataCacheFile(self._folder, name, self._sources_digest)


class _Cache(caching.FunctionCache):
    """numba watches only a kernel's own file; this watches the files of its callees too."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        name, digest = self._impl.filename_base, _sources_digest(function)
        self._cache_file: Any = _CacheFiles(self._cache_path, name, digest)

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce()
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):  # A full disk only makes the next process compile again.
            super().save_overload(signature, compiled)


def _compile_uninterrupted(compile_: Callable[..., Any], *args: Any) -> Any:
    """Compile off the main thread, which is the one that Ctrl-C interrupts.

    LLVM calls back into Python, where a KeyboardInterrupt is lost or crashes the process.
    """
    if current_thread() is main_thread():
        return background.start(_compile_uninterrupted, compile_, *args).result()
    with background.delaying_exit():
        return compile_(*args)


def _prepared(compiled: Any) -> Any:
    """Give one of numba's functions this module's cache and way of compiling."""
    if not hasattr(compiled, "compile"):  # NUMBA_DISABLE_JIT left it as Python.
        return compiled
    with suppress(RuntimeError):  # No writable folder: compile in each process.
        compiled._cache = _Cache(compiled.__wrapped__)
    compiled.compile = partial(_compile_uninterrupted, compiled.compile)
    return compiled


def kernel(function: F) -> F:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    return _prepared(numba.njit(nogil=True, **OPTIONS)(function))


def helper(function: F) -> F:
    """Let kernels call a function, which stays plain Python for other callers."""
    return register_jitable(forceinline=True, **OPTIONS)(function)


def vectorised(function: F) -> F:
    """A helper whose sums of floats may be reordered, so that its loops use vector instructions."""
    return register_jitable(fastmath={"reassoc", "contract", "nsz", "arcp"}, **OPTIONS)(function)


def llvm(function: Callable[..., Any]) -> Callable[..., Any]:
    """Let kernels call a function that writes its own instructions."""
    return intrinsic(function)


def compiled_as(function: Callable[..., Any], replacement: Callable[..., Any]) -> None:
    """Have kernels call `replacement` where Python calls `function`."""
    overload(function, jit_options=OPTIONS, strict=False)(lambda *_: replacement)


def popcount(word: int) -> int:
    return int(np.bitwise_count(np.int64(word).view(np.uint64)))


@llvm
def _ctpop(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


compiled_as(popcount, lambda word: _ctpop(word))


@cache  # keeps the machine code alive
def entry_point(function: Callable[..., Any], signature: Any) -> CFunc:
    """Compile a function that kernels call by its `address`.

    numba compiles a callee again inside each of its callers, but not across such a call.
    """
    compiled = _prepared(CFunc(function, (signature.args, signature.return_type), {}, _UNCOUNTED))
    compiled.compile()
    return compiled
