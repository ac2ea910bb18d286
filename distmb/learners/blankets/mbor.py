"""MBOR and HPC: an edge stands if the search of either end keeps it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from distmb.learners.blankets.found import Found
from distmb.learners.blankets.neighbours import Neighbourhoods, without_spouses
from distmb.learners.blankets.search import BlanketRun
from distmb.learners.blankets.spouses import with_spouses
from distmb.local.grow_shrink import iamb, iamb_fdr
from distmb.local.neighbourhood import Neighbourhood
from distmb.local.or_rule import neighbours_within, or_rule
from distmb.local.questions import Members, Questions


def mbor(job: BlanketRun, targets: list[int]) -> list[Found]:
    """MBOR (Rodrigues de Morais and Aussem 2008): an edge needs the word of one end only.

    A spouse's separator is sought among the target's neighbours and theirs.
    """
    near = Neighbourhoods(job, partial(_record, partial(neighbours_within, iamb)))
    return with_spouses(near, _by_or_rule(job, targets, iamb)[1])


def hpc(job: BlanketRun, targets: list[int]) -> list[Found]:
    """HPC (Gasse, Aussem and Elghazel 2014): MBOR's neighbours, with IAMB-FDR inside."""
    return without_spouses(*_by_or_rule(job, targets, iamb_fdr))


def hpc_with_spouses(job: BlanketRun, targets: list[int]) -> list[Found]:
    return with_spouses(*_by_or_rule(job, targets, iamb_fdr))


def _by_or_rule(
    job: BlanketRun, targets: list[int], grow: Callable[..., Members]
) -> tuple[Neighbourhoods, dict]:
    searches = Neighbourhoods(job, partial(_record, partial(or_rule, grow)))
    searches.search(targets)
    return searches, {target: searches.kept(target) for target in targets}


def _record(search: Callable[..., Members], ask: Questions, target: int) -> Neighbourhood:
    return Neighbourhood.without_separators(search(ask, target))
