"""From scikit-learn's X and y to one table with names."""

from __future__ import annotations

import hashlib
import inspect
from pathlib import Path
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import validate_data

from distmb.data.files.read import read_table
from distmb.data.rows.design import Design
from distmb.front.problem import RUNNING


class Estimator(BaseEstimator):
    """Keeps the parameter `score` under another name, since scikit-learn calls that attribute."""

    _score: str | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        names = sorted(inspect.signature(type(self)).parameters)
        return {name: getattr(self, "_score" if name == "score" else name) for name in names}

    def set_params(self, **params: Any) -> Self:
        self._score = params.pop("score", self._score)
        return super().set_params(**params)


def named_features(
    estimator: Any, X: Any, y: Any = "no_validation", reset: bool = False
) -> pd.DataFrame:
    """Check the features as scikit-learn does, but keep a table's own column types."""
    if not hasattr(X, "columns"):
        X = check_array(
            X, accept_sparse="csc", dtype=None, ensure_all_finite="allow-nan", estimator=estimator
        )
    validate_data(estimator, X, y, reset=reset, skip_check_array=True)
    unnamed = [f"x{i}" for i in range(estimator.n_features_in_)]
    return read_table(X).set_axis(list(getattr(estimator, "feature_names_in_", unnamed)), axis=1)


def with_target(
    features: pd.DataFrame, values: Any, name: Any, default: str
) -> tuple[pd.DataFrame, str]:
    """The table with one more column, and that column's name, which no feature has."""
    name = default if name in (None, "") else str(name)
    while name in features:
        name += "_"
    column = pd.Series(values, name=name)
    return pd.concat([features, column.set_axis(features.index)], axis=1), name


def types_by_name(types: Any, features: pd.DataFrame) -> dict[str, Any]:
    """One kind for all is meant for the features alone."""
    return dict.fromkeys(features, types) if isinstance(types, str) else dict(types or {})


def with_sample_weight(
    table: pd.DataFrame, options: dict[str, Any], sample_weight: Any
) -> tuple[pd.DataFrame, dict[str, Any]]:
    """As in scikit-learn, a whole number stands for so many rows. Others are survey weights.

    So are all weights in a series, where a row is one moment.
    """
    if sample_weight is None:
        return table, options
    if options["counts"] is not None or options["weights"] is not None:
        raise ValueError("give sample_weight, or name a column with counts or weights, not both")
    weights = check_array(
        sample_weight, ensure_2d=False, input_name="sample_weight", ensure_non_negative=True
    )
    if weights.ndim != 1 or not weights.any():
        raise ValueError("sample_weight must have one weight for each row, and not all zero")
    check_consistent_length(table, weights)
    if (weights == 1).all():
        return table, options
    are_counts = not (weights % 1).any() and not Design.of(options).is_series
    table, name = with_target(table, weights, None, default="sample_weight")
    return table, options | {"counts" if are_counts else "weights": name}


def with_own_checkpoint(table: pd.DataFrame, options: dict[str, Any]) -> dict[str, Any]:
    """A folder within the user's for each table and setting, since folds share the latter."""
    if options["checkpoint"] is None:
        return options
    settings = {name: repr(value) for name, value in options.items() if name not in RUNNING}
    cells = pd.util.hash_pandas_object(table, index=False).to_numpy()
    digest = hashlib.sha256(repr((list(table), settings)).encode() + cells.tobytes()).hexdigest()
    return options | {"checkpoint": Path(options["checkpoint"], digest[:16])}
