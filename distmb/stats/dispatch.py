"""How searches ask questions, whatever the kind of data.

Each kind has one function that answers about x, y and some given variables. A compiled search
calls it by address, so is compiled once for all kinds. Uncompiled, the same search calls a Python
function, such as the oracle's.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types

from distmb.jit import compiled_as, entry_point, helper, kernel, llvm
from distmb.stats.tail import log_p

# The questions. An answer is a value, the degrees of freedom and the rows used. The value is a
# chi-square statistic, what y's score gains by the further parent x, or a number of cells. A
# gain comes with a measure of the work it took, in units of about a cell, in place of the df.
TEST, GAIN, COUNT = range(3)
Answer = tuple[float, int, int]
UNRELIABLE = -1  # in place of the degrees of freedom

TESTS, SKIPPED, SCORES, FEWEST_ROWS = range(4)  # the slots of a tally

_QUESTION = (types.int64, types.int64, types.int64, types.int64[::1])
_ANSWER = types.Tuple((types.float64, types.int64, types.int64))
_STATE_WORDS = 512


class Data(NamedTuple):
    """An answering function, the state that it reads, and a tally of the work asked of it."""

    answer: Any
    state: Any
    tally: np.ndarray


class Pinned:
    """Keeps a named tuple of arrays alive, and at an address, for its answering function."""

    def __init__(self, answer: Callable[..., Answer], state: Any, tally: np.ndarray) -> None:
        self.state = state
        if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            self.data = Data(answer, [state], tally)
            return
        self._memory = np.empty(_STATE_WORDS, np.int64)
        address = self._memory.ctypes.data
        _store(state, address)
        if answer not in _addresses:
            signature = _ANSWER(types.CPointer(numba.typeof(state)), *_QUESTION)
            _addresses[answer] = entry_point(answer, signature).address
        self.data = Data(_addresses[answer], address, tally)


_addresses: dict[Callable[..., Answer], Any] = {}


@llvm
def _write(typing: Any, value: Any, address: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        pointer = builder.inttoptr(args[1], context.get_data_type(value).as_pointer())
        context.pack_value(builder, value, args[0], pointer)
        return context.get_dummy_value()

    return types.none(value, address), generate


@kernel
def _store(state: Any, address: int) -> None:
    _write(state, address)


@llvm
def _call(typing: Any, answer: Any, state: Any, question: Any, x: Any, y: Any, given: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arguments = [builder.inttoptr(args[1], ir.IntType(8).as_pointer()), *args[2:]]
        function = ir.FunctionType(context.get_value_type(_ANSWER), [a.type for a in arguments])
        return builder.call(builder.inttoptr(args[0], function.as_pointer()), arguments)

    return _ANSWER(answer, state, *_QUESTION), generate


def ask(data: Data, question: int, x: int, y: int, given: np.ndarray) -> Answer:
    """Runs of questions that differ only in x are cheap."""
    return data.answer(data.state, question, x, y, given)


compiled_as(
    ask,
    lambda data, question, x, y, given: _call(data.answer, data.state, question, x, y, given),
)


@helper
def measure(data: Data, x: int, y: int, given: np.ndarray) -> Answer:
    statistic, df, rows = ask(data, TEST, x, y, given)
    tally = data.tally
    tally[SKIPPED if df < 0 else TESTS] += 1
    if df >= 0 and rows < tally[FEWEST_ROWS]:
        tally[FEWEST_ROWS] = rows
    return statistic, df, rows


@helper
def test(data: Data, x: int, y: int, given: np.ndarray) -> tuple[float, float]:
    """The log p-value, which is NaN if the test would be unreliable, and the statistic."""
    statistic, df, _ = measure(data, x, y, given)
    return log_p(statistic, df), statistic


@helper
def gain(data: Data, x: int, child: int, parents: np.ndarray) -> Answer:
    """What the child's score gains by the further parent x."""
    data.tally[SCORES] += 1
    gained, df, rows = ask(data, GAIN, x, child, parents)
    return (-np.inf if df < 0 else gained), df, rows
