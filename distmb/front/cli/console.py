"""What commands say on stderr, and the files they may write."""

import sys
from collections.abc import Iterable
from pathlib import Path

from distmb.text import printable


def say(text: object) -> None:
    """Tell the user something on stderr, which keeps stdout for results."""
    print(*map(printable, str(text).split("\n")), sep="\n", file=sys.stderr)


def check_outputs(outputs: Iterable[Path] | None, *inputs: Path | None) -> None:
    """Refuse, before any work, an output that cannot be written or that is an input."""
    from distmb.model.files import check_output

    for output in outputs or ():
        if output.exists() and any(p and p.exists() and output.samefile(p) for p in inputs):
            raise ValueError(f"{output} is also an input; give the output another name")
        check_output(output)
