"""Blankets from neighbours: searches in waves that all targets share, then the spouse tests.

Each algorithm takes the fan and the targets. MMMB and HITON-MB use the spouse rule of PCMB, since
those published in 2003 are faulty; HITON's last step, which needs a classifier, is left out.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import combinations

from distmb.learners.blankets.fan import Fan, Found, as_members
from distmb.learners.run import Arrays
from distmb.local import backward
from distmb.local.blankets import forward
from distmb.local.blankets.grow_shrink import iamb, iamb_fdr
from distmb.local.blankets.inquiry import Inquiry, Members
from distmb.local.blankets.neighbours import (
    Neighbourhood,
    OneSided,
    Triple,
    colliders,
    neighbourhood,
)
from distmb.local.blankets.or_rule import neighbours_within, or_rule
from distmb.local.blankets.regression import weak_members
from distmb.stats.evidence import indices

MMPC = partial(forward.forward_pc, policy=forward.MMPC)
GET_PCD = partial(forward.forward_pc, policy=forward.GET_PCD)
HITON_PC = partial(forward.forward_pc, policy=forward.HITON_PC)
SI_HITON_PC = partial(forward.forward_pc, policy=forward.SEMI_INTERLEAVED_HITON_PC)
RECOGNIZE_PC = partial(backward.backward_pc, policy=backward.RECOGNIZE_PC)
DOS = partial(backward.backward_pc, policy=backward.DOS)

Question = tuple[int, list[Triple], dict[int, list[int]]]


class Book:
    """Each variable's one-sided search, made once. One that time cut off objects to nothing."""

    def __init__(self, fan: Fan, search: Callable[[Inquiry, int], Neighbourhood]) -> None:
        self.fan, self._search = fan, search
        self._records: dict[int, Neighbourhood] = {}
        self._kept: dict[int, Members] = {}

    def search(self, variables: Iterable[int]) -> None:
        """One wave, for those that are new."""
        new = sorted(set(variables) - self._kept.keys())
        for v, result in zip(new, self.fan.each("neighbours", self._search, new), strict=True):
            if result:
                self._records[v] = Neighbourhood._make(result)
                self._kept[v] = as_members(result)

    def kept(self, v: int) -> Members:
        return self._kept.get(v, {})

    def mutual(self, v: int) -> Members:
        """The symmetry check, with the exception for near-copies that `symmetry_check` makes."""
        return {
            u: max(log_p, self.kept(u).get(v, log_p))
            for u, log_p in self.kept(v).items()
            if u not in self._kept or v in self._kept[u] or self._has_near_copy(v, u)
        }

    def _has_near_copy(self, v: int, u: int) -> bool:
        rival = self._records[u].separator(v) or []
        return (
            len(rival) == 1 and rival[0] not in self._kept[v] and self.separator(v, *rival) == [u]
        )

    def separator(self, a: int, b: int) -> list[int] | None:
        """From a's search or, if that kept b, from b's."""
        a, b = (b, a) if b in self.kept(a) else (a, b)
        return self._records[a].separator(b) if a in self._records else None


def _neighbours(
    fan: Fan, targets: list[int], search: OneSided, symmetry: bool
) -> tuple[Book, dict[int, Members]]:
    book = Book(fan, partial(neighbourhood, search))
    book.search(targets)
    if not symmetry:
        return book, {target: book.kept(target) for target in targets}
    book.search(v for target in targets for v in book.kept(target))
    return book, {target: book.mutual(target) for target in targets}


def _as_neighbours(fan: Fan, target: int, neighbours: Members) -> Found:
    allows = fan.ask.allows
    roles = {
        v: "parent" if not allows(target, v) else "neighbour" if allows(v, target) else "child"
        for v in neighbours
    }
    return Found(dict(neighbours), roles, finished=not fan.run.partial)


def _neighbours_only(fan: Fan, neighbours: dict[int, Members]) -> list[Found]:
    return [
        fan.add_knowledge(target, _as_neighbours(fan, target, members), spouses=False)
        for target, members in neighbours.items()
    ]


