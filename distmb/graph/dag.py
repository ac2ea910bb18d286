"""A graph of arcs that knows which new arc would close a cycle."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from distmb.graph.adjacency import Adjacency

Arc = tuple[int, int]


class Dag:
    def __init__(self, size: int, arcs: Iterable[Arc] = ()) -> None:
        self.parents: list[set[int]] = [set() for _ in range(size)]
        self.children: list[set[int]] = [set() for _ in range(size)]
        for a, b in arcs:
            self.parents[b].add(a)
            self.children[a].add(b)

    @staticmethod
    def of(parents: Adjacency) -> Dag:
        return Dag(parents.size, zip(parents.other.tolist(), parents.owner.tolist(), strict=True))

    def add(self, a: int, b: int) -> None:
        self.parents[b].add(a)
        self.children[a].add(b)

    def remove(self, a: int, b: int) -> None:
        self.parents[b].discard(a)
        self.children[a].discard(b)

    def leads(self, source: int, target: int) -> bool:
        """Whether a directed path leads from source to target.

        Searches from both ends, the smaller side first, since one of them nearly always ends soon.
        """
        below, above = {source}, {target}
        downward, upward = [source], [target]
        while downward and upward:
            if len(below) <= len(above):
                step, seen, goal, todo = self.children, below, above, downward
            else:
                step, seen, goal, todo = self.parents, above, below, upward
            new = step[todo.pop()] - seen
            if not new.isdisjoint(goal):
                return True
            seen |= new
            todo += new
        return False

    def arcs(self) -> list[Arc]:
        return [(a, b) for b, parents in enumerate(self.parents) for a in sorted(parents)]

    def parent_lists(self) -> Adjacency:
        others = np.array([a for a, _ in self.arcs()], np.int64)
        return Adjacency.of_sizes(np.array([len(p) for p in self.parents], np.int64), others)

    def topological_order(self) -> list[int]:
        waiting = [len(parents) for parents in self.parents]
        order = [v for v, count in enumerate(waiting) if not count]
        for v in order:
            for child in sorted(self.children[v]):
                waiting[child] -= 1
                if not waiting[child]:
                    order.append(child)
        return order
