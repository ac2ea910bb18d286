"""What every result can do: save itself, and draw itself in a notebook."""

from __future__ import annotations

from os import PathLike
from typing import Any


class Result:
    def save(self: Any, path: str | PathLike[str]) -> None:
        """Write a file, whole or not at all.

        Parameters
        ----------
        path : str or path
            The extension picks the format: .json, .csv, .graphml, .dot, .bif, .svg, .png or .html.
        """
        from distmb.export.formats import save

        save(self, path)

    def _repr_svg_(self: Any) -> str:
        from distmb.export.pictures import render

        return render(self, "svg").decode()
