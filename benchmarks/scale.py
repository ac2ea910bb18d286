"""The default learner on large tables: time, memory, workers, and a projection to more cores."""

import multiprocessing
import threading
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import cache, partial

import psutil
from harness import draw, judge, main, show, timed, warm_up

import distmb

BYTES_A_SECOND = 1.25e9  # an assumed 10 Gbit/s link out of the scheduler
SECONDS_A_ROUND_TRIP = 0.05


def _watch(peak, finished):
    me = psutil.Process()
    while not finished.wait(0.2):
        for process in me, *me.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                peak[0] = max(peak[0], process.memory_info().rss)


def _learn(name, rows, options):
    warm_up()
    frame, truth = draw(name, rows)
    peak, finished = [0], threading.Event()
    threading.Thread(target=_watch, args=(peak, finished), daemon=True).start()
    net, seconds = timed(partial(distmb.learn, frame, **options), 0)
    finished.set()
    phases = net.stats.phases
    row = {
        "table": f"{name} x {rows:,}",
        "where": ", ".join(f"{key}={value}" for key, value in options.items()),
        "seconds": seconds,
        "screen": phases["screen"]["seconds"],
        "outside the phases": seconds - sum(phase["seconds"] for phase in phases.values()),
        "largest process, GB": peak[0] / 1e9,
        "F1": judge(net, truth)["f1"],
    }
    return row, phases


@cache
def measure(name, rows=5000, **options):
    """In a fresh process, which holds the table too."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_learn, name, rows, options).result()


def columns():
    show("More columns", [measure(name, threads=1)[0] for name in ("rand5000", "rand20000")])
    frame, _ = draw("rand20000")
    _, seconds = timed(partial(distmb.learn, frame, algorithm="ibn-mb", time_limit=0), 0)
    show("Of the time outside the phases", [{"reading rand20000": seconds}])


def rows():
    show("More rows", [measure("alarm", count, threads=1)[0] for count in (10**6, 10**7)])


def workers():
    places = {"threads": 2}, {"workers": 1}, {"workers": 2}
    show("Workers", [measure("rand20000", **place)[0] for place in places])


def widest():
    cases = ("rand50000", 5000), ("gauss20000", 1000)
    show("Widest", [measure(name, count, workers=2)[0] for name, count in cases])


def projection():
    """Not a measurement: a simple model on one core's task times and one worker's bytes."""
    row, phases = measure("rand20000", threads=1)
    traffic = measure("rand20000", workers=1)[1]
    results = []
    for cores in 16, 128, 1024:
        processes = cores // 16
        parts = {"driver": row["outside the phases"]}
        for name, phase in phases.items():
            # A phase is several maps, each as long as its longest task at the least.
            each = max(phase["task_seconds"] / phase["maps"] / cores, phase["longest_task"])
            parts[name] = phase["maps"] * (each + SECONDS_A_ROUND_TRIP)
        sent = sum(p["bytes_sent"] * processes + p["bytes_returned"] for p in traffic.values())
        parts["network"] = sent / BYTES_A_SECOND
        total = sum(parts.values())
        results.append(
            {"cores": cores, "seconds": total, "speed-up": row["seconds"] / total} | parts
        )
    show("Projection for rand20000, with 16 threads a worker", results)


if __name__ == "__main__":
    main(__doc__, columns, rows, workers, projection, widest)
