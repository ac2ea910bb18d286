"""Orientation: from a skeleton and its V-structures to an equivalence class (Meek 1995)."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.dag import Arc, Dag

VStructure = tuple[int, int, int]  # parent, child, parent
Preference = Callable[[int, int, set[int], set[int]], bool]


class Pdag(Dag):
    """A partly directed graph that never holds a cycle. `loose` has its undirected edges."""

    def __init__(self, skeleton: Adjacency, constraints: Constraints) -> None:
        super().__init__(skeleton.size)
        self.near = [set(others) for others in skeleton.lists()]
        self.loose = [set(others) for others in self.near]
        self._unpropagated: list[Arc] = []
        if constraints:
            self._obey(skeleton, constraints)

    def _obey(self, skeleton: Adjacency, constraints: Constraints) -> None:
        """Direct the edges that knowledge allows one way only, the required ones first."""
        a, b = skeleton.owner, skeleton.other
        one_way = np.column_stack([a, b])[~constraints.allows(b, a)]
        for a, b in [*constraints.required.tolist(), *one_way.tolist()]:
            if b in self.loose[a] and self.leads(b, a):  # It can point neither way.
                for edges in (self.near, self.loose):
                    edges[a].remove(b)
                    edges[b].remove(a)
            elif b in self.loose[a]:
                self.direct(a, b)

    def direct(self, a: int, b: int) -> None:
        self.loose[a].discard(b)
        self.loose[b].discard(a)
        self.add(a, b)
        self._unpropagated.append((a, b))

    def put(self, a: int, b: int) -> None:
        """Direct an edge from a to b, or the other way if that would close a cycle."""
        self.direct(*((b, a) if self.leads(b, a) else (a, b)))

    def add_v_structures(self, store: Iterable[VStructure]) -> None:
        """Set both arcs of each, unless one opposes an earlier arc or closes a cycle."""
        for a, child, b in store:
            new = [v for v in (a, b) if v not in self.parents[child]]
            if all(v in self.loose[child] and not self.leads(child, v) for v in new):
                for v in new:
                    self.direct(v, child)

    def propagate(self) -> None:
        """Apply Meek's rules until nothing changes, looking only around each new arc."""
        loose, arcs = self.loose, self._unpropagated
        for tail, head in arcs:  # grows as edges are directed
            affected = [edge for v in loose[head] for edge in ((head, v), (v, head))]
            if loose[tail]:
                for child in self.children[head]:
                    affected += [(v, child) for v in loose[child] & (loose[tail] | {tail})]
            for a, b in sorted(affected):
                if b in loose[a] and self._forced(a, b):
                    self.put(a, b)
        arcs.clear()

    def _forced(self, a: int, b: int) -> bool:
        """Whether one of Meek's four rules directs the edge from a to b."""
        near, parents = self.near, self.parents
        if not parents[a] <= near[b]:  # 1: else there would be a new V-structure at a.
            return True
        if not self.children[a].isdisjoint(parents[b]):  # 2: else there would be a cycle.
            return True
        if any(d not in near[c] for c, d in combinations(self.loose[a] & parents[b], 2)):
            return True  # 3: a - c -> b and a - d -> b, with c and d apart.
        # 4: a - c -> d -> b, with c and b apart.
        return any((parents[d] & self.loose[a]) - near[b] - {b} for d in parents[b] & near[a])

    def extend(self, prefers: Preference | None = None) -> None:
        """Direct every edge that is left, lowest variables first.

        `prefers(a, b, parents of a, parents of b)` says whether b -> a scores above a -> b. With
        equal parents the two tie, and the arc leaves the lower variable.
        """
        for a, loose in enumerate(self.loose):
            for b in sorted(loose):
                if b in loose:
                    pa, pb = self.parents[a], self.parents[b]
                    if prefers and pa != pb and prefers(a, b, pa, pb):
                        self.put(b, a)
                    else:
                        self.put(a, b)
                    self.propagate()


def equivalence_class(
    skeleton: Adjacency,
    parents: Adjacency,
    constraints: Constraints,
    fixed: np.ndarray | None = None,
) -> Pdag:
    """The graph with this skeleton and the V-structures among these arcs.

    `fixed` marks further arcs whose direction is known, from a score or from an experiment.
    """
    a, child, b = parents.two_links()
    unshielded = skeleton.find(a, b) < 0
    known = np.zeros(len(parents.other), bool) if fixed is None else fixed.copy()
    for parent in a, b:
        known[parents.find(child[unshielded], parent[unshielded])] = True
    graph = Pdag(skeleton, constraints)
    arcs = zip(parents.other[known].tolist(), parents.owner[known].tolist(), strict=True)
    for tail, head in arcs:
        if head in graph.loose[tail] and not graph.leads(head, tail):
            graph.direct(tail, head)
    graph.propagate()
    return graph


def compelled_arcs(
    parents: Adjacency, constraints: Constraints, fixed: np.ndarray | None = None
) -> np.ndarray:
    """For each arc of a DAG, whether all equivalent DAGs that obey the knowledge share it."""
    graph = equivalence_class(parents.both_ways(), parents, constraints, fixed)
    arcs = zip(parents.other.tolist(), parents.owner.tolist(), strict=True)
    return np.array([tail in graph.parents[head] for tail, head in arcs], bool)
