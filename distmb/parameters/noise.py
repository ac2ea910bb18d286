"""The noise of a continuous child: Gaussian, or of the shape that the flexible score found."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from distmb.data.grid import normal_share

# Strata for a mean: narrow in the tails, where a warped scale bends most.
_STRATA = np.concatenate([[0], normal_share(np.linspace(-3.3, 3.3, 34)), [1]])
_POINTS = 64  # a stratum


def share_below(score: np.ndarray) -> np.ndarray:
    """The standard normal distribution function."""
    from scipy.special import ndtr  # SciPy is slow to import.

    return ndtr(score)


def score_of(share: np.ndarray) -> np.ndarray:
    """The inverse of `share_below`."""
    from scipy.special import ndtri

    return ndtri(share)


class _Quadrature:
    def quantile(self, share: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    @cached_property
    def quadrature(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean of each of some strata, and its probability."""
        weights = np.diff(_STRATA)
        shares = _STRATA[:-1, None] + weights[:, None] * (np.arange(_POINTS) + 0.5) / _POINTS
        return self.quantile(shares).mean(axis=1), weights


@dataclass(frozen=True, eq=False)
class Gaussian(_Quadrature):
    sd: float

    def log_density(self, residual: np.ndarray) -> np.ndarray:
        return -0.5 * (residual / self.sd) ** 2 - np.log(self.sd * np.sqrt(2 * np.pi))

    def quantile(self, share: np.ndarray) -> np.ndarray:
        return self.sd * score_of(np.clip(share, 1e-16, 1 - 1e-16))

    def at_score(self, score: np.ndarray) -> np.ndarray:
        return self.sd * score

    def normal_score(self, residual: np.ndarray) -> np.ndarray:
        return residual / self.sd


@dataclass(frozen=True, eq=False)
class Shaped(_Quadrature):
    """A histogram over t / sqrt(1 + t²), where t is the residual less `centre`, over `unit`.

    Its tails follow a power law, which suits a density. Draws stay from `low` to `high`, the
    range of the residuals that were seen.
    """

    centre: float
    unit: float
    shares: np.ndarray
    low: float
    high: float

    def log_density(self, residual: np.ndarray) -> np.ndarray:
        t, bins = (residual - self.centre) / self.unit, len(self.shares)
        length = np.hypot(1, t)
        which = np.clip(((t / length + 1) * (bins / 2)).astype(np.intp), 0, bins - 1)
        return np.log(self.shares * (bins / 2 / self.unit))[which] - 3 * np.log(length)

    def quantile(self, share: np.ndarray) -> np.ndarray:
        edges = np.linspace(-1, 1, len(self.shares) + 1)
        u = np.interp(share, np.append(0, self.shares.cumsum()), edges)
        t = u / np.sqrt(np.maximum(1 - u * u, 1e-12))
        return np.clip(self.centre + self.unit * t, self.low, self.high)

    def at_score(self, score: np.ndarray) -> np.ndarray:
        return self.quantile(share_below(score))

    def normal_score(self, residual: np.ndarray) -> np.ndarray:
        """By the density, whose tails go on past `low` and `high`."""
        t = (residual - self.centre) / self.unit
        edges = np.linspace(-1, 1, len(self.shares) + 1)
        below = np.interp(t / np.hypot(1, t), edges, np.append(0, self.shares.cumsum()))
        return score_of(np.clip(below, 1e-15, 1 - 1e-15))


Noise = Gaussian | Shaped
