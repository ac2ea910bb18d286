"""The part of a network that a question depends on (Shachter 1998).

A family with nothing known at or below it sums to one. Of the others, only those count that hidden
variables join to the question.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from distmb.jit import helper, kernel
from distmb.parameters.joint import Parameters

# A variable's role in a row. One that is ASKED is a target, or is known to lie in a set or a range.
BLANK, ASKED, OBSERVED, SET_BY_HAND = range(4)


class Structure(NamedTuple):
    """Variables numbered with parents first. A family has the number of its child."""

    sizes: np.ndarray
    first_member: np.ndarray
    members: np.ndarray  # of each family: its parents, then its child
    first_family: np.ndarray
    families: np.ndarray  # that each variable is a member of

    @classmethod
    def of(cls, model: Parameters, names: Sequence[str]) -> Structure:
        """`names` has parents first. Other variables are left out of the families."""
        number = {name: v for v, name in enumerate(names)}
        members = [[number[u] for u in model.scope(name) if u in number] for name in names]
        families: list[list[int]] = [[] for _ in names]
        for family, scope in enumerate(members):
            for v in scope:
                families[v].append(family)
        sizes = np.array([model.sizes[name] for name in names], np.int64)
        return cls(sizes, *_joined(members), *_joined(families))


def _joined(lists: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    starts = np.array([0, *accumulate(map(len, lists))], np.int64)
    return starts, np.array([item for items in lists for item in items], np.int64)


def relevant(
    structure: Structure, roles: np.ndarray, seeds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Masks of the hidden variables and the active families that are joined to the seed families.

    Like `roles`, each has a row for each row and a column for each variable.
    """
    hidden, active = np.zeros(roles.shape, np.bool_), np.zeros(roles.shape, np.bool_)
    _mark_rows(structure, roles, seeds, np.empty((2, roles.shape[1]), np.int64), hidden, active)
    return hidden, active


@kernel
def _mark_rows(
    s: Structure,
    roles: np.ndarray,
    seeds: np.ndarray,
    scratch: np.ndarray,
    hidden: np.ndarray,
    active: np.ndarray,
) -> None:
    informative, stack = scratch[0], scratch[1]
    for row in range(len(roles)):
        _mark_informative(s, roles[row], informative)
        waiting = 0
        for family in seeds:
            if informative[family] and not active[row, family]:
                active[row, family], stack[waiting] = True, family
                waiting += 1
        while waiting:
            waiting -= 1
            family = stack[waiting]
            for v in s.members[s.first_member[family] : s.first_member[family + 1]]:
                has_one_level = s.sizes[v] == 1 and roles[row, v] == BLANK
                if roles[row, v] >= OBSERVED or has_one_level or hidden[row, v]:
                    continue
                hidden[row, v] = True
                for other in s.families[s.first_family[v] : s.first_family[v + 1]]:
                    if informative[other] and not active[row, other]:
                        active[row, other], stack[waiting] = True, other
                        waiting += 1


@helper
def _mark_informative(s: Structure, roles: np.ndarray, informative: np.ndarray) -> None:
    for v in range(len(roles)):
        informative[v] = roles[v] == ASKED or roles[v] == OBSERVED
    for v in range(len(roles) - 1, -1, -1):
        if informative[v]:
            for parent in s.members[s.first_member[v] : s.first_member[v + 1] - 1]:
                if roles[parent] == BLANK:
                    informative[parent] = True
