"""Small tasks that worker processes can import, and tools to watch them."""

import os
import signal
import time
from contextlib import nullcontext

import numpy as np
from threadpoolctl import threadpool_info

from distmb.runtime.map import open_runner, serial


def square(item):
    return np.array([item * item]), np.array([f"é{item}"])


def nap(seconds, item):
    time.sleep(seconds)
    return np.array([item]), np.array([os.getpid()])


def nap_on(_, seconds, item):
    return nap(seconds, item)


def nap_until(marker, _, item):
    """Keeps a map going for as long as a test needs."""
    return nap(0 if marker.exists() else 0.02, item)


def fail_at(bad, error, item):
    if item == bad:
        raise error
    return square(item)


def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)


def fail_oddly(item):
    class Odd(Exception):
        def __reduce__(self):
            raise TypeError("not picklable")

    raise Odd("strange")


def die_at(bad, marker, item):
    """Kill this process at one item: every time, or only until `marker` exists."""
    if item == bad and not (marker and marker.exists()):
        if marker:
            marker.touch()
        die()
    return square(item)


def slow_test(frame, x, y, given):
    """Finds every pair dependent, so that a search goes on and on."""
    time.sleep(0.005)
    return 0.0


def nested(opens_runner, count):
    """Like a bootstrap replicate or a fold: a run in one task, which makes do if time runs out."""
    with open_runner(threads=2) if opens_runner else nullcontext(serial()) as runner:
        try:
            return (np.array([len(runner.map("inner", nap, range(count), 0.01))]),)
        except Exception:
            return (np.array([-1]),)


def blas_threads(_=None):
    return (np.array([p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas"]),)


class NeedsAbsentModule:
    def __reduce__(self):
        return __import__, ("absent",)


class Table:
    """Derives state on first use, as the learners' shared objects do."""

    def __init__(self, values):
        self.values = values
        self.birth = None


def row_sum(table, item):
    table.birth = table.birth or time.monotonic_ns()
    time.sleep(0.01)
    return np.array([table.values[item].sum()]), np.array([os.getpid(), table.birth])


def is_ready(array):
    return array.flags.aligned and array.flags.c_contiguous and array.flags.writeable


def awkward(array):
    array = np.asfortranarray(array)
    array.flags.writeable = False
    return array


def inspect_arrays(table, argument, item):
    return np.array([is_ready(a) for a in (table.values, argument, item)]), awkward(item)


def firsts(results):
    return [arrays[0][0] for arrays in results]


def pids(results):
    return {int(arrays[1][0]) for arrays in results}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value
