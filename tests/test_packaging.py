"""distmb as it is installed: outside the checkout, with this environment's dependencies."""

import os
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import PathDistribution
from pathlib import Path

import numpy as np
import pytest

import distmb

ROOT = Path(__file__).parents[1]
COMPILING = "compiling kernels"


def python(*arguments, cwd=None, **variables):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("NUMBA_")}
    command = [sys.executable, *map(str, arguments)]
    env = inherited | {name: str(value) for name, value in variables.items()}
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done


def pip(command, *arguments):
    python("-m", "pip", command, "--no-deps", "--no-index", "--no-build-isolation", *arguments)


def files(package):
    found = (path for path in package.rglob("*") if path.is_file())
    return {path.relative_to(package) for path in found if "__pycache__" not in path.parts}


def make_read_only(folder):
    """Root ignores permissions, so a file stands where each cache folder would be made."""
    for path in [folder, *folder.rglob("*")]:
        if path.is_dir():
            (path / "__pycache__").touch()


def imported(*arguments):
    lines = python("-X", "importtime", "-m", "distmb", *arguments).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time")}


@pytest.fixture
def table(tmp_path):
    """A file in which b depends on a, and c on nothing."""
    a, noise, c = np.random.default_rng(1).random((3, 500))
    rows = np.column_stack([a < 0.5, (a < 0.5) ^ (noise < 0.2), c < 0.5])
    np.savetxt(tmp_path / "t.csv", rows, fmt="%d", delimiter=",", header="a,b,c", comments="")
    return tmp_path / "t.csv"


def test_read_only_installs_from_a_wheel_and_from_git_run_and_compile_once(tmp_path, table):
    site = tmp_path / "site"
    pip("wheel", "--wheel-dir", tmp_path, ROOT)
    pip("install", "--no-compile", "--target", site, *tmp_path.glob("*.whl"))
    assert files(site / "distmb") == files(ROOT / "distmb")
    make_read_only(site)
    user = {"cwd": tmp_path, "PYTHONPATH": site, "HOME": tmp_path, "XDG_CACHE_HOME": tmp_path}
    assert python("-c", "import distmb; print(distmb.__file__)", **user).stdout.startswith(
        str(site)
    )

    first = python(site / "bin" / "distmb", "learn", table, **user)
    assert first.stderr.count(COMPILING) == 1
    assert [set(line.split(",")[:2]) for line in first.stdout.splitlines()[1:]] == [{"a", "b"}]

    second = python(site / "bin" / "distmb", "learn", table, "-o", "n.html", "-o", "n.png", **user)
    assert COMPILING not in second.stderr
    assert b"The Cytoscape Consortium" in (tmp_path / "n.html").read_bytes()
    assert (tmp_path / "n.png").read_bytes().startswith(b"\x89PNG")

    if (ROOT / ".git").exists():  # In the same place, so that the kernels need no second compile.
        shutil.rmtree(site)
        pip("install", "--no-compile", "--target", site, f"git+{ROOT.as_uri()}")
        make_read_only(site)
        assert python(site / "bin" / "distmb", "learn", table, **user).stdout == first.stdout
        python(site / "bin" / "distmb", "demo", "-o", "demo.html", **user)


def test_kernels_run_where_nothing_can_be_written(tmp_path):
    source = "from distmb.jit import kernel\nprint(kernel(lambda x: 2 * x)(21))"
    (tmp_path / "double.py").write_text(source)
    make_read_only(tmp_path)
    nowhere = tmp_path / "double.py" / "cache"
    assert python(tmp_path / "double.py", HOME=nowhere, XDG_CACHE_HOME=nowhere).stdout == "42\n"


def test_the_version_agrees_with_the_metadata(tmp_path):
    pip("wheel", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    about = PathDistribution(
        zipfile.Path(wheel, f"distmb-{distmb.__version__}.dist-info/")
    ).metadata
    assert about["Version"] == distmb.__version__
    assert about["Description-Content-Type"] == "text/markdown"
    assert "markov-blanket" in about["Keywords"]
    assert python("-m", "distmb", "--version").stdout == f"distmb {distmb.__version__}\n"


def test_help_imports_nothing_heavy():
    modules = imported("--help")
    assert "typer" in modules
    assert not modules & {"numpy", "pandas", "numba", "networkx"}


def test_a_run_in_process_imports_no_dask(table):
    modules = imported("learn", table)
    assert "numba" in modules
    assert not modules & {"dask", "distributed", "sklearn", "matplotlib", "scipy.stats"}
