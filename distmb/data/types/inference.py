"""Type inference, in one pass over the cells that also writes each column's codes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from distmb.data import grid
from distmb.data.cells import EXACT, Blanks, is_number
from distmb.data.table import MAX_LEVELS, MISSING, Column, Kind, Level, split
from distmb.data.types import labels, scan, whole_numbers
from distmb.data.types.histogram import SENTINELS, Histogram, is_id, sentinel_hint
from distmb.data.types.overrides import Override

MAX_CODE = 32767
GIVEN = "as given in types"


@dataclass
class TypeInference:
    """Fills `codes`, and `found` with a `Column`, or a `Histogram` where the table must vote."""

    names: Sequence[str]
    codes: np.ndarray
    blanks: Blanks
    types: Mapping[str, Override]
    found: dict[int, Column | Histogram] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return self.codes.shape[1]

    def add(self, variables: np.ndarray, frame: pd.DataFrame) -> None:
        """Take in columns that share a dtype."""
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
        self.found[v] = Column(self.names[v], kind, tuple(levels), 1 - seen / self.rows, reason)

    def measure(self, variables: Sequence[int], block: np.ndarray, reasons: Sequence[str]) -> None:
        """Settle columns as continuous."""
        block = block.astype(float, copy=False)
        self.codes[variables], ranked = grid.place(block)
        seen = self.rows - np.isnan(block).sum(axis=1)
        ends = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
        suspect = np.isin(ends[0], SENTINELS) | np.isin(ends[1], SENTINELS)
        for i, (v, reason) in enumerate(zip(variables, reasons, strict=True)):
            if ranked[i]:
                reason += "; ranked for skew or outliers"
            if suspect[i]:
                reason += sentinel_hint(np.unique(block[i])[: None if seen[i] == self.rows else -1])
            self.settle(v, "continuous", reason, int(seen[i]))

    def vote(self) -> dict[int, tuple[Histogram, str]]:
        """Decide the columns that are still open. Returns the quantities, each with its reason."""
        undecided = {v: h for v, h in sorted(self.found.items()) if isinstance(h, Histogram)}
        others = Counter(
            c.kind for c in self.found.values() if isinstance(c, Column) and c.reason != GIVEN
        )
        labelled = others["categorical"] + others["ordinal"]
        verdicts = whole_numbers.decide(list(undecided.values()), others["continuous"], labelled)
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
        return [column for _, column in sorted(self.found.items()) if isinstance(column, Column)]

    def _add_numbers(self, variables: np.ndarray, block: np.ndarray) -> None:
        block = self.blanks.erase(np.ascontiguousarray(block))
        if block.dtype.kind == "f":
            low, high = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
            for v in variables[np.isinf(low) | np.isinf(high)]:
                raise labels.infinity_error(self.names[v])
            whole = scan.are_whole(block)
        else:
            low, high, whole = block.min(axis=1), block.max(axis=1), np.ones(len(block), bool)
        narrow = whole & (high.astype(float) - low < scan.NARROW) & (abs(low.astype(float)) < 2**31)
        varied = ~whole
        if varied.any():
            varied &= scan.surely_varied(block) & [self._may_measure(v) for v in variables]
            if varied.any():
                reasons = [self._reason(v, "measurements") for v in variables[varied]]
                self.measure(variables[varied].tolist(), scan.some(block, varied), reasons)
        if narrow.any():
            self._add_narrow(variables[narrow], scan.some(block, narrow), low[narrow])
        for i in np.flatnonzero(~narrow & ~varied):
            self._add_distinct(int(variables[i]), block[i], whole[i])

    def _add_narrow(self, variables: np.ndarray, block: np.ndarray, low: np.ndarray) -> None:
        """Whole numbers in a short range: the common case, done without sorting."""
        offsets = block - low[:, None] if low.any() else block
        if block.dtype.kind == "f":
            small = np.fmax(offsets, -1).astype(np.int8)
            self.codes[variables] = np.maximum(small, 0) + (small < 0) * np.int16(MISSING)
        else:
            self.codes[variables] = small = offsets.astype(np.int8)
        for v, first, counts in zip(
            variables.tolist(), low.tolist(), scan.count(small), strict=True
        ):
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
            self._add_cells(v, pd.Series(histogram.expand(self.codes[v])))
        else:
            self.settle(v, given.kind, GIVEN, histogram.seen, histogram.values)

    def _add_cells(self, v: int, series: pd.Series) -> None:
        """A column of anything but plain numbers."""
        name, given = self.names[v], self.types.get(self.names[v])
        if series.dtype.kind == "M" and given is None:
            return self.settle(v, "ignored", "dates", series.count())
        if series.dtype.kind in "mM" and (given is None or given.kind == "continuous"):
            return self._add_numbers(np.array([v]), labels.seconds(series)[None])
        inverse, values = labels.distinct(series, self.blanks)
        sizes = np.bincount(inverse + 1, minlength=len(values) + 1)[1:]
        counts = labels.count_values(values, sizes.tolist())
        declared = isinstance(series.dtype, pd.CategoricalDtype)
        numeric = all(map(is_number, counts))
        # No measurement has sixteen exact digits, and as floats such codes would collide.
        long = numeric and all(type(n) is int and n > EXACT for n in counts)
        if given and given.kind == "continuous":
            if words := sorted(value for value in counts if isinstance(value, str)):
                raise labels.stray_error(name, words)
        elif (given and given.order) or declared or long or not numeric:
            if not (given or declared or long):
                labels.refuse_strays(name, counts)
            ordered = declared and series.dtype.ordered
            return self._add_labels(v, inverse, values, counts, ordered)
        return self._add_numbers(np.array([v]), labels.as_floats(values)[inverse][None])

    def _add_labels(
        self,
        v: int,
        inverse: np.ndarray,
        values: list[Level | None],
        counts: Mapping[Level, int],
        ordered: bool,
    ) -> None:
        name, given, seen = self.names[v], self.types.get(self.names[v]), sum(counts.values())
        level_of = labels.spellings(counts)
        levels = list(dict.fromkeys(level_of[value] for value in values if value in level_of))
        if reason := labels.unusable(levels, seen, bool(given or ordered)):
            return self.settle(v, "ignored", reason, seen)
        if given and given.order:
            levels = labels.in_given_order(name, levels, given.order)
        elif not ordered:
            levels = labels.by_value(name, levels, ordinal=bool(given and given.kind == "ordinal"))
        kind: Kind = given.kind if given else "ordinal" if ordered else "categorical"
        reason = self._reason(v, "ordered categories" if ordered else "labels")
        self.settle(v, kind, reason, seen, levels)
        position = {level: i for i, level in enumerate(levels)}
        lookup = [position[level_of[value]] if value in level_of else MISSING for value in values]
        self.codes[v] = np.array([*lookup, MISSING], np.int16)[inverse]
        return None

    def _may_measure(self, v: int) -> bool:
        given = self.types.get(self.names[v])
        return given is None or given.kind == "continuous"

    def _reason(self, v: int, otherwise: str) -> str:
        return GIVEN if self.names[v] in self.types else otherwise
