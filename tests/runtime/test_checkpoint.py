import json
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from toys import awkward, fail_at, firsts, is_ready, nap, nested, square

from distmb import sources
from distmb.data.messages import DataWarning
from distmb.runtime import checkpoint
from distmb.runtime.map import OutOfTime, TaskError, open_runner

SQUARES = [i * i for i in range(10)]


def resume(folder, data="abc", **options):
    return open_runner(checkpoint=folder, fingerprint=lambda: {"data": data}, **options)


def job(folder, **options):
    """Run two maps of one phase, check their results, and count the tasks really run."""
    with resume(folder, **options) as runner:
        assert firsts(runner.map("p", square, range(10))) == SQUARES
        assert firsts(runner.map("p", square, range(9, -1, -1))) == SQUARES[::-1]
    return runner.phases["p"]["tasks"]


def test_a_run_goes_on_from_a_failure_with_other_threads(tmp_path):
    with resume(tmp_path, threads=1) as runner, pytest.raises(TaskError):
        runner.map("p", fail_at, range(10), 6, KeyError())
    assert job(tmp_path, threads=3) == 14
    assert job(tmp_path, threads=2) == 0


def test_work_is_saved_while_a_map_runs(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", lambda self: True)
    with resume(tmp_path, threads=1) as runner:
        seen = runner.map("p", lambda _: (np.array([len([*tmp_path.glob("*.part")])]),), range(3))
    assert firsts(seen) == [0, 1, 2]


def test_a_time_limit_keeps_its_work_and_reads_no_later_map(tmp_path):
    with resume(tmp_path, threads=1, time_limit=0.3) as runner, pytest.raises(OutOfTime) as late:
        runner.map("p", nap, range(100), 0.05)
    with resume(tmp_path) as runner:
        assert firsts(runner.map("p", nap, range(100), 0)) == list(range(100))
        assert runner.phases["p"]["tasks"] == late.value.results.count(None)
        runner.map("q", square, [1])
    next(tmp_path.glob("*-0001-*")).unlink()
    with resume(tmp_path, time_limit=0) as runner:
        for phase, items in [("p", range(100)), ("q", [2])]:
            with pytest.raises(OutOfTime):
                runner.map(phase, square, items)


dtypes = st.one_of(
    arrays.integer_dtypes(), arrays.floating_dtypes(), arrays.unicode_string_dtypes()
)


@given(st.lists(arrays.arrays(dtypes, arrays.array_shapes(min_dims=0, min_side=0)), max_size=3))
def test_arrays_come_back_as_they_were(originals):
    originals = tuple(awkward(array) if array.ndim else array for array in originals)
    with tempfile.TemporaryDirectory() as folder:
        for task in (lambda _: originals, None):
            with resume(folder) as runner:
                [loaded] = runner.map("p", task, [0])
    for array, original in zip(loaded, originals, strict=True):
        np.testing.assert_array_equal(array, original, strict=True)
        assert is_ready(array)


def test_another_run_is_refused_and_nothing_is_touched(tmp_path, monkeypatch):
    job(tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(ValueError, match=r"another run \(data was abc, is now xyz\)"):
        job(tmp_path, data="xyz")
    with monkeypatch.context() as patch, pytest.raises(ValueError, match="format was 1, is now 2"):
        patch.setattr(checkpoint, "FORMAT", "2")
        job(tmp_path)
    monkeypatch.setattr(sources, "BUILD", "99")
    with pytest.raises(ValueError, match=r"distmb was .*, is now 99"):
        job(tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.iterdir()}


def test_a_checkpoint_of_the_first_release_is_refused_by_name_and_left_unharmed(tmp_path):
    released = Path(__file__).parents[1] / "model" / "stored" / checkpoint.MANIFEST
    shutil.copy(released, tmp_path)
    with pytest.raises(ValueError, match=r"code \(distmb was 0.1.0, is now .* \(code \w+\)\)"):
        job(tmp_path)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [released.read_bytes()]


def test_a_task_that_ran_out_of_time_is_not_saved(tmp_path):
    with resume(tmp_path, threads=1, time_limit=0.3) as runner, pytest.raises(OutOfTime):
        runner.map("p", nested, [1, 10**5], False)
    with resume(tmp_path) as runner:
        assert firsts(runner.map("p", nested, [7, 2], False)) == [1, 2]


def test_parts_of_another_run_or_map_are_never_mixed_in(tmp_path):
    job(tmp_path)
    (tmp_path / checkpoint.MANIFEST).unlink()
    assert job(tmp_path, data="xyz") == 20
    shutil.copy(tmp_path / "distmb-0001-0.part", tmp_path / "distmb-0002-0.part")
    assert job(tmp_path, data="xyz") == 10


def test_other_files_are_left_alone(tmp_path):
    names = ["notes.txt", "checkpoint.json", "distmb-my-own.part", "x.tmp"]
    for name in names:
        (tmp_path / name).write_text("mine")
    assert (job(tmp_path), job(tmp_path)) == (20, 0)
    assert {(tmp_path / name).read_text() for name in names} == {"mine"}


def test_a_file_is_no_folder(tmp_path):
    (tmp_path / "file").write_text("mine")
    with pytest.raises(ValueError, match="cannot keep a checkpoint in"):
        job(tmp_path / "file")


def test_a_lost_disk_warns_once_and_the_run_goes_on(tmp_path):
    with resume(tmp_path / "gone") as runner, pytest.warns(DataWarning, match="goes on") as caught:
        shutil.rmtree(tmp_path / "gone")
        assert [firsts(runner.map("p", square, range(10))) for _ in "ab"] == [SQUARES] * 2
    assert len(caught) == 1


documents = st.recursive(
    st.none() | st.integers() | st.text(max_size=4),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["data", "distmb"]), inner),
    max_leaves=4,
)


@given(st.data())
def test_damage_means_a_redo_or_a_clear_error(data):
    with tempfile.TemporaryDirectory() as folder:
        job(folder)
        path = data.draw(st.sampled_from(sorted(Path(folder).iterdir())))
        content = path.read_bytes()
        at = data.draw(st.integers(0, len(content) - 1))
        torn = content[:at]
        flipped = torn + bytes([content[at] ^ data.draw(st.integers(1, 255))]) + content[at + 1 :]
        other = documents.map(lambda document: json.dumps(document).encode())
        path.write_bytes(
            damaged := data.draw(st.sampled_from([torn, flipped]) | st.binary() | other)
        )
        try:
            redone = job(folder)
        except ValueError as error:
            assert "belongs to another run" in str(error)
            assert path.name == checkpoint.MANIFEST and damaged != torn
        else:
            assert (redone, job(folder)) == (0 if path.name == checkpoint.MANIFEST else 10, 0)
