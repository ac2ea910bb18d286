"""The screen: test every pair once, in tiles, and keep each variable's associates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import REQUIRED, Associates
from distmb.jit import kernel
from distmb.learners.run import Run, join
from distmb.stats.statistics import Statistics
from distmb.stats.work import TESTS

MOST_ASSOCIATES = 512  # about so many a variable, which bounds memory when all pairs depend
_FEWEST_A_TILE = 8
_CELLS_A_SIDE = 5 << 20  # A tile of numbers needs several copies of them as floats.


class Pairs(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    log_p: np.ndarray


def screen(run: Run, log_alpha: float) -> Associates:
    """The marginally dependent pairs that knowledge allows, and those that it requires.

    At the time limit, those found so far.
    """
    size = run.size
    side = int(np.clip(min(size // 8, _CELLS_A_SIDE // max(run.statistics.rows, 1)), 16, 1024))
    blocks = [range(start, min(start + side, size)) for start in range(0, size, side)]
    tiles = [(rows, columns) for i, rows in enumerate(blocks) for columns in blocks[i:]]
    most = side if run.statistics.exact else max(_FEWEST_A_TILE, MOST_ASSOCIATES * side // size)
    found = run.map(
        "screen",
        _screen_tile,
        tiles,
        run.constraints,
        log_alpha,
        most,
        label=lambda tile: run.label(tile[0]),
        returns=Pairs,
        or_unfinished=True,
    )
    return associates_of(run, [pairs for pairs in found if pairs is not None])


def associates_of(run: Run, found: list[Pairs]) -> Associates:
    """Mutual lists of the required pairs and those found, of which none may be found twice."""
    size, arcs = run.size, run.constraints.required
    nobody = np.empty(0, np.int64)
    a, b, log_p = join([Pairs(nobody, nobody, np.empty(0)), *found])
    if len(arcs):
        new = Adjacency.of_pairs(size, *arcs.T).both_ways().find(a, b) < 0
        required = Pairs(arcs[:, 0], arcs[:, 1], np.full(len(arcs), REQUIRED))
        a, b, log_p = join([Pairs(a[new], b[new], log_p[new]), required])
    lists = Adjacency.unfilled(np.bincount(a, minlength=size) + np.bincount(b, minlength=size))
    associates = Associates(lists, np.empty(len(lists.other)))
    _deal(a, b, log_p, lists.start[:-1].copy(), associates)
    return associates


@kernel
def _deal(
    a: np.ndarray, b: np.ndarray, log_p: np.ndarray, ends: np.ndarray, out: Associates
) -> None:
    """Enter each pair in both its lists, by an insertion sort: tiles come in order."""
    start, other = out.lists
    for i in range(2 * len(a)):
        v, u = (b[i // 2], a[i // 2]) if i % 2 else (a[i // 2], b[i // 2])
        at = ends[v]
        ends[v] += 1
        while at > start[v] and other[at - 1] > u:
            other[at], out.log_p[at] = other[at - 1], out.log_p[at - 1]
            at -= 1
        other[at], out.log_p[at] = u, log_p[i // 2]


def _screen_tile(
    statistics: Statistics,
    constraints: Constraints,
    log_alpha: float,
    most: int,
    tile: tuple[range, range],
) -> Pairs:
    ys, xs = (np.arange(side.start, side.stop) for side in tile)
    possible = statistics.may_depend(*tile, log_alpha)
    passed_over = possible.size - np.count_nonzero(possible)
    if constraints or tile[0] == tile[1]:
        pairs = (xs > ys[:, None]) & (not constraints or constraints.allows_edge(ys[:, None], xs))
        passed_over = np.count_nonzero(pairs & ~possible)
        possible &= pairs
    statistics.test.work[TESTS] += passed_over
    rows, columns = np.divmod(np.flatnonzero(possible), len(xs))
    a, b = ys[rows], xs[columns]
    log_p = statistics.tests(b[:, None], a, np.empty((len(a), 0)), log_alpha).log_p
    statistics.note_untestable(a[np.isnan(log_p)], b[np.isnan(log_p)])
    (kept,) = (log_p <= log_alpha).nonzero()
    kept = kept[
        _among_smallest(log_p[kept], rows[kept], most)
        | _among_smallest(log_p[kept], columns[kept], most)
    ]
    return Pairs(a[kept].astype(np.int32), b[kept].astype(np.int32), log_p[kept])


def _among_smallest(values: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Whether each value is among so many smallest of its group."""
    sizes = np.bincount(groups)
    among = sizes[groups] <= count
    (crowded,) = (~among).nonzero()
    crowded = crowded[np.lexsort((values[crowded], groups[crowded]))]
    rank = np.arange(len(crowded)) - groups[crowded].searchsorted(groups[crowded])
    among[crowded[rank < count]] = True
    return among
