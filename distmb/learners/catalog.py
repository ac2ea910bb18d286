"""The algorithms, by the names that users give. Keyword-only parameters are their own options."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from distmb.learners.blankets import dmb, hiton, ipc_mb, mbor, mmpc
from distmb.learners.blankets.found import Found
from distmb.learners.blankets.search import find_blankets, one_by_one
from distmb.learners.gs import gs
from distmb.learners.hybrid.blankets import hybrid_blankets
from distmb.learners.hybrid.pipeline import hybrid
from distmb.learners.ibn_mb import ibn_mb
from distmb.learners.learned import Drafts
from distmb.learners.pc_stable import pc_stable
from distmb.local import grow_shrink
from distmb.local.koller_sahami import koller_sahami

# The algorithms of Fu and Minn's survey. Each is called as `algorithm(job, targets, **own)`.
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
    "mmmb": mmpc.mmmb,
    "hiton-mb": hiton.hiton_mb,
    "pcmb": mmpc.pcmb,
    "ipc-mb": ipc_mb.ipc_mb,
    "mbor": mbor.mbor,
    "dos": ipc_mb.dos,
    "ra-mmmb": mmpc.ra_mmmb,
    "dmb": dmb.dmb,
    "rpdmb": dmb.rpdmb,
    "mmpc": mmpc.mmpc,
    "hiton-pc": hiton.hiton_pc,
    "si-hiton-pc": hiton.si_hiton_pc,
    "hpc": mbor.hpc,
}

# The gather and the reducer do the rest of these algorithms' work for all variables at once.
_ONE_SIDED = {
    "mmmb": mmpc.MMPC,
    "hiton-mb": hiton.HITON_PC,
    "pcmb": mmpc.GET_PCD,
    "ipc-mb": ipc_mb.RECOGNIZE_PC,
    "dos": ipc_mb.DOS,
    "mmpc": mmpc.MMPC,
    "hiton-pc": hiton.HITON_PC,
    "si-hiton-pc": hiton.SI_HITON_PC,
}

# Called as `finder(run, targets, alpha, **own)`.
BLANKETS: dict[str, Callable[..., list[Found]]] = {
    "hybrid": hybrid_blankets,
    **{name: partial(find_blankets, algorithm) for name, algorithm in _SURVEY.items()},
}

# Called as `learner(run, alpha, **own)`.
LEARNERS: dict[str, Callable[..., Drafts]] = {
    "hybrid": hybrid,
    "ibn-mb": ibn_mb,
    "pc-stable": pc_stable,
    **{name: partial(gs, algorithm) for name, algorithm in _SURVEY.items()},
    **{name: partial(ibn_mb, search=search) for name, search in _ONE_SIDED.items()},
    "hpc": partial(gs, mbor.hpc_with_spouses),
}

# These read the rows themselves, so neither an Oracle nor a user's test can serve them.
NEED_THE_ROWS = frozenset({"koller-sahami", "ra-mmmb", "dmb", "rpdmb"})
