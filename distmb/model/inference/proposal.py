"""A distribution of the noise that is fitted to its posterior, for importance sampling."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.parameters.families import LOG_SQRT_2PI, log_sum_exp
from distmb.parameters.noise import score_of

_LOGISTIC_SCALE = 0.58  # of a normal distribution's sd, at which the logistic one is nearest to it
_STRAIGHT = 0.8  # the share of a target's variance that a line must explain to be worth an axis


class Proposal(NamedTuple):
    """Independent coordinates along orthogonal axes, the columns of `axes`.

    The first few, which the evidence has reshaped, are logistic: those tails keep every weight
    bounded. The others are standard normal. The next follows the target, since Sobol points are
    most even in their first coordinates.
    """

    mean: np.ndarray
    axes: np.ndarray
    scales: np.ndarray  # of the logistic coordinates

    @classmethod
    def fit(cls, noise: np.ndarray, weights: np.ndarray, target: np.ndarray) -> Proposal:
        """`noise` is hidden cells by particles, and `weights` add up to one."""
        size, effective = len(noise), 1 / (weights @ weights)
        mean = noise @ weights
        centred = noise - mean[:, None]
        covariance = (centred * weights) @ centred.T
        variances, axes = np.linalg.eigh(covariance)
        # Sampling alone spreads the eigenvalues by about this much (Marchenko and Pastur 1967).
        chance = 0.1 + 4 * np.sqrt(size / effective)
        variances = np.maximum(variances, 1e-14)
        is_reshaped = abs(np.log(variances)) > min(chance, 0.8)
        leading = axes[:, is_reshaped]

        target = target - target @ weights
        moments = centred @ (weights * target)
        slope = axes @ (axes.T @ moments / variances)
        if slope @ moments > _STRAIGHT * (weights @ target**2):
            leading = np.column_stack([leading, slope])
        shift = mean - axes[:, is_reshaped] @ (axes[:, is_reshaped].T @ mean)
        if shift @ shift > 4 * size / effective:
            leading = np.column_stack([leading, shift])
        else:
            mean = mean - shift
        axes = np.linalg.qr(np.column_stack([leading, np.eye(size)]))[0]
        return cls(mean, axes, _LOGISTIC_SCALE * np.sqrt(variances[is_reshaped]))

    def draw(self, uniform: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Noise for uniform numbers, both rows by hidden cells by particles; and its log weight."""
        first, rest = np.split(uniform, [len(self.scales)], axis=1)
        logistic = np.log(first / (1 - first)) * self.scales[:, None]
        coordinates = np.concatenate([logistic, score_of(rest)], axis=1)
        noise = self.mean[:, None] + self.axes @ coordinates
        return noise, self._log_ratio(noise, coordinates)

    def efficiency(self, noise: np.ndarray, logs: np.ndarray, likelihood: np.ndarray) -> float:
        """The effective share of its draws, foretold by particles with these log weights.

        Unlike its own draws, they show a peak that it would miss.
        """
        ratio = self._log_ratio(noise, self.axes.T @ (noise - self.mean[:, None]))
        total = log_sum_exp(logs)
        log_evidence = total - np.log(len(logs))
        return float(np.exp(min(log_evidence + total - log_sum_exp(logs + likelihood + ratio), 0)))

    def _log_ratio(self, noise: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
        """The log of the prior's density over this one's."""
        first, rest = np.split(coordinates, [len(self.scales)], axis=-2)
        distance = abs(first) / self.scales[:, None]
        own = -(distance + 2 * np.log1p(np.exp(-distance))).sum(axis=-2) - np.log(self.scales).sum()
        squares = (noise**2).sum(axis=-2) - (rest**2).sum(axis=-2)
        return -0.5 * squares - len(self.scales) * LOG_SQRT_2PI - own
