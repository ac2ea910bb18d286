"""Rows that repeat far beyond chance, as after a faulty join or in an outage.

Rows that agree in every column by chance come with many more that agree in half of them. So a
repeated row that has no such relative was copied, whatever the model behind the table.
"""

from __future__ import annotations

import math

import numpy as np
import pandas as pd

from distmb.data.table import Table, digest_rows

_SPLITS = 2  # of the columns into halves
_SURPRISE = 12.0  # nats beyond the rows' number: rows of few cells have few possible relatives
# Chance does leave a row or two alone and repeated, but not so many, nor one so often.
_FEWEST_REPEATED, _REPEATED_SHARE, _BLOCK = 8, 0.03, 5
_FEWEST_ROWS = 64  # distinct ones, before a factor in all their counts is no coincidence


def without_copies(table: Table) -> np.ndarray | None:
    """The positions of the rows to keep, or None to keep all."""
    if pd.Index(digest_rows(table.codes[:: len(table.codes) // 32 + 1])).is_unique:
        return None
    place, _ = pd.factorize(table.digests)
    counts = np.bincount(place)
    if counts.max() == 1:
        return None
    kept = counts // np.gcd.reduce(counts) if len(counts) >= _FEWEST_ROWS else counts
    example = np.empty(len(counts), np.int64)
    example[place] = np.arange(table.rows)
    alone = _without_relatives(table.codes[:, example])
    if (kept[alone] > 1).any():
        alone &= _surprise(table, example) > math.log(table.rows) + _SURPRISE
    if np.count_nonzero(kept[alone] > 1) >= max(_FEWEST_REPEATED, _REPEATED_SHARE * alone.sum()):
        # Common rows were copied as often as those that are alone, but for any block of one row.
        factor = np.minimum(kept[alone], np.quantile(kept[alone], 0.9)).mean()
        kept = np.where(alone, 1, np.maximum(np.floor(kept / factor + 0.25), 1))
    else:
        kept = np.where(alone & (kept >= _BLOCK), 1, kept)
    if kept.sum() == table.rows:
        return None
    return np.flatnonzero(pd.Series(place).groupby(place).cumcount() < kept[place])


def _without_relatives(distinct: np.ndarray) -> np.ndarray:
    """Which rows share no half of their cells with another."""
    rng, alone = np.random.default_rng(0), np.ones(distinct.shape[1], bool)
    for _ in range(_SPLITS):
        for half in np.array_split(rng.permutation(len(distinct)), 2):
            alone &= ~pd.Index(digest_rows(distinct[half])).duplicated(keep=False)
    return alone


def _surprise(table: Table, rows: np.ndarray) -> np.ndarray:
    """Minus the log probability of these rows, were the columns independent."""
    total = np.zeros(len(rows))
    for codes in table.codes.view(np.uint16):
        total -= np.log(np.bincount(codes)[codes[rows]] / table.rows)
    return total
