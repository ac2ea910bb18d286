"""The runner on real processes, with toy tasks."""

import os
import socket
import subprocess
import threading
from concurrent.futures import CancelledError, ThreadPoolExecutor

import dask
import numpy as np
import pytest
import toys
from distributed import Client, LocalCluster
from rig import added_worker, is_clean, listeners, process_cluster, spawned, two_workers
from toys import firsts, nap, pids, square, until

from distmb.data.messages import DataWarning
from distmb.runtime.cluster import backlog, connect, remote
from distmb.runtime.errors import ClusterError
from distmb.runtime.map import OutOfTime, TaskError, open_runner
from distmb.runtime.monitor import Monitor

shared_cluster = pytest.fixture(scope="module")(process_cluster)
client = pytest.fixture(two_workers)


def test_shared_data_is_sent_once_and_keeps_its_derived_state(client):
    values = np.arange(2_000_000).reshape(40, -1)
    with open_runner(client=client) as runner:
        table = runner.share(toys.Table(values))
        first = runner.map("first", toys.row_sum, range(40), table)
        client.amm.run_once()
        second = runner.map("second", toys.row_sum, range(40), table)
    assert firsts(first) == firsts(second) == values.sum(axis=1).tolist()
    assert len({tuple(birth) for _, birth in first + second}) == runner.width == 2
    assert values.nbytes < runner.phases["first"]["bytes_sent"] < 1.01 * values.nbytes
    assert runner.phases["second"]["bytes_sent"] < 10_000


def test_arrays_arrive_ready_for_numba(client):
    large, small = toys.awkward(np.ones((300, 300))), toys.awkward(np.ones((3, 3)))
    with open_runner(client=client.scheduler.address) as runner:
        table = runner.share(toys.Table(large))
        [(ready, returned)] = runner.map("p", toys.inspect_arrays, [small], table, large)
    assert ready.all()
    assert toys.is_ready(returned)


def test_failure_names_the_item_and_the_cause(client):
    with open_runner(client=client) as runner:
        with pytest.raises(TaskError, match=r"^p failed for v7: KeyError: 'k'$") as caught:
            runner.map("p", toys.fail_at, range(99), 7, KeyError("k"), label="v{}".format)
        assert "in fail_at" in caught.value.__cause__.__notes__[0]
        with pytest.raises(TaskError, match=r"^mine"):
            runner.map("p", toys.fail_at, range(99), 7, TaskError("mine"))
        with pytest.raises(TaskError, match="Odd: strange"):
            runner.map("p", toys.fail_oddly, range(2))
        with pytest.raises(TaskError, match="ModuleNotFoundError: No module named 'absent'"):
            runner.map("p", toys.row_sum, range(2), runner.share(toys.NeedsAbsentModule()))
        with pytest.raises(ValueError, match="cannot send the job to workers"):
            runner.share(threading.Lock())
        assert firsts(runner.map("p", square, range(3))) == [0, 1, 4]


def test_abandoned_maps_leave_the_client_able_to_gather(client):
    for _ in range(15):
        with open_runner(client=client) as runner, pytest.raises(TaskError):
            runner.map("p", toys.fail_at, range(99), 7, KeyError("k"))
        assert client.submit(abs, -1, pure=False).result() == 1


def test_a_time_limit_or_a_cancellation_stops_the_workers(client):
    with open_runner(client=client, time_limit=0.5) as runner, pytest.raises(OutOfTime):
        runner.map("p", nap, range(9999), 0.05)
    monitor = Monitor()
    threading.Timer(0.3, setattr, (monitor, "cancelled", True)).start()
    with pytest.raises(CancelledError), open_runner(client=client, monitor=monitor) as runner:
        runner.map("p", nap, range(9999), 0.05)


def test_the_items_of_a_killed_worker_are_redone(client, tmp_path):
    with open_runner(client=client) as runner:
        results = runner.map("p", toys.die_at, range(200), 120, tmp_path / "died")
    assert (tmp_path / "died").exists()
    assert firsts(results) == [i * i for i in range(200)]


def test_an_item_that_kills_workers_is_named(client, monkeypatch):
    monkeypatch.setattr(backlog, "MOST_LOSSES", 3)
    with open_runner(client=client) as runner, pytest.raises(TaskError, match=r"for 21: .* died"):
        runner.map("p", toys.die_at, range(40), 21, None)


