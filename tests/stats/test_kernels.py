"""Each compiled test and score against a slow, obvious twin."""

import math
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from distmb.data.table import MISSING, Column, Table
from distmb.learners.orientation import prefers_reverse
from distmb.stats.chi_square import log_p
from distmb.stats.scores.dirichlet import PRIORS
from distmb.stats.statistics import TableStatistics

seeds = st.integers(0, 2**31)


def statistics_of(codes, levels, **options):
    columns = tuple(
        Column(f"v{v}", "categorical" if count else "continuous", tuple(range(count)))
        for v, count in enumerate(levels)
    )
    return TableStatistics(Table(columns, np.ascontiguousarray(codes, np.int16)), **options)


def related_codes(seed, levels, rows, blanks=0.0):
    rng = np.random.default_rng(seed)
    shared = rng.normal(size=rows)
    values = [shared * rng.random() + rng.normal(size=rows) for _ in levels]
    codes = np.array(
        [
            (stats.norm.cdf(x) * count).clip(0, count - 1) if count else x * 3000
            for x, count in zip(values, levels, strict=True)
        ]
    ).astype(np.int16)
    codes[rng.random(codes.shape) < blanks * rng.integers(0, 2, (len(levels), 1))] = MISSING
    return codes


def complete_rows(codes, variables):
    return pd.DataFrame(codes.T)[(codes[variables] != MISSING).all(axis=0)]


def slow_g2(codes, x, y, others):
    frame = complete_rows(codes, [x, y, *others]).assign(everyone=0)
    statistic = df = 0
    for _, stratum in frame.groupby(["everyone", *others]):
        table = stats.contingency.crosstab(stratum[x], stratum[y]).count
        statistic += 2 * special.xlogy(table, table / stats.contingency.expected_freq(table)).sum()
        df += (table.shape[0] - 1) * (table.shape[1] - 1)
    return statistic, df, len(frame)


def slow_dirichlet(frame, child, parents, marginal):
    levels = len(marginal)
    groups = frame.assign(everyone=0).groupby(["everyone", *parents])[child]
    counts = np.array([np.bincount(values, minlength=levels) for _, values in groups])
    scores = []
    for per_cell, per_row in PRIORS:
        alphas = per_cell + per_row * (marginal + 1) / (marginal.sum() + levels)
        cells = special.gammaln(alphas + counts) - special.gammaln(alphas)
        totals = special.gammaln(alphas.sum() + counts.sum(axis=1)) - special.gammaln(alphas.sum())
        scores.append(cells.sum() - totals.sum())
    return special.logsumexp(scores)


def slow_loss(codes, levels, x, y, others):
    """-ln of Wilks' lambda, and the rows used."""
    frame = complete_rows(codes, [x, y, *others])

    def columns(variables):
        blocks = [
            pd.get_dummies(frame[v], drop_first=True) if levels[v] else frame[[v]]
            for v in variables
        ]
        return np.hstack([np.empty((len(frame), 0)), *blocks]).astype(float)

    def unexplained(regressors):
        design = np.column_stack([np.ones(len(frame)), columns(regressors)])
        residuals = columns([y]) - design @ np.linalg.lstsq(design, columns([y]))[0]
        return np.linalg.slogdet(residuals.T @ residuals)[1]

    return unexplained(others) - unexplained([*others, x]), len(frame)


def test_the_published_vector():
    cells = {
        (0, 0, 0): 30,
        (0, 1, 0): 10,
        (1, 0, 0): 10,
        (1, 1, 0): 30,
        (0, 0, 1): 12,
        (0, 1, 1): 8,
    }
    statistics = statistics_of(np.repeat(list(cells), list(cells.values()), axis=0).T, [2, 2, 2])
    outcome = statistics.scan(1, [0], [2])
    assert outcome.statistic[0] == pytest.approx(20.929926, abs=1e-6)
    assert outcome.df[0] == 1
    assert outcome.log_p[0] == pytest.approx(-12.254436, abs=1e-6)
    alone = 52 * math.log(0.52) + 48 * math.log(0.48) - math.log(100) / 2
    assert alone + statistics.family_score(1, [0, 2], "bic") == pytest.approx(-67.657385, abs=1e-6)


