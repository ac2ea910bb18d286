"""The forward searches for a target's parents and children: MMPC, GetPCD and HITON-PC."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.local.backward import Limits, Search
from distmb.local.blankets.sieve import NOBODY, Sieve
from distmb.stats.evidence import Evidence


class Policy(NamedTuple):
    max_min: bool  # admit by the weakest test so far, not by the marginal one
    interleaved: bool  # each newcomer may push out earlier members


MMPC = Policy(max_min=True, interleaved=False)
GET_PCD = Policy(max_min=True, interleaved=True)
HITON_PC = Policy(max_min=False, interleaved=True)
SEMI_INTERLEAVED_HITON_PC = Policy(max_min=False, interleaved=False)


def forward_pc(
    evidence: Evidence,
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
    sieve = Sieve(evidence, target, candidates, log_p, limits, may_separate)
    certain, waiting = required.nonzero()[0].tolist(), (~required).nonzero()[0].tolist()
    admitted: list[int] = []
    news = NOBODY
    while waiting := sieve.purge(waiting, certain + admitted, news, lazy=not policy.max_min):
        newest = waiting.pop(sieve.log_p[waiting].argmin() if policy.max_min else 0)
        if policy.interleaved:
            admitted = sieve.purge(admitted[::-1], certain + admitted, newest)[::-1]
        admitted.append(newest)
        news = newest if policy.max_min else NOBODY
    admitted.sort(key=sieve.log_p.item)
    sieve.renew_budget()
    sieve.purge(admitted[::-1], certain + admitted)
    return sieve.result()
