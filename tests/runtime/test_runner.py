import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import CancelledError, ThreadPoolExecutor
from pathlib import Path

import pytest
from toys import blas_threads, fail_at, firsts, nap, nested, square, until

from distmb.runtime import bars, threads
from distmb.runtime.map import OutOfTime, TaskError, open_runner, serial
from distmb.runtime.monitor import Monitor

HERE = Path(__file__).parent


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize("count", [0, 1, 500])
def test_results_come_in_order(width, count):
    with open_runner(threads=width) as runner:
        assert firsts(runner.map("p", square, range(count))) == [i * i for i in range(count)]
        assert (runner.width, runner.phases["p"]["tasks"]) == (width, count)


def test_threads_work_at_once_on_the_shared_object_and_then_end():
    def meet(barrier, item):
        barrier.wait(30)
        used.add(threading.current_thread())
        return ()

    used = set()
    with open_runner(threads=3) as runner:
        barrier = runner.share(threading.Barrier(3))
        runner.map("one", meet, range(3), barrier)
        runner.map("two", meet, range(3), barrier)
    assert len(used) == 3
    until(lambda: sum(thread.is_alive() for thread in used) == 1)


def test_serial_runs_inline():
    assert serial().map("p", lambda _: (threading.get_ident(),), [0]) == [(threading.get_ident(),)]


def test_default_width_keeps_to_the_quota(monkeypatch):
    monkeypatch.setattr(threads, "_quota", lambda: 0.5)
    with open_runner() as runner:
        assert runner.width == 1


@pytest.mark.parametrize("width", [1, 2])
def test_failure_names_the_item_and_the_cause(width):
    with open_runner(threads=width) as runner:
        with pytest.raises(TaskError, match=r"^search failed for v7: KeyError: 'k'$") as caught:
            runner.map("search", fail_at, range(20), 7, KeyError("k"), label="v{}".format)
        assert isinstance(caught.value.__cause__, KeyError)
        with pytest.raises(TaskError, match=r"^mine$"):
            runner.map("search", fail_at, range(20), 7, TaskError("mine"))


def test_time_limit_keeps_what_was_finished():
    with open_runner(threads=2, time_limit=0.5) as runner:
        with pytest.raises(OutOfTime) as late:
            runner.map("p", nap, range(1000), 0.01)
        with pytest.raises(OutOfTime) as later:
            runner.map("q", square, range(2))
    finished = {at: arrays[0][0] for at, arrays in enumerate(late.value.results) if arrays}
    assert 0 < len(finished) < len(late.value.results) == 1000
    assert list(finished) == list(finished.values())
    assert later.value.results == [None, None]


def task_threads():
    return [thread for thread in threading.enumerate() if thread.name == "distmb-task"]


@pytest.mark.parametrize("opens_runner", [False, True])
@pytest.mark.parametrize("width", [1, 3])
def test_a_time_limit_ends_the_runs_nested_in_tasks_and_leaves_them_unfinished(width, opens_runner):
    with open_runner(threads=width, time_limit=0.3) as runner:
        with pytest.raises(OutOfTime) as late:
            runner.map("p", nested, [1, 10**5, 10**5], opens_runner)
        assert firsts(serial().map("outside a task", square, [3])) == [9]
    assert late.value.results == [(1,), None, None]
    until(lambda: not task_threads(), 10)


def test_a_cancel_or_a_failure_ends_the_runs_nested_in_tasks():
    def fail_or_nest(item):
        if threading.current_thread() is threading.main_thread():
            time.sleep(0.05)
            raise KeyError
        return nested(False, 10**5)

    monitor = Monitor()
    with open_runner(threads=2, monitor=monitor) as runner:
        with pytest.raises(TaskError):
            runner.map("p", fail_or_nest, range(2))
        threading.Timer(0.05, setattr, (monitor, "cancelled", True)).start()
        with pytest.raises(CancelledError):
            runner.map("p", nested, [10**5] * 2, False)
    until(lambda: not task_threads(), 10)


def test_linear_algebra_keeps_to_one_thread_until_the_last_runner_closes():
    with open_runner(threads=1):
        assert set(blas_threads()[0]) == {1}
    before = blas_threads()[0].tolist()
    first, second = open_runner(threads=1), open_runner(threads=1)
    with ThreadPoolExecutor(1) as other_thread:
        first.__enter__()
        runner = other_thread.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        [(during,)] = other_thread.submit(runner.map, "p", blas_threads, [0]).result()
        other_thread.submit(second.__exit__, None, None, None).result()
    assert set(during) == {1}
    assert blas_threads()[0].tolist() == before


def test_phases_and_progress_add_up_over_maps():
    monitor = Monitor()
    with open_runner(threads=1, monitor=monitor) as runner:
        for phase in "aba":
            runner.map(phase, nap, range(2), 0.01)
    figures = runner.phases["a"]
    assert 0.01 <= figures["longest_task"] < figures["task_seconds"] <= figures["seconds"]
    assert (figures["tasks"], figures["bytes_returned"], figures["bytes_sent"]) == (4, 64, 0)
    assert monitor.progress.phases == {"a": (4, 4), "b": (2, 2)}


def test_cancelling_stops_a_map():
    monitor = Monitor()
    threading.Timer(0.05, setattr, (monitor, "cancelled", True)).start()
    with open_runner(threads=2, monitor=monitor) as runner, pytest.raises(CancelledError):
        runner.map("p", nap, range(10_000), 0.01)
    assert monitor.progress.done < 10_000


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": 0}, "threads must be a whole number"),
        ({"threads": 1.5}, "threads must be a whole number"),
        ({"workers": -1}, "workers must be a whole number"),
        ({"workers": 2, "client": "tcp://127.0.0.1:1"}, "not both"),
        ({"workers": 10**7}, "has memory for .* workers at most"),
        ({"checkpoint": True}, "checkpoint must be the path of a folder"),
        ({"time_limit": "1m"}, "time_limit must be a number"),
        ({"time_limit": float("nan")}, "time_limit must be a number"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message), open_runner(**options):
        pass


def script(body):
    head = "import sys, toys; from distmb.runtime.map import open_runner\n"
    return [sys.executable, "-c", head + body]


def test_short_work_is_silent_and_imports_neither_dask_nor_rich():
    body = (
        "with open_runner(progress=True) as r: r.map('p', toys.square, range(9))\n"
        "print(*sorted({'dask', 'distributed', 'rich'} & set(sys.modules)), end='')"
    )
    done = subprocess.run(script(body), cwd=HERE, capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"", b"")


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_terminal_gets_a_bar_on_stderr_and_ctrl_c_stops_the_run():
    screen, terminal = os.openpty()
    body = "with open_runner(threads=2) as r: r.map('[b]screen', toys.nap, range(9999), 0.1)"
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(
        script(body), cwd=HERE, env=env, stdout=subprocess.PIPE, stderr=terminal
    ) as process:
        os.close(terminal)
        shown = b""
        while b"/9999" not in shown:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        assert process.communicate(timeout=30)[0] == b""
    os.close(screen)
    assert b"[b]screen" in shown


@pytest.mark.parametrize(("progress", "shown"), [(True, True), (None, False), (False, False)])
def test_a_log_gets_lines_only_when_asked(progress, shown, monkeypatch, capsys):
    monkeypatch.setattr(bars, "DELAY", 0)
    with open_runner(threads=1, progress=progress) as runner:
        runner.map("screen", square, range(3))
        time.sleep(0.05)
    assert ("distmb: screen: 3 of 3\n" in capsys.readouterr().err) == shown
