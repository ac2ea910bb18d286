"""The answer to a query."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from distmb.model.conditions import ValueReader
from distmb.model.printing import Printable
from distmb.parameters.noise import score_of, share_below

_SHOWN_SHARES = (0.025, 0.5, 0.975)
_HEADINGS = ["probability", "target", "mean", "error", "sd", "2.5%", "50%", "97.5%"]


class Levels(NamedTuple):
    """The joint distribution of the targets that have levels, flat, with the last fastest."""

    labels: pd.Index
    probabilities: np.ndarray
    errors: np.ndarray | None = None  # unless exact


class Number(NamedTuple):
    """The distribution of a number: weighted points, or normal distributions around them."""

    points: np.ndarray
    weights: np.ndarray
    variances: np.ndarray | None = None
    error: float = 0.0  # of the mean

    @property
    def mean(self) -> float:
        return float(self.weights @ self.points)

    @property
    def sd(self) -> float:
        within = 0 if self.variances is None else self.variances
        return float(np.sqrt(self.weights @ ((self.points - self.mean) ** 2 + within)))

    def quantile(self, share: float) -> float:
        if self.variances is None:
            order = np.flatnonzero(self.weights)[self.points[self.weights > 0].argsort()]
            at = int(self.weights[order].cumsum().searchsorted(share - 1e-12))
            return float(self.points[order[min(at, len(order) - 1)]])
        from scipy.optimize import brentq

        sds = np.sqrt(self.variances)
        each = self.points + sds * score_of(np.array(share))
        if each.min() == each.max():
            return float(each[0])

        def excess(x: float) -> float:
            return float(self.weights @ share_below((x - self.points) / sds) - share)

        return brentq(excess, (each - sds).min(), (each + sds).max(), xtol=1e-13 * sds.min())


@dataclass(eq=False, repr=False)
class Answer(Printable):
    """The distribution of the targets of `Model.query`.

    Attributes
    ----------
    targets : list of str
    probabilities : Series
        By level; for a list of targets, by combination of the levels of those that have any.
    mean, sd : float
        Of a continuous target, or one whose levels are numbers. For a list of targets, a Series.
    error : float
        The standard error of the mean, or the largest of any probability's. It is 0 when the answer
        is exact. For a list of targets it is the largest of all; `table` has each.
    table : DataFrame
        A row for each level or combination, and for each continuous target.
    """

    targets: list[str]
    _is_list: bool
    _levels: Levels | None
    _continuous: dict[str, Number]
    _level_numbers: Sequence[ValueReader]  # of the targets that have levels

    @property
    def probabilities(self) -> pd.Series:
        if self._levels is None:
            raise ValueError(
                f"{self.targets[0]!r} is continuous, so it has no levels to give probabilities "
                "for; see mean, sd and quantile"
            )
        return pd.Series(self._levels.probabilities, self._levels.labels, name="probability")

    @property
    def mean(self) -> Any:
        return self._each({name: number.mean for name, number in self._numbers().items()})

    @property
    def sd(self) -> Any:
        return self._each({name: number.sd for name, number in self._numbers().items()})

    def quantile(self, share: float) -> Any:
        """The least value with that share of the probability at or below it."""
        if not isinstance(share, int | float | np.number) or not 0 <= share <= 1:
            raise ValueError(f"a quantile takes a share from 0 to 1, not {share!r}")
        return self._each({name: x.quantile(share) for name, x in self._numbers().items()})

    @property
    def error(self) -> float:
        errors = [number.error for number in self._continuous.values()]
        if self._levels is not None and self._levels.errors is not None:
            errors.append(float(self._levels.errors.max()))
        return max(errors, default=0.0)

    @property
    def table(self) -> pd.DataFrame:
        return pd.concat(self._tables(), ignore_index=True)

    def _tables(self) -> list[pd.DataFrame]:
        tables = []
        if self._levels is not None:
            labels, chances, errors = self._levels
            names = [f"{name} level" if name in _HEADINGS else name for name in labels.names]
            table = labels.set_names(names).to_frame(index=False)
            tables.append(
                table.assign(probability=chances, error=0.0 if errors is None else errors)
            )
        if self._continuous:
            rows = [
                (name, x.mean, x.error, x.sd, *map(x.quantile, _SHOWN_SHARES))
                for name, x in self._continuous.items()
            ]
            tables.append(pd.DataFrame(rows, columns=_HEADINGS[1:]))
        return tables

    def _parts(self) -> list[str | pd.DataFrame]:
        return [*self._tables()]

    def _numbers(self) -> dict[str, Number]:
        numbers = dict(self._continuous)
        shape = [len(reader.column.levels) for reader in self._level_numbers]
        for axis, reader in enumerate(self._level_numbers):
            if self._levels is not None and reader.numbers is not None:
                joint = np.moveaxis(self._levels.probabilities.reshape(shape), axis, 0)
                marginal = joint.reshape(shape[axis], -1).sum(axis=1)
                numbers[reader.column.name] = Number(reader.numbers, marginal)
        if not numbers:
            raise ValueError(
                f"the levels of {self.targets[0]!r} are not numbers, so it has no mean, sd or "
                "quantile; see probabilities"
            )
        return {name: numbers[name] for name in self.targets if name in numbers}

    def _each(self, figures: dict[str, float]) -> Any:
        return pd.Series(figures) if self._is_list else figures[self.targets[0]]
