"""What a cluster gains on one network: work over span, a replay on 128 threads, and traffic.

    python benchmarks/cluster.py rand20000 [span] [replay] [projection] [traffic]

The run is recorded once, on one thread. The replay makes the same maps on a real loopback cluster,
with sleeps for tasks and blank messages of the recorded sizes, so it needs few cores.
"""

import argparse
import heapq
import math
import pickle
import socket
from collections import Counter, defaultdict
from contextlib import contextmanager
from dataclasses import dataclass, field
from time import perf_counter, sleep
from typing import NamedTuple
from unittest import mock
from weakref import WeakKeyDictionary

import numpy as np
from distributed import Client
from harness import draw, show, warm_up
from scipy.optimize import brentq

import distmb
from distmb.runtime.cluster.batches import MOST_UNTRIED, TRIAL_BATCHES, TRIAL_SECONDS, make_batches
from distmb.runtime.cluster.local import local_cluster
from distmb.runtime.cluster.replicas import BRANCHING
from distmb.runtime.cluster.serialize import Pickled, dumps
from distmb.runtime.map import Shared, open_runner
from distmb.runtime.monitor import Monitor
from distmb.runtime.threads import Threads

WORKERS, THREADS = 8, 16  # of the replay
BYTES_A_SECOND = 1.25e9  # The projection assumes links of 10 Gbit/s.


# Recording


class Item(NamedTuple):
    seconds: float
    item_bytes: int
    result_bytes: int
    packing_seconds: float  # for the driver to pickle the item and unpickle its result

    @classmethod
    def of(cls, seconds, item, result):
        returned, start = dumps(result), perf_counter()
        sent = dumps(item)
        pickle.loads(returned)
        return cls(seconds, len(sent), len(returned), perf_counter() - start)


@dataclass
class Map:
    phase: str
    driver_seconds: float  # since the map before
    shared: list[int]  # places in `Recording.shared_bytes`
    argument_bytes: int
    items: list[Item] = field(default_factory=list)

    @property
    def packing_seconds(self):
        return sum(item.packing_seconds for item in self.items)


@dataclass
class Recording:
    """Reading is all before the first map, and finishing all after the last."""

    maps: list[Map] = field(default_factory=list)
    shared_bytes: list[int] = field(default_factory=list)
    reading_seconds: float = 0.0
    finishing_seconds: float = 0.0

    @property
    def driver_seconds(self):
        """The driver's own time, past reading."""
        return sum(each.driver_seconds for each in self.maps) + self.finishing_seconds

    @property
    def one_thread_seconds(self):
        """The whole run, past reading."""
        return self.driver_seconds + sum(item.seconds for m in self.maps for item in m.items)


class Recorder(Threads):
    """One thread that notes what it is given. Its own note-taking is left out of the times."""

    def __init__(self):
        super().__init__(1)
        self.recording = Recording()
        self.last_map_ended = perf_counter()
        self._places = WeakKeyDictionary()

    def run(self, work):
        driver_seconds = perf_counter() - self.last_map_ended
        shared = [self._place(arg) for arg in work.args if isinstance(arg, Shared)]
        arguments = [arg for arg in work.args if not isinstance(arg, Shared)]
        this = Map(work.phase, driver_seconds, shared, Pickled.of(arguments).nbytes)
        self.recording.maps.append(this)
        items = dict(work.entries)
        try:
            for outcomes in super().run(work):
                for position, result, seconds, error in outcomes:
                    if error is None:
                        this.items.append(Item.of(seconds, items[position], result))
                yield outcomes
        finally:
            self.last_map_ended = perf_counter()

    def _place(self, handle):
        if handle not in self._places:
            self._places[handle] = len(self.recording.shared_bytes)
            self.recording.shared_bytes.append(Pickled.of(handle.value).nbytes)
        return self._places[handle]


def record(frame):
    recorder = Recorder()
    with mock.patch("distmb.runtime.backends.Threads", return_value=recorder):
        distmb.learn(frame, threads=1)
    recording = recorder.recording
    recording.finishing_seconds = perf_counter() - recorder.last_map_ended
    recording.reading_seconds = recording.maps[0].driver_seconds
    recording.maps[0].driver_seconds = 0.0
    return recording


