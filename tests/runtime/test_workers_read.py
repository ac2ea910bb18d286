"""Workers read Parquet and Dask DataFrames themselves, and the graph is the same."""

import os
import signal
import threading
import warnings
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import dask.dataframe as dd
import numpy as np
import pandas as pd
import psutil
import pytest
import rig
from distributed import Client
from toys import until

import distmb
from distmb.data import storage
from distmb.data.messages import DataWarning
from distmb.front import on_workers
from distmb.front.cli import main
from distmb.model.example import qoe_model
from distmb.runtime.cluster import remote
from distmb.runtime.monitor import Monitor

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")

shared_cluster = pytest.fixture(scope="module")(rig.process_cluster)
client = pytest.fixture(rig.two_workers)


def levels(rows=1500):
    # Parquet keeps no categories of numbers.
    return qoe_model().sample(rows, seed=1).astype({"QoE": int})


def chain(rows=600):
    noise = np.random.default_rng(0).normal(size=(rows, 6))
    return pd.DataFrame(noise.cumsum(axis=1), columns=list("abcdef"))


def untidy():
    """With blanks, a floor, a copy, a total, a constant and text."""
    frame = chain()
    return frame.assign(
        copy=2 * frame.a,
        total=frame.b + frame.d,
        one=1,
        word=np.where(frame.c > 0, "up", "down"),
        e=frame.e.clip(-1),
        f=frame.f.mask(frame.index % 7 == 0),
    )


def genes():
    rng = np.random.default_rng(0)
    return pd.DataFrame(rng.poisson(rng.lognormal(4, 0.5, (300, 1)), (300, 12))).add_prefix("g")


def grouped():
    frame, rng = chain(), np.random.default_rng(1)
    group = frame.index // 10
    return frame.assign(unit=group, size=rng.normal(size=60)[group])


def long():
    frame = chain(20_000).iloc[:, :3]
    return frame.assign(curved=frame.c**2 + np.random.default_rng(1).normal(size=len(frame)))


def learned(source, **options):
    """The edges, the columns and the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", DataWarning)
        network = distmb.learn(source, **options)
    remarks = [str(each.message) for each in caught if each.category is DataWarning]
    return network.edges.to_csv(), network.columns, remarks


@pytest.fixture
def stored(tmp_path):
    def store(frame):
        frame.to_parquet(tmp_path / "table.parquet")
        return tmp_path / "table.parquet"

    return store


@contextmanager
def unread_here():
    """Fails the test if this process, the driver, reads a table."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("distmb.data.encode.open_batches", lambda *_, **__: pytest.fail("read"))
        yield


KNOWLEDGE = distmb.Knowledge(required=[("a", "f")], forbidden=[("c", "d"), ("d", "c")])


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (levels, {}),
        (levels, {"bootstrap": 3}),
        (levels, {"algorithm": "dmb"}),
        (untidy, {"algorithm": "ibn-mb"}),
        (untidy, {}),
        (genes, {}),
        (long, {}),
        (grouped, {"groups": "unit"}),
        (chain, {"time": True, "lags": 1, "score": "linear"}),
        (chain, {"knowledge": KNOWLEDGE}),
        (chain, {"knowledge": KNOWLEDGE, "algorithm": "iamb"}),
    ],
)
def test_parquet_gives_what_a_frame_does_on_threads(client, stored, make, options):
    frame = make()
    wanted = learned(frame, threads=1, **options)
    with unread_here():
        assert learned(stored(frame), client=client, **options) == wanted


@pytest.mark.parametrize("persisted", [False, True])
def test_a_dask_frame_is_computed_on_the_workers(client, persisted):
    wanted = learned(untidy(), threads=1)
    frame = dd.from_pandas(untidy(), npartitions=3)
    with unread_here():
        assert learned(client.persist(frame) if persisted else frame, client=client) == wanted


def test_a_refusal_is_the_drivers_own(client, stored):
    with pytest.raises(ValueError, match=r"^too few rows"):
        distmb.learn(stored(chain(5)), client=client)


