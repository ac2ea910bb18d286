"""From a learner's arcs, by variable number, to the user's table of edges."""

from __future__ import annotations

from collections.abc import Collection

import numpy as np
import pandas as pd

from distmb.data.knowledge import Knowledge
from distmb.data.rows.cases import HIDDEN
from distmb.front.problem import Problem
from distmb.learners.learned import Learned

Edges = dict[str, np.ndarray]  # the table's columns; a DataFrame can cost more than a search


def named_edges(problem: Problem, learned: Learned) -> Edges:
    """Those from hidden contexts are left out."""
    tails, heads = learned.parents.other, learned.parents.owner
    edges = {"source": problem.names[tails], "target": problem.names[heads]}
    edges |= {k: v for k, v in learned._asdict().items() if isinstance(v, np.ndarray)}
    if problem.design.lags:
        edges["lag"] = problem.lags[tails]
    # A variable's own past may be required only so that knowledge does not bar it.
    idle = (edges["source"] == edges["target"]) & (edges["strength"] <= 0)
    return _where(edges, (problem.lags[tails] != HIDDEN) & ~idle)


def beyond(edges: Edges, within: Collection[str]) -> Edges:
    """The edges with an end that is not among these columns."""
    ends = zip(edges["source"], edges["target"], strict=True)
    return _where(edges, np.array([a not in within or b not in within for a, b in ends], bool))


def joined(first: Edges, second: Edges) -> Edges:
    return {name: np.append(values, second[name]) for name, values in first.items()}


def edge_table(problem: Problem, edges: Edges, knowledge: Knowledge) -> pd.DataFrame:
    if knowledge.max_parents is not None:
        edges = _strongest_parents(edges, knowledge)
    if problem.copies:
        edges = joined(edges, _edges_of_copies(problem, edges))
    keys = edges["target"].astype(str), edges["source"].astype(str)
    edges = _where(edges, np.lexsort((edges["lag"], *keys) if "lag" in edges else keys))
    ends = {name: pd.array(edges[name], dtype="str") for name in ("source", "target")}
    return pd.DataFrame(edges | ends)


def _where(edges: Edges, chosen: np.ndarray) -> Edges:
    return {name: values[chosen] for name, values in edges.items()}


def _strongest_parents(edges: Edges, knowledge: Knowledge) -> Edges:
    """Tests and votes decide edge by edge, so they can leave more parents than are allowed."""
    required, ends = set(knowledge.required), zip(edges["source"], edges["target"], strict=True)
    priority = np.where([arc in required for arc in ends], np.inf, np.nan_to_num(edges["strength"]))
    place = pd.Series(priority).groupby(edges["target"]).rank(method="first", ascending=False)
    return _where(edges, (place <= knowledge.max_parents).to_numpy())


def _edges_of_copies(problem: Problem, edges: Edges) -> Edges:
    """A copy hangs from its original: the other way would make a new V-structure."""
    has_parent = set(edges["target"][edges["directed"]])
    directed = np.array([original in has_parent for original in problem.copies.values()])
    alike = {
        "strength": np.inf,
        "untested": False,
        "effect": np.nan,
        "rows": problem.rows,
        "confidence": 1.0,
        "lag": 0,
    }
    return {
        "source": np.array(list(problem.copies.values()), object),
        "target": np.array(list(problem.copies), object),
        "directed": directed,
        "direction_confidence": (1 + directed) / 2,
        **{name: np.full(len(directed), value) for name, value in alike.items()},
    }
