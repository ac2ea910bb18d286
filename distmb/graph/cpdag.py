"""Orientation: from a skeleton and its V-structures to an equivalence class (Meek 1995)."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency, find_link
from distmb.jit import helper, kernel

# Whether b -> a scores above a -> b, given a, b and the parents of each.
Preference = Callable[[int, int, set[int], set[int]], bool]

# A link's mark says how its edge points, as seen from the variable that lists it.
LOOSE, OUT, IN, APART = range(4)
# The slots of `_Graph.counts`: arcs directed, those of them propagated, and searches for a path.
_DIRECTED, _PROPAGATED, _SEARCHES = range(3)


class _Graph(NamedTuple):
    """A skeleton with a mark on each link. An arc is the link from its tail to its head."""

    start: np.ndarray
    other: np.ndarray
    mirror: np.ndarray  # by link: the same edge in the other variable's list
    mark: np.ndarray
    arcs: np.ndarray  # in the order in which they were directed
    counts: np.ndarray
    reached: np.ndarray  # by variable: which end of which search for a path last reached it
    stacks: np.ndarray  # one for each end of that search


class Pdag:
    """A partly directed graph that never holds a cycle."""

    def __init__(self, skeleton: Adjacency, constraints: Constraints) -> None:
        self.skeleton, self._owner = skeleton, skeleton.owner
        self.mark = np.full(len(skeleton.other), LOOSE, np.int8)
        self._graph = _Graph(
            *skeleton,
            mirror=skeleton.find(skeleton.other, self._owner),
            mark=self.mark,
            arcs=np.empty(len(skeleton.other), np.int64),
            counts=np.zeros(3, np.int64),
            reached=np.full(skeleton.size, -1),
            stacks=np.empty((2, skeleton.size), np.int64),
        )
        if constraints:
            self._obey(constraints)

    def _obey(self, constraints: Constraints) -> None:
        """Direct the edges that knowledge allows one way only, the required ones first."""
        required = self.skeleton.find(*constraints.required.T)
        one_way = np.flatnonzero(~constraints.allows(self.skeleton.other, self._owner))
        links = np.append(required[required >= 0], one_way)
        self.direct(links)
        neither_way = links[self.mark[links] == LOOSE]
        self.mark[neither_way] = self.mark[self._graph.mirror[neither_way]] = APART

    def direct(self, links: np.ndarray) -> None:
        """Make each link an arc in turn, unless it opposes an earlier arc or closes a cycle."""
        _direct_pairs(self._graph, links, links)

    def start_from(self, links: np.ndarray) -> None:
        """Make these arcs, but draw no conclusions: that was done when they were found."""
        self.direct(links)
        self._graph.counts[_PROPAGATED] = self._graph.counts[_DIRECTED]

    def put(self, links: np.ndarray) -> None:
        """Make each link an arc in turn, but the other way if it would close a cycle."""
        self.direct(np.append(links, self._graph.mirror[links]))

    def add_v_structures(self, store: np.ndarray) -> None:
        """For each row (parent, child, parent), set both arcs or, if one is refused, neither."""
        a, child, b = store.T
        _direct_pairs(self._graph, self.skeleton.find(a, child), self.skeleton.find(b, child))

    def propagate(self) -> None:
        """Apply Meek's rules until nothing changes."""
        _propagate(self._graph, np.empty(0, np.int64))

    def extend(self, reverse: np.ndarray | None = None) -> None:
        """Direct every edge that is left, lowest variables first.

        An arc leaves the lower variable, unless `reverse` marks that variable's link.
        """
        links = self._loose_links()
        if reverse is not None:
            links = np.where(reverse[links], self._graph.mirror[links], links)
        _propagate(self._graph, links)

    def extend_by_score(self, prefers_reverse: Preference) -> None:
        """Like `extend`, with a score to ask. It is not asked where equal parents make a tie."""
        for link in self._loose_links().tolist():
            if self.mark[link] == LOOSE:
                a, b = int(self._owner[link]), int(self.skeleton.other[link])
                parents = self._parents_of(a), self._parents_of(b)
                is_reversed = parents[0] != parents[1] and prefers_reverse(a, b, *parents)
                _propagate(
                    self._graph, np.array([self._graph.mirror[link] if is_reversed else link])
                )

    def parent_lists(self) -> Adjacency:
        return self.skeleton.where(self.mark == IN)

    def _parents_of(self, v: int) -> set[int]:
        return set(self.skeleton.of(v)[self.mark[self.skeleton.span(v)] == IN].tolist())

    def _loose_links(self) -> np.ndarray:
        return np.flatnonzero((self.mark == LOOSE) & (self._owner < self.skeleton.other))


def equivalence_class(
    skeleton: Adjacency,
    parents: Adjacency,
    constraints: Constraints,
    fixed: np.ndarray | None = None,
) -> Pdag:
    """The graph with this skeleton and the V-structures among these arcs.

    `fixed` marks further arcs whose direction is known, from a score or from an experiment.
    """
    first, second = parents.link_pairs()
    unshielded = skeleton.find(parents.other[first], parents.other[second]) < 0
    known = np.zeros(len(parents.other), bool) if fixed is None else fixed.copy()
    known[first[unshielded]] = known[second[unshielded]] = True
    graph = Pdag(skeleton, constraints)
    graph.direct(skeleton.find(parents.other[known], parents.owner[known]))
    graph.propagate()
    return graph


