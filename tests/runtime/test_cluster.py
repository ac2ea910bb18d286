"""The runner on real processes, with toy tasks."""

import os
import socket
import subprocess
import threading
import warnings
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack

import dask
import numpy as np
import pytest
import toys
from distributed import Client
from rig import (
    added_worker,
    is_clean,
    listeners,
    pause,
    process_cluster,
    spawned,
    threaded_cluster,
    two_workers,
)
from toys import firsts, nap, pids, square, until

from distmb.data.messages import DataWarning
from distmb.runtime.cluster import backend, connect, submit
from distmb.runtime.cluster.backend import open_cluster
from distmb.runtime.errors import ClusterError
from distmb.runtime.map import OutOfTime, Runner, TaskError, open_runner
from distmb.runtime.monitor import Monitor

shared_cluster = pytest.fixture(scope="module")(process_cluster)
client = pytest.fixture(two_workers)


def test_shared_data_is_sent_once_and_keeps_its_derived_state(client):
    values = np.arange(2_000_000.0).reshape(40, -1)
    with open_runner(client=client) as runner:
        table = runner.share(toys.Table(values))
        first = runner.map("first", toys.row_sum, range(40), table)
        client.amm.run_once()
        second = runner.map("second", toys.row_sum, range(40), table)
    assert firsts(first) == firsts(second) == values.sum(axis=1).tolist()
    assert len({tuple(birth) for _, birth in first + second}) == runner.width == 2
    assert values.nbytes < runner.phases["first"]["bytes_sent"] < 1.01 * values.nbytes
    assert runner.phases["second"]["bytes_sent"] < 10_000


def test_a_shared_object_goes_when_its_handle_does(client):
    with open_runner(client=client) as runner:
        table = runner.share(toys.Table(np.ones((2, 2))))
        runner.map("p", toys.row_sum, range(2), table)
        assert not is_clean(client)
        del table
        until(lambda: is_clean(client))


def test_a_few_items_with_large_arguments_use_every_worker(client):
    with open_runner(client=client) as runner:
        assert len(pids(runner.map("p", toys.nap_on, range(2), np.ones(9999), 0.1))) == 2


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


def test_a_time_limit_reaches_a_run_nested_in_a_task(client):
    with open_runner(client=client) as runner:
        runner.map("warm", nap, range(2), 0.05)
    with open_runner(client=client, time_limit=1) as runner, pytest.raises(OutOfTime) as late:
        runner.map("p", toys.nested, [1, 10**5], False)
    assert late.value.results == [(1,), None]
    until(lambda: is_clean(client), 10)


def test_the_items_of_a_killed_worker_are_redone(client, tmp_path):
    with open_runner(client=client) as runner:
        results = runner.map("p", toys.die_at, range(200), 120, tmp_path / "died")
    assert (tmp_path / "died").exists()
    assert firsts(results) == [i * i for i in range(200)]


@pytest.fixture
def impatient(client):
    """Dask gives up on a task at the second death under it, instead of the fourth."""

    def allow(failures, dask_scheduler):
        dask_scheduler.allowed_failures = failures

    client.run_on_scheduler(allow, 1)
    yield client
    client.run_on_scheduler(allow, 3)


def test_an_item_that_kills_workers_is_named(impatient):
    with open_runner(client=impatient) as r, pytest.raises(TaskError, match=r"for 21: .* died"):
        r.map("p", toys.die_at, range(40), 21, None)


def test_workers_that_die_of_the_data_do_not_hang_the_run(impatient, monkeypatch):
    monkeypatch.setattr(submit, "_by_name", lambda _: toys.die)
    with open_runner(client=impatient) as runner, pytest.raises(ClusterError, match="dying"):
        runner.map("p", toys.row_sum, range(3), runner.share(None))


def test_a_worker_may_join_and_retire_during_a_map(client, tmp_path):
    def executed(dask_worker):
        return dask_worker.state.executed_count

    old = set(client.run(os.getpid).values())
    with open_runner(client=client) as runner, ThreadPoolExecutor() as pool:
        table = runner.share(np.ones(9999))
        results = pool.submit(runner.map, "p", toys.nap_until, range(5000), tmp_path / "m", table)
        with added_worker(client) as address:
            until(lambda: client.run(executed, workers=[address])[address] > 1)
            client.retire_workers([address])
        (tmp_path / "m").touch()
    assert firsts(results.result()) == list(range(5000))
    assert pids(results.result()) > old


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("from distmb import sources\nsources.BUILD = '0.0.1'", "has distmb 0.0.1; install distmb"),
        ("import sys\nsys.modules['distmb'] = None", "has no distmb"),
    ],
)
def test_an_unfit_worker_stops_a_new_run_and_is_left_out_of_an_old_one(
    client, change, message, tmp_path
):
    old = set(client.run(os.getpid).values())
    with (
        pytest.warns(DataWarning, match=message) as caught,
        open_runner(client=client) as runner,
        ThreadPoolExecutor() as pool,
        ExitStack() as stack,
    ):
        table = runner.share(np.ones(9999))
        results = pool.submit(runner.map, "p", toys.nap_until, range(5000), tmp_path / "m", table)
        stack.callback((tmp_path / "m").touch)
        until(lambda: any(client.processing().values()))
        address = stack.enter_context(added_worker(client, preload=change))
        with pytest.raises(ClusterError, match=f"{address} {message}"), open_runner(client=client):
            pass
        until(lambda: any(warning.category is DataWarning for warning in caught))
        (tmp_path / "m").touch()
        assert pids(results.result(60)) <= old
        assert pids(runner.map("q", toys.nap_on, range(9), np.ones(9999), 0)) <= old
        assert address in client.nthreads()


