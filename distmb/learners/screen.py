"""The screen: test every pair once, in tiles, and keep each variable's associates."""

from __future__ import annotations

from functools import cache, partial

import numpy as np
from threadpoolctl import ThreadpoolController

from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import REQUIRED, Associates
from distmb.learners.reducer import spanning_forest
from distmb.learners.run import Arrays, Run, join
from distmb.runtime.map import OutOfTime
from distmb.stats.dispatch import TESTS
from distmb.stats.evidence import Evidence

MOST_ASSOCIATES = 512  # about so many a variable, which bounds memory when all pairs depend
MOST_UNTESTABLE = 10_000  # pairs listed
_FEWEST_A_TILE = 8


def screen(run: Run, log_alpha: float) -> Associates:
    """The marginally dependent pairs that knowledge allows, and those that it requires."""
    size = run.size
    side = int(np.clip(size // 8, 16, 512))
    blocks = [range(start, min(start + side, size)) for start in range(0, size, side)]
    tiles = [(rows, columns) for i, rows in enumerate(blocks) for columns in blocks[i:]]
    most = side if run.evidence.exact else max(_FEWEST_A_TILE, MOST_ASSOCIATES * side // size)
    label = lambda tile: run.label(tile[0])  # noqa: E731
    try:
        with _blas().limit(limits=1):  # Tasks have a thread each already.
            found = run.map("screen", _screen_tile, tiles, log_alpha, most, label=label)
    except OutOfTime as stop:
        run.best_so_far = partial(spanning_forest, run, _gather(run, stop.results))
        raise
    associates = _gather(run, found)
    run.best_so_far = partial(spanning_forest, run, associates)
    return associates


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _gather(run: Run, tiles: list[Arrays]) -> Associates:
    size, nothing = run.size, (np.empty(0, int), np.empty(0, int), np.empty(0))
    a, b, log_p = join([nothing, *(tile[:3] for tile in tiles if tile)])
    tested = ~np.isnan(log_p)
    run.untestable = np.column_stack([a[~tested], b[~tested]])[:MOST_UNTESTABLE]
    if run.constraints:
        tested &= run.constraints.allows(a, b) | run.constraints.allows(b, a)
    required = run.constraints.required
    a, b = np.append(required[:, 0], a[tested]), np.append(required[:, 1], b[tested])
    log_p = np.append(np.full(len(required), REQUIRED), log_p[tested])
    keys = np.column_stack([a * size + b, b * size + a]).ravel()
    keys, first = np.unique(keys, return_index=True)
    owners, others = np.divmod(keys, size)
    return Associates(
        Adjacency.of_sizes(np.bincount(owners, minlength=size), others), log_p[first // 2]
    )


def _screen_tile(
    evidence: Evidence, log_alpha: float, most: int, tile: tuple[range, range]
) -> Arrays:
    ys, xs = (np.arange(side.start, side.stop) for side in tile)
    pairs = xs > ys[:, None]
    rows, columns = np.nonzero(pairs & evidence.may_depend(*tile, log_alpha))
    evidence.data.tally[TESTS] += np.count_nonzero(pairs) - len(rows)
    log_p = np.zeros(pairs.shape)
    nothing_given = np.empty((len(rows), 0))
    log_p[rows, columns] = evidence.tests(
        xs[columns, None], ys[rows], nothing_given, log_alpha
    ).log_p
    keep = ~(log_p > log_alpha)
    if max(keep.sum(axis=0).max(), keep.sum(axis=1).max()) > most:
        keep &= _among_smallest(log_p, most) | _among_smallest(log_p.T, most).T
    rows, columns = np.nonzero(keep)
    return ys[rows].astype(np.int32), xs[columns].astype(np.int32), log_p[keep]


def _among_smallest(values: np.ndarray, count: int) -> np.ndarray:
    among = np.zeros(values.shape, bool)
    np.put_along_axis(among, np.argsort(values, kind="stable")[:, :count], True, axis=1)
    return among
