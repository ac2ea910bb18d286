"""Pickles whose arrays arrive aligned, C-ordered and writable, or numba would compile again.

Whole numbers travel in as few bytes as they need.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable
from threading import Lock
from typing import Any

import cloudpickle
import numpy as np

LARGE_BYTES = 64 << 10  # An array of this size travels beside the pickle, and is not copied in.
ALIGNMENT = 8
WORTH_NARROWING = 256  # numbers; fewer take longer to look at than to send


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is np.ndarray:
            if obj.dtype == np.int64 and obj.size >= WORTH_NARROWING:
                narrow = np.min_scalar_type(min(obj.min(), ~obj.max(), -1))
                if narrow != obj.dtype:
                    return _widened, (obj.astype(narrow, order="C"),)
            ready = obj if obj.flags.c_contiguous and obj.flags.writeable else obj.copy()
            return ready.__reduce_ex__(5)
        return super().reducer_override(obj)


def _widened(narrow: np.ndarray) -> np.ndarray:
    return narrow.astype(np.int64)


def dumps(value: Any, in_band: Callable[[pickle.PickleBuffer], bool] | None = None) -> bytes:
    stream = io.BytesIO()
    try:
        _Pickler(stream, protocol=5, buffer_callback=in_band).dump(value)
    except (TypeError, pickle.PicklingError) as error:
        raise ValueError(f"cannot send the job to workers ({error}); use threads") from error
    return stream.getvalue()


class Pickled:
    """An object in the form in which Dask holds it and passes it on.

    A worker unpickles it once, inside a task, where a missing module is an error that can be
    reported. What tasks then derive from the object stays with it, and never travels.
    """

    def __init__(self, header: bytes, buffers: list[np.ndarray]) -> None:
        self.header = header
        self.buffers = buffers
        self._lock = Lock()
        self._loaded = False
        self._value: Any = None

    @classmethod
    def of(cls, value: Any) -> Pickled:
        buffers = []

        def in_band(buffer: pickle.PickleBuffer) -> bool:
            if buffer.raw().nbytes < LARGE_BYTES:
                return True
            buffers.append(np.frombuffer(buffer.raw(), np.uint8))
            return False

        return cls(dumps(value, in_band), buffers)

    @property
    def nbytes(self) -> int:
        return len(self.header) + sum(buffer.nbytes for buffer in self.buffers)

    def load(self) -> Any:
        """The object: the same one on every call. Its large arrays are views of the buffers."""
        with self._lock:
            if not self._loaded:
                self.buffers = [_aligned(buffer) for buffer in self.buffers]
                self._value = pickle.loads(self.header, buffers=self.buffers)
                self._loaded = True
            return self._value

    def __reduce__(self) -> tuple[Any, ...]:
        return Pickled, (self.header, self.buffers)

    def __sizeof__(self) -> int:
        return self.nbytes  # Dask weighs transfers and memory by this.


def _aligned(buffer: np.ndarray) -> np.ndarray:
    """Dask may deliver a buffer at any offset in a message."""
    if buffer.flags.writeable and buffer.ctypes.data % ALIGNMENT == 0:
        return buffer
    return buffer.copy()
