"""How kernels are compiled and cached, and the digests that tell one code from another."""

import errno
import shutil
import signal
import threading
from pathlib import Path

import numba
import pytest
from numba.core import caching, event

from distmb import jit, sources


def double(x):
    return 2 * x


@pytest.fixture
def folder(tmp_path, monkeypatch):
    if numba.config.DISABLE_JIT:
        pytest.skip("nothing is compiled")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    return tmp_path


def was_cached(argument):
    """Call the kernel as a new process would."""
    kernel = jit.kernel(double)
    assert kernel(argument) == 2 * argument
    return bool(kernel.stats.cache_hits)


def test_a_full_disk_only_costs_another_compile(folder, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(caching.IndexDataCacheFile, "_save_data", full)
        assert not was_cached(1)
    assert [was_cached(1), was_cached(1)] == [False, True]


def test_files_cut_short_are_replaced(folder):
    was_cached(1)
    for path in folder.rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:20])
    assert [was_cached(1), was_cached(1)] == [False, True]


def test_processes_that_cannot_see_each_others_files_yet_write_no_file_in_common(tmp_path):
    keys = [(types, cpu) for types in ("int64", "float64") for cpu in ("haswell", "znver4")]
    (shared := tmp_path / "shared").mkdir()
    for number, key in enumerate(keys):
        (view := tmp_path / str(number)).mkdir()
        jit._CacheFiles(str(view), "kernel", "digest").save(key, f"code for {key}")
        shutil.copytree(view, shared, dirs_exist_ok=True)
    files = jit._CacheFiles(str(shared), "kernel", "digest")
    assert [files.load(key) for key in keys] == [f"code for {key}" for key in keys]


def test_ctrl_c_leaves_a_compile_to_finish_unharmed(folder):
    class Interrupter(event.Listener):
        def on_start(self, _):
            if not compilers:
                compilers.append(threading.current_thread())
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

        def on_end(self, _):
            pass

    compilers, kernel = [], jit.kernel(double)
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt), event.install_listener("numba:compile", Interrupter()):
        kernel(1)
    signal.signal(signal.SIGINT, before)
    assert compilers != [threading.main_thread()]
    assert kernel(4) == 8
    assert sum(kernel.stats.cache_misses.values()) == 1


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A stand-in for the package's files, whose digests are taken afresh."""
    for name in "data/table.py", "stats/counts.py", "front/learn.py":
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_bytes(b"A = 1\n")
    monkeypatch.setattr(sources, "PACKAGE", tmp_path)
    monkeypatch.setattr(sources, "digest", sources.digest.__wrapped__)
    return tmp_path


def digests_changed_by(path: Path, content):
    """Whether the digest changes: of the whole code, of a low kernel and of a high one."""

    def digests():
        kernels = [
            type("Kernel", (), {"__module__": f"distmb.{layer}.x"}) for layer in ("stats", "model")
        ]
        return [sources.digest(), *map(jit._sources_digest, kernels)]

    before = digests()
    path.write_bytes(content)
    return [old != new for old, new in zip(before, digests(), strict=True)]


def test_a_digest_follows_the_code_that_can_reach_it(package):
    assert digests_changed_by(package / "data/table.py", b"A = 2\n") == [True, True, True]
    assert digests_changed_by(package / "front/learn.py", b"A = 2\n") == [True, False, True]
    assert not any(digests_changed_by(package / "stats/counts.py", b"A = 1\r\n"))
    assert not any(digests_changed_by(package / "stats/.#counts.py", b"A = 3\n"))
