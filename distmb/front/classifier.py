"""A scikit-learn classifier that learns a Bayesian network over the features and the class."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

import distmb
from distmb.data.table import MIN_ROWS
from distmb.front.features import (
    Estimator,
    named_features,
    types_by_name,
    with_own_checkpoint,
    with_sample_weight,
    with_target,
)


class BayesianNetworkClassifier(ClassifierMixin, Estimator):
    """Predict the class with the highest posterior in a learned network.

    Features may be text, categories or numbers, with blanks; they need no encoding.

    Parameters
    ----------
    algorithm, score, alpha, types, missing, knowledge, bootstrap, seed
        As for `distmb.learn`. Features without names are called x0, x1 and so on. The class is
        called as `y` is, or else "class".
    counts, weights, groups, time, lags, interventions
        As for `distmb.learn`. A column that one of them names is in X, but is no feature.
    time_limit, checkpoint, progress, threads, workers
        As for `distmb.learn`.
    client : str or Client, optional
        As for `distmb.learn`. Give an address if the estimator is to be cloned or pickled.

    Attributes
    ----------
    model_ : Model
        The fitted network. In it, each class is its position in `classes_`.
    target_ : str
        The class's name in the network.
    blanket_ : Blanket
        The features that decide the class when none of them is blank.
    classes_ : ndarray

    Examples
    --------
    >>> from distmb.model.example import qoe_model
    >>> rows = qoe_model().sample(3000, seed=1)
    >>> classifier = BayesianNetworkClassifier().fit(rows.drop(columns="QoE"), rows["QoE"])
    >>> classifier.blanket_.members
    ['Artefacts', 'Resolution', 'Stalling']
    """

    def __init__(
        self,
        algorithm: str = "hybrid",
        *,
        score: str | None = None,
        alpha: float | None = None,
        types: Any = None,
        missing: Any = None,
        knowledge: Any = None,
        counts: Any = None,
        weights: Any = None,
        groups: Any = None,
        time: Any = None,
        lags: int | None = None,
        interventions: Any = None,
        bootstrap: int = 0,
        seed: int = 0,
        time_limit: float | None = None,
        checkpoint: Any = None,
        progress: bool | None = None,
        threads: int | None = None,
        workers: int | None = None,
        client: Any = None,
    ) -> None:
        self.algorithm = algorithm
        self._score = score
        self.alpha = alpha
        self.types = types
        self.missing = missing
        self.knowledge = knowledge
        self.counts = counts
        self.weights = weights
        self.groups = groups
        self.time = time
        self.lags = lags
        self.interventions = interventions
        self.bootstrap = bootstrap
        self.seed = seed
        self.time_limit = time_limit
        self.checkpoint = checkpoint
        self.progress = progress
        self.threads = threads
        self.workers = workers
        self.client = client

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> BayesianNetworkClassifier:
        """Learn the structure and the parameters."""
        frame = named_features(self, X, y, reset=True)
        name = getattr(y, "name", None)
        y = column_or_1d(check_array(y, ensure_2d=False, dtype=None, input_name="y"), warn=True)
        check_consistent_length(frame, y)
        check_classification_targets(y)
        self.classes_, positions = np.unique(y, return_inverse=True)
        types = types_by_name(self.types, frame)
        frame, self.target_ = with_target(frame, positions, name, default="class")
        options = self.get_params() | {"types": types | {self.target_: "categorical"}}
        frame, options = with_sample_weight(frame, options, sample_weight)
        used = positions if sample_weight is None else positions[np.asarray(sample_weight) > 0]
        classes = len(np.unique(used))
        if (len(frame) < MIN_ROWS and options["counts"] is None) or classes < 2:
            raise ValueError(
                f"at least {MIN_ROWS} rows and 2 classes are needed, but there are "
                f"n_samples={len(frame)} of {classes} class(es)"
            )
        self.model_ = distmb.learn(frame, **with_own_checkpoint(frame, options)).fit(frame)
        self.blanket_ = self.model_.blanket(self.target_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Each row's probabilities, in the order of `classes_`."""
        check_is_fitted(self)
        chances = self.model_.predict_proba(named_features(self, X), self.target_)
        return chances.reindex(columns=range(len(self.classes_)), fill_value=0.0).to_numpy(
            copy=True
        )

    def predict_log_proba(self, X: Any) -> np.ndarray:
        """The natural logarithms of those probabilities."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> np.ndarray:
        """Each row's most probable class."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags
