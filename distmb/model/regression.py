"""Ridge regressions on categorical and continuous parents, returned as terms."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod

import numpy as np
from scipy import sparse

from distmb.model.families import Arrays, Term, log_sum_exp

Groups = Sequence[tuple[int, ...]]

# Just enough to pin down levels that never occur and parents that copy each other.
LEVEL_RIDGE = 1e-2
SLOPE_RIDGE = 1e-8


class Design:
    """A design matrix with a block of columns for each group of parents.

    A categorical group is one-hot. A continuous parent (size 0) is standardised, so that the
    penalty does not depend on its units.
    """

    def __init__(self, parents: Arrays, sizes: Sequence[int], groups: Groups) -> None:
        self.groups = groups
        self.shapes = [tuple(sizes[i] for i in group if sizes[i]) for group in groups]
        self.starts = np.cumsum([0, *map(prod, self.shapes)])
        self.scales: dict[int, tuple[float, float]] = {}
        rows = len(parents[0])
        columns = np.tile(self.starts[:-1], (rows, 1))
        entries = np.ones(columns.shape)
        for block, (group, shape) in enumerate(zip(groups, self.shapes, strict=True)):
            if shape:
                columns[:, block] += np.ravel_multi_index([parents[i] for i in group], shape)
            else:
                x = parents[group[0]]
                centre, spread = self.scales[block] = x.mean(), x.std() if np.ptp(x) else np.inf
                entries[:, block] = (x - centre) / spread
        self.matrix = sparse.csr_array(
            (entries.ravel(), columns.ravel(), np.arange(rows + 1) * len(groups)),
            shape=(rows, self.starts[-1]),
        )

    def terms(self, intercept: np.ndarray, weights: np.ndarray) -> tuple[Term, ...]:
        """Turn the weights of the matrix's columns into terms on raw values."""
        terms = []
        for block, part in enumerate(np.split(weights, self.starts[1:-1])):
            part = part.reshape(*self.shapes[block], -1)
            if block in self.scales:
                centre, spread = self.scales[block]
                part = part / spread
                intercept = intercept - centre * part
            terms.append(Term(self.groups[block], part))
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
    design: Design, child: np.ndarray, counts: np.ndarray, base: np.ndarray, ridge: float
) -> tuple[Term, ...]:
    """Multinomial logistic regression on counted rows, shrunk towards the log-odds `base`."""
    from scipy.optimize import minimize

    x = sparse.hstack([np.ones((len(child), 1)), design.matrix], format="csr")
    transposed = x.T.tocsr()
    seen = child, np.arange(len(child))
    # Search in units of each weight's curvature: rare and common levels then converge alike.
    unit = 1 / np.sqrt(transposed.power(2) @ counts / len(base) + ridge)[:, None]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights = flat.reshape(-1, len(base)) * unit
        logs = np.ascontiguousarray((x @ weights + base).T)
        logs -= log_sum_exp(logs)
        errors = np.exp(logs)
        errors[seen] -= 1
        gradient = transposed @ (errors * counts).T + ridge * weights
        value = 0.5 * ridge * (weights**2).sum() - (counts * logs[seen]).sum()
        return value, (gradient * unit).ravel()

    start = np.zeros(x.shape[1] * len(base))
    found = minimize(loss, start, jac=True, method="L-BFGS-B", options=_PRECISION).x
    weights = found.reshape(-1, len(base)) * unit
    return design.terms(base + weights[0], weights[1:])


_PRECISION = {"maxiter": 200, "gtol": 1e-2}  # The gradient is about in standard errors.
