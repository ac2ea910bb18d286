"""The reducer: from a skeleton and its V-structures to an equivalence class and one DAG in it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from itertools import combinations

import numpy as np

from distmb.data.knowledge import Constraints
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
        near, parents = self.near, self.parents
        if not parents[a] <= near[b] or not self.children[a].isdisjoint(parents[b]):
            return True
        if any(d not in near[c] for c, d in combinations(self.loose[a] & parents[b], 2)):
            return True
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
                    self.put(
                        *((b, a) if prefers and pa != pb and prefers(a, b, pa, pb) else (a, b))
                    )
                    self.propagate()


def compelled_arcs(parents: Adjacency, constraints: Constraints) -> np.ndarray:
    """For each arc of a DAG, whether all equivalent DAGs that obey the knowledge share it."""
    heads, tails = parents.owner, parents.other
    skeleton = Adjacency.of_pairs(parents.size, np.append(heads, tails), np.append(tails, heads))
    graph = Pdag(skeleton, constraints)
    a, child, b = parents.two_links()
    unshielded = skeleton.find(a, b) < 0
    colliding = Adjacency.of_pairs(
        parents.size, np.tile(child[unshielded], 2), np.append(a[unshielded], b[unshielded])
    )
    for tail, head in zip(colliding.other.tolist(), colliding.owner.tolist(), strict=True):
        graph.direct(tail, head)
    graph.propagate()
    arcs = zip(tails.tolist(), heads.tolist(), strict=True)
    return np.array([tail in graph.parents[head] for tail, head in arcs], bool)
