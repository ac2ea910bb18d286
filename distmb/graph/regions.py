"""Cut a large order search into regions that can be searched side by side, and join their results.

A region is a connected stretch of the present graph. Its variables may change places among
themselves, and may take any outsider that now comes before them as a parent. Each cut is drawn
afresh from the graph and a seed, so an edge that crosses one lies inside a region of the next.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.graph.adjacency import Adjacency
from distmb.graph.families import Families
from distmb.graph.surroundings import Surroundings
from distmb.jit import kernel


class Region(NamedTuple):
    """All that a task needs: its variables' families, and their places in the whole order."""

    variables: np.ndarray  # sorted
    families: Families
    place: np.ndarray  # of each variable
    comes_first: np.ndarray  # for each candidate, whether it now comes before its variable

    def inside(self) -> np.ndarray:
        """For each candidate, whether it is in the region."""
        return self.variables[self._local()] == self.families.candidates.other

    def _local(self) -> np.ndarray:
        return np.minimum(
            self.variables.searchsorted(self.families.candidates.other), len(self.variables) - 1
        )

    def alone(self) -> tuple[Families, np.ndarray]:
        """The region as a search of its own, and each set's place in its variable's full list."""
        candidates, sets, values = families = self.families
        local, inside = self._local(), self.inside()
        owner = sets.owner
        usable = sets.other & families.masks_of(~inside & ~self.comes_first)[owner] == 0
        masks = Adjacency(sets.start, sets.other & families.masks_of(inside)[owner]).where(usable)
        places = (np.arange(len(values)) - sets.start[owner])[usable]
        return Families(Adjacency(candidates.start, local), masks, values[usable]), places


def cut(
    families: Families,
    around: Surroundings,
    active: np.ndarray,
    size: int,
    rng: np.random.Generator,
) -> list[Region]:
    """The active variables, in regions of about equal size and at most `size`."""
    place = np.empty(len(active), np.int64)
    place[around.order()] = np.arange(len(active))
    listed = np.flatnonzero(active)
    step = -(-len(listed) // -(-len(listed) // size))
    if step < len(listed):
        _grow(*around.parents.both_ways(), rng.permutation(listed), step, ~active, listed)
    regions = []
    for start in range(0, len(listed), step):
        variables = np.sort(listed[start : start + step])
        own = families if len(variables) == len(active) else families.select(variables)
        comes_first = place[own.candidates.other] < place[variables][own.candidates.owner]
        regions.append(Region(variables, own, place[variables], comes_first))
    return regions


@kernel
def _grow(
    start: np.ndarray,
    other: np.ndarray,
    seeds: np.ndarray,
    size: int,
    taken: np.ndarray,
    listed: np.ndarray,
) -> None:
    """List the variables breadth first from one seed after another, starting afresh every `size`."""
    count = 0
    for i in range(len(seeds)):
        if taken[seeds[i]]:
            continue
        done, end = count, (count // size + 1) * size
        listed[count], taken[seeds[i]] = seeds[i], True
        count += 1
        while done < count < end:
            for link in range(start[listed[done]], start[listed[done] + 1]):
                if count < end and not taken[other[link]]:
                    listed[count], taken[other[link]] = other[link], True
                    count += 1
            done += 1


def assemble(
    families: Families, before: np.ndarray, regions: list[Region], places: list[np.ndarray]
) -> np.ndarray:
    """The choice `before`, changed as the regions say.

    A cluster of changes that closes a cycle through other regions is undone.
    """
    after = before.copy()
    for region, place in zip(regions, places, strict=True):
        after[region.variables] = families.sets.start[region.variables] + place
    while len(regions[0].variables) < len(before):
        parents = families.parents(after)
        if len(Surroundings.of(parents).order()) == len(before):
            break
        on_cycle = parents.arcs_on_cycles()
        changed = after != before
        ties = parents.joined(families.parents(before))
        a, b = ties.owner % parents.size, ties.other
        both = changed[a] & changed[b]
        cluster = Adjacency.of_pairs(parents.size, a[both], b[both]).components("weak")
        culprits = parents.owner[on_cycle & changed[parents.owner]]
        undone = np.isin(cluster, cluster[culprits])
        after[undone] = before[undone]
    return after
