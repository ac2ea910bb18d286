"""A graph of arcs that knows which new arc would close a cycle."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from distmb.graph.adjacency import Adjacency

Arc = tuple[int, int]


class LazySets(dict[int, set[int]]):
    """A set for each variable, made when first used: a merge touches few of a large graph's."""

    def __init__(self, lists: Adjacency | None = None) -> None:
        self.lists = lists

    def __missing__(self, v: int) -> set[int]:
        self[v] = made = set() if self.lists is None else set(self.lists.of(v).tolist())
        return made


class Dag:
    def __init__(self, size: int, arcs: Iterable[Arc] = ()) -> None:
        self.size = size
        self.parents, self.children = LazySets(), LazySets()
        for arc in arcs:
            self.add(*arc)

    @staticmethod
    def of(parents: Adjacency) -> Dag:
        dag = Dag(parents.size)
        dag.parents, dag.children = LazySets(parents), LazySets(parents.reversed())
        return dag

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
        return [(a, b) for b in range(self.size) for a in sorted(self.parents[b])]

    def parent_lists(self) -> Adjacency:
        tails, heads = np.array(self.arcs(), np.int64).reshape(-1, 2).T
        return Adjacency.of_sizes(np.bincount(heads, minlength=self.size), tails.copy())
