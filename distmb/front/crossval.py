"""Cross-validation, with the structure learned inside each fold."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import distmb
from distmb.data.encode import Dataset, encode
from distmb.data.files.read import read_table
from distmb.data.messages import unknown
from distmb.data.rows.design import OPTIONS as DESIGN
from distmb.data.rows.design import Design
from distmb.data.rows.series import timeline
from distmb.data.table import MIN_ROWS, Table
from distmb.front.checks import check_learning
from distmb.front.problem import as_knowledge, number_knowledge
from distmb.model.fitting import fit_families
from distmb.model.inference.posterior import most_probable
from distmb.model.network import Model
from distmb.model.rows import Training, read_training
from distmb.model.series import pasts_of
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
    """Score the prediction of a categorical column on folds, which run side by side.

    Folds are stratified. With `groups` they hold whole groups; else with `time` or `lags` they are
    stretches of time, each predicted from all before it. With `weights` the figures are weighted.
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
    knowledge = as_knowledge(options.pop("knowledge", None))  # Workers may lack its file.
    design = Design.of({key: options.pop(key) for key in DESIGN if key in options})
    frame = read_table(data, types=types, missing=missing, **layout)
    dataset = encode(frame, types=types, missing=missing, **design.settings())
    target = _check_target(dataset, str(target))
    number_knowledge(knowledge, dataset)  # Refuse now what every fold would.
    options["knowledge"] = knowledge
    training = read_training(frame, dataset.columns, {"missing": missing}, design.settings())
    classes = training.values[target]
    plan = _plan(dataset, classes, folds, options.get("seed") or 0)
    with open_runner(**place) as runner:
        shared = runner.share((dataset, training, plan))
        predictions = runner.map(
            "folds", _predict_fold, range(folds), shared, target, options, label=_label
        )
    rows, weights = [], dataset.notes.weights
    for fold, (predicted,) in enumerate(predictions):
        scored = (plan.fold_of == fold) & (classes >= 0)
        figures = scores(classes[scored], predicted, None if weights is None else weights[scored])
        rows.append((fold + 1, round(len(predicted) * dataset.notes.worth), *figures))
    return pd.DataFrame(rows, columns=["fold", "rows", "accuracy", "f_measure"])


class _Plan(NamedTuple):
    """Each row's fold, or -1 if it is only learned from."""

    fold_of: np.ndarray
    in_time: bool = False

    def learned_from(self, fold: int) -> np.ndarray:
        return self.fold_of < fold if self.in_time else self.fold_of != fold


def _plan(dataset: Dataset, classes: np.ndarray, folds: int, seed: int) -> _Plan:
    """Whole groups; else stretches of time, each predicted from those before; else stratified."""
    groups, times, rows = dataset.notes.groups, dataset.notes.times, dataset.table.rows
    plan = _Plan(deal_folds(dataset.table, classes, folds, seed))
    if groups is not None and groups.max() + 1 >= folds:
        shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)
        largest_first = shuffled[np.argsort(-np.bincount(groups)[shuffled], kind="stable")]
        plan = _Plan(largest_first.argsort()[groups] % folds)
    elif dataset.design.is_series:
        within = np.zeros(rows) if groups is None else groups
        moments = pd.Series(np.arange(rows) if times is None else times)
        share = (moments.groupby(within) if times is None else moments).rank(method="max", pct=True)
        plan = _Plan(np.ceil(share.to_numpy() * (folds + 1)).astype(int) - 2, in_time=True)
    elif groups is not None:
        raise ValueError(f"folds keep groups whole, so there can be at most {groups.max() + 1}")
    for fold in range(folds):
        if plan.learned_from(fold).sum() < MIN_ROWS or (classes[plan.fold_of == fold] < 0).all():
            raise ValueError(
                f"too few rows for {folds} folds: each needs some to learn from and to score"
            )
    return plan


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


def scores(true: Any, predicted: Any, weights: Any = None) -> tuple[float, float]:
    """Accuracy, and the F-measure averaged over the classes that occur or are predicted."""
    from sklearn.metrics import accuracy_score, f1_score

    accuracy = accuracy_score(true, predicted, sample_weight=weights)
    return accuracy, f1_score(true, predicted, average="macro", sample_weight=weights)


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
    shared: tuple[Dataset, Training, _Plan], target: str, options: dict[str, Any], fold: int
) -> tuple[np.ndarray]:
    dataset, training, plan = shared
    known = np.flatnonzero(plan.learned_from(fold))
    network = distmb.learn(dataset.take(known), threads=1, progress=False, **options).spelled()
    families = fit_families(network.columns, network.edges, network.settings, training.take(known))
    values = dict(training.values)
    if pasts := pasts_of(network.columns, network.edges):
        line = timeline(training.notes, dataset.table.rows)
        values |= {name: past.values(values[past.of], line) for name, past in pasts.items()}
    scored = (plan.fold_of == fold) & (values[target] >= 0)
    parameters = Model(network, families).parameters
    return (most_probable(parameters, target, lambda name: values[name][scored], scored.sum()),)
