"""Hill climbing over DAGs, with moves of the caller's choice."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np

from distmb.data.constraints import Constraints
from distmb.graph.dag import Arc, Dag

Move = dict[int, frozenset[int]]  # the new parents of each variable that changes
Gains = Callable[[int, np.ndarray, list[int]], np.ndarray]  # child, further parents, parents

NONE: frozenset[int] = frozenset()
_WORTHWHILE = 1e-6


class Climber(Dag):
    """A DAG that keeps the required arcs, and may take further parents from `candidates`."""

    def __init__(
        self,
        size: int,
        required: Iterable[Arc],
        candidates: np.ndarray,
        gains: Gains,
        knowledge: Constraints,
    ) -> None:
        self._required = set(required)
        super().__init__(size, self._required)
        self._candidates, self._gains, self._knowledge = candidates, gains, knowledge
        self._made: set[frozenset[tuple[int, frozenset[int]]]] = set()
        self._known: dict[tuple[int, int, frozenset[int]], float] = {}
        self.helpful = cache(self._helpful)

    def family(self, v: int) -> frozenset[int]:
        return frozenset(self.parents[v])

    def gain(self, child: int, x: int, parents: frozenset[int]) -> float:
        key = child, x, parents
        if key not in self._known:
            self._known[key] = self._gains(child, np.array([x]), sorted(parents)).item()
        return self._known[key]

    def score(self, variables: Iterable[int]) -> float:
        """What these variables gain by their parents."""
        return -sum(self._change(v, NONE) for v in variables)

    def _helpful(self, child: int, parents: frozenset[int]) -> dict[int, float]:
        """The further parents that would raise a child's score, the best first."""
        free = np.ones(self.size, bool)
        free[[child, *parents]] = False
        others = self._candidates[free[self._candidates]]
        gains = self._gains(child, others, sorted(parents))
        (best,) = (gains > _WORTHWHILE).nonzero()
        best = best[(-gains[best]).argsort(kind="stable")]
        return dict(zip(others[best].tolist(), gains[best].tolist(), strict=True))

    def best_addition(
        self, child: int, parents: frozenset[int], along: Move, accept: Callable[[int], bool]
    ) -> Iterator[Move]:
        """The best legal move, if any, that gives a child these parents and one more."""
        for x, gain in self.helpful(child, parents).items():
            if accept(x) and self._is_legal(move := {**along, child: parents | {x}}):
                self._known[child, x, parents] = gain
                yield move
                return

    def any_move(self, v: int) -> Iterator[Move]:
        """Add, delete or reverse an arc into v."""
        parents = self.family(v)
        yield from self.best_addition(v, parents, {}, lambda x: True)
        for x in sorted(parents):
            yield {v: parents - {x}}
            yield {v: parents - {x}, x: self.family(x) | {v}}

    def climb(self, variables: Iterable[int], moves: Callable[[int], Iterator[Move]]) -> None:
        """Make the move that gains most, until none gains. `moves(v)` are those that v offers.

        A variable's offer is weighed again only when it is changed or comes first in line.
        """
        active, made = set(variables), -1
        while made < len(self._made):
            made, line = len(self._made), [(-np.inf, v) for v in sorted(active)]
            while line:
                _, v = heapq.heappop(line)
                gain, move = self._best(moves(v))
                if move and line and -gain > line[0][0]:
                    heapq.heappush(line, (-gain, v))
                elif move:
                    self._swap(move)
                    self._made.add(frozenset(move.items()))
                    active.update(move)
                    for changed in {v, *move}:
                        heapq.heappush(line, (-np.inf, changed))

    def _best(self, moves: Iterable[Move]) -> tuple[float, Move]:
        best: tuple[float, Move] = _WORTHWHILE, {}
        for move in moves:
            gain = sum(self._change(v, parents) for v, parents in move.items())
            if gain > best[0] and self._is_legal(move):
                best = gain, move
        return best

    def _change(self, v: int, new: frozenset[int]) -> float:
        parents, total = self.family(v), 0.0
        for x in sorted(parents - new):
            parents -= {x}
            total -= self.gain(v, x, parents)
        for x in sorted(new - parents):
            total += self.gain(v, x, parents)
            parents |= {x}
        return total

    def _is_legal(self, move: Move) -> bool:
        # With blanks, gains rest on different rows and could lead in a circle: no move recurs.
        if frozenset(move.items()) in self._made:
            return False
        added = [(x, v) for v, new in move.items() for x in new - self.parents[v]]
        if self._knowledge:
            removed = ((x, v) for v, new in move.items() for x in self.parents[v] - new)
            allowed = all(self._knowledge.allows(x, v) for x, v in added)
            if not allowed or not self._required.isdisjoint(removed):
                return False
        # A path out of a variable does not depend on that variable's own parents.
        undo = self._swap(move if len(move) > 1 else {})
        acyclic = not any(self.leads(v, x) for x, v in added)
        self._swap(undo)
        return acyclic

    def _swap(self, move: Move) -> Move:
        undo = {v: self.family(v) for v in move}
        for v, new in move.items():
            for x in undo[v] - new:
                self.remove(x, v)
            for x in new - undo[v]:
                self.add(x, v)
        return undo
