"""Ridge regressions on categorical and continuous parents, returned as terms."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from distmb.model.families import Arrays, Term, log_sum_exp

# Just enough to pin down levels that never occur and parents that copy each other.
LEVEL_RIDGE = 1e-2
SLOPE_RIDGE = 1e-8
LOGISTIC_RIDGE = 1.0  # A standard normal prior on each weight.
STOPPING = {"maxiter": 200, "gtol": 0.1}  # The gradient is in about standard errors.


class Design:
    """A design matrix with a block of columns for each parent.

    A categorical parent is one-hot. A continuous one (size 0) is standardised, so that the
    penalty does not depend on its units.
    """

    def __init__(self, parents: Arrays, sizes: Sequence[int]) -> None:
        self.starts = np.cumsum([0, *(size or 1 for size in sizes[: len(parents)])])
        self.scales: dict[int, tuple[float, float]] = {}
        rows = len(parents[0])
        columns = np.tile(self.starts[:-1], (rows, 1))
        entries = np.ones(columns.shape)
        for i, x in enumerate(parents):
            if sizes[i]:
                columns[:, i] += x
            else:
                centre, spread = self.scales[i] = x.mean(), x.std() if np.ptp(x) else np.inf
                entries[:, i] = (x - centre) / spread
        self.matrix = sparse.csr_array(
            (entries.ravel(), columns.ravel(), np.arange(rows + 1) * len(parents)),
            shape=(rows, self.starts[-1]),
        )

    def terms(self, intercept: np.ndarray, weights: np.ndarray) -> tuple[Term, ...]:
        """Turn the weights of the matrix's columns into terms on raw values."""
        terms = []
        for i, part in enumerate(np.split(weights, self.starts[1:-1])):
            if i in self.scales:
                centre, spread = self.scales[i]
                part = part[0] / spread
                intercept = intercept - centre * part
            terms.append(Term((i,), part))
        return Term((), intercept), *terms


def linear_terms(design: Design, child: np.ndarray) -> tuple[Term, ...]:
    """Least squares."""
    x = design.matrix
    means = x.mean(axis=0)
    ridge = np.full(x.shape[1], LEVEL_RIDGE)
    ridge[design.starts[list(design.scales)]] = SLOPE_RIDGE * len(child)
    gram = (x.T @ x).toarray() - len(child) * np.outer(means, means) + np.diag(ridge)
    weights = np.linalg.solve(gram, x.T @ (child - child.mean()))
    return design.terms(np.array([child.mean() - means @ weights]), weights[:, None])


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
    with blas().limit(limits=1):  # Its steps are so small that threads only wait for each other.
        found = minimize(loss, start, jac=True, method="L-BFGS-B", options=STOPPING).x
    weights = found.reshape(-1, len(base)) * unit
    return design.terms(base + weights[0], weights[1:])


@cache
def blas() -> ThreadpoolController:
    """The thread pools of NumPy's linear algebra and of the optimiser's."""
    import scipy.optimize  # noqa: F401  (the controller sees only libraries that are loaded)

    return ThreadpoolController().select(user_api="blas")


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
