"""Exact posteriors where every hidden cell is continuous and only linear families touch them.

The posterior mean then minimises the families' squared residuals. That is one sparse least-squares
problem for a whole batch, with an unknown for each hidden cell.
"""

from __future__ import annotations

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from distmb.model.inference.query import Query
from distmb.parameters.families import Linear

BATCH_UNKNOWNS = 2**15


def solve(query: Query) -> np.ndarray:
    """The target's mean and variance, as two rows."""
    unknowns = sum(mask.sum() for mask in query.hidden.values())
    batches = np.array_split(np.arange(query.rows), min(query.rows, unknowns // BATCH_UNKNOWNS + 1))
    return np.hstack([_solve_batch(query.take(rows)) for rows in batches])


def _solve_batch(query: Query) -> np.ndarray:
    hidden = np.array(list(query.hidden.values()))
    unknown = dict(zip(query.hidden, hidden.cumsum().reshape(hidden.shape) - 1, strict=True))
    values = dict(query.values)
    residuals, entries, equations = [], [], 0
    for child in sorted(query.active, key=query.model.rank.__getitem__):
        family, active = query.model.families[child], query.active[child]
        assert isinstance(family, Linear)
        parents = [values[name] for name in family.parents]
        if child in unknown:  # Solve for small steps from a fair guess, to keep the precision.
            values[child] = np.where(query.hidden[child], family.mean(parents), values[child])
        residuals.append(family.residual(values[child], parents)[active])
        equation = equations + active.cumsum() - 1
        equations += active.sum()
        for name, rate in family.gradient(child).items():
            if name in unknown:
                rows = active & query.hidden[name]
                entries.append((np.full(rows.sum(), rate), equation[rows], unknown[name][rows]))
    rates, i, j = map(np.concatenate, zip(*entries, strict=True))
    unit = 1 / np.sqrt(np.bincount(j, rates**2))
    matrix = sparse.csc_array((rates * unit[j], (i, j)), shape=(equations, len(unit)))
    precision = splu(
        (matrix.T @ matrix).tocsc(), "MMD_AT_PLUS_A", 0.0, options={"SymmetricMode": True}
    )
    at = unknown[query.target]
    step = precision.solve(-(matrix.T @ np.concatenate(residuals)))[at] * unit[at]
    variance = precision.solve(np.bincount(at, minlength=len(unit)).astype(float))[at]
    return np.array([values[query.target] + step, variance * unit[at] ** 2])