@given(st.floats(1e-3, 1200), st.integers(1, 2000))
def test_log_p_agrees_with_scipy(statistic, df):
    assert log_p(statistic, df) == pytest.approx(stats.chi2.logsf(statistic, df), 1e-8, 1e-10)


def test_log_p_does_not_underflow():
    assert log_p(5000.0, 1) == pytest.approx(-2504.484588, abs=1e-6)


# Small tables go by bitsets, middling ones by a scan of the rows, and the largest by sorting.
SHAPES = [[2, 3, 2, 4], [5, 7, 3, 4], [40, 3, 2, 2], [90, 80, 6, 2], [1000, 1000, 2, 2]]


@pytest.mark.parametrize("levels", SHAPES)
@pytest.mark.parametrize("blanks", [0, 0.2])
def test_g2_agrees_with_its_twin(levels, blanks):
    codes = related_codes(sum(levels), levels, 1100, blanks)
    statistics = statistics_of(codes, levels, rows_per_cell=0)
    for others in [], [2], [2, 3]:
        for x, y in (0, 1), (1, 0):
            _, statistic, df, rows = (part[0] for part in statistics.scan(y, [x], others))
            assert (statistic, df, rows) == pytest.approx(slow_g2(codes, x, y, others), abs=1e-6)


def test_a_conditional_test_needs_five_rows_a_cell():
    codes = related_codes(0, [3, 3, 4], 180)
    assert not np.isnan(statistics_of(codes, [3, 3, 4]).scan(0, [1], [2]).log_p[0])
    assert np.isnan(statistics_of(codes[:, 1:], [3, 3, 4]).scan(0, [1], [2]).log_p[0])


def test_a_sparse_marginal_table_is_tested_without_false_alarms():
    codes = np.random.default_rng(0).integers(0, 50, (41, 3000))
    codes[40] = (codes[0] + codes[40] % 5) % 50
    found = statistics_of(codes, [50] * 41).scan(0, range(1, 41)).log_p < math.log(0.001)
    assert found.tolist() == [False] * 39 + [True]


@given(seeds, st.sampled_from([[2, 3, 2, 4], [3, 40, 2, 2]]), st.sampled_from([0, 0.2]))
def test_the_dirichlet_gain_agrees_with_its_twin(seed, levels, blanks):
    codes = related_codes(seed, levels, 1500, blanks)
    parents = [2, 3][: seed % 3]
    frame = complete_rows(codes, [0, 1, *parents])
    marginal = np.bincount(codes[1][codes[1] >= 0], minlength=levels[1])
    wanted = slow_dirichlet(frame, 1, [*parents, 0], marginal)
    wanted -= slow_dirichlet(frame, 1, parents, marginal)
    assert statistics_of(codes, levels).gains(1, [0], parents)[0] == pytest.approx(wanted, abs=1e-4)


def test_a_true_parent_is_not_refused_for_the_size_of_its_table():
    codes = np.random.default_rng(0).integers(0, 4, (6, 3000))
    codes[0] = codes[1:].sum(axis=0) % 4
    assert statistics_of(codes, [4] * 6).gains(0, [1], [2, 3, 4, 5])[0] > 1000


@given(seeds, st.sampled_from([0, 0.2]))
def test_fisher_z_agrees_with_its_twin(seed, blanks):
    codes, others = related_codes(seed, [0] * 5, 200, blanks), [2, 3, 4][: seed % 4]
    loss, rows = slow_loss(codes, [0] * 5, 0, 1, others)
    z = math.atanh(math.sqrt(1 - math.exp(-loss))) * math.sqrt(rows - len(others) - 3)
    found = statistics_of(codes, [0] * 5, flexible=False).scan(1, [0], others).log_p[0]
    assert found == pytest.approx(math.log(2) + stats.norm.logsf(z), abs=1e-6)