def test_an_error_outside_any_item_ends_the_run(client, monkeypatch):
    monkeypatch.setattr(submit, "_by_name", lambda _: int)
    monkeypatch.setattr(backend, "DETECTION_SECONDS", 0.1)
    with open_runner(client=client) as runner, pytest.raises(ClusterError, match="TypeError"):
        runner.map("p", square, [0])


def test_a_scheduler_with_other_code_is_refused(client, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(client, "run_on_scheduler", lambda *_: "9")
        refused = pytest.raises(ClusterError, match="the scheduler has distmb 9; install")
        with refused, open_runner(client=client):
            pass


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
    with threaded_cluster(2, 3) as cluster:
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


def test_the_batches_that_wait_on_a_paused_worker_go_to_another():
    monitor = Monitor()
    with (
        threaded_cluster(2) as cluster,
        open_runner(client=cluster, monitor=monitor, time_limit=30) as runner,
        ThreadPoolExecutor() as pool,
    ):
        results = pool.submit(runner.map, "p", nap, range(16), 0.1)
        until(lambda: monitor.progress.done)
        pause(cluster.workers[0])
        assert firsts(results.result()) == list(range(16))


def test_a_table_too_large_for_a_worker_is_refused_before_it_is_sent(small_cluster):
    next(iter(small_cluster.scheduler.workers.values())).memory_limit = 8 << 30
    untouched = np.empty(4 << 30, np.uint8)
    growing = toys.Table(None)
    growing.derived_bytes = 8 << 30
    with open_runner(client=small_cluster) as runner:
        for table in (toys.Table(untouched), growing):
            with pytest.raises(ClusterError, match=r"needs 11.79 GiB of memory on each worker"):
                runner.share(table)


def test_workers_keep_linear_algebra_to_one_thread(small_cluster):
    with Client(small_cluster, set_as_default=False) as client:
        backend_alone = open_cluster(client, Monitor())  # The runner would set the limit too.
        with backend_alone as place:
            [(threads,)] = Runner(place, Monitor()).map("p", toys.blas_threads, [0])
    assert set(threads) == {1}


def test_workers_pass_data_among_themselves_and_get_it_once():
    def received(dask_worker):
        keys = (key for entry in dask_worker.transfer_incoming_log for key in entry["keys"])
        return sum(str(key).startswith("distmb-shared") for key in keys)

    def served(dask_worker):
        return sum(entry["total"] > 10**6 for entry in dask_worker.transfer_outgoing_log)

    values = np.ones((40, 40_000))  # More than Dask takes without a warning.
    with threaded_cluster(10) as cluster, Client(cluster, set_as_default=False) as client:
        with warnings.catch_warnings(action="error"), open_runner(client=client) as runner:
            table = runner.share(toys.Table(values))
            for _ in range(2):
                runner.map("p", toys.row_sum, range(40), table)
                client.amm.run_once()
        assert runner.phases["p"]["bytes_sent"] < 1.01 * values.nbytes
        assert sorted(client.run(received).values()) == [0] + [1] * 9
        assert sum(client.run(served).values()) == 9


def test_a_large_cluster_tries_a_new_phase_before_it_sends_a_batch_a_thread(monkeypatch):
    def executed():
        return sum(worker.state.executed_count for worker in cluster.workers.values())

    monkeypatch.setattr(submit, "TRIAL_SECONDS", 60)
    with threaded_cluster(1, 300) as cluster, open_runner(client=cluster) as runner:
        assert firsts(runner.map("p", square, range(300))) == [i * i for i in range(300)]
        assert executed() < 100
        monkeypatch.setattr(submit, "TRIAL_SECONDS", 0)
        before = executed()
        assert firsts(runner.map("slow", nap, range(150), 0.3)) == list(range(150))
        assert executed() - before == 150


def test_an_adaptive_cluster_grows_from_nothing_and_shrinks_again():
    settings = {"distributed.adaptive.target-duration": "200ms"}
    with dask.config.set(settings), threaded_cluster(0) as cluster:
        cluster.adapt(minimum=0, maximum=3, interval="50ms")
        with open_runner(client=cluster) as runner:
            results = runner.map("p", toys.nap_on, range(100), runner.share(np.ones(9999)), 0.04)
        assert firsts(results) == list(range(100))
        assert max(threads for _, threads in cluster.scheduler.total_nthreads_history) == 3
        until(lambda: not cluster.scheduler.workers)


def test_a_cluster_without_workers_says_so(small_cluster):
    with dask.config.set({"distributed.scheduler.no-workers-timeout": "1s"}):
        with open_runner(client=small_cluster) as runner:
            small_cluster.scale(0)
            with pytest.raises(ClusterError, match="no workers"):
                runner.map("p", nap, range(999), 0.1)
        with (
            open_runner(client=small_cluster) as r,
            pytest.raises(ClusterError, match="no workers"),
        ):
            r.map("p", square, [0])
    with open_runner(client=small_cluster, time_limit=0.2) as runner, pytest.raises(OutOfTime):
        runner.map("p", square, [0])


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
