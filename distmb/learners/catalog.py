"""The algorithms, by the names that users give. Keyword-only parameters are their own options."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from distmb.learners.blankets import class_focused, topology
from distmb.learners.blankets.fan import Found, find_blankets, one_by_one
from distmb.learners.blankets.networks import from_blankets, from_neighbours
from distmb.learners.hybrid.blankets import hybrid_blankets
from distmb.learners.hybrid.pipeline import hybrid
from distmb.learners.ibn_mb import ibn_mb
from distmb.learners.pc_stable import pc_stable
from distmb.learners.run import Learned
from distmb.local.blankets import grow_shrink
from distmb.local.blankets.koller_sahami import koller_sahami

_SURVEY: dict[str, Callable[..., list]] = {
    "koller-sahami": partial(one_by_one, koller_sahami),
    "gsmb": partial(one_by_one, grow_shrink.gsmb),
    "iamb": partial(one_by_one, grow_shrink.iamb),
    "inter-iamb": partial(one_by_one, grow_shrink.inter_iamb),
    "iamb-npc": partial(one_by_one, grow_shrink.iamb_npc),
    "inter-iamb-npc": partial(one_by_one, grow_shrink.inter_iamb_npc),
    "fast-iamb": partial(one_by_one, grow_shrink.fast_iamb),
    "kiamb": partial(one_by_one, grow_shrink.kiamb),
    "lambda-iamb": partial(one_by_one, grow_shrink.lambda_iamb),
    "iamb-fdr": partial(one_by_one, grow_shrink.iamb_fdr),
    "fbed": partial(one_by_one, grow_shrink.fbed),
    "mmmb": topology.mmmb,
    "hiton-mb": topology.hiton_mb,
    "pcmb": topology.pcmb,
    "ipc-mb": topology.ipc_mb,
    "mbor": topology.mbor,
    "dos": topology.dos,
    "ra-mmmb": topology.ra_mmmb,
    "dmb": class_focused.dmb,
    "rpdmb": class_focused.rpdmb,
    "mmpc": topology.mmpc,
    "hiton-pc": topology.hiton_pc,
    "si-hiton-pc": topology.si_hiton_pc,
    "hpc": topology.hpc,
}

# The gather and the reducer do the rest of these algorithms' work for all variables at once.
_ONE_SIDED = {
    "mmmb": topology.MMPC,
    "hiton-mb": topology.HITON_PC,
    "pcmb": topology.GET_PCD,
    "ipc-mb": topology.RECOGNIZE_PC,
    "dos": topology.DOS,
    "mmpc": topology.MMPC,
    "hiton-pc": topology.HITON_PC,
    "si-hiton-pc": topology.SI_HITON_PC,
}

# Called as `finder(run, targets, alpha, **own)`. An answer is a blanket, or a DAG that holds it.
BLANKETS: dict[str, Callable[..., list[Found] | list[Learned]]] = {
    "hybrid": hybrid_blankets,
    **{name: partial(find_blankets, algorithm) for name, algorithm in _SURVEY.items()},
}

# Called as `learner(run, alpha, **own)`.
LEARNERS: dict[str, Callable[..., Learned]] = {
    "hybrid": hybrid,
    "ibn-mb": ibn_mb,
    "pc-stable": pc_stable,
    **{name: partial(from_blankets, algorithm) for name, algorithm in _SURVEY.items()},
    **{name: partial(from_neighbours, search) for name, search in _ONE_SIDED.items()},
    "hpc": partial(from_blankets, topology.hpc_with_spouses),
}

# These read the rows themselves, so neither an Oracle nor a user's test can serve them.
NEED_THE_ROWS = frozenset({"koller-sahami", "ra-mmmb", "dmb", "rpdmb"})
