"""MMPC and the blanket algorithms built on it: MMMB, PCMB and RA-MMMB.

MMMB uses the spouse rule of PCMB, since the one published in 2003 is faulty.
"""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from distmb.learners.blankets.found import Found
from distmb.learners.blankets.neighbours import find_neighbours, without_spouses
from distmb.learners.blankets.search import BlanketRun
from distmb.learners.blankets.spouses import with_spouses
from distmb.local import mmpc_hiton
from distmb.local.neighbourhood import OneSided
from distmb.local.questions import Questions
from distmb.local.stepwise import weak_members
from distmb.stats.statistics import indices

MMPC = partial(mmpc_hiton.forward_pc, policy=mmpc_hiton.MMPC)
GET_PCD = partial(mmpc_hiton.forward_pc, policy=mmpc_hiton.GET_PCD)


def mmpc(job: BlanketRun, targets: list[int], *, symmetry: bool = True) -> list[Found]:
    """MMPC (Tsamardinos et al. 2003): admit the variable whose weakest test is the strongest."""
    return without_spouses(*find_neighbours(job, targets, MMPC, symmetry))


def mmmb(job: BlanketRun, targets: list[int], *, symmetry: bool = True) -> list[Found]:
    """MMMB (Tsamardinos et al. 2003): MMPC, then spouses."""
    return with_spouses(*find_neighbours(job, targets, MMPC, symmetry))


def pcmb(job: BlanketRun, targets: list[int], search: OneSided = GET_PCD) -> list[Found]:
    """PCMB (Peña et al. 2007): GetPCD, with the symmetry check for a spouse's edge too."""
    return with_spouses(*find_neighbours(job, targets, search, symmetry=True), symmetry=True)


def ra_mmmb(job: BlanketRun, targets: list[int], *, alpha_reg: float = 0.05) -> list[Found]:
    """RA-MMMB (Guo et al. 2012): MMMB, less the members that a regression does not need.

    The details are reconstructed; see `weak_members`. A member that acts only through an
    interaction is lost.
    """
    blankets = dict(zip(targets, mmmb(job, targets), strict=True))
    items = [(t, sorted(b.members, key=b.members.__getitem__)) for t, b in blankets.items()]
    regress = partial(_regress, math.log(alpha_reg))
    results = job.each("regression", regress, items)
    for found, result in zip(blankets.values(), results, strict=True):
        found.finished &= result is not None
        for v in [] if result is None else result.tolist():
            del found.members[v], found.roles[v]
    return list(blankets.values())


def _regress(log_alpha: float, ask: Questions, item: tuple[int, list[int]]) -> np.ndarray:
    target, members = item
    certain = ask.knowledge.required_members(target)
    return indices(weak_members(ask.data.table, target, members, certain, log_alpha))