def with_spouses(
    book: Book, neighbours: dict[int, Members], mutual_near: bool = False
) -> list[Found]:
    """Look for colliders around each target, once its neighbours are settled."""
    fan, near = book.fan, book.mutual if mutual_near else book.kept
    around = {v for members in neighbours.values() for v in members}
    book.search(around)
    if mutual_near:
        book.search(u for v in around for u in book.kept(v))
    nearby = {v: near(v) for v in around}
    blankets = {target: _as_neighbours(fan, target, neighbours[target]) for target in neighbours}
    questions = [_question(book, nearby, target, found) for target, found in blankets.items()]
    questions = [question for question in questions if question[1]]
    answers = fan.each("spouses", _answer, questions, variable=lambda question: question[0])
    for (target, triples, _), answer in zip(questions, answers, strict=True):
        if answer:
            _read_colliders(target, blankets[target], triples, answer[0].tolist())
        else:
            blankets[target].finished = False
    return [fan.add_knowledge(target, found) for target, found in blankets.items()]


def _question(book: Book, near: dict[int, Members], target: int, found: Found) -> Question:
    """The triples that could show a spouse or two parents, and where to seek unknown separators."""
    roles, allows = found.roles, book.fan.ask.allows
    ends = [
        (target, x, y)
        for x in roles
        for y in near[x]
        if roles[x] != "parent" and y != target and y not in roles and allows(y, x)
    ]
    for x, y in combinations([v for v in roles if roles[v] != "child"], 2):
        if "neighbour" in (roles[x], roles[y]) and not (y in near[x] and x in near[y]):
            ends.append((x, target, y))
    triples: list[Triple] = []
    pools: dict[int, Members] = {}
    for a, child, b in ends:
        separator = book.separator(a, b)
        if separator is None:
            pool = pools.setdefault(a, {child: 0.0} | (found.members if a == target else near[a]))
            pool |= {} if a == target else near[b]
        if separator is None or child not in separator:
            triples.append((a, child, b, separator))
    if target in pools:  # Its separators may need any spouse.
        pools[target] |= {y: 0.0 for x in roles for y in near[x]}
    return target, triples, {a: list(pool) for a, pool in pools.items()}


def _answer(ask: Inquiry, question: Question) -> Arrays:
    return (colliders(ask, *question[1:]),)


def _read_colliders(target: int, found: Found, triples: list[Triple], log_ps: list[float]) -> None:
    """Where the tests disagree, a child with a spouse stays a child."""
    shown = [(*t[:3], log_p) for t, log_p in zip(triples, log_ps, strict=True) if log_p <= 0]
    for a, child, b, log_p in shown:
        if a == target:
            found.roles |= {child: "child", b: "spouse"}
            found.members[b] = min(log_p, found.members.get(b, 0.0))
            found.via.setdefault(b, []).append(child)
    for a, child, b, _ in shown:
        if child == target and "child" not in (found.roles[a], found.roles[b]):
            found.roles |= {a: "parent", b: "parent"}


def mmpc(fan: Fan, targets: list[int], *, symmetry: bool = True) -> list[Found]:
    """MMPC (Tsamardinos et al. 2003): admit the variable whose weakest test is the strongest."""
    return _neighbours_only(fan, _neighbours(fan, targets, MMPC, symmetry)[1])


def hiton_pc(fan: Fan, targets: list[int], *, symmetry: bool = True) -> list[Found]:
    """HITON-PC (Aliferis et al. 2003): admit in marginal order, and purge after each admission."""
    return _neighbours_only(fan, _neighbours(fan, targets, HITON_PC, symmetry)[1])


def si_hiton_pc(fan: Fan, targets: list[int], *, symmetry: bool = True) -> list[Found]:
    """Semi-interleaved HITON-PC (Aliferis et al. 2010): until the end, test only the newcomer."""
    return _neighbours_only(fan, _neighbours(fan, targets, SI_HITON_PC, symmetry)[1])


