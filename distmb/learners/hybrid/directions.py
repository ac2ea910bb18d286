import numpy as np

from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.orders import poll


def judge_directions(run, this, families, parents):
    judge_directions.last = run, this, families, parents
    both = this.flexible[parents.owner] & this.flexible[parents.other]
    if not both.any():
        return both, None
    votes = poll(
        run,
        this._replace(number=this.number + 1),
        families,
        np.geomspace(3 * tuning.X1, tuning.X1, 12),
        16,
    )
    with np.errstate(invalid="ignore"):
        firm = votes.direction(parents) >= tuning.X2
    return both & firm, both & ~firm