def show_span(recording):
    """Span is the driver's own time plus each map's longest task."""
    phases = defaultdict(Counter)
    for each in recording.maps:
        seconds = [item.seconds for item in each.items]
        phases[each.phase].update(
            {
                "maps": 1,
                "items": len(seconds),
                "work": sum(seconds),
                "longest tasks": max(seconds),
                "driver before": each.driver_seconds,
                "arguments, MB": each.argument_bytes / 1e6,
                "items, MB": sum(item.item_bytes for item in each.items) / 1e6,
                "results, MB": sum(item.result_bytes for item in each.items) / 1e6,
            }
        )
    show("Recorded, in seconds", [{"phase": name, **sums} for name, sums in phases.items()])
    reading, work = recording.reading_seconds, recording.one_thread_seconds
    span = recording.driver_seconds + sum(sums["longest tasks"] for sums in phases.values())
    rows = [
        {"part": part, "work": work + extra, "span": span + extra}
        for part, extra in [("whole run", reading), ("past reading", 0)]
    ]
    show("Work over span", [{**row, "ratio": row["work"] / row["span"]} for row in rows])


# Replaying


@contextmanager
def cluster_client(workers, threads):
    with (
        local_cluster(workers, threads, Monitor()) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def blank(nbytes):
    return np.zeros(nbytes, np.uint8)


def pretend(*arguments):
    seconds, _, result_bytes = arguments[-1]
    sleep(seconds)
    return (bytes(result_bytes),)


def replay(recording):
    """Each map's wall time. The table is sent, and the workers warmed, before the clock starts."""
    seconds = []
    with cluster_client(WORKERS, THREADS) as client, open_runner(client=client) as runner:
        table = runner.share(blank(recording.shared_bytes[0]))
        runner.map("first transfer", pretend, [(0.1, b"", 0)] * runner.width, table)
        handles = {0: table}
        for each in recording.maps:
            items = [(i.seconds, bytes(i.item_bytes), i.result_bytes) for i in each.items]
            sleep(each.driver_seconds)
            start = perf_counter()
            sleep(each.packing_seconds)  # Blank messages take none.
            for place in each.shared:
                if place not in handles:
                    handles[place] = runner.share(blank(recording.shared_bytes[place]))
            shared = [handles[place] for place in each.shared]
            runner.map(each.phase, pretend, items, *shared, blank(each.argument_bytes))
            seconds.append(perf_counter() - start)
    return seconds


def show_replay(recording, seconds):
    threads = WORKERS * THREADS
    phases = defaultdict(Counter)
    for each, measured in zip(recording.maps, seconds, strict=True):
        lengths = [item.seconds for item in each.items]
        ideal = max(*lengths, sum(lengths) / threads)
        phases[each.phase].update(
            {"maps": 1, "at best": ideal, "packing": each.packing_seconds, "measured": measured}
        )
    rows = [{"phase": name, **sums} for name, sums in phases.items()]
    show(f"Replay on {WORKERS} workers of {THREADS} threads, in seconds", rows)
    one, many = recording.one_thread_seconds, recording.driver_seconds + sum(seconds)
    total = {"one thread": one, f"{threads} threads": many, "driver": recording.driver_seconds}
    show("Past the first transfer of the table", [{**total, "speed-up": one / many}])


# Projecting


def tree_seconds(nbytes, workers):
    """The time to send an object to one worker, and from there to all."""
    levels = math.ceil(math.log(workers, 1 + BRANCHING))
    return (1 + BRANCHING * levels) * nbytes / BYTES_A_SECOND


def run_batches(batches, cores, seconds_a_batch):
    """When the last batch ends, if the scheduler starts them one at a time."""
    free_at = [0.0] * cores
    for number, batch in enumerate(batches, 1):
        start = max(free_at[0], number * seconds_a_batch)
        heapq.heapreplace(free_at, start + sum(seconds for _, seconds in batch.entries))
    return max(free_at)


def simulate_map(lengths, cores, item_seconds, seconds_a_batch):
    """A map's time, in the batches that the runner would make."""
    batches = make_batches(list(enumerate(lengths)), cores, item_seconds)
    if item_seconds or len(batches) <= MOST_UNTRIED:
        return run_batches(batches, cores, seconds_a_batch)
    trial = run_batches(batches[:TRIAL_BATCHES], cores, seconds_a_batch)
    rest = [entry for batch in batches[TRIAL_BATCHES:] for entry in batch.entries]
    batches = make_batches(rest, cores, np.mean(lengths) if trial < TRIAL_SECONDS else None)
    return max(trial, min(trial, TRIAL_SECONDS) + run_batches(batches, cores, seconds_a_batch))


def simulate(recording, cores, seconds_a_batch):
    """A run's time past the first transfer."""
    total, workers = recording.driver_seconds, max(1, cores // THREADS)
    item_seconds, sent = {}, {0}
    for each in recording.maps:
        for place in set(each.shared) - sent:
            total += tree_seconds(recording.shared_bytes[place], workers)
            sent.add(place)
        lengths = [item.seconds for item in each.items]
        total += simulate_map(lengths, cores, item_seconds.get(each.phase), seconds_a_batch)
        item_seconds[each.phase] = np.mean(lengths)
        # One worker serves the arguments to all that get a batch. The rest passes the scheduler.
        nbytes = each.argument_bytes * min(workers, len(lengths))
        nbytes += sum(item.item_bytes + item.result_bytes for item in each.items)
        total += nbytes / BYTES_A_SECOND + each.packing_seconds
    return total


def show_projection(recording, seconds):
    """Not a measurement. The model charges all the replay's overhead to the scheduler."""
    measured = recording.driver_seconds + sum(seconds)

    def misfit(seconds_a_batch):
        return simulate(recording, WORKERS * THREADS, seconds_a_batch) - measured

    seconds_a_batch = brentq(misfit, 0, 1, xtol=1e-6) if misfit(0) < 0 else 0
    rows = []
    for cores in 16, 128, 256, 512, 1024:
        projected = simulate(recording, cores, seconds_a_batch)
        rows.append(
            {
                "cores": cores,
                "first transfer": tree_seconds(recording.shared_bytes[0], cores // THREADS),
                "seconds past it": projected,
                "speed-up": recording.one_thread_seconds / projected,
            }
        )
    show(f"Projection, at the replay's {1000 * seconds_a_batch:.2f} ms a batch", rows)


# Counting bytes


def count_socket_bytes():
    """From now on, count all that this process sends and receives, Dask's own messages too."""
    counts = socket.socket.counts = Counter()

    def counting(name):
        method = getattr(socket.SocketType, name)

        def counted(self, *args):
            nbytes = method(self, *args)
            counts[name] += nbytes
            return nbytes

        return counted

    socket.socket.send = counting("send")
    socket.socket.recv_into = counting("recv_into")


def show_traffic(frame):
    """Of real runs. The scheduler is in this process, so its bytes count with the driver's."""
    rows = []
    for workers in 2, 16:
        with cluster_client(workers, 1) as client:
            client.run(count_socket_bytes)
            count_socket_bytes()
            distmb.learn(frame, client=client)
            sent = socket.socket.counts["send"]
            received = client.run(lambda: socket.socket.counts["recv_into"])
        table_bytes = 2 * frame.size
        rows.append(
            {
                "workers": workers,
                "table, MB": table_bytes / 1e6,
                "sent by scheduler and driver, MB": sent / 1e6,
                "most received by a worker, in tables": max(received.values()) / table_bytes,
            }
        )
    show("Traffic", rows)


def main():
    all_parts = ["span", "replay", "projection", "traffic"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("network", nargs="?", default="rand20000")
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(all_parts)}; all by default")
    parser.add_argument("--rows", type=int, default=5000)
    options = parser.parse_args()
    parts = set(options.parts or all_parts)
    if unknown := parts.difference(all_parts):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")

    warm_up()
    frame, _ = draw(options.network, options.rows)
    if parts - {"traffic"}:
        recording = record(frame)
        show_span(recording)
    if parts & {"replay", "projection"}:
        seconds = replay(recording)
        show_replay(recording, seconds)
    if "projection" in parts:
        show_projection(recording, seconds)
    if "traffic" in parts:
        show_traffic(frame)


if __name__ == "__main__":
    main()
