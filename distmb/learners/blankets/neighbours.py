"""The parents and children of many targets, with each variable's search made only once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.skeleton import Searches, symmetry_check
from distmb.learners.blankets.found import Found, MemberArrays
from distmb.learners.blankets.search import BlanketRun
from distmb.learners.run import join
from distmb.local.neighbourhood import Neighbourhood, OneSided, neighbourhood
from distmb.local.questions import Members, Questions


class Neighbourhoods:
    """The one-sided searches made so far."""

    def __init__(self, job: BlanketRun, search: Callable[[Questions, int], Neighbourhood]) -> None:
        self.job, self._search = job, search
        self._records: dict[int, Neighbourhood] = {}
        self._kept: dict[int, Members] = {}

    def search(self, variables: Iterable[int]) -> None:
        """Search, side by side, for those that are new."""
        new = sorted(set(variables) - self._kept.keys())
        records = self.job.each("neighbours", self._search, new, Neighbourhood)
        for v, record in zip(new, records, strict=True):
            if record is not None:
                self._records[v] = record
                self._kept[v] = MemberArrays(record.kept, record.log_p).members()

    def kept(self, v: int) -> Members:
        return self._kept.get(v, {})

    def symmetric(self, variables: Iterable[int]) -> dict[int, Members]:
        """Each variable's neighbours that pass the symmetry check, once these too are searched.

        A neighbour whose own search the time limit cut off is kept.
        """
        variables = list(variables)
        self.search(u for v in variables for u in self.kept(v))
        passed = self._passing_links()
        return {
            v: {
                u: max(log_p, self.kept(u).get(v, log_p))
                for u, log_p in self.kept(v).items()
                if (v, u) in passed or u not in self._kept
            }
            for v in variables
        }

    def separator(self, a: int, b: int) -> list[int] | None:
        """From a's search or, if that kept b, from b's."""
        a, b = (b, a) if b in self.kept(a) else (a, b)
        return self._records[a].separator(b) if a in self._records else None

    def _passing_links(self) -> set[tuple[int, int]]:
        if not self._records:
            return set()
        searched, records = np.array(list(self._records)), list(self._records.values())
        every = join(records)
        owners = np.append(
            searched.repeat([len(record.kept) for record in records]),
            searched.repeat([len(record.dropped) for record in records]),
        )
        others = np.append(every.kept, every.dropped)
        separators = join([np.empty((len(every.kept), 0), np.int64), every.separators])
        order = np.lexsort((others, owners))
        lists = Adjacency.of_pairs(self.job.run.size, owners, others)
        kept, unknown = order < len(every.kept), np.zeros(len(order))
        passed = order[symmetry_check(Searches(lists, kept, unknown, unknown, separators[order]))]
        return set(zip(owners[passed].tolist(), others[passed].tolist(), strict=True))


def find_neighbours(
    job: BlanketRun, targets: list[int], search: OneSided, symmetry: bool = True
) -> tuple[Neighbourhoods, dict[int, Members]]:
    """The searches made, and each target's parents and children."""
    searches = Neighbourhoods(job, partial(neighbourhood, search))
    searches.search(targets)
    if symmetry:
        return searches, searches.symmetric(targets)
    return searches, {target: searches.kept(target) for target in targets}


def with_roles(job: BlanketRun, target: int, neighbours: Members) -> Found:
    """Neighbours as a blanket, with the roles that knowledge fixes."""
    roles = dict.fromkeys(neighbours, "neighbour")
    for v in neighbours if job.knowledge else ():
        if not job.knowledge.allows(target, v):
            roles[v] = "parent"
        elif not job.knowledge.allows(v, target):
            roles[v] = "child"
    return Found(dict(neighbours), roles, finished=not job.run.partial)


def without_spouses(searches: Neighbourhoods, neighbours: dict[int, Members]) -> list[Found]:
    job = searches.job
    return [
        job.add_knowledge(target, with_roles(job, target, members), spouses=False)
        for target, members in neighbours.items()
    ]
