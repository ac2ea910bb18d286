"""The summands of a regression. Each maps the parents' values to a last axis of outputs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

Arrays = Sequence[np.ndarray]


@dataclass(frozen=True, eq=False)
class Term:
    """A constant, an effect of levels or a slope, on the parents at `positions`.

    `weights` has an axis for each categorical parent and a last one for the outputs. A term on
    a continuous parent has only the last: its weights are slopes.
    """

    positions: tuple[int, ...]
    weights: np.ndarray

    @property
    def is_slope(self) -> bool:
        return self.weights.ndim == len(self.positions)

    def __call__(self, parents: Arrays) -> np.ndarray:
        if self.is_slope:
            return parents[self.positions[0]][..., None] * self.weights
        return self.weights[tuple(parents[i] for i in self.positions)]


@dataclass(frozen=True, eq=False)
class Curve:
    """Straight pieces through `values`, which has a row for each knot, and `slopes` beyond them."""

    position: int
    knots: np.ndarray
    values: np.ndarray
    slopes: np.ndarray

    def __call__(self, parents: Arrays) -> np.ndarray:
        x = parents[self.position]
        inside = np.stack([np.interp(x, self.knots, output) for output in self.values.T], axis=-1)
        return inside + (x - np.clip(x, self.knots[0], self.knots[-1]))[..., None] * self.slopes


@dataclass(frozen=True, eq=False)
class Product:
    """Two terms of one output each, multiplied: an effect that depends on another parent."""

    left: Term | Curve
    right: Term | Curve
    weights: np.ndarray

    def __call__(self, parents: Arrays) -> np.ndarray:
        return self.left(parents) * self.right(parents) * self.weights


AnyTerm = Term | Curve | Product


def total(terms: Sequence[AnyTerm], parents: Arrays) -> np.ndarray:
    # Columns of rows are added up before an axis of draws multiplies the work.
    return reduce(np.add, sorted((term(parents) for term in terms), key=np.size))
