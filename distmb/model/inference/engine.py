"""Send each row to the cheapest method that is right for it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from distmb.data.messages import warn
from distmb.model.inference.elimination import eliminate, given_blanket
from distmb.model.inference.enumeration import mix_gaussians, mix_integrals
from distmb.model.inference.query import Effort, Query, Weighted
from distmb.model.inference.sampling import simulate


def solve(query: Query, effort: Effort) -> Iterator[Weighted]:
    """The posterior of every row, in parts. A part holds all there is of its rows."""
    left = np.ones(query.rows, bool)
    numbers = [name for name in query.hidden if not query.model.sizes[name]]
    only_levels = query.count_hidden(numbers) == 0

    def taking(parts: Iterator[Weighted]) -> Iterator[Weighted]:
        for part in parts:
            left[part.rows] = False
            yield part

    if len(query.targets) == 1 and query.model.sizes[query.targets[0]]:
        yield from taking(given_blanket(query, query.count_hidden(list(query.hidden)) == 1))
    yield from taking(eliminate(query, left & only_levels, effort))
    for method in mix_gaussians, mix_integrals:
        if (left & ~only_levels).any():
            yield from taking(method(query, left & ~only_levels, effort))
    if (left & only_levels).any() and effort.replicates == 1:  # Else the answer has its error.
        warn("some rows have too many blanks to sum out exactly; their results come from sampling")
    if left.any():
        yield from simulate(query, left, effort)
