"""Turn any table into the integer codes that the searches read."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from distmb.data import storage
from distmb.data.cells import Missing
from distmb.data.files.batches import Batches, open_batches
from distmb.data.messages import listing, plural, warn
from distmb.data.rows.design import OPTIONS, Design
from distmb.data.rows.frequencies import refuse_frequencies
from distmb.data.rows.labels import find_groups, possible_labels
from distmb.data.rows.notes import RowNotes, amounts, read_notes, with_hints
from distmb.data.rows.weights import rows_of_counts
from distmb.data.table import MAX_COLUMNS, MAX_LEVELS, MAX_ROWS, MIN_ROWS, Column, Table
from distmb.data.transforms import library_size
from distmb.data.types import whole_numbers
from distmb.data.types.histogram import SENTINEL_REMARK, is_named_as_code
from distmb.data.types.inference import GIVEN, TypeInference
from distmb.data.types.overrides import overrides

_MOST_LABELS = 4
_SEARCHED_FOR_LABELS = 256  # columns
_ROWS_A_LABEL = 8  # With fewer, a label's effects cannot be estimated.


@dataclass(frozen=True, eq=False)
class Dataset:
    """An encoded table, and how each of the source's columns was read, in the source's order."""

    table: Table
    columns: tuple[Column, ...]
    design: Design = field(default_factory=Design)
    notes: RowNotes = field(default_factory=RowNotes)
    transposed: bool = False

    @property
    def cases(self) -> int:
        return round(self.table.rows * self.notes.worth)

    def take(self, rows: np.ndarray) -> Dataset:
        return replace(self, table=self.table.take(rows), notes=self.notes.take(rows))

    def summary(self) -> str:
        """The table's size and its kinds of column."""
        counts = Counter(column.kind.replace("ignored", "set aside") for column in self.columns)
        mix = ", ".join(f"{count:,} {kind}" for kind, count in counts.most_common())
        lines = [f"{plural(self.cases, 'row')}, {plural(len(self.columns), 'column')}: {mix}"]
        if blank := sum(column.missing for column in self.table.columns):
            lines[0] += f"; {blank / len(self.table.columns):.1%} of cells missing"
        if self.transposed:
            names = [column.name for column in self.columns]
            lines.append(f"The variables are the source's rows: {listing(names, 3)}")
        return "\n".join(lines)

    def remarks(self) -> Iterator[str]:
        """What was decided about the cells, or may need the user's decision."""
        if self._named(whole_numbers.MATRIX[1]) and not self.transposed:
            yield (
                f"a count matrix, with its columns as variables: {listing(self.table.names, 3)}; "
                "transpose=True (--transpose) takes its rows"
            )
        if corrected := self._named(library_size.CORRECTED):
            yield f"{plural(len(corrected), 'column')} corrected for library size"
        if coded := [column.name for column in self.columns if column.missing_codes]:
            yield f"codes such as 999 are blank in {listing(coded)}; missing= (--missing) decides"
        if suspects := self._named(SENTINEL_REMARK):
            yield f"possible codes for missing in {listing(suspects)}; missing= (--missing) decides"

    def _named(self, remark: str) -> list[str]:
        return [column.name for column in self.columns if remark in column.reason]


