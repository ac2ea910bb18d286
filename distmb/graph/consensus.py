"""One DAG that agrees with most of several."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.graph.cpdag import Pdag

_HALF = 0.5


class Votes(NamedTuple):
    """The arcs of `voters` DAGs, one after another, and whether each is compelled in its own."""

    voters: int
    tails: np.ndarray
    heads: np.ndarray
    directed: np.ndarray

    def _sum(self, parents: Adjacency, values: np.ndarray | None = None) -> np.ndarray:
        """By arc: values for the votes along it, then against it; or else their count."""
        arcs = parents.find(np.append(self.heads, self.tails), np.append(self.tails, self.heads))
        return np.bincount(arcs + 1, values, len(parents.other) + 1)[1:]

    def mean(self, parents: Adjacency, along: np.ndarray, against: np.ndarray) -> np.ndarray:
        """For each arc, the mean over the votes for its edge of one of two values a vote."""
        return self._sum(parents, np.append(along, against)) / self._sum(parents)

    def support(self, parents: Adjacency) -> np.ndarray:
        """The share of the DAGs that have each arc's edge."""
        return self._sum(parents) / self.voters

    def direction(self, parents: Adjacency) -> np.ndarray:
        """The share of those that direct it this way. An open edge counts half each way."""
        return self.mean(parents, (1 + self.directed) / 2, (1 - self.directed) / 2)


def consensus(votes: Votes, size: int, constraints: Constraints) -> Adjacency:
    """The parents in a DAG with the edges of half the voters, directed as most of them compel."""
    _, tails, heads, directed = votes
    edges = Adjacency.of_pairs(size, heads, tails).both_ways()
    # By link, the votes for the arc from its owner: all of them, and those that are compelled.
    links, mirror = edges.find(tails, heads), edges.find(edges.other, edges.owner)
    along = np.bincount(links, minlength=len(mirror))
    compelled = np.bincount(links[directed], minlength=len(mirror))
    either_way = along + along[mirror]
    kept = either_way >= _HALF * votes.voters
    leans_back = (compelled[mirror] > compelled)[kept]
    compelled, either_way = compelled[kept], either_way[kept]

    graph = Pdag(edges.where(kept), constraints)
    (agreed,) = (compelled > _HALF * either_way).nonzero()
    graph.put(agreed[np.argsort(-compelled[agreed], kind="stable")])
    graph.extend(leans_back)
    return graph.parent_lists()
