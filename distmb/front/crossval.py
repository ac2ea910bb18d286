"""Cross-validation, with the structure learned inside each fold."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import distmb
from distmb.data.encode import Dataset, encode
from distmb.data.files.read import read_table
from distmb.data.knowledge import Knowledge
from distmb.data.messages import unknown
from distmb.data.table import MIN_ROWS, Table
from distmb.front.checks import check_learning
from distmb.model.fitting import fit_families
from distmb.model.inference.posterior import posterior
from distmb.model.network import Model
from distmb.model.rows import training_values
from distmb.runtime.map import open_runner

LAYOUT = ("transpose", "decimal", "skip_rows", "header", "encoding")
PLACE = ("threads", "workers", "client", "progress")


def cross_validate(
    data: Any,
    target: str,
    *,
    folds: int = 10,
    types: Any = None,
    missing: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Score the prediction of a categorical column on stratified folds, which run side by side.

    Column types are decided once, on the whole table. A row whose target is blank is learned
    from, but not scored.

    Parameters
    ----------
    data : path or table
    target : str
    folds : int
    types, missing, **options
        As for `distmb.learn`, but for `checkpoint` and `test`. `seed` also deals the folds.

    Returns
    -------
    DataFrame
        For each `fold`: the `rows` scored, `accuracy`, and `f_measure` averaged over the classes.
    """
    layout, place = ({k: options.pop(k) for k in keys if k in options} for keys in (LAYOUT, PLACE))
    for option in "checkpoint", "test":
        if options.pop(option, None) is not None:
            raise ValueError(f"cross-validation cannot use {option}=; leave it out")
    check_learning(**options)
    knowledge = options.pop("knowledge", None) or Knowledge()
    if not isinstance(knowledge, Knowledge):
        knowledge = Knowledge.read(knowledge)  # Here, since workers may lack the file.
    frame = read_table(data, types=types, missing=missing, **layout)
    dataset = encode(frame, types=types, missing=missing)
    target = _check_target(dataset, str(target))
    ignored = [column.name for column in dataset.columns if column.kind == "ignored"]
    knowledge.constraints(dataset.table.names, ignored)  # Refuse now what every fold would.
    options["knowledge"] = knowledge
    values = training_values(frame, dataset.columns, missing, {})
    fold_of = deal_folds(dataset.table, values[target], folds, options.get("seed") or 0)
    with open_runner(**place) as runner:
        shared = runner.share((dataset, values, fold_of))
        predictions = runner.map(
            "folds", _predict_fold, range(folds), shared, target, options, label=_label
        )
    rows = [
        (fold + 1, len(predicted), *scores(values[target][fold_of == fold], predicted))
        for fold, (predicted,) in enumerate(predictions)
    ]
    return pd.DataFrame(rows, columns=["fold", "rows", "accuracy", "f_measure"])


def deal_folds(table: Table, classes: np.ndarray, folds: int, seed: int) -> np.ndarray:
    """Each row's fold, or -1 if its class is blank. The file's row order plays no part."""
    known = int((classes >= 0).sum())
    if not 2 <= folds <= known:
        raise ValueError(f"folds must be from 2 to {known:,}, the rows that have the target")
    if table.rows - np.ceil(known / folds) < MIN_ROWS:
        raise ValueError(f"too few rows: each fold needs {MIN_ROWS} others to learn from")
    by_content = table.rows_by_content
    shuffled = np.random.default_rng(seed).permutation(by_content[classes[by_content] >= 0])
    fold_of = np.full(table.rows, -1)
    fold_of[shuffled[classes[shuffled].argsort(kind="stable")]] = np.arange(known) % folds
    return fold_of


def scores(true: Any, predicted: Any) -> tuple[float, float]:
    """Accuracy, and the F-measure averaged over the classes that occur or are predicted."""
    from sklearn.metrics import accuracy_score, f1_score

    return accuracy_score(true, predicted), f1_score(true, predicted, average="macro")


def _check_target(dataset: Dataset, target: str) -> str:
    columns = {column.name: column for column in dataset.columns}
    if target not in columns:
        raise unknown("column", target, columns)
    if (column := columns[target]).kind in ("continuous", "ignored"):
        raise ValueError(
            f"{target!r} is read as {column.kind} ({column.reason}), but accuracy needs classes; "
            f"if it holds them, pass --types {target}=categorical"
        )
    return target


def _label(fold: int) -> str:
    return f"fold {fold + 1}"


def _predict_fold(
    shared: tuple[Dataset, dict[str, np.ndarray], np.ndarray],
    target: str,
    options: dict[str, Any],
    fold: int,
) -> tuple[np.ndarray]:
    dataset, values, fold_of = shared
    held_out = fold_of == fold
    table = dataset.table.take(~held_out)
    network = distmb.learn(replace(dataset, table=table), threads=1, progress=False, **options)
    training = {name: column[~held_out] for name, column in values.items()}
    model = Model(network, fit_families(network.columns, network.edges, network.settings, training))
    found = posterior(model.parameters, target, lambda name: values[name][held_out], held_out.sum())
    return (found.argmax(axis=0),)
