"""Exact posteriors where every hidden cell is continuous and only linear families touch them.

The posterior mean then minimises the families' squared residuals. That is one sparse least-squares
problem for a whole batch, with an unknown for each hidden cell.
"""

from __future__ import annotations

import numpy as np

from distmb.model.inference.query import Query, Weighted
from distmb.parameters.families import LOG_SQRT_2PI, Linear
from distmb.parameters.joint import Columns


class LeastSquares:
    """The joint normal posterior of the hidden cells. Every active family must be linear."""

    def __init__(self, query: Query) -> None:
        from scipy import sparse  # SciPy is slow to import.
        from scipy.sparse.linalg import splu

        self.query, self._guess = query, dict(query.values)
        hidden = np.array(list(query.hidden.values()))
        numbers = hidden.cumsum().reshape(hidden.shape) - 1
        self._unknown = dict(zip(query.hidden, numbers, strict=True))
        self._row_of_unknown = hidden.nonzero()[1]
        residuals, entries, equations = [], [], 0
        for child, active in query.active.items():
            family = query.model.families[child]
            assert isinstance(family, Linear)
            parents = [self._guess[name] for name in family.parents]
            if child in query.hidden:  # Solve for small steps from a guess, to keep the precision.
                guess = np.where(query.hidden[child], family.mean(parents), self._guess[child])
                self._guess[child] = guess
            residuals.append(family.residual(self._guess[child], parents)[active])
            equation = equations + active.cumsum() - 1
            equations += active.sum()
            for name, rate in family.gradient(child).items():
                if name in query.hidden:
                    rows = active & query.hidden[name]
                    rates = np.full(rows.sum(), rate)
                    entries.append((rates, equation[rows], self._unknown[name][rows]))
        rates, i, j = map(np.concatenate, zip(*entries, strict=True))
        self._residuals = np.concatenate(residuals)
        self._unit = 1 / np.sqrt(np.bincount(j, rates**2))
        shape = equations, len(self._unit)
        self._matrix = sparse.csc_array((rates * self._unit[j], (i, j)), shape=shape)
        precision = (self._matrix.T @ self._matrix).tocsc()
        self._precision = splu(precision, "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True})

    def means(self) -> Columns:
        return self._fitted(self._residuals)

    def draw(self, rng: np.random.Generator) -> Columns:
        """The best fit to residuals with standard noise added is a draw from the posterior."""
        return self._fitted(self._residuals + rng.standard_normal(len(self._residuals)))

    def variance(self, name: str) -> np.ndarray:
        """Of a variable in each row; zero where it is known."""
        variance = np.zeros(self.query.rows)
        if name in self.query.hidden:
            rows = self.query.hidden[name]
            at, ones = self._unknown[name][rows], np.zeros(len(self._unit))
            ones[at] = 1
            variance[rows] = self._precision.solve(ones)[at] * self._unit[at] ** 2
        return variance

    def posterior(self) -> Weighted:
        """One normal distribution for each row. Its weight is the peak's height times its width."""
        query, means = self.query, self.means()
        pivots = self._precision.U.diagonal()[self._precision.perm_c]
        widths = LOG_SQRT_2PI + np.log(self._unit) - 0.5 * np.log(np.maximum(pivots, 1e-300))
        logs = np.bincount(self._row_of_unknown, widths, query.rows)
        for child, active in query.active.items():
            logs += np.where(active, query.model.log_density(child, means.__getitem__), 0)
        values = {name: means[name][None] for name in query.targets}
        variances = {name: self.variance(name)[None] for name in query.targets}
        return Weighted(np.arange(query.rows), values, logs[None], variances)

    def _fitted(self, residuals: np.ndarray) -> Columns:
        steps = self._precision.solve(-(self._matrix.T @ residuals)) * self._unit
        values = dict(self._guess)
        for name, hidden in self.query.hidden.items():
            values[name] = values[name] + np.where(hidden, steps[self._unknown[name]], 0)
        return values
