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
from distmb.stats.regression.responses import ORDERED, responses_of
from distmb.stats.statistics import TableStatistics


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
    fixed = by_shape & firm
    if len(heads := np.unique(parents.owner[fixed])):
        telling = run.each_variable("directions", _shape_tells, parents, variables=heads)
        fixed[np.isin(parents.owner, heads)] &= telling
    # Where the model fits, a V-structure is evidence enough.
    return Verdicts(fixed, by_shape & ~firm & (misfit > 1))


def _shape_tells(statistics: TableStatistics, parents: Adjacency, v: int) -> np.ndarray:
    """For each of v's parents, whether a better fit this way round can be more than an artefact.

    Cumulative odds only approximate a count or a clipped number, so an arc fits a little better out
    of such a column, whatever the truth. And the shape of a residual is of our own making.
    """
    table, responses = statistics.table, statistics.shared(responses_of)
    own, tells = parents.of(v).tolist(), []
    for u in own:
        if table.scale(u).is_residual or table.scale(v).is_residual:
            tells.append(False)
        elif responses.kind[u] == ORDERED and responses.classes[u] > 2 and statistics.gains_add_up:
            forward = statistics.gains(v, [u], [w for w in own if w != u], "flexible")
            backward = statistics.gains(u, [v], parents.of(u).tolist(), "flexible")
            tells.append(backward.item() < (1 - tuning.LINK_ERROR) * forward.item())
        else:
            tells.append(True)
    return np.array(tells, bool)
