import numpy as np
import pandas as pd
import pytest
from graphs import graph, sample
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.estimator_checks import parametrize_with_checks

import distmb
from distmb import MarkovBlanketSelector

DAG = graph("AT BT TC SC CD EA")


def features_and_target(kind="categorical"):
    features = sample(DAG, 1500, 2, kind).sort_index(axis=1)
    return features, features.pop("T")


@pytest.mark.filterwarnings(
    "ignore:No features were selected", "ignore::distmb.data.messages.DataWarning"
)
@parametrize_with_checks([MarkovBlanketSelector(threads=1)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_pandas_output_keeps_names_types_blanks_and_index():
    features, target = features_and_target("mixed")
    features = features.mask(np.random.default_rng(0).random(features.shape) < 0.03)
    features.index = target.index = features.index[::-1]
    selected = (
        MarkovBlanketSelector().set_output(transform="pandas").fit_transform(features, target)
    )
    pd.testing.assert_frame_equal(selected, features[list("ABCS")])


def test_a_grid_search_over_a_pipeline():
    features, target = features_and_target()
    pipeline = make_pipeline(
        MarkovBlanketSelector(), OneHotEncoder(sparse_output=False), LogisticRegression()
    ).set_output(transform="pandas")
    grid = [
        {
            "markovblanketselector__algorithm": ["koller-sahami"],
            "markovblanketselector__n_keep": [1],
        },
        {"markovblanketselector__algorithm": ["ipc-mb"], "markovblanketselector__alpha": [0.001]},
    ]
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(features, target)
    assert search.best_estimator_[0].get_feature_names_out().tolist() == list("ABCS")


def test_arrays_and_a_continuous_target():
    features, target = (part.to_numpy() for part in features_and_target("continuous"))
    pipeline = make_pipeline(MarkovBlanketSelector("iamb"), LinearRegression()).fit(
        features, target
    )
    assert pipeline[0].blanket_.members == ["x0", "x1", "x2", "x5"]
    assert pipeline.score(features, target) > 0.6


def test_a_feature_may_have_the_targets_name():
    features, target = features_and_target()
    selector = MarkovBlanketSelector().fit(features, target.rename("A"))
    assert selector.get_feature_names_out().tolist() == list("ABCS")


def test_knowledge_and_options_reach_the_search():
    features, target = features_and_target()
    knowledge = distmb.Knowledge(required=[("E", "T")])
    selector = MarkovBlanketSelector("fbed", knowledge=knowledge, options={"k": 0})
    assert selector.fit(features, target).get_feature_names_out().tolist() == list("ABCE")


def test_the_default_keeps_every_input_of_a_rule():
    features = pd.DataFrame(np.random.default_rng(0).random((1500, 24)) < 0.08).add_prefix("x")
    selector = MarkovBlanketSelector().fit(features, features.iloc[:, :18].any(axis=1))
    assert selector.get_support().tolist() == [True] * 18 + [False] * 6
