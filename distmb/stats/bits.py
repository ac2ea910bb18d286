"""Sets as machine words: rows of a table, or members of a parent set."""

from __future__ import annotations

import numpy as np

from distmb.data import storage
from distmb.jit import helper, popcount

# Bitsets are padded to whole passes of the vector loop, which then needs no scalar tail.
_ROWS_PER_PASS = 1024


def words_for(rows: int) -> int:
    return -(-rows // _ROWS_PER_PASS) * _ROWS_PER_PASS // 64


@helper
def overlap(a: np.ndarray, b: np.ndarray) -> int:
    total = 0
    for i in range(len(a)):
        total += popcount(a[i] & b[i])
    return total


@helper
def intersect(a: np.ndarray, b: np.ndarray, out: np.ndarray) -> int:
    total = 0
    for i in range(len(a)):
        word = a[i] & b[i]
        out[i] = word
        total += popcount(word)
    return total


def level_bitsets(codes: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One bitset of rows for each level of each variable, and where each variable's begin."""
    variables, rows = codes.shape
    first = np.concatenate([[0], np.cumsum(levels)])
    packed = storage.zeros((int(first[-1]), words_for(rows) * 8), np.uint8)
    step = max(1, 2**18 // rows)
    for start in range(0, variables, step):
        block = slice(start, min(start + step, variables))
        for level in range(levels[block].max()):
            has = np.flatnonzero(levels[block] > level)
            bits = np.packbits(codes[block] == level, axis=1, bitorder="little")
            packed[first[block][has] + level, : bits.shape[1]] = bits[has]
    return packed.view(np.int64), first
