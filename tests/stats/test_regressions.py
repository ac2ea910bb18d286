"""The compiled regressions of the flexible score, against slow and obvious twins."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special, stats

from distmb.data.encode import encode
from distmb.data.rows.drift import step_correlations
from distmb.data.table import MISSING
from distmb.stats.partial_correlation import NO_CURVES, PAYING_CURVES
from distmb.stats.regression import design, noise, vectors
from distmb.stats.regression.location_scale import BY_CODE, location_scale
from distmb.stats.regression.logistic import logistic
from distmb.stats.statistics import TableStatistics, evaluate

ROWS = 1500


def fitted(model, form, child, a, b, kind):
    """The state of a compiled fit of the child on two parents, its design, and its score."""
    frame = pd.DataFrame({"a": a, "b": b, "c": child})
    statistics = TableStatistics.by_score(encode(frame, types={"c": kind}).table, "flexible")
    bound = statistics.part(model)
    score = evaluate(bound.routine, form, 2, [0, 1])
    found = bound.state.design
    return bound.state, found.x[: found.sizes[design.TERMS]].astype(float), score


def least(loss, size):
    return optimize.minimize(loss, np.zeros(size), method="BFGS").fun


def test_the_multinomial_fit_reaches_the_maximum(rng):
    a, b = rng.normal(size=(2, ROWS))
    child = (np.array([0 * a, a, b - a]) + rng.gumbel(size=(3, ROWS))).argmax(axis=0)
    state, x, _ = fitted(logistic, NO_CURVES, child, a, b, "categorical")
    x, classes = np.vstack([x, np.ones(ROWS)]), state.classes.of_case

    def loss(weights):
        return -special.log_softmax(weights.reshape(3, 3) @ x, axis=0)[classes, range(ROWS)].sum()

    assert loss(state.parameters[:9]) == pytest.approx(least(loss, 9), abs=0.1)


@pytest.mark.parametrize("cuts", [[0.5], [-1, 0, 2]])
def test_the_cumulative_odds_fit_reaches_the_maximum(rng, cuts):
    a, b = rng.normal(size=(2, ROWS))
    child = np.digitize(a - 2 * b + rng.logistic(size=ROWS), cuts)
    state, x, _ = fitted(logistic, NO_CURVES, child, a, b, "ordinal")

    def loss(p):
        edges = np.concatenate([[-np.inf], p[2] + np.append(0, np.exp(p[3:]).cumsum()), [np.inf]])
        below, up_to = (special.expit(edges[child + step] - p[:2] @ x) for step in (0, 1))
        return -np.log(up_to - below + 1e-300).sum()

    size = 2 + len(cuts)
    assert loss(state.parameters[:size]) == pytest.approx(least(loss, size), abs=0.1)


def test_curves_and_a_product_are_fitted_by_least_squares(rng):
    a, b = rng.normal(size=(2, ROWS))
    errors = rng.normal(0, 0.5, ROWS)
    child = 2 * np.sin(2 * a) + b + 0.4 * a * b + errors
    state, x, _ = fitted(location_scale, BY_CODE, child, a, b, "continuous")
    y, residuals = state.design.x[design.RESPONSE], state.design.residuals
    assert design.PRODUCT in state.design.origin[: len(x), design.TERM]
    assert residuals == pytest.approx(y - np.linalg.lstsq(x.T, y)[0] @ x, abs=1e-3)
    assert np.corrcoef(residuals, errors)[0, 1] > 0.9


def test_a_straight_parent_gets_no_curves(rng):
    a, b = rng.normal(size=(2, ROWS))
    _, x, _ = fitted(logistic, PAYING_CURVES, a + b + rng.logistic(size=ROWS) > 0, a, b, "ordinal")
    assert len(x) == 2


@pytest.mark.parametrize("law", [stats.norm, stats.laplace, stats.t(2), stats.gamma(3)])
def test_the_likelihood_of_any_noise_is_near_that_of_its_own_law(rng, law):
    residuals = law.rvs(size=5000, random_state=rng)
    truth, residuals = law.logpdf(residuals).mean(), (residuals - residuals.mean()).astype("f4")
    found = noise.best_likelihood(noise.new_noise(5000), residuals, 1e-4, 1.0)
    assert found / 5000 == pytest.approx(truth, abs=0.015)


def test_the_vector_forms_of_exp_and_log_agree_with_numpy(rng):
    x = rng.uniform(-10, 10, 200).astype("f4")
    assert [vectors.exp(value) for value in x] == pytest.approx(np.exp(x), rel=1e-4)
    assert vectors.sum_of_logs(np.exp(x.astype(float))) == pytest.approx(x.sum(), abs=1e-3)


def test_the_correlation_of_successive_rows_agrees_with_its_twin(rng):
    codes = (100 * rng.normal(size=(3, 400)).cumsum(axis=1)).astype(np.int16)
    codes[rng.random(codes.shape) < 0.1] = MISSING
    for own, found in zip(codes, step_correlations(codes), strict=True):
        pairs = np.array([own[:-1], own[1:]])
        pairs = pairs[:, (pairs != MISSING).all(axis=0)]
        both_ways = np.corrcoef(pairs.ravel(), pairs[::-1].ravel())[0, 1]
        assert found == pytest.approx(both_ways * np.sqrt(pairs.shape[1]))
