"""Objects on the wire: sent in bounded blocks, and arriving as numba likes them."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterator, Sequence
from itertools import count
from threading import Lock
from typing import Any

import cloudpickle
import numpy as np

BLOCK_BYTES = 4 << 20
SMALL_BYTES = 64 << 10  # Arrays below this stay inside the pickle.

Block = list[tuple[int, int, bytes]]  # Pieces: a frame, an offset in it, and the bytes there.

_numbers = count()


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if type(obj) is np.ndarray and obj.dtype.kind in "biufcSU":
            flat = np.ascontiguousarray(obj).reshape(-1).view(np.uint8)
            return _array, (pickle.PickleBuffer(flat.data), obj.dtype, obj.shape)
        return super().reducer_override(obj)


def _array(buffer: Any, dtype: np.dtype, shape: tuple[int, ...]) -> np.ndarray:
    # Pickle hides a read-only array's frame behind a read-only view; the frame itself is ours.
    frame: Any = memoryview(buffer).obj
    return np.require(np.ndarray(shape, dtype, frame), requirements=["A", "W"])


def dumps(value: Any, in_band: Callable[[pickle.PickleBuffer], bool] | None = None) -> bytes:
    """Pickle so that arrays load aligned, C-ordered and writable, or numba would compile again."""
    stream = io.BytesIO()
    _Pickler(stream, protocol=5, buffer_callback=in_band).dump(value)
    return stream.getvalue()


class Parcel:
    """An object as frames: its pickle, then views of its large arrays. Numbered as made."""

    def __init__(self, value: Any) -> None:
        self.number = next(_numbers)
        self._frames: list[memoryview] = []
        try:
            self._frames.insert(0, memoryview(dumps(value, self._in_band)))
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(f"cannot send the job to workers ({error}); use threads") from error
        self.sizes = [len(frame) for frame in self._frames]
        self.nbytes = sum(self.sizes)

    def _in_band(self, buffer: pickle.PickleBuffer) -> bool:
        small = buffer.raw().nbytes < SMALL_BYTES
        if not small:
            self._frames.append(buffer.raw())
        return small

    def blocks(self) -> Iterator[Block]:
        block: Block = []
        room = BLOCK_BYTES
        for index, frame in enumerate(self._frames):
            offset = 0
            while piece := bytes(frame[offset : offset + room]):
                block.append((index, offset, piece))
                offset += len(piece)
                room -= len(piece)
                if not room:
                    yield block
                    block, room = [], BLOCK_BYTES
        if block:
            yield block


class Arrival:
    """A parcel at its destination. The frames become the arrays, so there is one copy."""

    def __init__(self, sizes: Sequence[int]) -> None:
        self._frames = [np.empty(size, np.uint8) for size in sizes]
        self._lock = Lock()
        self._value: Any = None

    def add(self, block: Block) -> None:
        if frames := self._frames:  # Else it is open, and a worker of this process is late.
            for index, offset, piece in block:
                frames[index][offset : offset + len(piece)] = np.frombuffer(piece, np.uint8)

    def open(self) -> Any:
        """The object: the same one on every call."""
        with self._lock:
            if frames := self._frames:
                self._value = pickle.loads(frames[0].data, buffers=frames[1:])
                self._frames = []
            return self._value
