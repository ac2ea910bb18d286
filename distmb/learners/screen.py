"""The screen: test every pair once, in tiles, and keep each variable's associates."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import REQUIRED, Associates
from distmb.learners.run import Run, join
from distmb.stats.statistics import Statistics
from distmb.stats.work import TESTS

MOST_ASSOCIATES = 512  # about so many a variable, which bounds memory when all pairs depend
_FEWEST_A_TILE = 8


class Pairs(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    log_p: np.ndarray


def screen(run: Run, log_alpha: float) -> Associates:
    """The marginally dependent pairs that knowledge allows, and those that it requires.

    At the time limit, those found so far.
    """
    size = run.size
    side = int(np.clip(size // 8, 16, 512))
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
    """Mutual lists of the required pairs and those found. Of a repeated pair, the first counts."""
    size, arcs = run.size, run.constraints.required
    a, b, log_p = join([Pairs(arcs[:, 0], arcs[:, 1], np.full(len(arcs), REQUIRED)), *found])
    keys = np.column_stack([a * size + b, b * size + a]).ravel()
    keys, first = np.unique(keys, return_index=True)
    owners, others = np.divmod(keys, size)
    lists = Adjacency.of_sizes(np.bincount(owners, minlength=size), others)
    return Associates(lists, log_p[first // 2])


def _screen_tile(
    statistics: Statistics,
    constraints: Constraints,
    log_alpha: float,
    most: int,
    tile: tuple[range, range],
) -> Pairs:
    ys, xs = (np.arange(side.start, side.stop) for side in tile)
    pairs = xs > ys[:, None]
    if constraints:
        pairs &= constraints.allows_edge(ys[:, None], xs)
    rows, columns = np.nonzero(pairs & statistics.may_depend(*tile, log_alpha))
    statistics.test.work[TESTS] += np.count_nonzero(pairs) - len(rows)
    nothing_given = np.empty((len(rows), 0))
    tested = statistics.tests(xs[columns, None], ys[rows], nothing_given, log_alpha).log_p
    statistics.note_untestable(ys[rows[np.isnan(tested)]], xs[columns[np.isnan(tested)]])
    log_p = np.zeros(pairs.shape)
    log_p[rows, columns] = tested
    keep = log_p <= log_alpha
    if max(keep.sum(axis=0).max(), keep.sum(axis=1).max()) > most:
        keep &= _among_smallest(log_p, most) | _among_smallest(log_p.T, most).T
    rows, columns = np.nonzero(keep)
    return Pairs(ys[rows].astype(np.int32), xs[columns].astype(np.int32), log_p[keep])


def _among_smallest(values: np.ndarray, count: int) -> np.ndarray:
    among = np.zeros(values.shape, bool)
    np.put_along_axis(among, np.argsort(values, kind="stable")[:, :count], True, axis=1)
    return among
