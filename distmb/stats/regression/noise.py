"""The likelihood of residuals under noise of any shape.

The residuals are squeezed into (-1, 1) and binned. A kernel density estimate of each of several
widths is then judged by how well it predicts each residual from the others. The squeeze gives the
tails a power law, so a wild value costs a few nats and not hundreds.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from distmb.jit import helper, vectorised
from distmb.stats.regression.vectors import dot, f32, sum_of_logs

BINS = 128
SQUEEZE = 4.0  # in units of the residuals' scale, which is about 0.7 standard deviations
_WIDTHS = np.array([1.2, 2.0, 3.3, 5.5, 9.0])  # of the kernels, in bins
_REACH = 24
_COST = 3.0  # nats, for not being Gaussian
_HALF_LOG_2_PI_E = 0.5 * math.log(2 * math.pi * math.e)
# The slots of `Noise.found`. A width of 0 stands for Gaussian noise, with `SCALE` its deviation.
CENTRE, SCALE, WIDTH = range(3)


class Noise(NamedTuple):
    widths: np.ndarray
    kernels: np.ndarray
    found: np.ndarray
    shares: np.ndarray  # of each bin, under the best kernel
    counts: np.ndarray
    smooth: np.ndarray
    places: np.ndarray
    slopes: np.ndarray


def new_noise(rows: int) -> Noise:
    kernels = np.exp(-0.5 * (np.arange(-_REACH, _REACH + 1) / _WIDTHS[:, None]) ** 2)
    return Noise(
        _WIDTHS,
        (kernels / kernels.sum(axis=1, keepdims=True)).astype(f32),
        found=np.zeros(3),
        shares=np.empty(BINS, f32),
        counts=np.empty(BINS + 2 * _REACH + 1, f32),
        smooth=np.empty(BINS, f32),
        places=np.empty(rows, f32),
        slopes=np.empty(rows, f32),
    )


@helper
def gaussian_likelihood(noise: Noise, residuals: np.ndarray, step: float, worth: float) -> float:
    """`step` is the spacing of the child's values. No noise can be much finer than that."""
    variance = dot(residuals, residuals) / len(residuals)
    sd = math.sqrt(variance if variance > step * step / 8 else step * step / 8)
    noise.found[CENTRE], noise.found[SCALE], noise.found[WIDTH] = 0.0, sd, 0.0
    return -len(residuals) * worth * (math.log(sd) + _HALF_LOG_2_PI_E)


@helper
def best_likelihood(noise: Noise, residuals: np.ndarray, step: float, worth: float) -> float:
    """That of Gaussian noise or of a kernel estimate, whichever is higher after its cost."""
    best, rows = gaussian_likelihood(noise, residuals, step, worth), len(residuals)
    centre, scale = _centre_and_scale(residuals, noise.found[SCALE])
    scale = scale if scale > step / 3 else step / 3
    _squeeze(residuals, centre, SQUEEZE * scale, noise.places[:rows], noise.slopes[:rows])
    _bin(noise.places[:rows], noise.counts)
    # From the share of a bin to a density of residuals.
    jacobian = 3 * sum_of_logs(noise.slopes[:rows]) + rows * math.log(BINS / (2 * SQUEEZE * scale))
    for k in range(len(noise.widths) - 1, -1, -1):
        if noise.widths[k] * 2 * SQUEEZE * scale / BINS < 0.65 * step:
            break  # It would resolve the steps themselves.
        found = (
            worth
            * (_left_out(noise.counts, noise.kernels[k], noise.smooth, rows, worth) + jacobian)
            - _COST
        )
        if found > best:
            best = found
            noise.found[CENTRE], noise.found[SCALE], noise.found[WIDTH] = (
                centre,
                scale,
                noise.widths[k],
            )
            for b in range(BINS):
                noise.shares[b] = noise.smooth[b]
    return best


@vectorised
def _centre_and_scale(residuals: np.ndarray, sd: float) -> tuple[float, float]:
    """A mean and a mean deviation that ignore how far out the outliers lie."""
    centre, scale = f32(0), f32(0.8 * sd)
    for _ in range(3):
        shift = spread = f32(0)
        limit = f32(2.5) * scale
        for i in range(len(residuals)):
            gap = residuals[i] - centre
            gap = limit if gap > limit else -limit if gap < -limit else gap
            shift += gap
            spread += abs(gap)
        centre, scale = centre + shift / f32(len(residuals)), spread / f32(len(residuals))
    return float(centre), float(scale)


@vectorised
def _squeeze(
    residuals: np.ndarray, centre: float, unit: float, places: np.ndarray, slopes: np.ndarray
) -> None:
    """Each residual's place among the bins, and the cube root of the squeeze's slope there."""
    middle, inverse = f32(centre), f32(1 / unit)
    for i in range(len(residuals)):
        t = (residuals[i] - middle) * inverse
        slopes[i] = f32(1) / np.sqrt(f32(1) + t * t)
        places[i] = (t * slopes[i] + f32(1)) * f32(BINS / 2) + f32(_REACH - 0.5)


@helper
def _bin(places: np.ndarray, counts: np.ndarray) -> None:
    """Share each residual between its two nearest bins, so that the result moves smoothly."""
    for i in range(len(counts)):
        counts[i] = 0
    for i in range(len(places)):
        b = np.int32(places[i])
        upper = places[i] - f32(b)
        counts[np.uint32(b)] += f32(1) - upper
        counts[np.uint32(b + 1)] += upper
    for outside, inside in ((_REACH - 1, _REACH), (_REACH + BINS, _REACH + BINS - 1)):
        counts[inside] += counts[outside]
        counts[outside] = 0


@vectorised
def _left_out(
    counts: np.ndarray, kernel: np.ndarray, smooth: np.ndarray, rows: int, worth: float
) -> float:
    """The sum of the log shares that the other cases give to each residual's bin."""
    for b in range(BINS):
        smooth[b] = 1 / (BINS * worth)  # One imagined case, spread over all bins.
    for j in range(len(kernel)):
        shifted = counts[j : j + BINS]
        for b in range(BINS):
            smooth[b] += kernel[j] * shifted[b]
    own, least = (2 * kernel[_REACH] + kernel[_REACH + 1]) / (3 * worth), 1 / (BINS * worth)
    total = 0.0
    for b in range(BINS):
        if counts[_REACH + b] > 0:
            others = smooth[b] - own
            total += counts[_REACH + b] * math.log(others if others > least else least)
    return total - rows * math.log(rows)
