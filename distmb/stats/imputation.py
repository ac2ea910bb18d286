"""Draw values for a table's blanks from a network, by Gibbs sampling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.table import MISSING, Table

# Early sweeps are hot, so that neighbouring blanks do not lock each other into a poor state.
_COLDNESS = np.append(np.linspace(0.25, 1, 8), [1, 1])
_LINEAR_SWEEPS = 20
_LARGEST_TABLE = 2**22
_PRIOR_ROWS = 0.5  # in each line of a table, spread like the child's marginal


class _Family(NamedTuple):
    """A child's model; members are its parents, then itself.

    For categories, `weights @ codes` is a place in `table`, which holds log probabilities. For
    numbers, `weights @ codes + table` is the residual in standard deviations.
    """

    members: list[int]
    weights: np.ndarray
    table: np.ndarray

    def terms(self, codes: np.ndarray, v: int, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """By row, the others' weighted sum and v's weight; both 0 if another member stays blank."""
        block = codes[np.array(self.members)[:, None], rows]
        block[place := self.members.index(v)] = 0
        known = block.min(axis=0) != MISSING
        return self.weights @ block * known, self.weights[place] * known


def worth_completing(table: Table) -> bool:
    """Whether there are blanks, in a table that is for the most part of one kind."""
    kinds = [column.kind for column in table.columns]
    commonest = max(kinds.count("categorical"), kinds.count("continuous"))
    return commonest >= 0.75 * len(kinds) and bool(table.codes.min() == MISSING)


def complete(table: Table, parents: Sequence[list[int]], seed: int) -> Table:
    """The table with its blanks drawn given the rest of each row. Rows come in a new order.

    Blanks stay in the members of a family that is of mixed kinds or cannot be fitted.
    """
    rng, levels = np.random.default_rng(seed), table.levels
    codes = table.take(table.rows_by_content).codes
    blanks = {v: np.flatnonzero(column == MISSING) for v, column in enumerate(codes)}
    blanks = {v: rows for v, rows in blanks.items() if len(rows)}
    touching: dict[int, list[_Family]] = {v: [] for v in blanks}
    for child, others in enumerate(parents):
        members = [*others, child]
        if incomplete := touching.keys() & members:
            family = _fit(codes[members], levels[members], members)
            for v in incomplete:
                if family:
                    touching[v].append(family)
                else:
                    del touching[v]
    for v in touching:
        seen = codes[v][codes[v] != MISSING]
        codes[v, blanks[v]] = rng.choice(seen, len(blanks[v])) if len(seen) else 0
    for coldness in _COLDNESS:
        for v in (v for v in touching if levels[v]):
            codes[v, blanks[v]] = _draw_level(
                codes, v, levels[v], blanks[v], touching[v], coldness, rng
            )
    for _ in range(_LINEAR_SWEEPS):
        for v in (v for v in touching if not levels[v]):
            codes[v, blanks[v]] = _draw_number(codes, v, blanks[v], touching[v], rng)
    return Table(table.columns, codes)


def _fit(block: np.ndarray, levels: np.ndarray, members: list[int]) -> _Family | None:
    whole = block[:, (block != MISSING).all(axis=0)]
    if not levels.any() and whole.shape[1] > 2 * len(members):
        design = np.vstack([whole[:-1], np.ones(whole.shape[1])]).T
        slopes = np.linalg.lstsq(design, whole[-1].astype(float))[0]
        spread = max(1.0, np.std(whole[-1] - design @ slopes, ddof=len(members)))
        return _Family(members, np.append(slopes[:-1], -1) / spread, slopes[-1] / spread)
    if not 0 < levels.prod(dtype=float) <= _LARGEST_TABLE:
        return None
    strides = levels.prod() // levels.cumprod()
    counts = np.bincount(strides @ whole, minlength=levels.prod()).reshape(-1, levels[-1])
    marginal = np.bincount(block[-1][block[-1] != MISSING], minlength=levels[-1]) + 1
    smoothed = counts + _PRIOR_ROWS * marginal / marginal.sum()
    return _Family(members, strides, np.log(smoothed / smoothed.sum(axis=1, keepdims=True)).ravel())


def _draw_level(
    codes: np.ndarray,
    v: int,
    levels: int,
    rows: np.ndarray,
    families: list[_Family],
    coldness: float,
    rng: np.random.Generator,
) -> np.ndarray:
    log_p = np.zeros((levels, len(rows)))
    for family in families:
        place, stride = family.terms(codes, v, rows)
        log_p += family.table[place + stride * np.arange(levels)[:, None]]
    weights = np.exp(coldness * (log_p - log_p.max(axis=0))).cumsum(axis=0)
    return (weights[:-1] < rng.random(len(rows)) * weights[-1]).sum(axis=0)


def _draw_number(
    codes: np.ndarray, v: int, rows: np.ndarray, families: list[_Family], rng: np.random.Generator
) -> np.ndarray:
    # A faint prior on the grid's span serves rows that no family can speak for.
    pull, precision = np.zeros(len(rows)), np.full(len(rows), 2.0**-30)
    for family in families:
        rest, slope = family.terms(codes, v, rows)
        pull -= slope * (rest + family.table)
        precision += slope**2
    drawn = pull / precision + rng.standard_normal(len(rows)) / np.sqrt(precision)
    return drawn.round().clip(MISSING + 1, -MISSING - 1)
