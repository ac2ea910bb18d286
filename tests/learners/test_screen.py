"""The pair screen against a test of every pair."""

import numpy as np
import pytest

from distmb.data.constraints import Constraints
from distmb.data.table import MISSING, Column, Table
from distmb.learners.run import Run
from distmb.learners.screen import screen
from distmb.runtime.map import serial
from distmb.stats.statistics import TableStatistics
from distmb.stats.work import TESTS


@pytest.mark.parametrize("rows", [60, 1500])
def test_the_screen_keeps_just_the_dependent_pairs(rows):
    rng, size, log_alpha = np.random.default_rng(rows), 141, np.log(0.01)
    levels = rng.choice([2, 2, 3, 4, 7, 40], size)
    codes = (rng.random((size, rows)) ** 2 * levels[:, None]).astype(np.int16)
    codes[1::2] = np.where(rng.random(rows) < 0.3, codes[:-1:2] % levels[1::2, None], codes[1::2])
    codes[5, ::9] = MISSING
    codes[8] %= 2  # Some levels never occur.
    columns = [Column(f"{v:03}", "categorical", tuple(range(n))) for v, n in enumerate(levels)]
    statistics = TableStatistics(Table(tuple(columns), codes))
    run = Run(serial(), statistics, Constraints.none(size))
    lists, log_p = screen(run, log_alpha)
    assert run.work.counts[TESTS] == size * (size - 1) // 2

    every = np.array([statistics.scan(v, range(size)).log_p for v in range(size)])
    np.fill_diagonal(every, 0)
    assert lists.lists() == [np.flatnonzero(row <= log_alpha).tolist() for row in every]
    assert log_p == pytest.approx(every[every <= log_alpha])
