"""MMPC, HITON-PC and GetPCD: find a target's parents and children by admitting one at a time.

They are from Tsamardinos et al. (2003), Aliferis et al. (2003, 2010) and Peña et al. (2007).
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.local.separators import NOBODY, Limits, Search, SeparatorSearch
from distmb.stats.statistics import Statistics


class Policy(NamedTuple):
    max_min: bool  # admit by the weakest test so far, not by the marginal one
    interleaved: bool  # each newcomer may push out earlier members


MMPC = Policy(max_min=True, interleaved=False)
GET_PCD = Policy(max_min=True, interleaved=True)
HITON_PC = Policy(max_min=False, interleaved=True)
SEMI_INTERLEAVED_HITON_PC = Policy(max_min=False, interleaved=False)


def forward_pc(
    statistics: Statistics,
    target: int,
    candidates: np.ndarray,
    log_p: np.ndarray,
    limits: Limits,
    policy: Policy,
    *,
    required: np.ndarray,
    may_separate: np.ndarray | None = None,
) -> Search:
    """Admit candidates one at a time, and drop each that a set of the admitted separates.

    The arguments are those of `backward_pc`. No step repeats a test of an earlier one, so GetPCD
    runs fewer tests than as published, where each step scans every subset again.
    """
    search = SeparatorSearch(statistics, target, candidates, log_p, limits, may_separate)
    certain, waiting = required.nonzero()[0].tolist(), (~required).nonzero()[0].tolist()
    admitted: list[int] = []
    news = NOBODY
    # The forward phase.
    while waiting := search.purge(waiting, certain + admitted, news, lazy=not policy.max_min):
        newest = waiting.pop(search.candidates.log_p[waiting].argmin() if policy.max_min else 0)
        if policy.interleaved:
            admitted = search.purge(admitted[::-1], certain + admitted, newest)[::-1]
        admitted.append(newest)
        news = newest if policy.max_min else NOBODY
    # The backward phase: test the admitted once more, the weakest first.
    admitted.sort(key=search.candidates.log_p.item)
    search.renew_budget()
    search.purge(admitted[::-1], certain + admitted)
    return search.candidates.outcome()