@given(seeds, st.permutations(range(4)), st.sampled_from([0, 0.2]))
def test_the_mixed_test_agrees_with_its_twin(seed, order, blanks):
    levels = [3, 4, 0, 0]
    codes, (x, y, *others) = related_codes(seed, levels, 400, blanks), order
    loss, rows = slow_loss(codes, levels, x, y, others)
    dx, dy, *dz = (max(levels[v] - 1, 1) for v in order)
    outcome = statistics_of(codes, levels, flexible=False).scan(y, [x], others)
    assert (outcome.df[0], outcome.rows[0]) == (dx * dy, rows)
    if dx * dy > 1:
        assert outcome.statistic[0] == pytest.approx((rows - sum(dz) - 1.5 - (dx + dy) / 2) * loss)


@given(seeds, st.permutations(range(1, 5)))
def test_mixed_gains_add_up_in_any_order(seed, order):
    levels = [3, 2, 3, 0, 0]
    statistics = statistics_of(related_codes(seed, levels, 3000), levels)

    def total(parents):
        return sum(statistics.gains(0, [x], parents[:i])[0] for i, x in enumerate(parents))

    assert total(list(order)) == pytest.approx(total([1, 2, 3, 4]), abs=0.05)


@pytest.mark.parametrize("levels", [0, 3])
def test_given_a_copy_of_x_the_p_value_is_one(levels):
    x, y = related_codes(1, [levels] * 2, 500)
    statistics = statistics_of([x, y, x], [levels] * 3)
    assert statistics.scan(0, [1], [2]).log_p[0] == statistics.scan(1, [0], [2]).log_p[0] == 0


def test_no_linear_test_has_more_columns_than_the_rows_allow():
    statistics = statistics_of(related_codes(0, [0] * 30, 20), [0] * 30)
    assert not np.isnan(statistics.scan(0, [1], range(2, 15)).log_p[0])
    assert np.isnan(statistics.scan(0, [1], range(2, 16)).log_p[0])


@pytest.mark.parametrize("levels", [[0] * 140, [2, 3, 5, 40] * 35])
def test_the_prescreen_passes_every_dependent_pair_and_few_others(levels):
    statistics = statistics_of(related_codes(0, levels, 300), levels)
    every, log_alpha = range(140), math.log(0.01)
    dependent = np.array([statistics.scan(y, every).log_p <= log_alpha for y in every])
    passed = np.triu(statistics.may_depend(every, every, log_alpha), 1)
    assert passed[np.triu(dependent, 1)].all()
    assert passed.sum() < 0.8 * math.comb(140, 2)


def test_bic_prefers_the_collider_that_made_the_data():
    rng = np.random.default_rng(0)
    a, y = rng.integers(0, 2, (2, 2000))
    x = np.where(rng.random(2000) < 0.9, a | y, 0)
    assert prefers_reverse(statistics_of([a, x, y], [2, 2, 2]), 1, 2, {0}, set())


def test_counting_compiles_to_popcount_or_vector_instructions():
    import numba

    from distmb.stats.bits import overlap

    compiled = numba.njit(lambda a, b: overlap(a, b))
    words = np.array([-1, 5] * 8)
    assert compiled(words, words) == 8 * 66
    assembly = compiled.inspect_asm(compiled.signatures[0])
    assert any(name in assembly for name in ("popcnt", "pshufb", "cnt\t"))


def test_uncompiled_kernels_give_the_same_graph():
    script = (
        "import distmb; from distmb.model.example import qoe_model;"
        "frame = qoe_model().sample(300, seed=1).iloc[:, :5];"
        "print(distmb.learn(frame, threads=1).edges.round(3).to_csv())"
    )
    outputs = [
        subprocess.run(
            [sys.executable, "-c", script],
            env=os.environ | {"NUMBA_DISABLE_JIT": flag, "PYTHONHASHSEED": flag},
            capture_output=True,
            text=True,
            check=True,
        ).stdout
        for flag in "01"
    ]
    assert outputs[0] == outputs[1]
    assert len(outputs[0].split()) > 2
