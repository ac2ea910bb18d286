"""Weighted least squares on blocks of terms, each with a ridge penalty that the data choose."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from distmb.model.assessment.bases import Terms, Values
from distmb.model.assessment.sample import Sample, less_means

_FREE = 1e-8  # of the cases: a penalty that only settles terms which repeat others
_FIRST = 0.1  # the penalty to start from, in cases
_SMALL_LEVERAGE = 0.02
_LEAST_LEFT = 0.1  # of a residual, by the fit's pull
_BATCH_CELLS = 2**22


class Block(NamedTuple):
    """Penalties are in cases. The one that the data choose is at most `most`, and then `eased`."""

    terms: Terms
    most: float = 0.0
    eased: float = 1.0


class Ridge:
    """If `is_within`, rows are compared only with the others of their group."""

    def __init__(
        self, cases: Sample, response: np.ndarray, blocks: Sequence[Block], is_within: bool
    ):
        self.cases, self.blocks, self.masses = cases, blocks, cases.masses
        self._groups = cases.groups if is_within else None
        self._response = response - np.average(response, weights=self.masses)
        starts = np.cumsum([1, *(len(block.terms.sizes) for block in blocks)]).tolist()
        self.spans, self.size = [slice(*ends) for ends in pairwise(starts)], starts[-1]
        sums = np.zeros((self.size + 1, self.size + 1))
        for rows, table in self._batches():
            table *= np.sqrt(self.masses[rows, None])
            sums += table.T @ table
        self._gram, self._moments, self._squares = sums[:-1, :-1], sums[:-1, -1], sums[-1, -1]
        self._choose_penalties()

    def slices(self) -> list[slice]:
        """Batches of rows, which keep groups whole."""
        starts, groups = np.arange(0, len(self.cases), _BATCH_CELLS // self.size), self.cases.groups
        if groups is not None:
            starts = np.unique(groups.searchsorted(groups[starts]))
        return [slice(*ends) for ends in pairwise([*starts.tolist(), len(self.cases)])]

    def values(self, rows: slice) -> Values:
        return {name: column[rows] for name, column in self.cases.values.items()}

    def design(self, values: Values, first_block: int = 0) -> np.ndarray:
        """The terms of the blocks before `first_block` are left at zero."""
        table = np.zeros((len(next(iter(values.values()))), self.size), order="F")
        table[:, 0] = 1
        for block, span in zip(self.blocks[first_block:], self.spans[first_block:], strict=True):
            if span.start < span.stop:
                table[:, span] = block.terms.table(values) * block.terms.sizes
        return table

    def fitted(self) -> np.ndarray:
        return np.concatenate([self.design(self.values(r)) @ self.weights for r in self.slices()])

    def influence(self, combination: np.ndarray) -> np.ndarray:
        """Each row's influence on this combination of the weights."""
        pull, parts = self.inverse @ combination, []
        variances, axes = np.linalg.eigh(self.inverse)
        root = axes * np.sqrt(np.maximum(variances, 0))
        for rows, table in self._batches():
            design = table[:, :-1]
            residuals = self._enlarged(rows, design @ root, table[:, -1] - design @ self.weights)
            parts.append(self.masses[rows] * (design @ pull) * residuals)
        return np.concatenate(parts)

    def p_value(self, span: slice) -> float:
        """Of the test that these terms are not needed. They count for as many as are fitted."""
        from scipy.special import chdtrc  # SciPy is slow to import.

        weights, inverse = self.weights[span], self.inverse[span, span]
        gain = weights @ np.linalg.solve(inverse, weights) / self.variance
        return float(chdtrc(max(self._freedom[span].sum(), 1), gain))

    def _choose_penalties(self) -> None:
        """By their marginal likelihood, with the updates of MacKay (1992)."""
        least = _FREE * self.masses.sum()
        most = np.array([max(block.most, least) for block in self.blocks])
        # From heavy penalties, the updates would never see a curve with several bends.
        penalties = np.clip(_FIRST, least, most)
        for _ in range(25):
            self._solve(penalties, least)
            used = np.array([self._freedom[span].sum() for span in self.spans])
            sizes = np.array([self.weights[span] @ self.weights[span] for span in self.spans])
            wanted = self.variance * used / np.maximum(sizes, 1e-100 * self.variance)
            before, penalties = penalties, wanted.clip(least, most)
            if np.allclose(penalties, before, rtol=0.05):
                break
        eased = np.array([block.eased for block in self.blocks])
        # Only a block that the data have asked for is eased in full.
        self._solve(np.maximum(penalties * eased ** (1 - (penalties / most) ** 0.5), least), least)

    def _solve(self, penalties: np.ndarray, least: float) -> None:
        lengths = [span.stop - span.start for span in self.spans]
        self.penalties = np.append(least, penalties.repeat(lengths))
        self.inverse = np.linalg.inv(self._gram + np.diag(self.penalties))
        self.weights = weights = self.inverse @ self._moments
        self._freedom = 1 - self.penalties * np.diag(self.inverse)
        absorbed = 0 if self._groups is None else (self._groups[-1] + 1) / self.cases.counts.sum()
        self.spare_cases = self.masses.sum() * (1 - absorbed) - self._freedom.sum()
        left = self._squares - 2 * weights @ self._moments + weights @ self._gram @ weights
        self.variance = max(left, 1e-12 * self._squares, 1e-100) / max(self.spare_cases, 1)

    def _batches(self) -> Iterator[tuple[slice, np.ndarray]]:
        """The terms of each batch of rows, and last the response."""
        for rows in self.slices():
            table = np.hstack([self.design(self.values(rows)), self._response[rows, None]])
            if self._groups is not None:
                groups = self._groups[rows]
                table = less_means(table, groups - groups[0], self.masses[rows])
            yield rows, table

    def _enlarged(self, rows: slice, white: np.ndarray, residuals: np.ndarray) -> np.ndarray:
        """The residuals that each case, or each group, would have if it were left out."""
        masses = self.masses[rows]
        leverages = (white**2).sum(axis=1) * masses
        enlarged = residuals / np.maximum(1 - leverages / self.cases.counts[rows], _LEAST_LEFT)
        if self.cases.groups is None:
            return enlarged
        starts = np.flatnonzero(np.diff(self.cases.groups[rows], prepend=-1, append=-1))
        for group in (slice(*ends) for ends in pairwise(starts.tolist())):
            if leverages[group].sum() > _SMALL_LEVERAGE:  # Below that, the rows' own will do.
                root = np.sqrt(masses[group])
                axes, sizes, _ = np.linalg.svd(white[group] * root[:, None], full_matrices=False)
                growth = 1 / np.maximum(1 - sizes**2, _LEAST_LEFT) - 1
                extra = axes @ (growth * (axes.T @ (residuals[group] * root))) / root
                enlarged[group] = residuals[group] + extra
        return enlarged
