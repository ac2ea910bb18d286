"""Columns that others determine: copies are left out, and totals hang from their parts."""

from __future__ import annotations

from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

import numpy as np

from distmb.data.constraints import Constraints
from distmb.data.copies import find_copies
from distmb.data.messages import listing
from distmb.data.relations import Relation, find_relations
from distmb.data.table import Table

_MOST_PARTS = 40  # A search holds no more parents.


@dataclass(frozen=True)
class Reduced:
    """`copies` maps each column left out as a copy to the one that is searched in its place."""

    table: Table
    constraints: Constraints
    copies: dict[str, str]
    remarks: list[str]


def reduce(table: Table, constraints: Constraints) -> Reduced:
    remarks = []
    if copies := _foldable_copies(table, constraints):
        pairs = listing([f"{copy} = {original}" for copy, original in copies.items()], 20)
        remarks.append(f"copies carry no news, so each is joined to its original alone: {pairs}")
        searched = [v for v, name in enumerate(table.names) if name not in copies]
        table, constraints = table.select(searched), constraints.select(searched)
    if relations := find_relations(table):
        names = tuple(tuple(table.names[v] for v in members) for members, _ in relations)
        table, equations = replace(table, relations=names), []
        for relation in relations:
            constraints, total = _join_total(table, constraints, relation)
            parts = ", ".join(table.names[v] for v in relation.members if v != total)
            equations.append(f"{table.names[total]} by {parts}")
        remarks.append(f"some columns are fixed exactly by others: {listing(equations, 10)}")
    return Reduced(table, constraints, copies, remarks)


def _foldable_copies(table: Table, constraints: Constraints) -> dict[str, str]:
    """Each would explain the other's edges away. Those that knowledge tells apart both stay."""
    in_arcs = set(np.append(constraints.required, constraints.forbidden).tolist())
    names, copies = table.names, {}
    for group in find_copies(table):
        originals: dict[tuple[int, bool], int] = {}
        for v in group:
            # A copy hangs from its original, so knowledge must allow that arc.
            standing = constraints.tiers[v], constraints.may_be_parent[v]
            original = v if v in in_arcs else originals.setdefault(standing, v)
            if original != v and constraints.allows(original, v) and constraints.max_parents:
                copies[names[v]] = names[original]
    return copies


def _join_total(
    table: Table, constraints: Constraints, relation: Relation
) -> tuple[Constraints, int]:
    """Require the arcs from the parts to the total, which no score could find.

    One-hot columns have no total.
    """
    members, most = relation.members, min(_MOST_PARTS, constraints.max_parents)
    if (table.levels[members] != 2).any() and len(members) - 1 <= most:
        for total in relation.totals:
            parts = members[members != total]
            arcs = np.column_stack([parts, np.full(len(parts), total)])
            required = np.unique(np.vstack([constraints.required, arcs]), axis=0)
            is_free = np.count_nonzero(required[:, 1] == total) == len(parts)
            if is_free and constraints.allows(parts, total).all() and _is_acyclic(required):
                return replace(constraints, required=required), total
    return constraints, relation.totals[0]


def _is_acyclic(arcs: np.ndarray) -> bool:
    graph: TopologicalSorter[int] = TopologicalSorter()
    for parent, child in arcs.tolist():
        graph.add(child, parent)
    try:
        graph.prepare()
    except CycleError:
        return False
    return True
