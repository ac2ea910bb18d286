import subprocess
from concurrent.futures import CancelledError
from pathlib import Path
from threading import Event

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient
from rig import spawned
from toys import nap, until

import distmb
from distmb.runtime.map import open_runner


@pytest.fixture
def gate(monkeypatch):
    """Stand in for `learn`: wait for the gate, run `naps` toy tasks, and return the data."""

    def learn(data, naps, **options):
        opened.wait(30)
        with open_runner(**options) as runner:
            runner.map("screen", nap, range(naps), 0.01)
        return data

    opened = Event()
    monkeypatch.setitem(vars(distmb), "learn", learn)
    return opened


def test_a_job_returns_at_once_and_keeps_the_table_as_submitted(gate):
    frame = pd.DataFrame({"a": [1, 2]})
    job = distmb.submit(frame, naps=3)
    frame.loc[0, "a"] = 9
    assert (job.done(), repr(job)) == (False, "<distmb.Job starting>")
    with pytest.raises(TimeoutError):
        job.result(0.01)
    gate.set()
    assert job.result(30)["a"].tolist() == [1, 2]
    assert not job.cancel()
    assert (job.progress().state, job.progress().phases) == ("finished", {"screen": (3, 3)})


def test_a_cancelled_job_stops(gate):
    gate.set()
    job = distmb.submit(None, naps=10_000)
    until(lambda: job.progress().done)
    assert job.cancel()
    until(lambda: not job._thread.is_alive())
    assert job.progress().state == "cancelled"
    assert job.progress().done < 10_000
    with pytest.raises(CancelledError):
        job.result()


def test_a_job_ends_quietly_with_its_process():
    code = """if True:
        import distmb, toys
        from distmb.runtime.map import open_runner

        def learn(data, **options):
            with open_runner(**options) as runner:
                runner.map("screen", toys.nap, range(9), 600)

        distmb.learn = learn
        job = distmb.submit(None, workers=1)
        toys.until(lambda: job.progress().total)
    """
    with spawned("-c", code, stderr=subprocess.PIPE) as driver:
        assert (driver.communicate(timeout=90)[1], driver.wait()) == (b"", 0)


def test_a_failed_job_raises_its_error(tmp_path):
    job = distmb.submit(tmp_path / "absent.csv")
    with pytest.raises(ValueError, match=r"absent\.csv"):
        job.result(60)
    assert job.progress().state == "failed"


def test_a_notebook_shows_bars_under_the_cell_that_began_the_work():
    cells = [
        """import distmb, threading, toys
from distmb.runtime.map import open_runner
def learn(naps, gate=None, **options):
    gate and gate.wait()
    with open_runner(threads=1, **options) as runner:
        runner.map("<b>screen", toys.nap, range(naps), 0.1)
distmb.learn = learn""",
        "learn(1)",
        "learn(15)",
        "gate = threading.Event(); job = distmb.submit(3, gate=gate)",
        "gate.set(); job.result()",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(cell) for cell in cells])
    here = {"metadata": {"path": str(Path(__file__).parent)}}
    NotebookClient(notebook, timeout=120, resources=here).execute()
    _, short, [long], [job], waiting = (cell.outputs for cell in notebook.cells)
    assert short == waiting == []
    assert '<progress value="15" max="15">' in long.data["text/html"]
    assert "&lt;b&gt;screen" in job.data["text/html"]
    assert job.data["text/plain"] == "distmb: finished"