def mmmb(fan: Fan, targets: list[int], *, symmetry: bool = True) -> list[Found]:
    """MMMB (Tsamardinos et al. 2003): MMPC, then spouses."""
    return with_spouses(*_neighbours(fan, targets, MMPC, symmetry))


def hiton_mb(
    fan: Fan, targets: list[int], *, symmetry: bool = True, interleaved: bool = True
) -> list[Found]:
    """HITON-MB (Aliferis et al. 2003): either form of HITON-PC, then spouses."""
    search = HITON_PC if interleaved else SI_HITON_PC
    return with_spouses(*_neighbours(fan, targets, search, symmetry))


def pcmb(fan: Fan, targets: list[int], search: OneSided = GET_PCD) -> list[Found]:
    """PCMB (Peña et al. 2007): GetPCD, with the symmetry check for a spouse's edge too."""
    return with_spouses(*_neighbours(fan, targets, search, symmetry=True), mutual_near=True)


def ipc_mb(fan: Fan, targets: list[int]) -> list[Found]:
    """IPC-MB (Fu and Desmarais 2008): drop candidates by ever larger separators."""
    return with_spouses(*_neighbours(fan, targets, RECOGNIZE_PC, symmetry=True))


def dos(fan: Fan, targets: list[int]) -> list[Found]:
    """DOS (2011): IPC-MB that first tries the variables that have separated most often."""
    return with_spouses(*_neighbours(fan, targets, DOS, symmetry=True))


def ra_mmmb(fan: Fan, targets: list[int], *, alpha_reg: float = 0.05) -> list[Found]:
    """RA-MMMB (Guo et al. 2012): MMMB, less the members that a regression does not need.

    The details are reconstructed; see `weak_members`. A member that acts only through an
    interaction is lost.
    """
    blankets = dict(zip(targets, mmmb(fan, targets), strict=True))
    items = [(t, sorted(b.members, key=b.members.__getitem__)) for t, b in blankets.items()]
    regress = partial(_regress, math.log(alpha_reg))
    results = fan.each("regression", regress, items, variable=lambda item: item[0])
    for found, result in zip(blankets.values(), results, strict=True):
        found.finished &= result is not None
        for v in result[0].tolist() if result else ():
            del found.members[v], found.roles[v]
    return list(blankets.values())


def _regress(log_alpha: float, ask: Inquiry, item: tuple[int, list[int]]) -> Arrays:
    target, members = item
    certain = ask.required_members(target)
    return (indices(weak_members(ask.data.table, target, members, certain, log_alpha)),)


def _record(search: Callable[..., Members], ask: Inquiry, target: int) -> Neighbourhood:
    return Neighbourhood.without_separators(search(ask, target))


def _by_or_rule(fan: Fan, targets: list[int], grow: Callable[..., Members]) -> tuple[Book, dict]:
    book = Book(fan, partial(_record, partial(or_rule, grow)))
    book.search(targets)
    return book, {target: book.kept(target) for target in targets}


def mbor(fan: Fan, targets: list[int]) -> list[Found]:
    """MBOR (Rodrigues de Morais and Aussem 2008): an edge needs the word of one end only.

    A spouse's separator is sought among the target's neighbours and theirs.
    """
    near = Book(fan, partial(_record, partial(neighbours_within, iamb)))
    return with_spouses(near, _by_or_rule(fan, targets, iamb)[1])


def hpc(fan: Fan, targets: list[int]) -> list[Found]:
    """HPC (Gasse, Aussem and Elghazel 2014): MBOR's neighbours, with IAMB-FDR inside."""
    return _neighbours_only(fan, _by_or_rule(fan, targets, iamb_fdr)[1])


def hpc_with_spouses(fan: Fan, targets: list[int]) -> list[Found]:
    return with_spouses(*_by_or_rule(fan, targets, iamb_fdr))
