"""Find exact linear relations, such as a total with its parts or a set of one-hot columns.

Adding rows together keeps such a relation, so candidates are sought in a few hundred sums of rows,
and only those are checked on the table itself.
"""

from __future__ import annotations

from collections.abc import Iterator
from numbers import Real
from typing import NamedTuple

import numpy as np

from distmb.data import grid
from distmb.data.table import MISSING, Table

WINDOW = 256  # columns are searched together; in a wider table, those that are near by name
_SPARE_ROWS = 32
_EXACT = 1e-7  # the share of variance that the grid's rounding may leave, for each member
_UNRELATED = 0.1  # correlation
_SUSPECT = 1e-4  # the same in the sums, and for a member that may be a small part


class Relation(NamedTuple):
    """Variables that fix each other, and the same with the likeliest total first."""

    members: np.ndarray
    totals: list[int]


def find_relations(table: Table) -> list[Relation]:
    """Relations of three or more variables, each with as few members as can be."""
    numeric = np.flatnonzero([_is_numeric(table, v) for v in range(len(table.columns))])
    width, found = min(WINDOW, table.rows // 3), []
    for start in range(0, len(numeric), max(width, 1)):
        variables, rows = _seen_together(table, numeric[start : start + width])
        if len(variables) > 2:
            suspects = _null_vectors(_sums_of_rows(table, variables, rows))
            confirmed = (_confirm(table, variables[weights != 0]) for weights in suspects)
            found += [relation for relation in confirmed if relation is not None]
    return found


def _is_numeric(table: Table, v: int) -> bool:
    column = table.columns[v]
    if column.kind == "continuous":
        return not table.scale(v).is_residual
    return len(column.levels) == 2 or (
        column.kind == "ordinal" and isinstance(column.levels[0], Real)
    )


def _values(table: Table, v: int, codes: np.ndarray) -> np.ndarray:
    """The codes themselves where they are evenly spaced, since that costs nothing."""
    levels, scale = table.columns[v].levels, table.scale(v)
    if scale.is_warped:
        return np.interp(codes, scale.codes, grid.even_codes(scale))
    are_numbers = len(levels) > 2 and all(isinstance(level, Real) for level in levels)
    if are_numbers and levels[-1] - levels[0] != len(levels) - 1:
        return np.array(levels, float)[codes]
    return codes


def _seen_together(table: Table, variables: np.ndarray) -> tuple[np.ndarray, np.ndarray | slice]:
    """As many of the variables as leave enough complete rows, and those rows."""
    gappy = variables[table.has_blanks[variables]]
    if not len(gappy):
        return variables, slice(None)
    seen, rows, left_out = table.codes[gappy] != MISSING, np.ones(table.rows, bool), []
    for i in np.argsort(-seen.sum(axis=1), kind="stable"):
        if np.count_nonzero(rows & seen[i]) >= max(3 * len(variables), table.rows // 4):
            rows &= seen[i]
        else:
            left_out.append(gappy[i])
    return np.setdiff1d(variables, left_out), rows


def _sums_of_rows(table: Table, variables: np.ndarray, rows: np.ndarray | slice) -> np.ndarray:
    """A row for each variable, centred and of length one."""
    block = table.codes[variables][:, rows]
    count = min(len(variables) + _SPARE_ROWS, block.shape[1])
    sums = _folded(block, count, np.int32 if block.shape[1] < count << 15 else np.int64)
    for i, v in enumerate(variables.tolist()):
        codes = block[i]
        if (values := _values(table, v, codes)) is not codes:
            sums[i] = _folded(values[None], count, float)
    sizes = _folded(np.ones((1, block.shape[1]), bool), count, np.int64)
    sums -= sums.sum(axis=1, keepdims=True) * sizes / sizes.sum()
    return sums / (np.linalg.norm(sums, axis=1, keepdims=True) + 1e-9)


def _folded(block: np.ndarray, count: int, dtype: type) -> np.ndarray:
    whole = block.shape[1] // count * count
    sums = block[:, :whole].reshape(len(block), -1, count).sum(axis=1, dtype=dtype).astype(float)
    sums[:, : block.shape[1] - whole] += block[:, whole:]
    return sums


def _null_vectors(sums: np.ndarray) -> Iterator[np.ndarray]:
    """Weights for each row that the rows above determine, made as sparse as the others allow."""
    gram = sums @ sums.T
    left = np.linalg.cholesky(gram + 1e-10 * np.eye(len(gram))).diagonal() ** 2
    free, vectors = np.flatnonzero(left > _SUSPECT), []
    for v in np.flatnonzero((left <= _SUSPECT) & (gram.diagonal() > 0.5)):
        basis, weights = free[free < v], np.zeros(len(gram))
        weights[basis], weights[v] = np.linalg.solve(gram[np.ix_(basis, basis)], gram[basis, v]), -1
        vectors.append(_tidy(weights))
    # A grand total is better told by its subtotals than by all their parts.
    for _ in range(2):
        for i, j in np.ndindex(len(vectors), len(vectors)):
            for shared in np.flatnonzero(vectors[i] * vectors[j])[: 4 * (i != j)]:
                other = _tidy(vectors[i] - vectors[j] * vectors[i][shared] / vectors[j][shared])
                if 0 < np.count_nonzero(other) < np.count_nonzero(vectors[i]):
                    vectors[i] = other
    return iter(vectors)


def _tidy(weights: np.ndarray) -> np.ndarray:
    return np.where(abs(weights) > 1e-3 * abs(weights).max(), weights, 0)


def _confirm(table: Table, members: np.ndarray) -> Relation | None:
    """The relation among these variables on all their complete rows, less any idle members."""
    codes = table.codes[members]
    codes = codes[:, (codes != MISSING).all(axis=0)]
    values = np.array([_values(table, v, own) for v, own in zip(members, codes, strict=True)])
    if len(members) < 3 or not np.ptp(values, axis=1).all():
        return None
    correlations = np.corrcoef(values)
    variances, directions = np.linalg.eigh(correlations)
    weights = _tidy(directions[:, 0])
    if variances[0] > _EXACT or np.count_nonzero(weights) < 3:
        return None
    (used,) = weights.nonzero()
    order = _likeliest_totals(weights[used], correlations[np.ix_(used, used)])
    return Relation(members[used], members[used][order].tolist())


def _likeliest_totals(weights: np.ndarray, correlations: np.ndarray) -> np.ndarray:
    """One whose parts are unrelated, which has the largest weight; else one that adds them all."""
    order = np.argsort(-abs(weights).round(4), kind="stable")
    if abs(np.triu(correlations[np.ix_(order[1:], order[1:])], 1)).max() < _UNRELATED:
        return order
    adds_all = np.array([np.count_nonzero(weights * weight > 0) == 1 for weight in weights[order]])
    return order[np.argsort(~adds_all, kind="stable")]
