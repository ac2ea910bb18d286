"""What a blanket algorithm gives: one target's members, by variable number."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from distmb.graph.blanket import Edge, blanket_in_dag
from distmb.learners.learned import Arcs
from distmb.local.questions import Members
from distmb.stats.statistics import indices


class Arc(NamedTuple):
    tail: int
    head: int
    directed: bool
    strength: float
    untested: bool


@dataclass
class Found:
    """One target's blanket. A variable without a role is just a member.

    In `members`, minus a gain in score may stand in for a log p-value. `via` holds the shared
    children of each spouse. A blanket that was read off a graph has the `arcs` into the target and
    into its children.
    """

    members: Members
    roles: dict[int, str] = field(default_factory=dict)
    via: dict[int, list[int]] = field(default_factory=dict)
    finished: bool = True
    arcs: list[Arc] | None = None


class MemberArrays(NamedTuple):
    """Members as a task returns them."""

    variables: np.ndarray
    log_p: np.ndarray

    @classmethod
    def of(cls, members: Members) -> MemberArrays:
        return cls(indices(list(members)), np.array(list(members.values()), float))

    def members(self) -> Members:
        return dict(zip(self.variables.tolist(), self.log_p.tolist(), strict=True))


def read_blankets(arcs: Arcs, targets: Sequence[int], finished: bool = True) -> list[Found]:
    """The targets' blankets in a DAG."""
    into: dict[int, dict[int, Edge]] = {}
    out_of: dict[int, dict[int, Edge]] = {}
    arcs_into: dict[int, list[Arc]] = {}
    fields = (arcs.tails, arcs.heads, arcs.directed, arcs.strength, arcs.untested)
    for arc in map(Arc, *(f.tolist() for f in fields)):
        edge = Edge(arc.directed, arc.strength)
        into.setdefault(arc.head, {})[arc.tail] = out_of.setdefault(arc.tail, {})[arc.head] = edge
        arcs_into.setdefault(arc.head, []).append(arc)
    blankets = []
    for target in targets:
        members = blanket_in_dag(target, lambda v: into.get(v, {}), lambda v: out_of.get(v, {}))
        heads = [target, *out_of.get(target, {})]
        own = [arc for head in heads for arc in arcs_into.get(head, ())]
        found = Found({}, finished=finished, arcs=own)
        for v, member in members.items():
            found.members[v], found.roles[v] = -member.strength, member.role
            found.via[v] = list(member.via)
        blankets.append(found)
    return blankets
