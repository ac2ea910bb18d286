"""What every result can do: save itself, and draw itself in a notebook."""

from __future__ import annotations

from os import PathLike
from typing import Any


class Result:
    def save(self: Any, path: str | PathLike[str], **picture: Any) -> None:
        """Write a file, whole or not at all.

        Parameters
        ----------
        path : str or path
            The extension picks the format: .json, .csv, .graphml, .dot, .bif, or one of the
            pictures .svg, .png, .pdf and .html. The other parameters are for pictures.
        title : str, optional
        labels : dict or path, optional
            What to write in place of a column's name; or a CSV file with `name` and `label`.
        tiers : list of lists of names, dict, Knowledge or path, optional
            Rows of variables, from the top. A dict's keys are the rows' titles. By default, the
            tiers that a network was learned with; `[]` for none.
        only : list of str, optional
            Draw just these variables, and the edges among them.
        around : str or list of str, optional
            Draw these variables and those joined to them, besides any in `only`.
        at_least : float, optional
            Leave out edges of a lower confidence or, without a bootstrap, strength.

        Notes
        -----
        A page holds the whole result. `only`, `around` and `at_least` choose what it opens on.
        """
        from distmb.export.formats import save

        for option in "only", "around":  # A tuple may be one column's name.
            if isinstance(name := picture.get(option), tuple) and name in self._labels.values():
                picture[option] = [name]
        save(self.spelled(), path, **picture)

    def _repr_svg_(self: Any) -> str:
        from distmb.export.pictures import render

        return render(self.spelled(), "svg").decode()
