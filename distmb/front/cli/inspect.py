"""distmb inspect"""

import warnings

from distmb.front.cli.console import say
from distmb.front.cli.options import Data, Reading
from distmb.text import printable

SHOWN_LEVELS = 6
NAME_WIDTH = 40


def inspect(data: Data, *, reading: Reading) -> None:
    """Show how each column will be read: its type, levels, missing share and the reason."""
    from distmb.data.encode import encode
    from distmb.data.messages import listing

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "set aside")  # The listing says so.
        dataset = encode(data, **reading)
    rows = [("column", "type", "levels", "missing", "reason")]
    for column in dataset.columns:
        levels = f": {listing(column.levels, SHOWN_LEVELS)}" if column.levels else ""
        count = str(len(column.levels) or "")
        share = "<0.1%" if 0 < column.missing < 0.001 else f"{column.missing:.1%}"
        rows.append((printable(column.name), column.kind, count, share, column.reason + levels))
    width = min(max(len(row[0]) for row in rows), NAME_WIDTH)
    for name, kind, count, share, reason in rows:
        print(f"{name:<{width}}  {kind:<11}  {count:>6}  {share:>7}  {reason}")
    say(dataset.summary())
    for remark in dataset.remarks():
        say(remark)
