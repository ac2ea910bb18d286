"""How a search calls a test or a score, whichever one it is.

A test or a score is one compiled function of `(state, x, y, given)`. Searches call it by its
address, so each search is compiled once for all of them. Uncompiled, the same search calls a Python
function, such as the oracle's.

Lifetime: a `Routine` holds bare addresses. It is valid only while its `Bound` is alive, and only in
the thread that made it, since the state includes scratch arrays. Never pickle one.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types

from distmb.jit import compiled_as, entry_point, helper, llvm
from distmb.stats.chi_square import log_p
from distmb.stats.work import FEWEST_ROWS, SCORES, SKIPPED, TESTS

UNRELIABLE = -1  # the degrees of freedom of a test that has too few rows


class TestResult(NamedTuple):
    """A chi-square statistic, and the number of rows that it rests on."""

    statistic: float
    df: int
    rows: int


class Gain(NamedTuple):
    """What a child's score gains, or minus infinity if the family cannot be scored.

    `effort` is the time that it took, in units of about one cell of a table.
    """

    value: float
    effort: int
    rows: int


class Routine(NamedTuple):
    """A function and the state that it reads, with the calling thread's counts of work."""

    function: Any
    state: Any
    work: np.ndarray


_ARGUMENTS = (types.int64, types.int64, types.int64[::1])
_RESULT = types.Tuple((types.float64, types.int64, types.int64))
_addresses: dict[Callable[..., Any], int] = {}


class Bound:
    """A function with its state: a named tuple of arrays, numbers and other named tuples.

    The function receives the state as `state[0]`, and returns a float and two integers.
    """

    def __init__(self, function: Callable[..., Any], state: Any, work: np.ndarray) -> None:
        self.state = state
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            self.routine = Routine(function, [state], work)
            return
        if function not in _addresses:
            signature = _RESULT(types.CPointer(numba.typeof(state)), *_ARGUMENTS)
            _addresses[function] = int(entry_point(function, signature).address or 0)
        self._memory = np.array(list(_words(state)), np.int64)
        self.routine = Routine(_addresses[function], self._memory.ctypes.data, work)


def _words(value: Any) -> Iterator[int]:
    """A value as compiled code lays it out. Every field is eight bytes, so none is padded."""
    if isinstance(value, np.ndarray):  # numba's `arystruct_t`, with no owner to count.
        yield from (0, 0, value.size, value.itemsize, value.ctypes.data)
        yield from (*value.shape, *value.strides)
    elif isinstance(value, tuple):
        for field in value:
            yield from _words(field)
    elif isinstance(value, float):
        yield from struct.unpack("q", struct.pack("d", value))
    elif type(value) in (int, np.int64):
        yield value
    else:
        raise TypeError(f"a routine's state cannot hold a {type(value).__name__}")


@llvm
def _call_address(typing: Any, function: Any, state: Any, x: Any, y: Any, given: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arguments = [builder.inttoptr(args[1], ir.IntType(8).as_pointer()), *args[2:]]
        shape = ir.FunctionType(context.get_value_type(_RESULT), [a.type for a in arguments])
        return builder.call(builder.inttoptr(args[0], shape.as_pointer()), arguments)

    return _RESULT(function, state, *_ARGUMENTS), generate


def call(routine: Routine, x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
    """Runs of calls that differ only in x are cheap: routines remember the last y and `given`."""
    return routine.function(routine.state, x, y, given)


compiled_as(
    call, lambda routine, x, y, given: _call_address(routine.function, routine.state, x, y, given)
)


@helper
def run_test(test: Routine, x: int, y: int, given: np.ndarray) -> TestResult:
    statistic, df, rows = call(test, x, y, given)
    test.work[SKIPPED if df == UNRELIABLE else TESTS] += 1
    if df != UNRELIABLE and rows < test.work[FEWEST_ROWS]:
        test.work[FEWEST_ROWS] = rows
    return TestResult(statistic, df, rows)


@helper
def log_p_value(test: Routine, x: int, y: int, given: np.ndarray) -> float:
    """NaN if the test would be unreliable."""
    result = run_test(test, x, y, given)
    return log_p(result.statistic, result.df)


@helper
def gain(score: Routine, x: int, child: int, parents: np.ndarray) -> Gain:
    """What the child's score gains by the further parent x."""
    score.work[SCORES] += 1
    value, effort, rows = call(score, x, child, parents)
    return Gain(value, effort, rows)
