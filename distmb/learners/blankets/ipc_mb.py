"""IPC-MB and DOS: blankets from the backward search for parents and children."""

from __future__ import annotations

from functools import partial

from distmb.learners.blankets.found import Found
from distmb.learners.blankets.neighbours import find_neighbours
from distmb.learners.blankets.search import BlanketRun
from distmb.learners.blankets.spouses import with_spouses
from distmb.local import genpc

RECOGNIZE_PC = partial(genpc.backward_pc, policy=genpc.RECOGNIZE_PC)
DOS = partial(genpc.backward_pc, policy=genpc.DOS)


def ipc_mb(job: BlanketRun, targets: list[int]) -> list[Found]:
    """IPC-MB (Fu and Desmarais 2008): drop candidates by ever larger separators."""
    return with_spouses(*find_neighbours(job, targets, RECOGNIZE_PC, symmetry=True))


def dos(job: BlanketRun, targets: list[int]) -> list[Found]:
    """DOS (2011): IPC-MB that first tries the variables that have separated most often."""
    return with_spouses(*find_neighbours(job, targets, DOS, symmetry=True))