def compelled_arcs(
    parents: Adjacency, constraints: Constraints, fixed: np.ndarray | None = None
) -> np.ndarray:
    """For each arc of a DAG, whether all equivalent DAGs that obey the knowledge share it."""
    graph = equivalence_class(parents.both_ways(), parents, constraints, fixed)
    return graph.mark[graph.skeleton.find(parents.owner, parents.other)] == IN


@kernel
def _closes_cycle(g: _Graph, link: int) -> bool:
    """Whether a directed path leads from a link's far end back to its owner.

    Searches from both ends, the cheaper side first, since one of them nearly always ends soon.
    """
    g.counts[_SEARCHES] += 1
    stamp = 2 * g.counts[_SEARCHES]  # The downward end leaves this, and the upward one the next.
    head, tail = g.other[link], g.other[g.mirror[link]]
    g.stacks[0, 0], g.stacks[1, 0] = head, tail
    g.reached[head], g.reached[tail] = stamp, stamp + 1
    below = above = 1  # the heights of the stacks
    lead = 0  # how many more links the downward end has looked at
    while below and above:
        down, up = g.stacks[0, below - 1], g.stacks[1, above - 1]
        side = int(lead + g.start[down + 1] - g.start[down] > g.start[up + 1] - g.start[up])
        v, height, onward = (up, above - 1, IN) if side else (down, below - 1, OUT)
        for step in range(g.start[v], g.start[v + 1]):
            u = g.other[step]
            if g.mark[step] == onward and g.reached[u] != stamp + side:
                if g.reached[u] >= stamp:
                    return True
                g.reached[u], g.stacks[side, height] = stamp + side, u
                height += 1
        below, above = (below, height) if side else (height, above)
        lead += (g.start[v + 1] - g.start[v]) * (1 - 2 * side)
    return False


@helper
def _set_arc(g: _Graph, link: int) -> None:
    if g.mark[link] == LOOSE:
        g.mark[link], g.mark[g.mirror[link]] = OUT, IN
        g.arcs[g.counts[_DIRECTED]] = link
        g.counts[_DIRECTED] += 1


@kernel
def _direct_pairs(g: _Graph, firsts: np.ndarray, seconds: np.ndarray) -> None:
    """Each pair of links has one head, so neither's arc can be on a cycle with the other's."""
    for i in range(len(firsts)):
        possible = True
        for j in range(1 + (firsts[i] != seconds[i])):
            link = seconds[i] if j else firsts[i]
            if possible and g.mark[link] != OUT:
                possible = g.mark[link] == LOOSE and not _closes_cycle(g, link)
        if possible:
            _set_arc(g, firsts[i])
            _set_arc(g, seconds[i])


@kernel
def _propagate(g: _Graph, choices: np.ndarray) -> None:
    """Follow up each new arc. Whenever none is left, direct the next of `choices` that is loose."""
    chosen = step = end = arc = 0
    while True:
        if step < end:
            link = _forced(g, arc, step)
            step += link < 0
        elif g.counts[_PROPAGATED] < g.counts[_DIRECTED]:
            arc, link = g.arcs[g.counts[_PROPAGATED]], -1
            g.counts[_PROPAGATED] += 1
            step, end = g.start[g.other[arc]], g.start[g.other[arc] + 1]
        elif chosen < len(choices):
            link = choices[chosen]
            chosen += 1
        else:
            return
        if link >= 0 and g.mark[link] == LOOSE:
            _set_arc(g, g.mirror[link] if _closes_cycle(g, link) else link)


@helper
def _forced(g: _Graph, arc: int, step: int) -> int:
    """A loose link that Meek's rules direct, or -1, given an arc t -> h and a link from h to v."""
    t, h, v = g.other[g.mirror[arc]], g.other[arc], g.other[step]
    if v == t or g.mark[step] == APART:
        return -1
    t_to_v = find_link(g.start, g.other, t, v)
    hv, tv = g.mark[step], _mark(g, t_to_v)
    if tv == APART:  # 1: else there would be a new V-structure at h.
        return step if hv == LOOSE else -1
    if hv == OUT and tv == LOOSE:  # 2: else there would be a cycle.
        return t_to_v
    if hv == LOOSE and tv == IN:
        return g.mirror[step]
    for v_to_w in range(g.start[v], g.start[v + 1] if hv == LOOSE or tv == LOOSE else 0):
        w = g.other[v_to_w]
        if g.mark[v_to_w] != LOOSE or w in (t, h):
            continue
        tw = _mark(g, find_link(g.start, g.other, t, w))
        hw = _mark(g, find_link(g.start, g.other, h, w))
        if hv == LOOSE and tv == LOOSE and hw == IN and tw == APART:  # 3: t -> h <- w
            return g.mirror[step]
        if hv == LOOSE and tw == IN and hw == APART:  # 4: v - w -> t -> h
            return g.mirror[step]
        if tv == LOOSE and hw == OUT and tw == APART:  # 4: v - t -> h -> w
            return v_to_w
    return -1


@helper
def _mark(g: _Graph, link: int) -> int:
    return APART if link < 0 else g.mark[link]
