"""Chi-square p-values as logarithms, since strong dependences all underflow to p = 0."""

from __future__ import annotations

import math

from distmb.jit import helper

_PRECISION = 1e-13


@helper
def log_p(statistic: float, df: int) -> float:
    """ln P(chi-square > statistic). An unreliable test gives NaN: neither above nor below alpha."""
    if df < 0:
        return math.nan
    if df == 0 or statistic <= 0:
        return 0.0
    a, x = df / 2, statistic / 2
    if x == math.inf:
        return -x
    front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 3:  # the series of the lower tail
        total = term = 1 / a
        while term > total * _PRECISION:
            a += 1
            term *= x / a
            total += term
        return math.log1p(-total * math.exp(front))
    # The continued fraction of the upper tail, by Lentz's method.
    b = x + 1 - a
    c, d = math.inf, 1 / b
    fraction, change, i = d, 0.0, 0.0
    while abs(change - 1) > _PRECISION:
        i += 1
        b += 2
        d = 1 / (b + i * (a - i) * d)
        c = b + i * (a - i) / c
        change = c * d
        fraction *= change
    return front + math.log(fraction)


@helper
def quantile(log_level: float, df: int) -> float:
    """The statistic whose log p-value is `log_level`, for a level below a third."""
    # Laurent and Massart's bound on the tail gives the upper end.
    low, high = float(df), df + 2 * math.sqrt(-df * log_level) - 2 * log_level
    if df > 10**6:  # The bound is then tight, and the tail slow.
        return high
    for _ in range(40):
        middle = (low + high) / 2
        if log_p(middle, df) > log_level:
            low = middle
        else:
            high = middle
    return high
