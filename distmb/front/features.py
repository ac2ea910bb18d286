"""From scikit-learn's X and y to one table with names."""

from __future__ import annotations

from typing import Any

import pandas as pd
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from distmb.data.files.read import read_table


def named_features(
    estimator: Any, X: Any, y: Any = "no_validation", reset: bool = False
) -> pd.DataFrame:
    """Check the features as scikit-learn does, but keep a table's own column types."""
    if not hasattr(X, "columns"):
        X = check_array(X, dtype=None, ensure_all_finite="allow-nan", estimator=estimator)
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
