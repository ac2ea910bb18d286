"""Whole searches on real processes: whatever goes wrong, the graph is the undisturbed one."""

import os
import signal
import subprocess
from concurrent.futures import CancelledError
from contextlib import ExitStack

import pytest
from distributed import Client
from pandas import read_parquet
from pandas.testing import assert_frame_equal
from rig import LOOPBACK, added_worker, process_cluster, spawned, two_workers
from toys import slow_test, until

import distmb
from distmb.model.example import qoe_model
from distmb.runtime.errors import ClusterError
from distmb.runtime.monitor import Monitor

shared_cluster = pytest.fixture(scope="module")(process_cluster)
client = pytest.fixture(two_workers)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    """Four networks side by side, so that each phase has several tasks."""
    parts = [qoe_model().sample(2000, seed=seed).add_suffix(f" {seed}") for seed in range(4)]
    path = tmp_path_factory.mktemp("recovery") / "table.parquet"
    parts[0].join(parts[1:]).to_parquet(path)
    return path


@pytest.fixture(scope="module")
def undisturbed(table):
    return distmb.learn(table, threads=1)


class Meddler(Monitor):
    """Calls `act(phase)` as each phase first begins."""

    def __init__(self, act):
        super().__init__()
        self.act = act

    def advance(self, phase, done=0, total=0):
        if phase not in self.progress.phases:
            self.act(phase)
        super().advance(phase, done, total)


def assert_same(network, undisturbed):
    assert_frame_equal(network.edges, undisturbed.edges, check_exact=True)
    assert network.stats.tests == undisturbed.stats.tests


def tasks(network):
    return sum(figures["tasks"] for figures in network.stats.phases.values())


def test_a_worker_is_killed_in_each_phase(client, table, undisturbed):
    killed = {}

    def living():
        addresses = list(client.nthreads())
        return [address for address in addresses if address not in killed.values()]

    def kill(phase):
        killed[phase] = victim = until(living)[0]
        os.kill(client.run(os.getpid, workers=[victim])[victim], signal.SIGKILL)

    assert_same(distmb.learn(table, client=client, monitor=Meddler(kill)), undisturbed)
    assert list(killed) == ["table", *undisturbed.stats.phases]
    until(lambda: len(living()) == 2)


def test_a_worker_added_midway_takes_over_from_the_first_ones(client, table, undisturbed):
    def swap(phase):
        if phase == list(undisturbed.stats.phases)[1]:
            old = client.run(os.getpid).values()
            added.append(stack.enter_context(added_worker(client)))
            for pid in old:
                os.kill(pid, signal.SIGKILL)

    added = []
    with ExitStack() as stack:
        frame = read_parquet(table)  # which the scheduler must then restore
        assert_same(distmb.learn(frame, client=client, monitor=Meddler(swap)), undisturbed)
        done = client.run(lambda dask_worker: dask_worker.state.executed_count, workers=added)
    assert done[added[0]] > 0


def test_two_jobs_share_a_cluster_and_a_third_is_cancelled(client, table, undisturbed):
    other = qoe_model().sample(3000, seed=9)
    endless = distmb.submit(table, client=client, test=slow_test)
    jobs = [distmb.submit(data, client=client) for data in (table, other)]
    until(lambda: endless.progress().done)
    assert endless.cancel()
    with pytest.raises(CancelledError):
        endless.result()
    assert_same(jobs[0].result(120), undisturbed)
    assert_same(jobs[1].result(120), distmb.learn(other, threads=1))


def test_a_killed_driver_goes_on_from_its_checkpoint(client, table, undisturbed, tmp_path):
    code = """if True:
        import os, sys, distmb
        from distmb.runtime.monitor import Monitor

        class Doomed(Monitor):
            def check(self):
                if len(self.progress.phases) == 3:
                    os.kill(os.getpid(), 9)

        distmb.learn(sys.argv[1], client=sys.argv[2], checkpoint=sys.argv[3], monitor=Doomed())
    """
    with spawned("-c", code, table, client.scheduler.address, tmp_path) as driver:
        assert driver.wait(120) == -signal.SIGKILL
    resumed = distmb.learn(table, threads=2, checkpoint=tmp_path)
    assert_same(resumed, undisturbed)
    assert 0 < tasks(resumed) < tasks(undisturbed)
    with pytest.raises(ValueError, match=r"another run \(seed was 0, is now 1\)"):
        distmb.learn(table, checkpoint=tmp_path, seed=1)


def test_a_killed_scheduler_is_reported_and_the_run_goes_on(client, table, undisturbed, tmp_path):
    def kill(phase):
        if phase == list(undisturbed.stats.phases)[2]:
            scheduler.kill()

    contact, folder = tmp_path / "scheduler.json", tmp_path / "checkpoint"
    command = ["-m", "dask", "scheduler", "--port", "0", "--scheduler-file", contact, *LOOPBACK]
    with ExitStack() as stack:
        scheduler = stack.enter_context(spawned(*command, stderr=subprocess.DEVNULL))
        with Client(scheduler_file=contact, set_as_default=False) as doomed:
            address = doomed.scheduler.address
        worker = ["-m", "dask", "worker", address, "--no-nanny", *LOOPBACK]
        stack.enter_context(spawned(*worker, stderr=subprocess.DEVNULL))
        with pytest.raises(ClusterError, match="connection to the scheduler was lost"):
            distmb.learn(table, client=address, checkpoint=folder, monitor=Meddler(kill))
    resumed = distmb.learn(table, client=client, checkpoint=folder)
    assert_same(resumed, undisturbed)
    assert 0 < tasks(resumed) < tasks(undisturbed)
