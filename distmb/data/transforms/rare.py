"""Keep chance meetings of rare counts from looking like dependence.

Two genes, each seen in five of 2,000 cells, share a cell one time in eighty, and a correlation
test calls that nine standard errors. No transform helps a column that is nearly all zeros, so
such columns get just enough independent noise to make the test's error rate hold.
"""

from __future__ import annotations

from collections.abc import Mapping
from zlib import crc32

import numpy as np

from distmb.data.grid import shape, to_grid
from distmb.data.table import MISSING, split

# A correlation's null distribution has the skew of one column times the other's, over sqrt(rows).
MAX_NULL_SKEW = 0.2


def dither(codes: np.ndarray, names: Mapping[int, str]) -> list[int]:
    """Add noise to those of the variables that need it, and return them."""
    if not names:
        return []
    rows = codes.shape[1]
    batches = split(list(names), rows)
    skew = np.concatenate([shape(codes[batch])[1] for batch in batches])
    excess = skew / np.sqrt(MAX_NULL_SKEW * np.sqrt(rows))
    rare = {v: times for v, times in zip(names, excess, strict=True) if times > 1}
    place = _places(codes, batches)
    for v, times in rare.items():
        values = np.where(codes[v] == MISSING, np.nan, codes[v])
        rng = np.random.default_rng(crc32(ascii(names[v]).encode()))
        noise = np.take(rng.normal(size=rows), place)
        values += noise * np.nanstd(values) * np.sqrt(times ** (2 / 3) - 1)
        codes[v] = to_grid(values[None])[0]
    return list(rare)


def _places(codes: np.ndarray, batches: list[np.ndarray]) -> np.ndarray:
    """A place for each row that depends on its content, so that its noise ignores row order."""
    rng = np.random.default_rng(0)
    keys = sum(rng.integers(2**31, size=len(batch)) @ codes[batch] for batch in batches)
    return np.argsort(np.argsort(keys, kind="stable"))
