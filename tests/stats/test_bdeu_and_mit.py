import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chi2

from distmb.data.table import MISSING, Column, Table
from distmb.stats.statistics import TableStatistics


def statistics_of(codes, levels):
    columns = tuple(Column(f"v{v}", "categorical", tuple(range(r))) for v, r in enumerate(levels))
    return TableStatistics(Table(columns, np.ascontiguousarray(codes, np.int16)))


def family(rows, child, parents):
    cells = Counter((tuple(row[parents]), row[child]) for row in rows)
    return cells, Counter(tuple(row[parents]) for row in rows)


def bdeu(rows, levels, child, parents):
    cells, totals = family(rows, child, parents)
    row_prior = 1 / math.prod(levels[v] for v in parents)
    cell_prior = row_prior / levels[child]
    return sum(math.lgamma(cell_prior + n) - math.lgamma(cell_prior) for n in cells.values()) - sum(
        math.lgamma(row_prior + n) - math.lgamma(row_prior) for n in totals.values()
    )


def mit(rows, levels, child, parents):
    cells, totals = family(rows, child, parents)
    own = Counter(row[child] for row in rows)
    score = 2 * sum(n * math.log(n * len(rows) / totals[j] / own[k]) for (j, k), n in cells.items())
    before = 1
    for r in sorted((levels[v] for v in parents), reverse=True):
        score -= chi2.ppf(0.9999, (levels[child] - 1) * (r - 1) * before)
        before *= r
    return score


def test_the_scores_of_a_known_table():
    """BDeu's value is bnlearn's."""
    counts = {
        (0, 0, 0): 30,
        (0, 1, 0): 10,
        (1, 0, 0): 10,
        (1, 1, 0): 30,
        (0, 0, 1): 12,
        (0, 1, 1): 8,
    }
    rows = np.repeat(list(counts), list(counts.values()), axis=0)
    statistics = statistics_of(rows.T, [2, 2, 2])

    def total(name):
        return statistics.family_score(1, [0, 2], name)

    assert bdeu(rows, [2, 2, 2], 1, []) + total("bdeu") == pytest.approx(-67.324403)
    assert total("mit") == pytest.approx(-11.982082)


@pytest.mark.parametrize("score", [bdeu, mit])
@given(st.integers(0, 1000), st.integers(0, 2))
def test_a_gain_is_the_difference_of_two_scores_on_the_complete_rows(score, seed, count):
    rng = np.random.default_rng(seed)
    levels = rng.choice([2, 3, 5, 40], 6).tolist()
    rows = rng.integers(levels, size=(60, 6))
    rows[(rng.random(rows.shape) < 0.2) & (rng.random(6) < 0.4)] = MISSING
    parents, others = [1, 2][:count], [3, 4, 5]
    for x, gain in zip(
        others, statistics_of(rows.T, levels).gains(0, others, parents, score.__name__), strict=True
    ):
        complete = rows[(rows[:, [0, x, *parents]] != MISSING).all(axis=1)]
        wanted = score(complete, levels, 0, [*parents, x]) - score(complete, levels, 0, parents)
        assert gain == pytest.approx(wanted, abs=1e-6)
