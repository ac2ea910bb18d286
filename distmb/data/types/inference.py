"""Type inference, in one pass over the cells that also writes each column's codes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from distmb.data import grid
from distmb.data.cells import EXACT, Blanks, Missing, is_number
from distmb.data.messages import listing
from distmb.data.table import MAX_LEVELS, MISSING, Column, Kind, Level, Scale, split
from distmb.data.types import labels, missing_codes, numerals, scan, whole_numbers
from distmb.data.types.histogram import (
    SENTINELS,
    Histogram,
    is_id,
    is_named_as_code,
    saved_indexes,
    sentinel_hint,
)
from distmb.data.types.overrides import Override

MAX_CODE = 32767
GIVEN = "as given in types"


@dataclass
class TypeInference:
    """Fills `codes`, and `found` with a `Column`, or a `Histogram` where the table must vote."""

    names: Sequence[str]
    codes: np.ndarray
    missing: Missing
    types: Mapping[str, Override]
    found: dict[int, Column | Histogram] = field(default_factory=dict)
    scales: dict[int, Scale] = field(default_factory=dict)
    # The cells that were taken as missing unasked, and the user's own objects for numbers.
    _codes_for_missing: dict[int, list] = field(default_factory=dict)
    _objects: dict[int, dict[Any, Level]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.missing.check_names(self.names)
        self._saved_indexes = {
            v for v in saved_indexes(self.names) if self.names[v] not in self.types
        }

    @property
    def rows(self) -> int:
        return self.codes.shape[1]

    def add(self, variables: np.ndarray, frame: pd.DataFrame) -> None:
        """Take in columns that share a dtype."""
        if indexes := self._saved_indexes.intersection(variables.tolist()):
            for v in indexes:
                self.settle(v, "ignored", "a saved index", self.rows)
            if (others := ~np.isin(variables, list(indexes))).any():
                self.add(variables[others], frame.loc[:, others])
            return None
        dtype = frame.dtypes.iloc[0]
        if dtype.kind in "iuf" and isinstance(dtype, np.dtype):
            return self._add_numbers(variables, frame.to_numpy().T)
        if dtype.kind in "iuf":
            block = frame.to_numpy(float, na_value=np.nan).T
            if dtype.kind == "f" or not (block >= EXACT).any():
                return self._add_numbers(variables, block)
        for v, (_, series) in zip(variables.tolist(), frame.items(), strict=True):
            self._add_cells(v, series)
        return None

    def settle(
        self, v: int, kind: Kind, reason: str, seen: int, levels: Sequence[Level] = ()
    ) -> None:
        if len(levels) > MAX_LEVELS:
            raise ValueError(
                f"column {self.names[v]!r} has {len(levels):,} levels and the limit is "
                f"{MAX_LEVELS:,}; merge the rare ones, or give it another type"
            )
        if v in self._objects:
            levels = [self._objects[v].get(level, level) for level in levels]
        codes: tuple = ()
        if v in self._codes_for_missing:
            codes = tuple(self._codes_for_missing[v])
            reason += f"; {listing(codes)} {missing_codes.CODES_REMARK}"
        share = 1 - seen / self.rows
        self.found[v] = Column(self.names[v], kind, tuple(levels), share, reason, codes)

    def measure(self, variables: Sequence[int], block: np.ndarray, reasons: Sequence[str]) -> None:
        """Settle columns as continuous."""
        block = block.astype(float, copy=False)
        self.codes[variables], scales = grid.place(block)
        self.scales.update(zip(variables, scales, strict=True))
        seen = self.rows - np.isnan(block).sum(axis=1)
        ends = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
        suspect = np.isin(ends[0], SENTINELS) | np.isin(ends[1], SENTINELS)
        for i, (v, reason) in enumerate(zip(variables, reasons, strict=True)):
            if suspect[i]:
                reason += sentinel_hint(np.unique(block[i])[: None if seen[i] == self.rows else -1])
            self.settle(v, "continuous", reason, int(seen[i]))

    def vote(self) -> dict[int, tuple[Histogram, str]]:
        """Decide the columns that are still open. Returns the quantities, each with its reason."""
        undecided = {v: h for v in sorted(self.found) if isinstance(h := self.found[v], Histogram)}
        others = Counter(
            c.kind for c in self.found.values() if isinstance(c, Column) and c.reason != GIVEN
        )
        labelled = others["categorical"] + others["ordinal"]
        verdicts = whole_numbers.decide(undecided, self.codes, others["continuous"], labelled)
        quantities = {}
        for (v, histogram), (kind, reason) in zip(undecided.items(), verdicts, strict=True):
            if kind == "continuous":
                quantities[v] = histogram, reason
            else:
                reason += sentinel_hint(histogram.values)
                self.settle(v, kind, reason, histogram.seen, histogram.values)
        return quantities

    def measure_quantities(self, quantities: Mapping[int, tuple[Histogram, str]]) -> None:
        """Settle as continuous the columns whose codes are still positions in a histogram."""
        for batch in split(list(quantities), self.rows):
            block = np.array([quantities[v][0].expand(self.codes[v]) for v in batch])
            self.measure(batch.tolist(), block, [quantities[v][1] for v in batch])

    def columns(self) -> list[Column]:
        """Every column, once all are settled."""
        return [column for v in sorted(self.found) if isinstance(column := self.found[v], Column)]

    def _add_numbers(self, variables: np.ndarray, block: np.ndarray) -> None:
        """Blank the cells that mean missing: those the user listed, and then any evident codes."""
        block = np.ascontiguousarray(block)
        if self.missing.by_column:
            names = (self.names[v] for v in variables)
            block = np.array([self.missing[n].erase(c) for n, c in zip(names, block, strict=True)])
        else:
            block = self.missing.everywhere.erase(block)
        low, high = scan.ends(block)
        for v in variables[np.isinf(low) | np.isinf(high)]:
            raise labels.infinity_error(self.names[v])
        clean = np.ones(len(block), bool)
        for i in missing_codes.suspects(low, high):
            v = int(variables[i])
            if self._may_hold_codes(v) and (codes := missing_codes.find_codes(block[i])):
                clean[i] = False
                self._codes_for_missing.setdefault(v, []).extend(codes)
                self._add_numbers(variables[[i]], Blanks.of(codes).erase(block[i])[None])
        if clean.all():
            self._add_values(variables, block, low, high)
        elif clean.any():
            self._add_values(variables[clean], block[clean], low[clean], high[clean])

    def _add_values(
        self, variables: np.ndarray, block: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> None:
        whole = scan.are_whole(block) if block.dtype.kind == "f" else np.ones(len(block), bool)
        narrow = whole & (high.astype(float) - low < scan.NARROW) & (abs(low.astype(float)) < 2**31)
        varied = ~whole
        if varied.any():
            varied &= scan.surely_varied(block) & [self._may_measure(v) for v in variables]
            if varied.any():
                reasons = [self._reason(v, "measurements") for v in variables[varied]]
                self.measure(variables[varied].tolist(), scan.some(block, varied), reasons)
        if narrow.any():
            self._add_narrow(variables[narrow], scan.some(block, narrow), low[narrow], high[narrow])
        for i in np.flatnonzero(~narrow & ~varied):
            self._add_distinct(int(variables[i]), block[i], whole[i])

    def _add_narrow(
        self, variables: np.ndarray, block: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> None:
        """Whole numbers in a short range: the common case, done without sorting."""
        offsets = block - low[:, None] if low.any() else block
        if block.dtype.kind == "f":
            small = np.fmax(offsets, -1).astype(np.int8)
            self.codes[variables] = np.maximum(small, 0) + (small < 0) * np.int16(MISSING)
        else:
            self.codes[variables] = offsets
            small = offsets.astype(np.int8)
        tallies = scan.count(small, (high - low).astype(int), blanks=block.dtype.kind == "f")
        for v, first, counts in zip(variables.tolist(), low.tolist(), tallies, strict=True):
            values = list(range(int(first), int(first) + len(counts)))
            if 0 in counts:
                positions = np.append(np.cumsum(np.array(counts) > 0) - 1, MISSING)
                self.codes[v] = positions.astype(np.int16)[np.maximum(self.codes[v], -1)]
                values = [value for value, count in zip(values, counts, strict=True) if count]
                counts = [count for count in counts if count]
            self._add_histogram(v, Histogram(self.names[v], values, counts))

    def _add_distinct(self, v: int, cells: np.ndarray, whole: bool) -> None:
        seen = cells == cells
        values, inverse, counts = scan.unique(cells[seen], whole)
        name, rows = self.names[v], len(inverse)
        if len(values) > 1 and self._may_measure(v):
            if whole and name not in self.types and is_id(name, values, rows):
                return self.settle(v, "ignored", "an id", rows)
            repeats = len(values) <= scan.NARROW and rows >= max(50, 10 * len(values))
            if len(values) > MAX_CODE or not (whole or repeats):
                return self.measure([v], cells[None], [self._reason(v, "measurements")])
        self.codes[v] = MISSING
        self.codes[v, seen] = inverse
        # Through text, so that a float32 0.1 is the level 0.1.
        levels = list(map(int, values.tolist()) if whole else map(float, values.astype(str)))
        return self._add_histogram(v, Histogram(name, levels, counts.tolist()))

    def _add_histogram(self, v: int, histogram: Histogram) -> None:
        given = self.types.get(histogram.name)
        if len(histogram.values) < 2:
            self.settle(v, "ignored", "constant" if histogram.values else "empty", histogram.seen)
        elif given is None:
            self.found[v] = histogram
        elif given.kind == "continuous":
            self.measure([v], histogram.expand(self.codes[v])[None], [GIVEN])
        elif given.order:
            cells = pd.Series(histogram.expand(self.codes[v]))
            self._add_labels(v, labels.Cells.of(cells, self.missing[histogram.name]))
        else:
            self.settle(v, given.kind, GIVEN, histogram.seen, histogram.values)

    def _add_cells(self, v: int, series: pd.Series) -> None:
        """A column of anything but plain numbers."""
        name, given = self.names[v], self.types.get(self.names[v])
        if series.dtype.kind == "M" and given is None:
            return self.settle(v, "ignored", "dates", series.count())
        if series.dtype.kind in "mM" and (given is None or given.kind == "continuous"):
            return self._add_numbers(np.array([v]), labels.seconds(series)[None])
        cells = labels.Cells.of(series, self.missing[name])
        if isinstance(series.dtype, pd.CategoricalDtype) and not (given and self._may_measure(v)):
            return self._add_labels(v, cells, series.dtype)
        counts = cells.count_meanings()
        if self._may_hold_codes(v) and (words := missing_codes.find_placeholders(counts)):
            self._codes_for_missing[v] = words
            cells = labels.Cells.of(series, self.missing[name].plus(words))
            counts = cells.count_meanings()
        numeric = all(map(is_number, counts))
        if given and given.kind == "continuous":
            if words := sorted(value for value in counts if isinstance(value, str)):
                raise labels.stray_error(name, words)
        elif not numeric:
            if not given:
                labels.refuse_strays(name, counts)
            return self._add_labels(v, cells)
        elif self._are_labels(cells, given):
            return self._add_labels(v, cells)
        elif len(counts) <= MAX_LEVELS:
            self._objects[v] = cells.levels_by_meaning()
        return self._add_numbers(np.array([v]), cells.as_floats()[None])

    @staticmethod
    def _are_labels(cells: labels.Cells, given: Override | None) -> bool:
        """Whether cells that all spell numbers would lose something as floats."""
        if given and (given.order or given.kind == "categorical"):
            return True
        # No measurement has sixteen exact digits, and as floats such codes would collide.
        if all(type(n) is int and n > EXACT for n in cells.count_meanings()):
            return True
        return len(cells.objects) <= numerals.MAX_LABELS and numerals.are_labels(cells.texts())

    def _add_labels(
        self, v: int, cells: labels.Cells, declared: pd.CategoricalDtype | None = None
    ) -> None:
        given, ordered = self.types.get(self.names[v]), bool(declared and declared.ordered)
        groups = cells.group_spellings()
        levels = [cells.level(group[0]) for group in groups]
        seen = sum(cells.counts[i] for i in cells.used())
        if reason := labels.unusable(levels, seen, bool(given or ordered), bool(declared)):
            return self.settle(v, "ignored", reason, seen)
        order, kind, reason = self._order(v, levels, ordered)
        self.settle(v, kind, reason, seen, [levels[i] for i in order])
        lookup = np.full(len(cells.objects) + 1, MISSING, np.int16)
        for code, i in enumerate(order):
            for cell in groups[i]:
                lookup[cell] = code
        self.codes[v] = lookup.take(cells.places)
        return None

    def _order(self, v: int, levels: list[Level], ordered: bool) -> tuple[list[int], Kind, str]:
        """The order of a column's levels, its kind and the reason."""
        name, given = self.names[v], self.types.get(self.names[v])
        kind: Kind = given.kind if given else "ordinal"
        if given and given.order:
            return labels.given_order(name, levels, given.order), kind, GIVEN
        if ordered:
            return list(range(len(levels))), kind, self._reason(v, "ordered categories")
        if kind == "ordinal" and (order := labels.evident_order(levels)):
            return order, kind, self._reason(v, "steps of a scale")
        kind = given.kind if given else "categorical"
        order = labels.sorted_order(name, levels, ordinal=kind == "ordinal")
        return order, kind, self._reason(v, "labels")

    def _may_hold_codes(self, v: int) -> bool:
        """Not if the user has said that nothing is missing, or if every value is just a label."""
        name, given = self.names[v], self.types.get(self.names[v])
        if self.missing[name].none:
            return False
        if given:
            return given.kind != "categorical" and not given.order
        return not is_named_as_code(name)

    def _may_measure(self, v: int) -> bool:
        given = self.types.get(self.names[v])
        return given is None or given.kind == "continuous"

    def _reason(self, v: int, otherwise: str) -> str:
        return GIVEN if self.names[v] in self.types else otherwise
