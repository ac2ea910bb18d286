"""The Markov blanket of a variable in a DAG."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Edge(NamedTuple):
    directed: bool
    strength: float
    lag: int = 0


class Member(NamedTuple):
    """`via` holds a spouse's shared children."""

    role: str
    strength: float
    via: tuple[Any, ...] = ()


Edges = Callable[[Any], Mapping[Any, Edge]]  # from a variable to the far ends of its arcs


def blanket_in_dag(target: Any, parents_of: Edges, children_of: Edges) -> dict[Any, Member]:
    """A spouse's strength is that of the weaker edge into its best shared child.

    With lags, a variable can be both parent and child. The shorter lag then gives its role, and
    on a tie it is a parent.
    """
    members, parents, children = {}, parents_of(target), children_of(target)
    for role, edges in ("parent", parents), ("child", children):
        for other, edge in edges.items():
            if role == "child" and other in parents and parents[other].lag <= edge.lag:
                continue
            members[other] = Member(role if edge.directed else "neighbour", edge.strength)
    shared: dict[Any, dict[Any, float]] = {}
    for child, own in children.items():
        for spouse, theirs in parents_of(child).items():
            if spouse != target and spouse not in members:
                shared.setdefault(spouse, {})[child] = min(own.strength, theirs.strength)
    for spouse, via in shared.items():
        members[spouse] = Member("spouse", max(via.values()), tuple(sorted(via)))
    return members
