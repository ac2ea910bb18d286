"""Stand-ins for the built-in tests: the d-separation oracle, and a user's own function."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from distmb.stats.routines import UNRELIABLE, Routine
from distmb.stats.statistics import Statistics
from distmb.stats.work import Work

if TYPE_CHECKING:
    import networkx as nx
    import pandas as pd

UserTest = Callable[["pd.DataFrame", str, str, list[str]], float]

_LOG_TINY = math.log(5e-324)


class PythonTest(Statistics):
    """Tests answered by Python code. Searches then run uncompiled."""

    def log_p(self, x: str, y: str, given: list[str]) -> float:
        raise NotImplementedError

    def _answer(self, state: None, x: int, y: int, given: np.ndarray) -> tuple[float, int, int]:
        names = self.names
        value = self.log_p(names[x], names[y], [names[v] for v in given])
        # With two degrees of freedom, the chi-square tail at -2 ln p is p itself.
        return (0.0, UNRELIABLE, 0) if math.isnan(value) else (-2 * value, 2, self.rows)

    @property
    def test(self) -> Routine:
        return Routine(self._answer, None, self.workspace.scratch(Work.none).counts)

    def run(self, search: Callable[..., Any], *args: Any) -> Any:
        return super().run(getattr(search, "py_func", search), *args)


class Oracle(PythonTest):
    """Stands in for a table, and answers each test by d-separation in a known graph.

    Parameters
    ----------
    dag : networkx.DiGraph
        The true network. Its nodes are named by `str`.

    Examples
    --------
    >>> import distmb, networkx
    >>> oracle = distmb.Oracle(networkx.DiGraph([("rain", "wet"), ("sprinkler", "wet")]))
    >>> distmb.learn(oracle, algorithm="ibn-mb").blanket("rain").spouses
    ['sprinkler']
    """

    exact = True

    def __init__(self, dag: nx.DiGraph) -> None:
        import networkx as nx

        if not isinstance(dag, nx.DiGraph) or not nx.is_directed_acyclic_graph(dag):
            raise ValueError("an Oracle needs a networkx.DiGraph without cycles")
        super().__init__()
        self.parents = {str(v): [str(u) for u in dag.pred[v]] for v in dag}
        self.children = {str(v): [str(u) for u in dag.succ[v]] for v in dag}
        self.names = sorted(self.parents)
        if len(self.names) < len(dag):
            raise ValueError("two nodes of the Oracle's graph have the same name as text")

    def content(self) -> tuple[Any, ...]:
        return ([sorted(self.parents[name]) for name in self.names],)

    def log_p(self, x: str, y: str, given: list[str]) -> float:
        return _LOG_TINY if self._connected(x, y, set(given)) else 0.0

    def _connected(self, x: str, y: str, given: set[str]) -> bool:
        """Shachter's Bayes ball; a state is a node and whether the ball came from its child."""
        todo = [(x, True)]
        seen = set(todo)
        while todo:
            v, from_child = todo.pop()
            if v == y:
                return True
            # A free node passes the ball down: a chain or a fork.
            steps = set() if v in given else {(child, False) for child in self.children[v]}
            goes_on_up = from_child and v not in given
            bounces_off_a_collider = not from_child and v in given
            if goes_on_up or bounces_off_a_collider:
                steps.update((parent, True) for parent in self.parents[v])
            todo += steps - seen
            seen |= steps
        return False


class UserStatistics(PythonTest):
    """A function `test(frame, x, y, given)` that returns a p-value, or NaN if it cannot tell."""

    def __init__(self, test: UserTest, frame: pd.DataFrame, names: Sequence[str]) -> None:
        super().__init__()
        self.function, self.frame, self.names, self.rows = test, frame, list(names), len(frame)

    def content(self) -> tuple[Any, ...]:
        raise ValueError("a checkpoint cannot tell whether your own test has changed; use none")

    def log_p(self, x: str, y: str, given: list[str]) -> float:
        p = float(self.function(self.frame, x, y, given))
        if p < 0 or p > 1:
            raise ValueError(f"the test of {x!r} and {y!r} returned {p}, which is no p-value")
        return math.log(p) if p else _LOG_TINY
