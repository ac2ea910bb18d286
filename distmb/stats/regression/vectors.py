"""Loops over rows of float32, written so that they compile to vector instructions."""

from __future__ import annotations

import math

import numpy as np

from distmb.jit import helper, vectorised

f32 = np.float32
_BLOCK = 4096  # rows summed in single precision


@vectorised
def dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for start in range(0, len(a), _BLOCK):
        u, v, part = a[start : start + _BLOCK], b[start : start + _BLOCK], f32(0)
        for i in range(len(u)):
            part += u[i] * v[i]
        total += float(part)
    return total


@vectorised
def add_scaled(out: np.ndarray, weight: float, row: np.ndarray) -> None:
    scale = f32(weight)
    for i in range(len(out)):
        out[i] += scale * row[i]


@vectorised
def fill(out: np.ndarray, value: float) -> None:
    for i in range(len(out)):
        out[i] = f32(value)


@vectorised
def standardise(row: np.ndarray) -> tuple[float, float]:
    """Give a row a mean of 0 and a variance of 1. Returns its old mean and deviation."""
    total = 0.0
    for i in range(len(row)):
        total += row[i]
    mean = f32(total / len(row))
    for i in range(len(row)):
        row[i] -= mean
    sd = math.sqrt(dot(row, row) / len(row)) + 1e-12
    scale = f32(1 / sd)
    for i in range(len(row)):
        row[i] *= scale
    return float(mean), sd


@helper
def exp(x: np.float32) -> np.float32:
    """To about five digits, for x from -30 to 30. The library's would keep a loop scalar."""
    x = f32(30) if x > f32(30) else f32(-30) if x < f32(-30) else x
    t = x * f32(1 / 32)
    # e^t - 1, squared up five times in a form that keeps small values exact.
    m = t * (
        f32(1)
        + t
        * (
            f32(1 / 2)
            + t * (f32(1 / 6) + t * (f32(1 / 24) + t * (f32(1 / 120) + t * f32(1 / 720))))
        )
    )
    m = m * (f32(2) + m)
    e = f32(1) + m * (f32(2) + m)
    e *= e
    e *= e
    return e * e


@vectorised
def sum_of_logs(values: np.ndarray) -> float:
    """For values from 1e-9 to 1e9, by one logarithm for each product of 32."""
    total = 0.0
    for start in range(0, len(values), 32):
        block, product = values[start : start + 32], 1.0
        for i in range(len(block)):
            product *= block[i]
        total += math.log(product)
    return total


@helper
def solve(factor: np.ndarray, values: np.ndarray) -> None:
    """Multiply by the inverse of a matrix, given its Cholesky factor with an inverted diagonal."""
    for i in range(len(values)):
        value = values[i]
        for j in range(i):
            value -= factor[i, j] * values[j]
        values[i] = value * factor[i, i]
    for i in range(len(values) - 1, -1, -1):
        value = values[i] = values[i] * factor[i, i]
        for j in range(i):
            values[j] -= factor[i, j] * value
