"""The default learner on large tables: time, memory, workers. For more cores, see cluster.py."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, partial
from tempfile import TemporaryDirectory

import psutil
from harness import draw, judge, main, show, timed, warm_up

import distmb
from distmb.runtime.cluster.local import LISTENERS


@contextmanager
def peak_memory():
    """The most that this process, and that any one of its children, has held: in GB."""
    peaks, finished, me = (
        {"driver, GB": 0.0, "worker, GB": 0.0},
        threading.Event(),
        psutil.Process(),
    )

    def watch():
        while not finished.wait(0.1):
            for process in me, *me.children(recursive=True):
                who = "driver, GB" if process is me else "worker, GB"
                with suppress(psutil.NoSuchProcess):
                    peaks[who] = max(peaks[who], process.memory_info().rss / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peaks
    finally:
        finished.set()


def in_fresh_process(function, *args):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def _learn(name, rows, options):
    warm_up()
    frame, truth = draw(name, rows)
    with peak_memory() as peaks:
        net, seconds = timed(partial(distmb.learn, frame, **options), 0)
    phases = net.stats.phases
    return {
        "table": f"{name} x {rows:,}",
        "where": ", ".join(f"{key}={value}" for key, value in options.items()),
        "seconds": seconds,
        "screen": phases["screen"]["seconds"],
        "outside the phases": seconds - sum(phase["seconds"] for phase in phases.values()),
        **peaks,
        "F1": judge(net, truth)["f1"],
    }


@cache
def measure(name, rows=5000, **options):
    """In a fresh process, which holds the table too."""
    return in_fresh_process(_learn, name, rows, options)


def columns():
    show("More columns", [measure(name, threads=1) for name in ("rand5000", "rand20000")])
    frame, _ = draw("rand20000")
    _, seconds = timed(partial(distmb.learn, frame, algorithm="ibn-mb", time_limit=0), 0)
    show("Of the time outside the phases", [{"reading rand20000": seconds}])


def rows():
    show("More rows", [measure("alarm", count, threads=1) for count in (10**6, 10**7)])


def workers():
    places = {"threads": 2}, {"workers": 1}, {"workers": 2}
    cases = ("rand20000", 5000), ("curved2000", 2000)
    show("Workers", [measure(*case, **place) for case in cases for place in places])


def widest():
    cases = ("rand50000", 5000), ("gauss20000", 1000)
    show("Widest", [measure(name, count, workers=2) for name, count in cases])


def _store(name, rows, path):
    frame, truth = draw(name, rows)
    frame.to_parquet(path)
    return truth.copy()


def _learn_stored(path, memory_limit):
    with peak_memory() as peaks, ExitStack() as stack:
        place = {"workers": 2}
        if memory_limit:  # Dask's own workers, which it pauses or kills near their limit.
            from distributed import LocalCluster

            options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": memory_limit}
            place = {"client": stack.enter_context(LocalCluster(**options, **LISTENERS))}
        net, seconds = timed(partial(distmb.learn, path, **place), 0)
    reading, screen = (net.stats.phases[name]["seconds"] for name in ("table", "screen"))
    return net, {"seconds": seconds, "reading": reading, "screen": screen, **peaks}


def from_parquet(name, rows, memory_limit=None):
    with TemporaryDirectory() as folder:
        path = f"{folder}/table.parquet"
        truth = in_fresh_process(_store, name, rows, path)
        net, figures = in_fresh_process(_learn_stored, path, memory_limit)
    row = {"table": f"{name} x {rows:,}", "encoded, GB": 2 * len(truth) * rows / 1e9}
    return row | {"limit": memory_limit} | figures | {"F1": judge(net, truth)["f1"]}


def parquet():
    show("From Parquet, on two workers", [from_parquet("rand100000", 5000)])


def disk():
    show("Larger than a worker's memory limit", [from_parquet("rand2000", 250_000, "800MB")])


if __name__ == "__main__":
    main(__doc__, columns, rows, workers, widest, parquet, disk)
