"""Lead particles to evidence that few of them would reach: sequential Monte Carlo.

The likelihood is raised to a power that grows from 0 to 1 (Del Moral, Doucet and Jasra 2006). At
each stage the particles are resampled, and then moved by Crank-Nicolson steps (Cotter and others
2013). These act on the noise behind the hidden cells, so they suit every family, and a cell that
its parents determine follows them.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.model.inference.forward import forward
from distmb.model.inference.query import Effort, Query

_KEPT = 0.4  # the effective share of the particles that a stage leaves
_MOST_STAGES = 80
_ACCEPTANCE = 0.35  # that the size of the steps aims at
_PARTICLES_A_DIMENSION = 16  # that a covariance needs


class Randomness(NamedTuple):
    """Unless `independent`, all rows get the same numbers, so that none depends on the others."""

    rng: np.random.Generator
    independent: bool

    def uniform(self, rows: int, *shape: int) -> np.ndarray:
        return self.rng.random((rows if self.independent else 1, *shape))

    def normal(self, rows: int, *shape: int) -> np.ndarray:
        return self.rng.standard_normal((rows if self.independent else 1, *shape))


def effective_share(logs: np.ndarray) -> np.ndarray:
    """Kish's effective number of each row's particles, as a share of them all."""
    weights = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return weights.mean(axis=-1) ** 2 / (weights**2).mean(axis=-1)


def temper(
    query: Query, noise: np.ndarray, likelihood: np.ndarray, effort: Effort, random: Randomness
) -> tuple[np.ndarray, np.ndarray]:
    """New noise, and its log weights. Their exponentials average to the evidence's probability."""
    noise, likelihood = noise.copy(), likelihood.copy()
    power, step = np.zeros((query.rows, 1)), np.ones((query.rows, 1))
    log_evidence, rows = np.zeros((query.rows, 1)), np.arange(query.rows)
    for _ in range(_MOST_STAGES):
        rows = rows[effective_share((1 - power[rows]) * likelihood[rows]) < _KEPT]
        if not len(rows):
            break
        rise = _largest_rise(likelihood[rows], 1 - power[rows])
        logs = rise * likelihood[rows]
        top = logs.max(axis=1, keepdims=True)
        weights = np.exp(logs - top)
        log_evidence[rows] += top + np.log(weights.mean(axis=1, keepdims=True))
        power[rows] += rise
        chosen = resample(weights, noise.shape[-1], random.uniform(len(rows), 1))
        chains = _Chains(
            query.take(rows),
            np.take_along_axis(noise[rows], chosen[:, None], axis=2),
            np.take_along_axis(likelihood[rows], chosen, axis=1),
        )
        for _ in range(effort.moves):
            accepted = chains.move(power[rows], step[rows], random)
            step[rows] = np.minimum(step[rows] * np.exp(2 * (accepted - _ACCEPTANCE)), 1)
        noise[rows], likelihood[rows] = chains.noise(), chains.likelihood
    return noise, log_evidence + (1 - power) * likelihood


def resample(weights: np.ndarray, count: int, start: np.ndarray) -> np.ndarray:
    """Systematic resampling: for each row, `count` positions in rising order."""
    sums = weights.cumsum(axis=1)
    reached = np.minimum(np.floor(sums / sums[:, -1:] * count + start), count).astype(np.intp)
    copies = np.diff(reached, axis=1, prepend=0)
    return np.indices(weights.shape)[1].ravel().repeat(copies.ravel()).reshape(-1, count)


def _largest_rise(likelihood: np.ndarray, room: np.ndarray) -> np.ndarray:
    """The rise in power that leaves enough effective particles, by bisection on its log."""
    low, high = np.full(room.shape, -32.0), np.zeros(room.shape)
    for _ in range(8):
        middle = (low + high) / 2
        is_safe = effective_share(room * np.exp(middle) * likelihood)[:, None] >= _KEPT
        low, high = np.where(is_safe, middle, low), np.where(is_safe, high, middle)
    return room * np.exp(low)


class _Chains:
    """Metropolis chains whose steps keep a normal distribution that is fitted to the particles.

    Each half of the particles uses the fit to the other half, since a fit to itself is biased.
    Arrays are rows by halves by hidden cells by particles.
    """

    def __init__(self, query: Query, noise: np.ndarray, likelihood: np.ndarray) -> None:
        self.query, self.likelihood = query, likelihood
        rows, size, particles = noise.shape
        self._noise = noise.reshape(rows, size, 2, -1).swapaxes(1, 2)
        self._mean = self._noise[:, ::-1].mean(axis=-1, keepdims=True)
        centred = self._noise[:, ::-1] - self._mean
        self._is_full = particles >= _PARTICLES_A_DIMENSION * size
        if self._is_full:
            covariance = centred @ centred.swapaxes(-1, -2) / centred.shape[-1]
            self._root = np.linalg.cholesky(covariance + 1e-13 * np.eye(size))
            self._white = np.linalg.inv(self._root) @ (self._noise - self._mean)
        else:  # Only the cells that the evidence has clearly moved or narrowed leave their prior.
            sd = np.sqrt((centred**2).mean(axis=-1, keepdims=True) + 1e-13)
            is_clear = abs(self._mean) + abs(np.log(sd)) > 8 / np.sqrt(particles)
            self._mean, self._root = self._mean * is_clear, np.where(is_clear, sd, 1)
            self._white = (self._noise - self._mean) / self._root

    def noise(self) -> np.ndarray:
        return _whole(self._noise)

    def move(self, power: np.ndarray, step: np.ndarray, random: Randomness) -> np.ndarray:
        """Take one step, and return the share of each row's particles that moved."""
        rows, step = self.query.rows, step[..., None, None]
        fresh = random.normal(rows, *self._white.shape[1:])
        white = np.sqrt(1 - step**2) * self._white + step * fresh
        noise = self._mean + (self._root @ white if self._is_full else self._root * white)
        likelihood = forward(self.query, _whole(noise)).logs
        # The prior's ratio, over that of the normal distribution which the step keeps.
        squares = self._noise**2 - noise**2 - self._white**2 + white**2
        log_ratio = (
            power * (likelihood - self.likelihood) + squares.sum(axis=2).reshape(rows, -1) / 2
        )
        accepted = np.log1p(-random.uniform(rows, likelihood.shape[1])) < log_ratio
        self.likelihood = np.where(accepted, likelihood, self.likelihood)
        by_half = accepted.reshape(rows, 2, 1, -1)
        self._noise = np.where(by_half, noise, self._noise)
        self._white = np.where(by_half, white, self._white)
        return accepted.mean(axis=1, keepdims=True)


def _whole(halves: np.ndarray) -> np.ndarray:
    return halves.swapaxes(1, 2).reshape(len(halves), halves.shape[2], -1)
