"""A program that ends while another thread is in a kernel: busy.py ENDING KERNEL_SECONDS."""

import ctypes
import signal
import sys
import threading
import time
from contextlib import suppress

import numba
import numpy as np

from distmb.front import cli
from distmb.runtime.map import OutOfTime, open_runner

SIZE = 5_000_000
local, begun = threading.local(), threading.Event()


@numba.njit("void(float64[::1], int64[::1])", nogil=True)
def spin(scratch, stop):
    while not stop[0]:
        scratch[:] = stop[0]
        stop[1] += 1


def task(ending, stop, _):
    if threading.current_thread() is threading.main_thread():
        begun.wait()
        print("busy", flush=True)
        time.sleep(0.5 if ending == "time limit" else 60)
    else:
        # As with real scratch arrays, the thread owns the memory and the kernel has its address.
        local.scratch = np.zeros(SIZE)
        borrowed = (ctypes.c_double * SIZE).from_address(local.scratch.ctypes.data)
        begun.set()
        spin(np.ctypeslib.as_array(borrowed), stop)
    return ()


def work(ending, seconds):
    stop = np.zeros(2, np.int64)
    timer = threading.Timer(seconds, stop.fill, [1])
    timer.daemon = True
    with open_runner(threads=1):  # Load what a runner needs, before the clocks start.
        timer.start()
    limit = 0.4 if ending == "time limit" else None
    with suppress(OutOfTime), open_runner(threads=2, time_limit=limit) as runner:
        runner.map("p", task, range(3), ending, stop)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)
    ending, seconds = sys.argv[1], float(sys.argv[2])
    if ending == "command":
        cli.app = lambda *_, **__: work(ending, seconds)
        cli.main()
    else:
        work(ending, seconds)
