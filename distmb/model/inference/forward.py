"""Turn standard normal noise into hidden cells, and weigh them by the evidence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.model.inference.limits import InRanges, InSet
from distmb.model.inference.query import Query
from distmb.parameters.families import Continuous, draw
from distmb.parameters.joint import Columns
from distmb.parameters.noise import share_below


class Particles(NamedTuple):
    """Arrays of rows by particles. A variable that no row hides has one column."""

    values: Columns
    logs: np.ndarray  # the likelihood of the evidence


def forward(query: Query, noise: np.ndarray) -> Particles:
    """`noise` is rows by hidden cells by particles: every row hides equally many."""
    model, particles = query.model, noise.shape[-1]
    values = {name: column[:, None] for name, column in query.values.items()}
    logs, used = np.zeros((query.rows, particles)), np.zeros(query.rows, np.intp)
    for child, active in query.active.items():
        family = model.families[child]
        hidden = query.hidden.get(child, np.zeros(query.rows, bool))
        if (known := active & ~hidden).any():
            rows = _positions(known)
            parents = [values[name][rows] for name in family.parents]
            logs[rows] += family.log_density(values[child][rows], parents)
        if not hidden.any():
            continue
        rows = _positions(hidden)
        parents = [values[name][rows] for name in family.parents]
        score = noise[hidden, used[hidden]]
        used += hidden
        if isinstance(family, InSet | InRanges):
            drawn, log_chance = family.draw(parents, score)
            logs[rows] += log_chance
        elif isinstance(family, Continuous):
            drawn = family.at_score(parents, score)
            drawn = family.support.keep(drawn) if query.rounded else drawn
        else:
            drawn = draw(family, parents, share_below(score))
        if hidden.all():
            values[child] = drawn
        else:
            values[child] = values[child].astype(drawn.dtype).repeat(particles, axis=1)
            values[child][rows] = drawn
    return Particles(values, logs)


def _positions(mask: np.ndarray) -> np.ndarray | slice:
    return slice(None) if mask.all() else np.flatnonzero(mask)
