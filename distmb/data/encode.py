"""Turn any table into the integer codes that the searches read."""

from __future__ import annotations

import warnings
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from distmb.data.cells import Missing
from distmb.data.files.batches import open_batches
from distmb.data.messages import DataWarning, listing, plural
from distmb.data.table import MAX_COLUMNS, MAX_ROWS, MIN_ROWS, Column, Table
from distmb.data.transforms import library_size
from distmb.data.types import whole_numbers
from distmb.data.types.histogram import SENTINEL_REMARK
from distmb.data.types.inference import GIVEN, TypeInference
from distmb.data.types.overrides import overrides


@dataclass(frozen=True, eq=False)
class Dataset:
    """An encoded table, and how each of the source's columns was read, in the source's order."""

    table: Table
    columns: tuple[Column, ...]
    transposed: bool = False

    def summary(self) -> str:
        """A few lines on what was read."""
        counts = Counter(column.kind.replace("ignored", "set aside") for column in self.columns)
        mix = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
        lines = [f"{plural(self.table.rows, 'row')}, {plural(len(self.columns), 'column')}: {mix}"]
        if blank := sum(column.missing for column in self.table.columns):
            lines[0] += f"; {blank / len(self.table.columns):.1%} of cells missing"
        if self.transposed:
            names = [column.name for column in self.columns]
            lines.append(f"The variables are the source's rows: {listing(names, 3)}")
        elif self._named(whole_numbers.MATRIX[1]):
            lines.append(
                f"A count matrix, with its columns as variables: {listing(self.table.names, 3)} "
                "(--transpose takes its rows)"
            )
        if corrected := self._named(library_size.CORRECTED):
            lines.append(f"Corrected for library size: {plural(len(corrected), 'column')}")
        if coded := [column.name for column in self.columns if column.missing_codes]:
            lines.append(f"Codes such as 999 are blank in {listing(coded)}; see distmb inspect")
        if suspects := self._named(SENTINEL_REMARK):
            lines.append(f"Possible codes for missing in {listing(suspects)}; see distmb inspect")
        return "\n".join(lines)

    def _named(self, remark: str) -> list[str]:
        return [column.name for column in self.columns if remark in column.reason]


def encode(source: Any, *, types: Any = None, missing: Any = None, **reading: Any) -> Dataset:
    """Read a table, decide each column's type and encode the usable columns.

    Parameters
    ----------
    source : path, DataFrame, Arrow table or array
        Also a Dask DataFrame or a folder of Parquet files, which are read a piece at a time.
    types : str or dict, optional
        "categorical", "ordinal", "continuous" or "ignored", for all columns or by name. A list
        of levels makes a column ordinal in that order.
    missing : list or dict, optional
        The cells that mean missing, in place of the usual ones; or more of them by column name.
        An empty cell always does. An empty list keeps a code such as 999 as a value.
    **reading
        The options of `read_table`.

    Warns
    -----
    DataWarning
        Names the columns that were set aside, with the reasons.
    """
    with open_batches(source, missing=missing, types=types, **reading) as batches:
        names = sorted(batches.names)
        given = overrides(types, names)
        codes = _allocate(len(names), batches.rows)
        inference = TypeInference(names, codes, Missing.of(missing), given)
        place = {name: v for v, name in enumerate(names)}
        variables = np.array([place[name] for name in batches.names])
        unwanted = {place[name] for name, override in given.items() if override.kind == "ignored"}
        for v in unwanted:
            inference.settle(v, "ignored", GIVEN, batches.rows)
        wanted = np.flatnonzero([v not in unwanted for v in variables.tolist()])
        for positions, frame in batches.read(wanted):
            inference.add(variables[positions], frame)
    inference.measure_quantities(inference.vote())
    columns = inference.columns()
    _warn_of_ignored(columns)
    table = _usable(columns, inference)
    table = library_size.correct(table, np.array([name not in given for name in table.names], bool))
    corrected = {column.name: column for column in table.columns}
    in_source_order = tuple(corrected.get(names[v], columns[v]) for v in variables.tolist())
    return Dataset(table, in_source_order, bool(reading.get("transpose")))


def _allocate(columns: int, rows: int) -> np.ndarray:
    if rows < MIN_ROWS:
        raise ValueError(f"too few rows: the table has {rows}, and at least {MIN_ROWS} are needed")
    size = f"{columns:,} columns by {rows:,} rows"
    if columns > MAX_COLUMNS or rows > MAX_ROWS:
        raise ValueError(f"the table has {size}; the limit is {MAX_COLUMNS:,} by {MAX_ROWS:,}")
    if (needed := 2 * columns * rows) > 2**28:
        import psutil

        if needed > (memory := psutil.virtual_memory().total):
            raise ValueError(
                f"{size} need {needed / 1e9:,.1f} GB once encoded, and this machine has "
                f"{memory / 1e9:,.1f} GB; use fewer rows or columns"
            )
    return np.empty((columns, rows), np.int16)


def _warn_of_ignored(columns: list[Column]) -> None:
    by_reason: dict[str, list[str]] = {}
    for column in columns:
        if column.kind == "ignored" and column.reason != GIVEN:
            by_reason.setdefault(column.reason, []).append(column.name)
    if by_reason:
        groups = "; ".join(f"{listing(names, 20)} ({why})" for why, names in by_reason.items())
        warnings.warn(f"set aside, and left without edges: {groups}", DataWarning, stacklevel=3)


def _usable(columns: list[Column], inference: TypeInference) -> Table:
    """Close the gaps that ignored columns leave, in place: the codes may fill the memory."""
    codes = inference.codes
    kept = [v for v, column in enumerate(columns) if column.kind != "ignored"]
    for place, v in enumerate(kept):
        if place != v:
            codes[place] = codes[v]
    return Table(
        tuple(columns[v] for v in kept), codes[: len(kept)], tuple(map(inference.scales.get, kept))
    )
