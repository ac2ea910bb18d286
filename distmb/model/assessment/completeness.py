"""Weight the complete rows so that they stand for all (Robins, Rotnitzky and Zhao 1994).

Whether a cell is there may depend on the other cells of its row. A column at a time, that chance is
fitted among the rows that are complete so far. Unlike filling blanks in, this needs no model of the
columns to be right.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from distmb.data.grid import is_blank
from distmb.model.assessment.bases import basis_of
from distmb.model.assessment.sample import Sample

_TERMS_A_COLUMN = 4
_RIDGE = 1.0  # A standard normal prior on each weight, times its term's size.
_JOINTLY_BLANK = 0.1  # more often where the column is blank than where it is not
_LEAST_CHANCE = 0.01


class _Step(NamedTuple):
    rows: np.ndarray
    design: np.ndarray
    chances: np.ndarray
    is_there: np.ndarray
    curvature: np.ndarray


class Completeness:
    """`factors` has, for each complete row, one over its chance of being complete."""

    def __init__(self, cases: Sample, needed: Sequence[str]) -> None:
        self._cases, self._steps = cases, []
        rows, factors = np.arange(len(cases)), np.ones(len(cases))
        for name in sorted(needed, key=lambda name: (is_blank(cases.values[name]).sum(), name)):
            is_there = ~is_blank(cases.values[name][rows])
            if not is_there.all():
                design = _design(cases.take(rows), name, is_there)
                chances, curvature = _logistic(design, is_there, cases.masses[rows])
                self._steps.append(_Step(rows, design, chances, is_there, curvature))
                factors[rows] /= np.maximum(chances, _LEAST_CHANCE)
                rows = rows[is_there]
        self.rows, self.factors = rows, factors[rows]

    def influence(self, of_complete_rows: np.ndarray) -> np.ndarray:
        """Each row's influence on an estimate, with that which it has through the chances."""
        own = np.zeros(len(self._cases))
        own[self.rows] = of_complete_rows
        total, masses = own.copy(), self._cases.masses
        for rows, design, chances, is_there, curvature in self._steps:
            pulls, solved = own[rows] * (1 - chances), design @ np.linalg.inv(curvature)
            # A case is left out of its own correction, or it would explain its influence away.
            itself = (solved * design).sum(axis=1) * pulls / self._cases.counts[rows]
            expected = solved @ (design.T @ pulls) - itself
            total[rows] -= masses[rows] * (is_there - chances) * expected
        return total


def _design(cases: Sample, name: str, is_there: np.ndarray) -> np.ndarray:
    """Terms of the other columns, but for those whose blanks come with this one's."""
    blocks = [np.full((len(cases), 1), 10.0)]
    for other in sorted(cases.values.keys() - {name}):
        blank = is_blank(cases.values[other])
        if blank.all() or blank[~is_there].mean() > blank[is_there].mean() + _JOINTLY_BLANK:
            continue
        terms = basis_of(cases, other).bounded
        terms = terms.first(32 if cases.columns[other].levels else _TERMS_A_COLUMN)
        table = terms.table({other: np.where(blank, 0, cases.values[other])}) * terms.sizes
        blocks.append(np.where(blank[:, None], 0, table))
    return np.hstack(blocks)


def _logistic(
    design: np.ndarray, is_there: np.ndarray, masses: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's chance, and the curvature of the fit, by Newton's method."""
    from scipy.special import expit  # SciPy is slow to import.

    weights, ridge = np.zeros(design.shape[1]), _RIDGE * np.eye(design.shape[1])
    for _ in range(50):
        chances = expit(design @ weights)
        curvature = (design.T * (masses * chances * (1 - chances))) @ design + ridge
        step = np.linalg.solve(
            curvature, design.T @ (masses * (is_there - chances)) - ridge @ weights
        )
        change = abs(design @ step).max()
        if change < 1e-8:
            break
        weights += step / max(change / 3, 1)  # A long step could overshoot.
    return chances, curvature
