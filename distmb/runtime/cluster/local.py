"""A LocalCluster on loopback, with worker processes of our own.

Dask's nannies start workers through multiprocessing, which runs the caller's script again in each
and changes the caller's environment. Plain subprocesses do neither, and can start up while this
process is still importing Dask.
"""

from __future__ import annotations

import logging
import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from threading import Event, Lock, Thread
from time import sleep
from typing import Any

import psutil

from distmb.runtime.errors import ClusterError
from distmb.runtime.monitor import Monitor

PROCESS_BYTES = 320 << 20
HOST = "127.0.0.1"
# Without a dashboard Dask still serves HTTP, by default on every interface.
LISTENERS: dict[str, Any] = {"host": HOST, "dashboard_address": f"{HOST}:0"}
# Dask's self-monitoring would take a few percent of the cores that the workers need.
LEAN: dict[str, Any] = {
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.gil.enabled": False,
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.work-stealing-interval": "100ms",  # Most maps are over in a second.
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Every task needs the table, so spilling frees nothing, and a pause would never end.
    "distributed.worker.memory.pause": False,
    "distributed.worker.memory.spill": False,
}
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


class WorkerProcess:
    """Waits for its orders on stdin, is replaced if it dies, and ends with the driver."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._closed = Event()
        self._process = self._launch()

    def start(self, orders: bytes) -> None:
        Thread(target=self._supervise, args=(orders,), name="distmb-worker", daemon=True).start()

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._process.kill()
        self._reap()

    def _launch(self) -> Any:
        # The same path finds the same distmb, and the modules behind the caller's own tests.
        path = os.pathsep.join(entry or os.curdir for entry in map(str, sys.path))
        return subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            env={**ONE_THREAD, **os.environ, "PYTHONPATH": path},
            # Ctrl-C is for the driver to handle, on POSIX and on Windows.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )

    def _reap(self) -> None:
        self._process.wait()
        with suppress(OSError):
            self._process.stdin.close()

    def _supervise(self, orders: bytes) -> None:
        while True:
            with suppress(OSError, ValueError):  # It is already dead, or closed.
                self._process.stdin.write(orders)
                self._process.stdin.flush()
            self._reap()
            self._closed.wait(0.5)
            with self._lock:
                if self._closed.is_set():
                    return
                self._process = self._launch()


@contextmanager
def local_cluster(workers: int, threads: int, monitor: Monitor) -> Iterator[Any]:
    if workers > (most := max(1, psutil.virtual_memory().total // PROCESS_BYTES)):
        raise ValueError(f"this machine has memory for {most} workers at most, not {workers}")
    with ExitStack() as stack:
        processes = [stack.enter_context(closing(WorkerProcess())) for _ in range(workers)]

        import dask
        from distributed import LocalCluster
        from distributed.system import MEMORY_LIMIT

        from distmb.runtime.cluster.submit import configured

        with configured(LEAN):
            cluster = LocalCluster(
                n_workers=0,
                threads_per_worker=threads,
                silence_logs=logging.CRITICAL,
                scheduler_kwargs={"dashboard": False},
                **LISTENERS,
            )
        stack.enter_context(cluster)
        options = {"nthreads": threads, "memory_limit": MEMORY_LIMIT // workers}
        for process in processes:
            stack.callback(process.close)  # Before the scheduler, which would wait for it.
            process.start(pickle.dumps((cluster.scheduler_address, options, dask.config.config)))
        _await_workers(cluster, workers, monitor)
        yield cluster


def _await_workers(cluster: Any, count: int, monitor: Monitor) -> None:
    for _ in range(100 * (seconds := 60 + count)):
        if len(cluster.scheduler.workers) >= count:
            return
        monitor.check()
        sleep(0.01)
    raise ClusterError(f"the worker processes did not start within {seconds} s; try fewer")


def _end_with(driver_pid: int) -> None:
    """Poll the driver. On Windows, a thread that waited on stdin would hang OpenBLAS's loading."""
    with suppress(psutil.NoSuchProcess):
        driver = psutil.Process(driver_pid)
        while driver.is_running() and driver.status() != psutil.STATUS_ZOMBIE:
            sleep(0.2)
    os._exit(0)


def _serve(driver_pid: int) -> None:
    Thread(target=_end_with, args=(driver_pid,), daemon=True).start()

    import asyncio
    import gc

    import dask
    from distributed import Worker

    async def work(address: str, options: dict[str, Any]) -> None:
        async with Worker(
            address, protocol=address.split(":")[0], **LISTENERS, **options
        ) as worker:
            await worker.finished()

    with suppress(EOFError):
        address, options, config = pickle.load(sys.stdin.buffer)
        dask.config.update(dask.config.config, config)
        dask.config.set(LEAN)
        logging.disable()
        gc.set_threshold(20_000)  # A full collection holds up every thread: make it rare.
        asyncio.run(work(address, options))
    os._exit(0)


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
