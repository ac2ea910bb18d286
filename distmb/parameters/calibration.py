"""Move the thresholds of fitted families, so that the network's marginals are the data's.

Each family is fitted to its own columns. But no graph holds every dependence, and no regression
fits exactly, so small errors add up from parents to children. Here rows are drawn from the network,
parents first, and wherever a column's draws miss the data by more than chance, its thresholds move.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from distmb.data.grid import is_blank
from distmb.parameters.families import Binned, Family, Flexible, Graded, Logistic, draw
from distmb.parameters.joint import Columns, parents_first
from distmb.parameters.terms import Arrays, Term, total

_DRAWS_A_CASE, _MOST_DRAWS, _MOST_CELLS = 8, 20_000, 2**26
_TILTS = 5  # steps of proportional fitting
_LEAST_GAP = 0.25  # of the old gap between two thresholds, so that no value becomes impossible
_HARMLESS = 0.05  # nats a row that a family may lose; an exact relation would lose far more
_REACHES = 1.0, 0.7, 0.5, 0.35, 0.2  # of the way, tried in turn until the loss is harmless


class _Aim(NamedTuple):
    cases: float
    draws: int
    reach: float

    def shares(self, found: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """From the shares found in the draws, towards half a standard error from those seen."""
        error = np.sqrt((seen * (1 - seen) + 1 / self.cases) * (1 / self.cases + 1 / self.draws))
        return found + self.reach * (np.clip(found, seen - error / 2, seen + error / 2) - found)


def calibrated(families: Mapping[str, Family], values: Columns, cases: float) -> dict[str, Family]:
    """Columns with blanks keep their families, since their own marginals may be biased."""
    families = dict(families)
    open_to_change = {
        name
        for name, family in families.items()
        if family.parents and _has_thresholds(family) and not is_blank(values[name]).any()
    }
    if not open_to_change:
        return families
    draws = min(round(_DRAWS_A_CASE * cases), _MOST_DRAWS, _MOST_CELLS // len(families))
    rng, drawn = np.random.default_rng(0), Columns()
    for name in parents_first({name: family.parents for name, family in families.items()}):
        family, uniform = families[name], rng.random(draws).clip(1e-12)
        parents = [drawn[parent] for parent in family.parents]
        for reach in _REACHES if name in open_to_change else ():
            moved = _matched(family, parents, uniform, values[name], _Aim(cases, draws, reach))
            if _loss(family, moved, name, values) < _HARMLESS:
                families[name] = moved
                break
        drawn[name] = draw(families[name], parents, uniform)
    return families


def _has_thresholds(family: Family) -> bool:
    is_warped = isinstance(family, Flexible) and len(family.knots) > 2
    return is_warped or isinstance(family, Graded | Binned | Logistic)


def _matched(
    family: Family, parents: Arrays, uniform: np.ndarray, child: np.ndarray, aim: _Aim
) -> Family:
    """The family whose draws from these parents are spread like the child's values."""
    if isinstance(family, Logistic):
        return _tilted(family, parents, uniform, child, aim)
    ascending = np.sort(child)
    if isinstance(family, Flexible):
        below, up_to = (ascending.searchsorted(family.knots, side) for side in ("left", "right"))
        shares, latent = (below + up_to) / (2 * len(child)), family.height_at(parents, uniform)
        return replace(family, heights=_moved(family.heights, latent, shares, aim))
    if isinstance(family, Binned):
        classes = _matched(family.classes, parents, uniform, family.highs.searchsorted(child), aim)
        assert isinstance(classes, Graded)
        return replace(family, classes=classes)
    assert isinstance(family, Graded)
    shares = ascending.searchsorted(np.arange(len(family.cuts)), "right") / len(child)
    latent = total(family.terms, parents)[..., 0] + np.log(uniform / (1 - uniform))
    return replace(family, cuts=_moved(family.cuts, latent, shares, aim))


def _moved(thresholds: np.ndarray, latent: np.ndarray, shares: np.ndarray, aim: _Aim) -> np.ndarray:
    """Thresholds that have these shares of the latent draws below them, to within chance."""
    latent = np.sort(latent)
    found = latent.searchsorted(thresholds) / len(latent)
    wanted = aim.shares(found, shares)
    moved = np.where(wanted == found, thresholds, np.quantile(latent, wanted))
    floor = _LEAST_GAP * thresholds
    return np.maximum.accumulate(moved - floor) + floor


def _tilted(
    family: Logistic, parents: Arrays, uniform: np.ndarray, child: np.ndarray, aim: _Aim
) -> Logistic:
    """A category's thresholds are the constants in its log-odds."""
    shares = np.bincount(child, minlength=family.levels) / len(child)
    for _ in range(_TILTS):
        counts = np.bincount(draw(family, parents, uniform), minlength=family.levels) + 0.5
        found = counts / counts.sum()
        wanted = aim.shares(found, shares)
        if (wanted == found).all():
            break
        constant = Term((), family.terms[0](()) + np.log(wanted / found))
        family = replace(family, terms=(constant, *family.terms[1:]))
    return family


def _loss(old: Family, new: Family, name: str, values: Columns) -> float:
    """The log-likelihood that a row loses, on a spread of those complete for the family."""
    step = len(values[name]) // _MOST_DRAWS + 1
    columns = [values[member][::step] for member in (name, *old.parents)]
    complete = ~np.any([is_blank(column) for column in columns], axis=0)
    if not complete.any():
        return np.inf
    child, *parents = (column[complete] for column in columns)
    return float(np.mean(old.log_density(child, parents) - new.log_density(child, parents)))
