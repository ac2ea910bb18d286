import numpy as np

from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.orders import poll


def judge_directions(run, this, families, parents, misfit):
    judge_directions.last = run, this, families, parents
    both = this.flexible[parents.owner] & this.flexible[parents.other]
    if not both.any():
        return both, None
    T = tuning.X1 + tuning.TM * misfit
    votes = poll(
        run,
        this._replace(number=this.number + 1),
        families,
        np.geomspace(3 * T, T, 12),
        16,
    )
    with np.errstate(invalid="ignore"):
        firm = votes.direction(parents) >= tuning.X2
    from distmb.graph.surroundings import Surroundings
    from distmb.learners.hybrid.misfit import misfit_left

    left = (
        misfit_left(run, this._replace(around=Surroundings.of(parents))) - 10 / run.data.rows
        > tuning.OWN
    )
    firm &= ~left[parents.owner]
    return both & firm, both & ~firm
