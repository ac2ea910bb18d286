"""What a large table is shrunk towards: a logistic regression on its parents' levels.

It is fitted to the table's counted cells with a sparse design, so a parent may have any number of
levels.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from distmb.parameters.families import log_sum_exp
from distmb.parameters.terms import Arrays, Term

LOGISTIC_RIDGE = 1.0  # A standard normal prior on each weight.
STOPPING = {"maxiter": 200, "gtol": 0.1}  # The gradient is in about standard errors.


class Design:
    """A one-hot design matrix, with a block of columns for each parent."""

    def __init__(self, parents: Arrays, sizes: Sequence[int]) -> None:
        self.starts = np.cumsum([0, *sizes[: len(parents)]])
        columns = np.column_stack(parents) + self.starts[:-1]
        first = np.arange(len(columns) + 1) * len(parents)
        entries = np.ones(columns.size), columns.ravel(), first
        self.matrix = sparse.csr_array(entries, shape=(len(columns), self.starts[-1]))

    def terms(self, intercept: np.ndarray, weights: np.ndarray) -> tuple[Term, ...]:
        blocks = enumerate(np.split(weights, self.starts[1:-1]))
        return Term((), intercept), *(Term((i,), block) for i, block in blocks)


def logistic_terms(
    design: Design, child: np.ndarray, counts: np.ndarray, base: np.ndarray
) -> tuple[Term, ...]:
    """Multinomial logistic regression on counted rows, shrunk towards the log-odds `base`."""
    from scipy.optimize import minimize

    x = sparse.hstack([np.ones((len(child), 1)), design.matrix], format="csr")
    transposed = x.T.tocsr()
    seen = child, np.arange(len(child))
    # Search in units of each weight's curvature: rare and common levels then converge alike.
    unit = 1 / np.sqrt(transposed.power(2) @ counts / len(base) + LOGISTIC_RIDGE)[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, len(base)) * unit
        logs = np.ascontiguousarray((x @ weights + base).T)
        logs -= log_sum_exp(logs)
        errors = np.exp(logs)
        errors[seen] -= 1
        gradient = transposed @ (errors * counts).T + LOGISTIC_RIDGE * weights
        value = 0.5 * LOGISTIC_RIDGE * (weights**2).sum() - (counts * logs[seen]).sum()
        return value, (gradient * unit).ravel()

    start = np.zeros(x.shape[1] * len(base))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=STOPPING).x
    weights = found.reshape(-1, len(base)) * unit
    return design.terms(base + weights[0], weights[1:])


def left_out(
    design: Design, child: np.ndarray, counts: np.ndarray, fitted: np.ndarray
) -> np.ndarray:
    """Roughly, the probability of each row's level had one of its cases not been fitted.

    It takes one Newton step back, with the curvature's diagonal.
    """
    x, levels = design.matrix, fitted.shape[1]
    curvature = x.T @ (counts[:, None] * fitted * (1 - fitted)) * levels / max(levels - 1, 1)
    leverage = x @ (1 / (curvature + LOGISTIC_RIDGE))
    seen = child[:, None] == np.arange(levels)
    changed = fitted * np.exp(leverage * (fitted - seen))
    return np.maximum(changed[seen] / changed.sum(axis=1), 1e-300)
