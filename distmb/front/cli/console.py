"""What commands say on stderr, and the files they may write."""

import io
import sys
from collections.abc import Iterable
from pathlib import Path

from distmb.text import printable


class Terminal(io.TextIOWrapper):
    """A stream that shows control characters instead of obeying them."""

    def write(self, text: str) -> int:
        return super().write(_printable_lines(text))


def _printable_lines(text: object) -> str:
    return "\n".join(map(printable, str(text).split("\n")))


def say(text: object) -> None:
    """Tell the user something on stderr, which keeps stdout for results."""
    print(_printable_lines(text), file=sys.stderr)


def check_outputs(outputs: Iterable[Path] | None, *inputs: str | Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that is an input."""
    from distmb.export.formats import check_output

    paths = [Path(path).expanduser() for path in inputs if path]
    sources = [path for path in paths if path.exists()]
    for output in map(Path.expanduser, outputs or ()):
        if output.exists() and any(map(output.samefile, sources)):
            raise ValueError(f"{output} is also an input; give the output another name")
        check_output(output)
