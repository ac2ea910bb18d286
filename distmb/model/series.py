"""A network with lags as one without: each lagged parent is a root, such as "x (t-1)"."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from distmb.data.grid import is_blank
from distmb.data.rows.cases import lagged_name
from distmb.data.rows.series import Timeline, shifted
from distmb.data.table import Column
from distmb.data.types.known import BLANK
from distmb.parameters.families import Continuous, draw
from distmb.parameters.joint import Columns, Parameters

_STRETCH = 256  # rows; the first stretch only lets the series forget its start


class Past(NamedTuple):
    """What the column `of` held `lag` steps before, as a column."""

    column: Column
    of: str
    lag: int

    def values(self, present: np.ndarray, timeline: Timeline) -> np.ndarray:
        """For rows in any order; blank where a row has no such past."""
        order, blank = timeline.order, BLANK if self.column.levels else np.nan
        found = np.empty_like(present)
        found[order] = shifted(present[order], timeline.past, self.lag, blank)
        return found


def arcs_of(edges: pd.DataFrame) -> list[tuple[str, str]]:
    """Each edge's parent and child. These form a DAG."""
    lags = edges["lag"] if "lag" in edges else [0] * len(edges)
    return list(zip(map(lagged_name, edges["source"], lags), edges["target"], strict=True))


def pasts_of(columns: Sequence[Column], edges: pd.DataFrame) -> dict[str, Past]:
    """The lagged parents, by name."""
    if "lag" not in edges:
        return {}
    by_name, found = {column.name: column for column in columns}, {}
    for source, lag in sorted(zip(edges["source"], edges["lag"].tolist(), strict=True)):
        if lag:
            name = lagged_name(source, lag)
            found[name] = Past(replace(by_name[source], name=name), source, lag)
    return found


def last_rows(timeline: Timeline, groups: np.ndarray | None) -> np.ndarray:
    """The latest row of each series."""
    if groups is None:
        return timeline.order[-1:]
    return timeline.order[np.diff(groups[timeline.order], append=-1) != 0]


def last_seen(values: np.ndarray, timeline: Timeline, groups: np.ndarray | None) -> np.ndarray:
    """Each series' latest value that is not blank, if it has one."""
    latest = values[last_rows(timeline, groups)]
    seen = timeline.order[~is_blank(values[timeline.order])]
    series = np.zeros(len(values), int) if groups is None else groups
    latest[series[seen]] = values[seen]  # Of several for one series, the last is kept.
    return latest


def sample_series(
    model: Parameters,
    pasts: Mapping[str, Past],
    rows: int,
    held: Mapping[str, float],
    rng: np.random.Generator,
) -> Columns:
    """One series, with some variables held at a value throughout.

    A row at a time would be slow. So stretches are drawn side by side, and drawn again with the
    same random numbers from where the stretch before ended, until no start changes.
    """
    memory = max(past.lag for past in pasts.values())
    length = max(_STRETCH, 4 * memory)
    stretches = -(-rows // length) + 1
    present = [name for name in model.families if name not in pasts]
    uniform = {name: rng.random((length, stretches)) for name in present}
    values = {
        n: np.zeros((memory + length, stretches), np.intp if model.sizes[n] else float)
        for n in present
    }
    for name, past in pasts.items():
        values[past.of][:memory] = draw(model.families[name], [], rng.random(1))

    for _ in range(stretches):
        for step in range(length):
            row = {name: values[past.of][memory + step - past.lag] for name, past in pasts.items()}
            for name in present:
                family = model.families[name]
                drawn = draw(
                    family, [row[parent] for parent in family.parents], uniform[name][step]
                )
                if isinstance(family, Continuous):
                    drawn = family.support.keep(drawn)
                values[name][memory + step] = held.get(name, drawn)
                row[name] = values[name][memory + step]
        if all(
            np.allclose(v[:memory, 1:], v[-memory:, :-1], rtol=1e-6, atol=0)
            for v in values.values()
        ):
            break
        for column in values.values():
            column[:memory, 1:] = column[-memory:, :-1]
    return {name: column[memory:, 1:].T.ravel()[:rows] for name, column in values.items()}
