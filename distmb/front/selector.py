"""A scikit-learn selector that keeps the features in the target's Markov blanket."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_consistent_length, column_or_1d
from sklearn.utils.validation import check_is_fitted, validate_data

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


class MarkovBlanketSelector(SelectorMixin, Estimator):
    """Keep the features that, once known, leave the others nothing to tell about the target.

    Features and target may be text, categories or numbers, with blanks; they need no encoding.

    Parameters
    ----------
    algorithm, score, alpha, types, missing, knowledge, seed
        As for `distmb.blanket`. Features without names are called x0, x1 and so on. The target is
        called as `y` is, or else "target".
    counts, weights, groups, time, lags, interventions
        As for `distmb.blanket`. A column that one of them names is in X, but is no feature.
    time_limit, checkpoint, progress, threads, workers
        As for `distmb.blanket`.
    client : str or Client, optional
        As for `distmb.blanket`. Give an address if the estimator is to be cloned or pickled.
    n_keep : int, optional
        How many features "koller-sahami" keeps.
    options : dict, optional
        The algorithm's other options, such as `{"budget": 1000}`. With "hybrid", `top_up` is on
        unless turned off here: a missing feature costs a model more than a spare one.

    Attributes
    ----------
    blanket_ : Blanket
        The features that are kept, with their roles and strengths.
    support_ : ndarray of bool
        Which they are, in the order of the columns.

    Examples
    --------
    >>> from distmb.model.example import qoe_model
    >>> rows = qoe_model().sample(5000, seed=1)
    >>> selector = MarkovBlanketSelector().fit(rows.drop(columns="QoE"), rows["QoE"])
    >>> sorted(selector.get_feature_names_out())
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
        seed: int = 0,
        time_limit: float | None = None,
        checkpoint: Any = None,
        progress: bool | None = None,
        threads: int | None = None,
        workers: int | None = None,
        client: Any = None,
        n_keep: int | None = None,
        options: dict[str, Any] | None = None,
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
        self.seed = seed
        self.time_limit = time_limit
        self.checkpoint = checkpoint
        self.progress = progress
        self.threads = threads
        self.workers = workers
        self.client = client
        self.n_keep = n_keep
        self.options = options

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> MarkovBlanketSelector:
        """Find the blanket of `y` among the columns of `X`."""
        features, name = named_features(self, X, y, reset=True), getattr(y, "name", None)
        if not isinstance(y, pd.Series):  # A Series knows its categories and their order.
            y = column_or_1d(y, warn=True)
        check_consistent_length(features, y)
        table, target = with_target(features, y, name, default="target")
        settings = self.get_params(deep=False) | {"types": types_by_name(self.types, features)}
        settings |= {"top_up": self.algorithm == "hybrid", **(settings.pop("options") or {})}
        if settings["n_keep"] is None:
            del settings["n_keep"]
        table, settings = with_sample_weight(table, settings, sample_weight)
        if len(features) < MIN_ROWS and settings["counts"] is None:
            raise ValueError(f"at least {MIN_ROWS} rows are needed, but n_samples={len(features)}")
        self.blanket_ = distmb.blanket(table, target, **with_own_checkpoint(table, settings))
        self.support_ = features.columns.isin(self.blanket_.members)
        return self

    def transform(self, X: Any) -> Any:
        """Keep the blanket's columns."""
        if not isinstance(X, pd.DataFrame):
            return super().transform(X)
        # scikit-learn would first cast all the columns to one type, which a table may not allow.
        kept = self._get_support_mask()
        validate_data(self, X, reset=False, skip_check_array=True)
        output = getattr(self, "_sklearn_output_config", {}).get("transform")
        as_array = (output or get_config()["transform_output"]) == "default"
        return X.loc[:, kept].to_numpy() if as_array else X.loc[:, kept]

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = tags.input_tags.string = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
