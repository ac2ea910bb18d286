"""RA-MMMB's second stage: backward stepwise regression of the target on its blanket."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.data.table import MISSING, Table
from distmb.stats.chi_square import log_p
from distmb.stats.tests.g2 import ROWS_PER_CELL

MOST_COEFFICIENTS = 128
_RIDGE = 1e-6  # keeps separable fits finite
_STEPS, _CONVERGED = 50, 1e-4


class Fit(NamedTuple):
    """`weights` has a row for each column of the design, and `hessian` follows it flattened."""

    likelihood: float
    weights: np.ndarray
    hessian: np.ndarray


def weak_members(
    table: Table, target: int, members: list[int], certain: list[int], log_alpha: float
) -> list[int]:
    """The members that add nothing to the main effects of the others, by likelihood ratio.

    The model is multinomial logistic, or linear for a continuous target. It takes the members in
    the given order while there are five complete rows for each coefficient; the rest stay.
    Members are tried in order of their Wald statistics, which spares most of the refits.
    """
    modelled, rows = _modelled(table, target, members)
    if not modelled:
        return []
    codes, counts = _distinct_rows(table.codes[[target, *modelled]][:, rows])
    y, *blocks = map(_columns, codes, table.levels[[target, *modelled]])
    x = np.column_stack([np.ones(len(counts)), *blocks])
    owner = np.repeat([-1, *modelled], [1, *(block.shape[1] for block in blocks)])
    regress = _logistic if table.levels[target] else _linear
    if not y.size:
        return []
    fit = regress(x, y, counts, np.zeros((len(owner), y.shape[1])))
    weak: list[int] = []
    while True:
        for v in _by_wald(fit, owner, [v for v in modelled if v not in certain + weak]):
            rest = owner != v
            smaller = regress(x[:, rest], y, counts, fit.weights[rest])
            statistic = 2 * (fit.likelihood - smaller.likelihood)
            if log_p(statistic, fit.weights.size - smaller.weights.size) > log_alpha:
                fit, x, owner = smaller, x[:, rest], owner[rest]
                weak.append(v)
                break
        else:
            return weak


def _modelled(table: Table, target: int, members: list[int]) -> tuple[list[int], np.ndarray]:
    """The members that the model can take, and the rows complete for them."""
    widths = np.maximum(table.levels[[target, *members]] - 1, 1).tolist()
    modelled, rows, columns = [], table.codes[target] != MISSING, 1
    for v, width in zip(members, widths[1:], strict=True):
        complete = rows & (table.codes[v] != MISSING)
        if (columns + width) * widths[0] <= min(MOST_COEFFICIENTS, complete.sum() / ROWS_PER_CELL):
            modelled.append(v)
            rows, columns = complete, columns + width
    return modelled, rows


def _distinct_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """With their counts, and sorted, so that rounding does not depend on the file's order."""
    codes = codes[:, np.lexsort(codes)]
    starts = np.flatnonzero(np.append(True, (codes[:, 1:] != codes[:, :-1]).any(axis=0)))
    return codes[:, starts], np.diff(starts, append=codes.shape[1]).astype(float)


def _columns(codes: np.ndarray, levels: int) -> np.ndarray:
    if levels:
        return (codes[:, None] == np.unique(codes)[1:]).astype(float)
    return (codes[:, None] - codes.mean()) / (codes.std() or 1)


def _by_wald(fit: Fit, owner: np.ndarray, suspects: list[int]) -> list[int]:
    covariance, weights = np.linalg.inv(fit.hessian), fit.weights.ravel()
    owner = np.repeat(owner, fit.weights.shape[1])

    def weakness(v: int) -> float:
        (own,) = (owner == v).nonzero()
        scaled = np.linalg.lstsq(covariance[np.ix_(own, own)], weights[own])[0]
        return log_p(float(weights[own] @ scaled), len(own))

    return sorted(suspects, key=weakness, reverse=True)


def _linear(x: np.ndarray, y: np.ndarray, counts: np.ndarray, start: np.ndarray) -> Fit:
    weighted = x.T * counts
    gram = weighted @ x + _RIDGE * np.eye(len(start))
    weights = np.linalg.solve(gram, weighted @ y)
    variance = np.average((y - x @ weights)[:, 0] ** 2, weights=counts) + _RIDGE
    return Fit(-counts.sum() / 2 * np.log(variance), weights, gram / variance)


def _logistic(x: np.ndarray, y: np.ndarray, counts: np.ndarray, start: np.ndarray) -> Fit:
    """Newton's method, with steps halved until they gain. The first class is the reference."""

    def evaluate(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = x @ weights
        top = logits.max(axis=1, initial=0)
        log_total = top + np.log(np.exp(logits - top[:, None]).sum(axis=1) + np.exp(-top))
        likelihood = counts @ ((logits * y).sum(axis=1) - log_total)
        return likelihood - _RIDGE / 2 * (weights**2).sum(), np.exp(logits - log_total[:, None])

    # From weights that are far off, where the chances are 0 or 1, Newton's method crawls.
    weights = max(start, np.zeros_like(start), key=lambda weights: evaluate(weights)[0])
    likelihood, chances = evaluate(weights)
    for _ in range(_STEPS):
        gradient = x.T @ (counts[:, None] * (y - chances)) - _RIDGE * weights
        hessian = _curvature(x, counts, chances)
        step = np.linalg.solve(hessian, gradient.ravel()).reshape(weights.shape)
        while (gradient * step).sum() > _CONVERGED and (trial := evaluate(weights + step))[
            0
        ] < likelihood:
            step /= 2
        if (gradient * step).sum() <= _CONVERGED:
            break
        weights, (likelihood, chances) = weights + step, trial
    return Fit(likelihood, weights, hessian)


def _curvature(x: np.ndarray, counts: np.ndarray, chances: np.ndarray) -> np.ndarray:
    classes = chances.shape[1]
    spread = (x[:, :, None] * chances[:, None, :]).reshape(len(x), -1)
    weighted = spread.T * counts
    hessian, own = -weighted @ spread, weighted @ x
    for c in range(classes):
        hessian[c::classes, c::classes] += own[c::classes]
    return hessian + _RIDGE * np.eye(len(hessian))
