"""Which directions the shape of a relation fixes, and which are too doubtful to show.

Under the flexible score, equivalent graphs no longer tie, so the search points every arc between
flexible variables. Where the model is wrong it does so with false confidence. Such an arc is
therefore trusted only if its direction outlasts noise on the scale of the misfit.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.families import Families
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.orders import poll
from distmb.learners.hybrid.scoring import Round, Standing
from distmb.learners.run import Run


class Verdicts(NamedTuple):
    """By arc. An arc that is neither is directed if the V-structures compel it."""

    fixed: np.ndarray
    doubtful: np.ndarray

    @classmethod
    def none(cls, parents: Adjacency) -> Verdicts:
        return cls(*np.zeros((2, len(parents.other)), bool))

    def carried_over(self, old: Adjacency, new: Adjacency) -> Verdicts:
        """The same verdicts for the arcs of another graph; none for those that are new."""
        places = old.find(new.owner, new.other)
        return Verdicts._make(np.append(verdict, False)[places] for verdict in self)


def judge_directions(
    run: Run, this: Round, families: Families, standing: Standing, parents: Adjacency, misfit: float
) -> Verdicts:
    """`misfit` is in nats, over all rows."""
    by_shape = this.flexible[parents.owner] & this.flexible[parents.other]
    if not by_shape.any():
        return Verdicts.none(parents)
    coolest = tuning.JUDGING_HEAT + tuning.HEAT_A_MISFIT * misfit
    heat = np.geomspace(3 * coolest, coolest, tuning.VOTING_SWEEPS)
    near = np.zeros(run.size, bool)
    near[parents.owner[by_shape]] = near[parents.other[by_shape]] = True
    near = parents.with_neighbours(parents.with_neighbours(near))
    this = this._replace(number=this.number + 1)
    votes = poll(run, this, families, standing, near, heat, tuning.JUDGES)
    with np.errstate(invalid="ignore"):  # No judge may have kept an edge.
        firm = votes.direction(parents) >= tuning.FIRM
    # Where the model fits, a V-structure is evidence enough.
    return Verdicts(by_shape & firm, by_shape & ~firm & (misfit > 1))
