"""How each column is modelled as a child: as a number, as ordered classes or as a category.

A column of numbers in which one value takes up many rows (a floor, zero, a small count) has no
density. It is cut into ordered classes, in which such a value is a class of its own.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.data import grid
from distmb.data.table import MISSING, Table

NUMBER, ORDERED, CATEGORY = range(3)
MOST_CLASSES = 32
# A tie that spans this many standard deviations of normal scores is too coarse for a density.
_COARSE = 0.5
_FAR = 2.5  # standard deviations; ties beyond are too rare to matter
_FEWEST_ROWS = 5  # in a class that several values share


class Responses(NamedTuple):
    """An entry for each variable."""

    kind: np.ndarray
    classes: np.ndarray
    # For ordered classes, each one's largest code. For a category, each one's level; the last
    # class also takes any rarer levels.
    bounds: np.ndarray
    step: np.ndarray  # the usual gap between distinct values: in codes, and on an even grid
    log_slope: np.ndarray  # the mean log of how much finer the even grid is than the codes


def responses_of(table: Table) -> Responses:
    size = len(table.columns)
    found = Responses(
        np.full(size, NUMBER),
        np.zeros(size, np.int64),
        np.zeros((size, MOST_CLASSES), np.int16),
        np.ones((size, 2)),
        np.zeros(size),
    )
    for v, column in enumerate(table.columns):
        codes, counts = np.unique(table.codes[v], return_counts=True)
        codes, counts = codes[codes != MISSING], counts[codes != MISSING]
        if column.kind == "categorical":
            bounds = codes[np.argsort(-counts, kind="stable")[:MOST_CLASSES]]
            found.kind[v] = CATEGORY if len(bounds) > 2 else ORDERED
            bounds = bounds if len(bounds) > 2 else codes
        elif column.levels or _is_tied(counts):
            bounds, found.kind[v] = _cut(codes, counts), ORDERED
        else:
            _measure_spacing(table, v, codes, counts, found)
            continue
        found.classes[v], found.bounds[v, : len(bounds)] = len(bounds), bounds
    return found


def _is_tied(counts: np.ndarray) -> bool:
    if len(counts) < 2:
        return True
    # A few equal values in a short table are chance, not a mass.
    z = grid.normal_quantile(np.append(0, counts.cumsum()) / counts.sum()).clip(-_FAR, _FAR)
    return bool(((np.diff(z) > _COARSE) & (counts > _FEWEST_ROWS)).any())


def _cut(codes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Classes about evenly spaced in normal scores."""
    if len(codes) <= MOST_CLASSES:
        return codes
    rows, below = counts.sum(), counts.cumsum()
    reach = -float(grid.normal_quantile(_FEWEST_ROWS / rows))
    cuts = min(MOST_CLASSES - 8, int(np.sqrt(rows)))
    ends = below.searchsorted(grid.normal_share(np.linspace(-reach, reach, cuts)) * rows)
    heaviest = np.argsort(-counts, kind="stable")[:3]
    ends = np.concatenate([ends, heaviest, heaviest - 1, [len(codes) - 1]])
    return codes[np.unique(ends[ends >= 0])]


def _measure_spacing(
    table: Table, v: int, codes: np.ndarray, counts: np.ndarray, found: Responses
) -> None:
    scale, tied = table.scale(v), counts[1:] * (counts[1:] - 1.0) + 1e-9
    found.step[v] = np.average(np.diff(codes.astype(float)), weights=tied) * _share_tied(counts) + 1
    if scale.is_warped:
        even = grid.even_codes(scale)
        gaps = np.diff(np.interp(codes, scale.codes, even))
        found.step[v, 1] = np.average(gaps, weights=tied) * _share_tied(counts) + 1
        pieces = np.clip(scale.codes.searchsorted(codes) - 1, 0, len(even) - 2)
        slopes = np.log(np.maximum(np.diff(even), 1e-300) / np.diff(scale.codes))
        # The knots were fitted to these rows, which flatters the codes by half a nat each.
        flattery = (len(even) - 2) / 2 / (counts.sum() * table.facts.worth)
        found.log_slope[v] = np.average(slopes[pieces], weights=counts) + flattery


def _share_tied(counts: np.ndarray) -> float:
    return float(counts[counts > 1].sum() / counts.sum())
