"""Turn standard normal noise into hidden cells, and weigh them by the evidence."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.model.inference.limits import InRanges, InSet
from distmb.model.inference.query import Query
from distmb.parameters.families import Continuous, Flexible, draw, log_sum_exp, pick
from distmb.parameters.gibbs import MOST_LEVELS
from distmb.parameters.joint import Columns
from distmb.parameters.noise import Shaped, share_below
from distmb.parameters.terms import Arrays

_RARE = 0.03  # the least chance of drawing a level, against an even share
_STRETCH = 0.04  # of a normal score, times its cube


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
        drawn, log_weight = _draw(query, child, parents, noise[hidden, used[hidden]])
        logs[rows] += log_weight
        used += hidden
        if hidden.all():
            values[child] = drawn
        else:
            values[child] = values[child].astype(drawn.dtype).repeat(particles, axis=1)
            values[child][rows] = drawn
    return Particles(values, logs)


def _draw(
    query: Query, child: str, parents: Arrays, score: np.ndarray
) -> tuple[np.ndarray, np.ndarray | float]:
    """A value for each normal score, and its log weight.

    Rare evidence often has a rare cause. So a query draws rare levels and the tails of odd noise
    too often, and the weight makes up for that.
    """
    family, size = query.model.families[child], query.model.sizes[child]
    if isinstance(family, InRanges):
        return family.draw(parents, score)
    if isinstance(family, Continuous):
        log_weight = 0.0
        if query.as_sampled and isinstance(family, Flexible) and isinstance(family.noise, Shaped):
            stretched = score + _STRETCH * score**3
            log_weight = (score**2 - stretched**2) / 2 + np.log1p(3 * _STRETCH * score**2)
            score = stretched
        values = family.at_score(parents, score)
        return family.support.keep(values) if query.as_sampled else values, log_weight
    if isinstance(family, InSet) or (query.as_sampled and size <= MOST_LEVELS):
        levels = np.flatnonzero(family.allowed) if isinstance(family, InSet) else np.arange(size)
        logs = family.log_density(levels[:, None, None], parents) + np.zeros(score.shape)
        chances = np.exp(logs - log_sum_exp(logs))
        chances = np.maximum(chances, _RARE / len(levels) * (chances > 0))
        chances /= chances.sum(axis=0)
        chosen = pick(chances, share_below(score).clip(max=1 - 1e-12))[None]
        log_weight = np.take_along_axis(logs, chosen, 0) - np.log(
            np.take_along_axis(chances, chosen, 0)
        )
        return levels[chosen[0]], log_weight[0]
    return draw(family, parents, share_below(score)), 0.0


def _positions(mask: np.ndarray) -> np.ndarray | slice:
    return slice(None) if mask.all() else np.flatnonzero(mask)
