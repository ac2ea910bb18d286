"""Turn a table's rows into cases, by what the user said of them and by what they show."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from distmb.data.messages import listing, plural
from distmb.data.rows import groups as grouping
from distmb.data.rows import series
from distmb.data.rows.cases import Cases
from distmb.data.rows.design import Design
from distmb.data.rows.drift import with_own_past
from distmb.data.rows.labels import find_groups, possible_labels
from distmb.data.rows.notes import RowNotes
from distmb.data.rows.order import find_drift
from distmb.data.rows.repeats import without_copies
from distmb.data.rows.weights import rows_of_weights
from distmb.data.table import MIN_ROWS, RowFacts, Table


@dataclass(frozen=True)
class Arranged:
    """The cases, and remarks on what was found unasked.

    Columns that are constant within groups are not among the cases. They are searched in
    `between`, which has a row for each group.
    """

    cases: Cases
    between: Cases | None
    remarks: list[str]


def arrange(table: Table, notes: RowNotes, design: Design) -> Arranged:
    return _Arranger(table, notes, design).arrange()


class _Arranger:
    """Keeps the cases and the notes on their rows in step."""

    def __init__(self, table: Table, notes: RowNotes, design: Design) -> None:
        if notes.worth != 1 or notes.set_by_hand:
            masks = {name: rows for name, rows in notes.set_by_hand.items() if name in table.names}
            table = replace(table, facts=RowFacts(notes.worth, set_by_hand=masks))
        self.cases, self.notes, self.design = Cases.of(table), notes, design
        self.between: Cases | None = None
        self.remarks: list[str] = []

    @property
    def table(self) -> Table:
        return self.cases.table

    def arrange(self) -> Arranged:
        design = self.design
        if self.cases.variables < (1 if design.lags else 2):
            return Arranged(self.cases, None, [])
        unexplained = not (design.vouches_for_rows or design.is_series or design.groups)
        if unexplained and not design.weights:
            self._drop_copies()
        if unexplained:
            self._look_for_groups()
        if self.notes.groups is not None:
            self._set_constants_apart(self.notes.groups)
        if design.lags:
            self._add_lags()
        elif self.cases.variables > 1:
            if self.notes.groups is not None:
                self._compare_within(self.notes.groups)
            if not design.vouches_for_rows:
                self._allow_for_drift()
        if self.notes.weights is not None:
            self.cases = _weighted(self.cases, self.notes.weights)
        return Arranged(self.cases, self.between, self.remarks)

    def _take(self, rows: np.ndarray) -> None:
        self.cases, self.notes = self.cases.take(rows), self.notes.take(rows)

    def _keep_variables(self, kept: np.ndarray) -> None:
        self.cases = Cases.of(self.table.select(np.flatnonzero(kept)), self.cases.source[kept])

    def _drop_copies(self) -> None:
        if (kept := without_copies(self.table)) is not None and len(kept) >= MIN_ROWS:
            self.remarks.append(
                f"{plural(self.table.rows - len(kept), 'row')} left out for repeating others far "
                "beyond chance; if they are cases of their own, use time=False (--independent)"
            )
            self._take(kept)

    def _look_for_groups(self) -> None:
        suspects = {**self.notes.ids, **possible_labels(self.table, "categorical")}
        if (found := find_groups(self.table, suspects)) is None:
            return
        treatment = "it is a variable like any other, and groups= (--groups) takes it out"
        if found.name in self.notes.ids:
            treatment = "edges show what happens within them, as with groups= (--groups)"
            self.notes = replace(self.notes, groups=found.groups)
        self.remarks.append(f"the rows come in groups by {found.name!r}; {treatment}")

    def _set_constants_apart(self, groups: np.ndarray) -> None:
        constant = grouping.constant_within(self.table, groups)
        if not constant.any():
            return
        if (table := grouping.between_groups(self.table, groups, constant)) is None:
            self.remarks.append(
                f"{listing(np.array(self.table.names)[constant].tolist())} cannot have edges: they "
                f"differ only between groups, and there are fewer than {MIN_ROWS} of those"
            )
        else:
            self.between = Cases.of(table, self.cases.source)
            if self.notes.weights is not None:
                totals, sizes = np.bincount(groups, self.notes.weights), np.bincount(groups)
                self.between = _weighted(self.between, totals[sizes > 0] / sizes[sizes > 0])
        self._keep_variables(~constant)

    def _compare_within(self, groups: np.ndarray) -> None:
        has_company = np.bincount(groups)[groups] > 1
        if has_company.sum() < MIN_ROWS:
            raise ValueError(
                f"groups: only {has_company.sum()} rows share their group with another, too few "
                "to tell what happens within groups; leave the option out"
            )
        self._take(has_company)
        self.cases = grouping.within_groups(self.cases, groups[has_company])

    def _add_lags(self) -> None:
        order, past = series.timeline(self.notes, self.table.rows)
        self._take(order)
        if self.notes.groups is not None:
            self.cases = grouping.with_level_so_far(self.cases, self.notes.groups)
        self.cases = series.with_lags(self.cases, past, self.design.lags)
        self._resample_in_blocks(past >= self.design.lags)

    def _allow_for_drift(self) -> None:
        drift = find_drift(self.table, self.cases.variables, self.notes, self.design.is_series)
        if drift is None or np.count_nonzero(drift.timeline.past) < MIN_ROWS:
            return
        if not self.design.is_series:
            names = [self.table.names[v] for v in drift.variables]
            self.remarks.append(
                f"{plural(len(names), 'column')} drift by {drift.clock} ({listing(names, 3)}), so "
                "edges show only what their own past does not explain; lags= (--lags) finds "
                "delayed effects too, and time=False (--independent) ignores the order"
            )
        self._take(drift.timeline.order)
        self.cases = with_own_past(self.cases, drift.timeline.past, drift.variables)
        self._resample_in_blocks(drift.timeline.past > 0)

    def _resample_in_blocks(self, remaining: np.ndarray) -> None:
        """The cases have already lost the other rows, which only served as past."""
        self.notes = self.notes.take(remaining)
        self.cases = self.cases.with_facts(
            clusters=series.blocks(self.table.rows, self.notes.groups)
        )


def _weighted(cases: Cases, weights: np.ndarray) -> Cases:
    rows, facts = rows_of_weights(cases.table, weights)
    return replace(cases, table=replace(cases.table.take(rows), facts=facts))
