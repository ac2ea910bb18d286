"""How surprising each cell is, given its parents.

A cell's surprise is -ln of the chance of one at least as extreme: as far into either tail for a
number, or no more probable for a level. So every column has the same scale, whatever its units.
"""

from __future__ import annotations

import numpy as np

from distmb.data.grid import is_blank
from distmb.parameters.families import Binned, Continuous, Discrete, draw, log_sum_exp
from distmb.parameters.joint import Columns, Parameters
from distmb.parameters.terms import Arrays, Curve, Product

DRAWS = 128  # of each blank cell
# Past the data a curve is a guess, and a child that misses it may only be following its parent.
# The child's spread grows by as much as it is for each such share of the parent's range.
_TRUSTED = 0.03
_BATCH_CELLS = 2**21


def surprises(model: Parameters, values: Columns) -> Columns:
    """NaN for a blank cell. A blank parent is averaged over, given the cells above it."""
    blank = {name: is_blank(column) for name, column in values.items()}
    has_blanks = np.logical_or.reduce(list(blank.values()))
    found = {name: np.full(len(has_blanks), np.nan) for name in values}
    cells = len(values) + max(model.sizes.values())
    for rows, draws in (np.flatnonzero(~has_blanks), 1), (np.flatnonzero(has_blanks), DRAWS):
        step = _BATCH_CELLS // (cells * draws) + 1
        for start in range(0, len(rows), step):
            part = rows[start : start + step]
            batch = _of_batch(model, {name: values[name][part] for name in values}, draws)
            for name, column in batch.items():
                found[name][part] = column
    return found


def _of_batch(model: Parameters, values: Columns, draws: int) -> Columns:
    filled: Columns = {}  # draws by rows; one draw where nothing is blank
    is_drawn: Columns = {}
    found: Columns = {}
    for name, family in model.families.items():
        own, blank = values[name], is_blank(values[name])
        found[name], filled[name], is_drawn[name] = np.full(len(own), np.nan), own[None], blank
        uncertain = np.logical_or.reduce([blank, *(is_drawn[u] for u in family.parents)])
        for mask, used in (~uncertain, slice(1)), (uncertain & ~blank, slice(None)):
            if mask.any():
                parents = [filled[u][used, mask] for u in family.parents]
                if isinstance(family, Continuous):
                    found[name][mask] = _of_number(family, own[None, mask], parents)
                else:
                    found[name][mask] = _of_level(family, model.sizes[name], own[mask], parents)
        if blank.any():
            # Every row gets the same numbers, so that none depends on the others.
            strata = np.random.default_rng(model.rank[name]).permutation(draws)[:, None]
            parents = [filled[u][:, blank] for u in family.parents]
            filled[name] = own[None].repeat(draws, axis=0)
            filled[name][:, blank] = draw(family, parents, (strata + 0.5) / draws)
    return found


def _of_number(family: Continuous, child: np.ndarray, parents: Arrays) -> np.ndarray:
    from scipy.special import log_ndtr  # SciPy is slow to import.

    # Values that tie with the cell are as extreme as it is, on both sides.
    half = 0.5 * family.support.whole
    at_most = family.normal_score(child + half, parents)
    below = family.normal_score(np.nextafter(child - half, -np.inf), parents)
    trust = 1 / np.hypot(1, _beyond_the_data(family, parents) / _TRUSTED)
    tails = np.array([log_ndtr(at_most * trust), log_ndtr(-below * trust)])
    if isinstance(family, Binned):  # It has no chance past its ends, but its density goes on.
        edge = child.clip(family.lows[0], family.highs[-1])
        width = family.means[-1] - family.means[0]
        past = family.log_density(child, parents) + np.log(abs(child - edge) + 1e-3 * width)
        tails = np.maximum(tails, past)
    averages = log_sum_exp(np.moveaxis(tails, 1, 0)) - np.log(tails.shape[1])
    return np.maximum(-np.log(2) - averages.min(axis=0), 0)


def _beyond_the_data(family: Continuous, parents: Arrays) -> np.ndarray:
    """How far a parent lies past the ends of its curve, as a share of the curve's length."""
    distance = np.zeros(())
    for term in family.classes.terms if isinstance(family, Binned) else family.terms:
        for part in (term.left, term.right) if isinstance(term, Product) else (term,):
            if isinstance(part, Curve):
                x, (low, high) = parents[part.position], part.knots[[0, -1]]
                distance = np.maximum(distance, abs(x - x.clip(low, high)) / (high - low))
    return distance


def _of_level(family: Discrete, levels: int, child: np.ndarray, parents: Arrays) -> np.ndarray:
    chances = family.distribution(parents)
    chances = chances.mean(axis=0) if chances.ndim == 3 else chances
    chances = np.broadcast_to(chances, (len(child), levels))
    own = chances[np.arange(len(child)), child]
    no_likelier = np.where(chances <= own[:, None] * (1 + 1e-9), chances, 0).sum(axis=1)
    return np.maximum(-np.log(np.maximum(no_likelier, 1e-300)), 0)