def encode(source: Any, *, types: Any = None, missing: Any = None, **options: Any) -> Dataset:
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
    **options
        Those of `read_table`, and those that say how the rows were collected.

    Warns
    -----
    DataWarning
        Names the columns that were set aside, with the reasons.
    """
    design = Design.of(options)
    reading = {name: value for name, value in options.items() if name not in OPTIONS}
    with open_batches(source, missing=missing, types=types, **reading) as batches:
        design.check_names(batches.names)
        worth = _expand_counts(batches, design)
        names = sorted(batches.names)
        given, describing = overrides(types, names), set(design.columns.values())
        unwanted = describing | {name for name, its in given.items() if its.kind == "ignored"}
        codes = _allocate(len(names), batches.rows)
        index = batches.index()
        notes = read_notes(design, batches.column, index, set(names) - describing)
        inference = TypeInference(names, codes, Missing.of(missing), given)
        place = {name: v for v, name in enumerate(names)}
        variables = np.array([place[name] for name in batches.names])
        for name in unwanted:
            inference.settle(place[name], "ignored", GIVEN, batches.rows)
        wanted = np.flatnonzero([name not in unwanted for name in batches.names])
        for positions, frame in batches.read(wanted):
            inference.add(variables[positions], frame)
        inference.measure_quantities(inference.vote())
        if design.groups is None and not design.vouches_for_rows:
            _retype_labels(inference, batches)
        columns = inference.columns()
        if not design.vouches_for_rows:
            notes = with_hints(notes, index, _labels_of_rows(batches, columns))
    _warn_of_ignored(columns)
    table = _usable(columns, inference)
    if not design.vouches_for_rows:
        refuse_frequencies(table, given)
    untyped = np.array([name not in given for name in table.names], bool)
    table = library_size.correct(table, untyped, notes, design.vouches_for_rows)
    latest = {column.name: column for column in (*columns, *table.columns)}
    if isinstance(source, pd.DataFrame) and source.columns.inferred_type != "string":
        for label in source.columns.tolist():
            if not isinstance(label, str) and str(label) in latest:
                latest[str(label)] = replace(latest[str(label)], label=label)
    in_source_order = tuple(latest[name] for name in batches.names if name not in describing)
    transposed = bool(reading.get("transpose"))
    return Dataset(table, in_source_order, design, replace(notes, worth=worth), transposed)


def _expand_counts(batches: Batches, design: Design) -> float:
    """Before typing, so that all is as for the expanded table. Returns what a row is worth."""
    if design.counts is None:
        return 1.0
    counts = amounts(batches.column(design.counts), "counts")
    rows, worth = rows_of_counts(counts, len(batches.names))
    batches.choose(rows)
    return worth


def _retype_labels(inference: TypeInference, batches: Batches) -> None:
    """Whole numbers that only name groups of rows are categories or, if too many, an id."""
    columns = inference.columns()
    if not any(c.kind == "continuous" and c.reason != "measurements" for c in columns):
        return
    used = [v for v, column in enumerate(columns) if column.kind != "ignored"]
    # All of a narrow table, and enough of a wide one to be its witnesses.
    named = [v for v in used if is_named_as_code(columns[v].name)]
    some = sorted({*used[:: len(used) // _SEARCHED_FOR_LABELS + 1], *named[:_MOST_LABELS]})
    scales = tuple(map(inference.scales.get, some))
    table = Table(tuple(columns[v] for v in some), inference.codes[some], scales)
    suspects = possible_labels(table, "continuous")
    found = find_groups(
        table, {k: groups for k, groups in suspects.items() if k not in inference.types}
    )
    if found is None:
        return
    v, count = inference.names.index(found.name), found.groups.max() + 1
    del inference.scales[v]
    if count > MAX_LEVELS or batches.rows < _ROWS_A_LABEL * count:
        inference.settle(v, "ignored", "an id of groups", batches.rows)
    else:
        inference.codes[v], levels = pd.factorize(batches.column(found.name), sort=True)
        inference.settle(
            v, "categorical", "numbers that name groups", batches.rows, levels.tolist()
        )


def _labels_of_rows(batches: Batches, columns: list[Column]) -> dict[str, pd.Series]:
    """The first few columns that were set aside as dates or ids."""
    reasons = ("dates", "an id", "over the limit")
    names = [c.name for c in columns if c.kind == "ignored" and c.reason.startswith(reasons)]
    return {name: batches.column(name) for name in names[:_MOST_LABELS]}


def _allocate(columns: int, rows: int) -> np.ndarray:
    if rows < MIN_ROWS:
        raise ValueError(
            f"too few rows: the table has {rows}, and at least {MIN_ROWS} are needed; "
            "if a row stands for several cases, name their number with counts= (--counts)"
        )
    size = f"{columns:,} columns by {rows:,} rows"
    if columns > MAX_COLUMNS or rows > MAX_ROWS:
        raise ValueError(f"the table has {size}; the limit is {MAX_COLUMNS:,} by {MAX_ROWS:,}")
    if (needed := 2 * columns * rows) > 2**28 and not storage.memory_limit():
        import psutil

        if needed > (memory := psutil.virtual_memory().total):
            raise ValueError(
                f"{size} need {needed / 1e9:,.1f} GB once encoded, and this machine has "
                f"{memory / 1e9:,.1f} GB; use fewer rows or columns, or store them as Parquet and "
                "pass its path with workers=, which then work from disk"
            )
    return storage.zeros((columns, rows), np.int16)


def _warn_of_ignored(columns: list[Column]) -> None:
    by_reason: dict[str, list[str]] = {}
    for column in columns:
        if column.kind == "ignored" and column.reason != GIVEN:
            by_reason.setdefault(column.reason, []).append(column.name)
    if by_reason:
        groups = "; ".join(f"{listing(names, 20)} ({why})" for why, names in by_reason.items())
        warn(f"set aside, and left without edges: {groups}")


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
