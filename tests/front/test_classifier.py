import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from distmb import BayesianNetworkClassifier, Knowledge, MarkovBlanketSelector
from distmb.model.example import qoe_model

pytestmark = pytest.mark.filterwarnings("ignore::distmb.data.messages.DataWarning")


@parametrize_with_checks([BayesianNetworkClassifier(threads=1)])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("algorithm", ["hybrid", "ibn-mb"])
def test_it_is_nearly_as_good_as_the_true_network(algorithm):
    truth = qoe_model()
    train, test = truth.sample(4000, seed=1), truth.sample(4000, seed=2)
    test["Stalling"] = test["Stalling"].mask(test.index % 3 == 0)
    classifier = BayesianNetworkClassifier(algorithm=algorithm)
    classifier.fit(train.drop(columns="QoE"), train["QoE"])
    assert classifier.blanket_.members == ["Artefacts", "Resolution", "Stalling"]
    best = (truth.predict(test, "QoE") == test["QoE"]).mean()
    assert classifier.score(test.drop(columns="QoE"), test["QoE"]) > best - 0.015


def test_any_class_names_and_a_feature_called_class():
    y = np.array(["NA", "?", "na"] * 40)
    X = pd.DataFrame({"class": ["u", "v", "w"] * 40}, index=[7] * 120)
    classifier = BayesianNetworkClassifier().fit(X, y)
    assert classifier.predict(X).tolist() == y.tolist()


def test_knowledge_can_name_the_class():
    rows = qoe_model().sample(500, seed=1)
    classifier = BayesianNetworkClassifier(knowledge=Knowledge(required=[("QoE", "Device")]))
    assert "Device" in classifier.fit(rows.drop(columns="QoE"), rows["QoE"]).blanket_.children


@pytest.mark.parametrize("estimator", [BayesianNetworkClassifier, MarkovBlanketSelector])
def test_estimators_keep_a_checkpoint_for_each_table(estimator, tmp_path):
    rows = qoe_model().sample(500, seed=1)
    estimator("hybrid", checkpoint=tmp_path, progress=False).fit(rows.iloc[:, :-1], rows["QoE"])
    estimator("hybrid", checkpoint=tmp_path).fit(rows.iloc[50:, :-1], rows["QoE"][50:])
    assert len(list(tmp_path.glob("*/distmb-checkpoint.json"))) == 2