def test_a_worker_may_join_and_retire_during_a_map(client):
    monitor = Monitor()
    old = set(client.run(os.getpid).values())
    with open_runner(client=client, monitor=monitor) as runner, added_worker(client) as address:
        until(lambda: runner.width == 3)
        with ThreadPoolExecutor() as pool:
            results = pool.submit(runner.map, "p", nap, range(60), 0.05)
            until(lambda: monitor.progress.done > 20)
            client.retire_workers([address])
    assert firsts(results.result()) == list(range(60))
    assert pids(results.result()) > old


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("import distmb\ndistmb.__version__ = '0.0.1'", "has distmb 0.0.1; install distmb"),
        ("import sys\nsys.modules['distmb'] = None", "has no distmb; install distmb"),
    ],
)
def test_an_unfit_worker_stops_a_new_run_and_is_left_out_of_an_old_one(client, change, message):
    old = set(client.run(os.getpid).values())
    with (
        pytest.warns(DataWarning, match=message) as caught,
        open_runner(client=client) as runner,
        added_worker(client, preload=change) as address,
    ):
        with pytest.raises(ClusterError, match=f"{address} {message}"), open_runner(client=client):
            pass
        until(lambda: any(warning.category is DataWarning for warning in caught))
        assert pids(runner.map("p", nap, range(20), 0.01)) <= old


def test_a_driver_killed_midway_leaves_nothing_on_the_workers(client):
    code = (
        "import sys, toys; from distmb.runtime.map import open_runner\n"
        "with open_runner(client=sys.argv[1]) as r: r.map('p', toys.nap, range(9999), 0.1)"
    )
    with spawned("-c", code, client.scheduler.address):
        until(lambda: any(client.processing().values()))
    until(lambda: is_clean(client))


@pytest.fixture
def small_cluster():
    options = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(processes=False, n_workers=2, threads_per_worker=3, **options) as cluster:
        yield cluster


def test_the_active_client_is_used_and_left_open(small_cluster):
    with Client(small_cluster) as client:
        with open_runner() as runner:
            assert firsts(runner.map("p", square, range(50))) == [i * i for i in range(50)]
        assert runner.width == 6
        assert runner.phases["p"]["bytes_sent"] > 0
        with open_runner(threads=1) as runner:
            assert runner.width == 1
        assert client.submit(abs, -1).result() == 1
    with pytest.raises(ClusterError, match="client is closed"), open_runner(client=client):
        pass


def test_a_table_too_large_for_a_worker_is_refused_before_it_is_sent(small_cluster):
    small_cluster.workers[0].memory_manager.memory_limit = 8 << 30
    untouched = np.empty(4 << 30, np.uint8)
    growing = toys.Table(None)
    growing.derived_bytes = 8 << 30
    with open_runner(client=small_cluster) as runner:
        for table in (toys.Table(untouched), growing):
            with pytest.raises(ClusterError, match=r"needs 10.31 GiB of memory on each worker"):
                runner.share(table)


def test_workers_that_never_take_the_data_do_not_hang_the_run(small_cluster, monkeypatch):
    monkeypatch.setattr(remote, "receive", toys.refuse)
    with open_runner(client=small_cluster) as runner, pytest.raises(ClusterError, match="dying"):
        runner.map("p", square, range(3))


def test_a_cluster_without_workers_says_so(small_cluster):
    with dask.config.set({"distributed.scheduler.no-workers-timeout": "1s"}):
        with open_runner(client=small_cluster) as runner:
            small_cluster.scale(0)
            with pytest.raises(ClusterError, match="no workers"):
                runner.map("p", nap, range(999), 0.1)
        with pytest.raises(ClusterError, match="no workers"), open_runner(client=small_cluster):
            pass


def test_an_unreachable_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(connect, "CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{ours.getsockname()[1]}"
        for wrong in (address, f"http://{address}", "127.0.0.1:port"):
            with pytest.raises(ClusterError, match=f"at {wrong} "), open_runner(client=wrong):
                pass
        ours.listen()  # Something that accepts, but is no scheduler.
        with pytest.raises(ClusterError, match="cannot reach"), open_runner(client=address):
            pass


@pytest.mark.parametrize("wrong", ["", 8786, True])
def test_a_client_of_the_wrong_kind_is_refused(wrong):
    with pytest.raises(ValueError, match="client must be"), open_runner(client=wrong):
        pass


def test_own_workers_need_no_main_guard_and_stay_on_loopback(tmp_path):
    (tmp_path / "script.py").write_text(
        "import os, sys; from distmb.runtime.map import open_runner\n"
        "before = dict(os.environ)\n"
        "def double(item): return (2 * item,)\n"
        "with open_runner(workers=1, threads=2) as r:\n"
        "    print(r.width, r.map('p', double, [4]), before == os.environ, flush=True)\n"
        "    sys.stdin.read()\n"
    )
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with spawned(tmp_path / "script.py", **pipes) as driver:
        assert driver.stdout.readline() == b"2 [(8,)] True\n"
        [worker] = driver.children()
        assert listeners(driver) == listeners(worker) == {"127.0.0.1"}
        driver.kill()
        assert driver.communicate(timeout=60) == (b"", b"")  # Open until the worker ends too.
