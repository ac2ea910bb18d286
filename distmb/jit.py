"""How kernels are compiled and cached.

Kernels allocate nothing: callers hand them their scratch arrays. That lets numba drop reference
counting, which would cost more than a small test does, and it shortens compiling.
"""

from __future__ import annotations

import hashlib
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching
from numba.core.ccallback import CFunc
from numba.extending import intrinsic, overload, register_jitable

F = TypeVar("F", bound=Callable[..., Any])

_UNCOUNTED = {"_nrt": False, "error_model": "numpy"}
_COMPILED = re.compile(rb"distmb\.jit|\ndef answer_")  # marks a file that holds compiled code
OPTIONS: Any = {**_UNCOUNTED, "no_cfunc_wrapper": True}


@cache
def _sources_digest() -> str:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    return hashlib.sha256(b"".join(s for s in sources if _COMPILED.search(s))).hexdigest()


@cache
def _announce() -> None:
    print("distmb: compiling kernels (once per install)...", file=sys.stderr)


class _Cache(caching.FunctionCache):
    """numba watches only a kernel's own file; this watches the files of its callees too."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # In the name, since numba unpickles an index, whose types may be gone, to see its stamp.
        name = f"{self._impl.filename_base}.{_sources_digest()[:16]}"
        self._cache_file = caching.IndexDataCacheFile(self._cache_path, name, _sources_digest())

    def load_overload(self, signature: Any, context: Any) -> Any:
        compiled = super().load_overload(signature, context)
        if compiled is None:
            _announce()
        return compiled


def _cached(compiled: Any) -> Any:
    with suppress(RuntimeError):  # No writable folder: compile in each process.
        compiled._cache = _Cache(getattr(compiled, "__wrapped__", compiled))
    return compiled


def kernel(function: F) -> F:
    """Compile a function that Python calls. It runs without the GIL and is cached on disk."""
    return _cached(numba.njit(nogil=True, **OPTIONS)(function))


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


@cache  # keeps the machine code alive
def entry_point(function: Callable[..., Any], signature: Any) -> CFunc:
    """Compile a function that kernels call by its `address`.

    numba compiles a callee again inside each of its callers, but not across such a call.
    """
    compiled = _cached(CFunc(function, (signature.args, signature.return_type), {}, _UNCOUNTED))
    compiled.compile()
    return compiled
