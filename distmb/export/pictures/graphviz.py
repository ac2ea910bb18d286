"""Run the Graphviz that comes in pygraphviz's wheel.

It runs in a child process: its C code cannot be interrupted, is not thread-safe and writes to
stderr, none of which a notebook or a long job should suffer.
"""

import os
import re
import subprocess
import sys
from html import escape
from pathlib import Path
from tempfile import TemporaryDirectory

TIMEOUT = 120

_PROGRAM = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
sys.stdout.buffer.write(graph.draw(prog=sys.argv[1], format=sys.argv[2]))
"""

# The system's fonts, and one of our own for systems that have none, such as slim containers.
_FONTS = """<fontconfig>
<include ignore_missing="yes">{system}</include>
<dir>{own}</dir>
</fontconfig>"""


# The libraries that the Linux wheel takes from the system, and their packages.
_LIBRARIES = "GLib, X11, Xext, Xrender, Expat, zlib and libstdc++"
_DEBIAN = "libglib2.0-0 libx11-6 libxext6 libxrender1 libexpat1 zlib1g libstdc++6"
_FEDORA = "glib2 libX11 libXext libXrender expat zlib libstdc++"


class Unavailable(RuntimeError):
    """Graphviz cannot start on this system."""

    def __init__(self, cause: str) -> None:
        super().__init__(cause)
        self.remedy = f"It cannot start ({cause}). "
        if "shared object" in cause or "shared library" in cause:
            self.remedy += (
                f"It needs the system's {_LIBRARIES}: on Debian or Ubuntu, `apt-get install "
                f"{_DEBIAN}`; on Fedora or Red Hat, `dnf install {_FEDORA}`."
            )
        else:
            self.remedy += "Try `pip install --force-reinstall pygraphviz`."

    def __str__(self) -> str:
        return f"SVG, PNG and PDF need Graphviz. {self.remedy} An .html page works without it."


def check() -> None:
    """Raise `Unavailable` now, if drawing would later."""
    run("digraph {}", "dot", "json0")


def run(source: str, engine: str, format: str) -> bytes:
    """Lay out a graph given in the DOT language."""
    system = os.environ.get("FONTCONFIG_FILE", "/etc/fonts/fonts.conf")
    with TemporaryDirectory() as folder:
        fonts = Path(folder, "fonts.conf")
        own = escape(str(Path(__file__).with_name("vendor")))
        fonts.write_text(_FONTS.format(system=escape(system), own=own), "utf-8")
        try:
            return subprocess.run(
                [sys.executable, "-P", "-c", _PROGRAM, engine, format],
                input=source.encode(),
                env=os.environ | {"FONTCONFIG_FILE": str(fonts)},
                capture_output=True,
                timeout=TIMEOUT,
                check=True,
            ).stdout
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as error:
            said = (error.stderr or b"").decode(errors="replace").strip()
            if failed := re.search(r"^(?:Import|ModuleNotFound)Error: (.*)", said, re.MULTILINE):
                raise Unavailable(failed[1]) from None
            cause = f"exit code {error.returncode}" if hasattr(error, "returncode") else "too slow"
            raise RuntimeError(f"Graphviz could not draw this graph ({cause})\n{said}") from error
