"""Combine several graphs into one that is at least as good as any of them, region by region."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.dag import Dag, LazySets
from distmb.graph.families import Families

_BETTER = 1e-6


def merge(families: Families, choices: Sequence[np.ndarray]) -> np.ndarray:
    """Take each region from whichever graph scores best there, without closing a cycle.

    Of equally good graphs the last leads, so that a search can drift among equivalent ones.
    """
    values = families.values
    *rivals, best = sorted(choices, key=lambda choice: round(values[choice].sum(), 4))
    best = best.copy()
    dag = Dag.of(families.parents(best))
    for choice in reversed(rivals):
        gains = values[choice] - values[best]
        differing = np.flatnonzero(choice != best)
        rival = _Rival(dag, families.parents(choice), differing, gains)
        taken = rival.give_better_regions()
        best[taken] = choice[taken]
    return best


class _Rival:
    """Another graph's parents where they differ from `dag`'s, and what `dag` would gain by each."""

    def __init__(
        self, dag: Dag, parents: Adjacency, differing: np.ndarray, gains: np.ndarray
    ) -> None:
        self.dag, self.parents = dag, LazySets(parents)
        self.gains = dict(zip(differing.tolist(), gains[differing].tolist(), strict=True))

    def give_better_regions(self) -> list[int]:
        taken: list[int] = []
        seen: set[int] = set()
        for v in [v for v, gain in self.gains.items() if gain > 0]:
            if v not in seen and v in self.gains:
                region = self._region({v})
                seen |= region
                taken += self._offer(region)
        return taken

    def _offer(self, region: set[int]) -> set[int]:
        """Give a region if it gains, with whatever else must change to keep cycles out."""
        while sum(self.gains[v] for v in sorted(region)) > _BETTER:
            cycle = self._give(region)
            if not cycle:
                for v in region:
                    del self.gains[v]
                return region
            more = {v for v in cycle - region if v in self.gains}
            if not more:
                break
            region = self._region(region | more)
        return set()

    def _region(self, variables: set[int]) -> set[int]:
        """These, and all tied to them by arcs that the two graphs direct in opposite ways."""
        region, todo = set(variables), list(variables)
        for v in todo:
            opposed = self.parents[v] & self.dag.children[v]
            opposed.update(u for u in self.dag.parents[v] if v in self.parents[u])
            opposed = {u for u in opposed if u in self.gains}
            todo += opposed - region
            region |= opposed
        return region

    def _give(self, region: set[int]) -> set[int]:
        """Change the region's parents; or leave them, and return the cycle that would close."""
        dag = self.dag
        old = [(u, v) for v in region for u in dag.parents[v] - self.parents[v]]
        new = sorted((u, v) for v in region for u in self.parents[v] - dag.parents[v])
        for arc in old:
            dag.remove(*arc)
        for u, v in new:
            if dag.leads(v, u):
                cycle = {v}
                while v != u:
                    v = next(c for c in sorted(dag.children[v]) if c == u or dag.leads(c, u))
                    cycle.add(v)
                for arc in new:
                    dag.remove(*arc)
                for arc in old:
                    dag.add(*arc)
                return cycle
            dag.add(u, v)
        return set()
