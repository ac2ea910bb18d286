"""What to do with either kind of answer: a blanket, or a DAG that holds one."""

from __future__ import annotations

import numpy as np

from distmb.learners.blankets.fan import Fan, Found, as_arrays, as_members
from distmb.learners.run import Arrays, Learned
from distmb.local.blankets.inquiry import Inquiry, Members
from distmb.local.blankets.leftovers import leftovers

Answer = Found | Learned


def members_of(target: int, answer: Answer) -> Members:
    """A gain in score stands in for -ln p."""
    if isinstance(answer, Found):
        return answer.members
    tails, heads = answer.parents.other, answer.parents.owner
    members: Members = {}
    for arc in np.flatnonzero(np.isin(heads, [target, *heads[tails == target]])).tolist():
        other = heads[arc] if tails[arc] == target else tails[arc]
        members.setdefault(int(other), -max(answer.strength[arc], 0.0))
    return members


def top_ups(fan: Fan, targets: list[int], answers: list[Answer]) -> list[Members]:
    """For each target, the columns that its blanket does not screen off."""
    items = [(t, sorted(members_of(t, a))) for t, a in zip(targets, answers, strict=True)]
    return list(map(as_members, fan.each("top-up", _top_up, items, variable=lambda item: item[0])))


def _top_up(ask: Inquiry, item: tuple[int, list[int]]) -> Arrays:
    return as_arrays(leftovers(ask, *item))
