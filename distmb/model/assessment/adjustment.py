"""What to adjust for, read from a graph whose directions may be partly open."""

from __future__ import annotations

from collections.abc import Iterator
from copy import deepcopy
from typing import NamedTuple

import networkx as nx
import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.cpdag import IN, LOOSE, Pdag

Arc = tuple[str, str]

MOST_READINGS = 64


class Reading(NamedTuple):
    """One way to direct the open edges that decide the answer."""

    arcs: list[Arc]  # those edges, as it directs them
    adjusted_for: list[str]
    only_for_precision: list[str]  # those of them that confound nothing
    causes_of_cause: list[str]  # the cause's other parents
    on_paths: list[str]  # from the cause to the outcome, which is among them
    is_reversed: bool  # the outcome is a parent of the cause, so there is no effect


def readings(dag: nx.DiGraph, cause: str, outcome: str) -> list[Reading]:
    """The fewest that cover all directions (Guo and Perković 2021); the graph's own comes first.

    Each arc has the attribute `directed`.
    """
    either_way = nx.DiGraph(dag.edges)
    either_way.add_nodes_from([cause, outcome])
    either_way.add_edges_from((b, a) for a, b, fixed in dag.edges(data="directed") if not fixed)
    above = {cause, outcome}.union(*(nx.ancestors(either_way, end) for end in (cause, outcome)))
    names = sorted(above)
    number = {name: v for v, name in enumerate(names)}
    edges = sorted(dag.subgraph(names).edges(data="directed"))
    tails, heads = (
        np.array([(number[a], number[b]) for a, b, _ in edges], np.int64).reshape(-1, 2).T
    )
    skeleton = Adjacency.of_pairs(len(names), np.append(tails, heads), np.append(heads, tails))
    shown, start = skeleton.find(tails, heads), Pdag(skeleton, Constraints.none(len(names)))
    start.start_from(shown[[fixed for *_, fixed in edges]])

    found: dict[tuple[str, ...] | None, Reading] = {}
    for count, (graph, chosen) in enumerate(_split(start, number[cause], number[outcome], shown)):
        if count == MOST_READINGS:
            raise ValueError(
                f"the open edges at {cause!r} can be directed in more than {MOST_READINGS} ways; "
                "fix some with knowledge= (--knowledge) and learn again"
            )
        graph.extend(reverse=~np.isin(np.arange(len(skeleton.other)), shown))
        parents = graph.parent_lists()
        whole = nx.DiGraph(
            (names[a], names[b]) for a, b in zip(parents.other, parents.owner, strict=True)
        )
        whole.add_nodes_from(names)
        reading = _read(whole, cause, outcome, [(names[a], names[b]) for a, b in chosen])
        found.setdefault(None if reading.is_reversed else tuple(reading.adjusted_for), reading)
    return sorted(found.values(), key=lambda reading: reading.is_reversed)


def _split(
    graph: Pdag, cause: int, outcome: int, shown: np.ndarray
) -> Iterator[tuple[Pdag, list[tuple[int, int]]]]:
    """Direct, each way in turn, the open edges by which a path may leave for the outcome."""
    skeleton = graph.skeleton

    def marked(v: int, *marks: int) -> set[int]:
        return set(skeleton.of(v)[np.isin(graph.mark[skeleton.span(v)], marks)].tolist())

    leading, waiting = {outcome}, [outcome]
    for v in waiting:  # grows, nearest the outcome first
        waiting += sorted(marked(v, IN, LOOSE) - leading - {cause})
        leading.update(waiting)
    loose = marked(cause, LOOSE)
    other = next((v for v in waiting if v in loose), None)
    if other is None:
        yield graph, []
        return
    ends = np.array([cause, other])
    ways = zip(skeleton.find(ends, ends[::-1]), [(cause, other), (other, cause)], strict=True)
    for link, (a, b) in sorted(ways, key=lambda way: way[0] not in shown):
        branch = deepcopy(graph)
        branch.direct(np.array([link]))
        if branch.mark[link] != LOOSE:  # Else it would close a cycle.
            branch.propagate()
            for leaf, chosen in _split(branch, cause, outcome, shown):
                yield leaf, [(a, b), *chosen]


def _read(dag: nx.DiGraph, cause: str, outcome: str, arcs: list[Arc]) -> Reading:
    """The most efficient set: the other parents of all that is on a path from cause to outcome.

    That is due to Henckel, Perković and Maathuis (2022). An edge from cause to outcome is allowed
    for, since a search may have missed it. Where that would close a cycle, the cause's parents do.
    """
    parents, above = set(dag.pred[cause]), nx.ancestors(dag, cause)
    if outcome in above:
        is_reversed = outcome in parents
        return Reading(arcs, [] if is_reversed else sorted(parents), [], [], [outcome], is_reversed)
    below = nx.descendants(dag, cause)
    on_paths = below & nx.ancestors(dag, outcome) | {outcome}
    adjusted = {u for v in on_paths for u in dag.pred[v]} - below - {cause}
    spare = [v for v in adjusted if nx.is_d_separator(dag, cause, v, adjusted - {v})]
    return Reading(
        arcs, sorted(adjusted), sorted(spare), sorted(parents - adjusted), sorted(on_paths), False
    )
