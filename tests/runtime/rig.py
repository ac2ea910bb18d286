"""Real processes for the cluster tests, all on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager

import psutil
from distributed import Client, LocalCluster
from toys import until

from distmb.runtime.cluster.local import local_cluster
from distmb.runtime.monitor import Monitor

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def process_cluster():
    """A client of two worker processes, which are replaced when they die."""
    with local_cluster(2, 1, Monitor()) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def threaded_cluster(workers, threads=1):
    """A cluster in this process, with Dask's own settings, whose workers talk over TCP."""
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    return LocalCluster(processes=False, n_workers=workers, threads_per_worker=threads, **options)


def pause(worker):
    """Have a worker of this process find itself short of memory."""
    worker.memory_manager.memory_pause_fraction = 1e-9
    until(lambda: worker.status.name == "paused")


def two_workers(shared_cluster):
    """The shared cluster at full strength, which every test must leave empty."""
    shared_cluster.wait_for_workers(2, timeout=60)
    yield shared_cluster
    until(lambda: is_clean(shared_cluster))


@contextmanager
def spawned(*arguments, **options):
    """A Python process that can import the toys, and gets a kill -9 at the end."""
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    with psutil.Popen([sys.executable, *arguments], env=env, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                process.kill()


@contextmanager
def added_worker(client, preload=None):
    """One more worker, started by Dask's own command."""
    old = set(client.nthreads())
    command = ["-m", "dask", "worker", client.scheduler.address, "--no-nanny", "--nthreads", "1"]
    extra = ["--preload", preload] if preload else []
    with spawned(*command, *LOOPBACK, *extra, stderr=subprocess.DEVNULL):
        [address] = until(lambda: set(client.nthreads()) - old)
        yield address
    until(lambda: address not in client.nthreads())


def is_clean(client):
    def on_worker(dask_worker):
        return len(dask_worker.data) + dask_worker.state.executing_count

    def on_scheduler(dask_scheduler):
        return len(dask_scheduler.tasks)

    held = client.run(on_worker, on_error="ignore")
    return not any(held.values()) and not client.run_on_scheduler(on_scheduler)


def listeners(process):
    connections = process.net_connections()
    return {each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN}