def test_a_path_that_workers_do_not_see_is_read_by_the_driver(client, stored, monkeypatch):
    monkeypatch.setattr(on_workers, "signature", lambda location: ["only here"])
    assert learned(stored(levels()), client=client) == learned(levels(), threads=1)


def test_a_checkpoint_and_a_time_limit_serve_either_way(client, stored, tmp_path):
    path, folder = stored(untidy()), tmp_path / "checkpoint"
    assert distmb.learn(path, client=client, time_limit=0).stats.partial
    first = distmb.learn(untidy(), threads=1, checkpoint=folder)
    again = distmb.learn(path, client=client, checkpoint=folder)
    assert again.edges.equals(first.edges)
    assert {name for name, phase in again.stats.phases.items() if phase["tasks"]} == {"table"}


def test_the_command_leaves_the_reading_to_workers(client, stored, capsys, monkeypatch):
    command = ["distmb", "learn", str(stored(levels()))]
    printed = []
    for place, guard in (
        (["--threads", "1"], warnings.catch_warnings),
        (
            ["--scheduler", client.scheduler.address],
            unread_here,
        ),
    ):
        monkeypatch.setattr("sys.argv", command + place)
        with guard(), pytest.raises(SystemExit) as stop:
            main()
        assert not stop.value.code
        printed.append(capsys.readouterr().out)
    assert printed[0] == printed[1] != ""


def test_workers_that_replace_the_dead_read_for_themselves(client, stored):
    pids = client.run(os.getpid).values()

    class Killer(Monitor):
        def advance(self, phase, *counts):
            nonlocal pids
            if phase == "parent sets":
                for pid in pids:
                    os.kill(pid, signal.SIGKILL)
                pids = []
            super().advance(phase, *counts)

    wanted = learned(chain(), threads=1)
    with unread_here():
        assert learned(stored(chain()), client=client, monitor=Killer()) == wanted
    assert not pids


@pytest.fixture
def server(tmp_path):
    """The address of a web server for the test's folder."""

    class Quiet(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Quiet, directory=tmp_path)) as store:
        threading.Thread(target=store.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{store.server_port}"
        store.shutdown()


def test_a_url_is_read_with_or_without_a_cluster(client, stored, server, tmp_path):
    frame = levels()
    stored(frame)
    dd.from_pandas(frame, npartitions=3).to_parquet(tmp_path / "parts.parquet")
    wanted = learned(frame, threads=1)
    for url in (
        f"{server}/table.parquet",
        f"{server}/parts.parquet/",
        (tmp_path / "parts.parquet").as_uri(),
    ):
        assert learned(url, threads=1) == wanted
        with unread_here():
            assert learned(url, client=client) == wanted


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("{}/absent.parquet", "cannot read .*no such file"),
        ("{}/table.csv", "only Parquet is read from a URL"),
        ("unheard://table.parquet", "cannot read .*unheard"),
    ],
)
def test_a_bad_url_is_named_with_the_cause(server, url, message):
    with pytest.raises(ValueError, match=message):
        distmb.learn(url.format(server), threads=1)


def test_the_graph_is_the_same_from_disk(stored, tmp_path, monkeypatch):
    mapped = []
    monkeypatch.setattr(storage, "_SMALLEST_MAPPED", 1024)
    monkeypatch.setattr(storage, "_let_go_when_short", lambda *watch: mapped.append(watch))
    monkeypatch.setattr(remote, "_memory_limit", lambda: storage.Limit(2**20, str(tmp_path)))
    with rig.threaded_cluster(1) as cluster, Client(cluster, set_as_default=False) as client:
        for frame in levels(), untidy():
            mapped.clear()
            assert learned(stored(frame), client=client) == learned(frame, threads=1)
            assert len(mapped) >= 2


def test_mapped_pages_do_not_count_against_the_limit(tmp_path):
    process, size = psutil.Process(), 128 << 20
    before = process.memory_info().rss
    with storage.limited(storage.Limit(before, str(tmp_path))):
        array = storage.zeros((size,), np.uint8)
    array[:] = 7
    until(lambda: process.memory_info().rss < before + size / 4)
    assert array.min() == 7
    assert not list(tmp_path.iterdir())
