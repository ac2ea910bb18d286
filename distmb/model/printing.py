"""Results that show as some lines and tables, in a terminal and in a notebook."""

from __future__ import annotations

from html import escape

import pandas as pd

from distmb.text import printable

_MOST_ROWS = 30


class Printable:
    def _parts(self) -> list[str | pd.DataFrame]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n".join(
            printable(part)
            if isinstance(part, str)
            else _words(part).to_string(index=False, max_rows=_MOST_ROWS)
            for part in self._parts()
        )

    def _repr_html_(self) -> str:
        html = "".join(
            f"<p>{escape(printable(part))}</p>"
            if isinstance(part, str)
            else _words(part).to_html(index=False, max_rows=_MOST_ROWS)
            for part in self._parts()
        )
        # A notebook would take two dollar signs in users' names for a formula.
        return f'<div class="tex2jax_ignore mathjax_ignore">{html}</div>'


def _words(table: pd.DataFrame) -> pd.DataFrame:
    return table.astype(object).map(_word).rename(columns=printable)


def _word(cell: object) -> str:
    if isinstance(cell, list | tuple):
        return printable(", ".join(map(str, cell)))
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.0f}" if 1e4 <= abs(cell) < 1e12 else f"{cell:.4g}"
    return printable(cell)
