"""HITON-PC and HITON-MB.

HITON-MB uses the spouse rule of PCMB, since the one published in 2003 is faulty. Its last step,
which needs a classifier, is left out.
"""

from __future__ import annotations

from functools import partial

from distmb.learners.blankets.found import Found
from distmb.learners.blankets.neighbours import find_neighbours, without_spouses
from distmb.learners.blankets.search import BlanketRun
from distmb.learners.blankets.spouses import with_spouses
from distmb.local import mmpc_hiton

HITON_PC = partial(mmpc_hiton.forward_pc, policy=mmpc_hiton.HITON_PC)
SI_HITON_PC = partial(mmpc_hiton.forward_pc, policy=mmpc_hiton.SEMI_INTERLEAVED_HITON_PC)


def hiton_pc(job: BlanketRun, targets: list[int], *, symmetry: bool = True) -> list[Found]:
    """HITON-PC (Aliferis et al. 2003): admit in marginal order, and purge after each admission."""
    return without_spouses(*find_neighbours(job, targets, HITON_PC, symmetry))


def si_hiton_pc(job: BlanketRun, targets: list[int], *, symmetry: bool = True) -> list[Found]:
    """Semi-interleaved HITON-PC (Aliferis et al. 2010): until the end, test only the newcomer."""
    return without_spouses(*find_neighbours(job, targets, SI_HITON_PC, symmetry))


def hiton_mb(
    job: BlanketRun, targets: list[int], *, symmetry: bool = True, interleaved: bool = True
) -> list[Found]:
    """HITON-MB (Aliferis et al. 2003): either form of HITON-PC, then spouses."""
    search = HITON_PC if interleaved else SI_HITON_PC
    return with_spouses(*find_neighbours(job, targets, search, symmetry))
