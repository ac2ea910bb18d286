"""A learned graph."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from distmb.data.messages import unknown
from distmb.data.table import Column
from distmb.model.blanket import Blanket
from distmb.model.result import Result
from distmb.model.stats import Stats

if TYPE_CHECKING:
    import networkx as nx

    from distmb.model.fitted import Model

EDGE_TYPES = {
    "source": "str",
    "target": "str",
    "directed": "bool",
    "strength": "float64",
    "untested": "bool",
}

# For each variable, the far end of each edge, with the edge's `directed` and `strength`.
Links = dict[str, dict[str, tuple[bool, float]]]


class Network(Result):
    """The structure of a Bayesian network.

    Attributes
    ----------
    columns : tuple of Column
        How each column was read. Those set aside are nodes without edges.
    edges : DataFrame
        `source`, `target`, `directed`, `strength`, `untested` and, after a bootstrap,
        `confidence` and `direction_confidence`. The rows form a DAG; where `directed` is false,
        the row shows one of the equivalent directions.
    stats : Stats
    settings : dict
        The options that the search ran with.
    """

    def __init__(
        self, columns: Sequence[Column], edges: pd.DataFrame, stats: Stats, settings: dict[str, Any]
    ) -> None:
        self.columns = tuple(columns)
        self.edges = edges
        self.stats = stats
        self.settings = settings

    @classmethod
    def from_arcs(cls, columns: Sequence[Column], arcs: Sequence[tuple[str, str]]) -> Network:
        """A network that is given, not learned: its arcs are fixed and have no strength."""
        rows = [(source, target, True, float("nan"), False) for source, target in arcs]
        edges = pd.DataFrame(rows, columns=list(EDGE_TYPES)).astype(EDGE_TYPES)
        return cls(columns, edges, Stats(), {})

    @property
    def nodes(self) -> list[str]:
        return [column.name for column in self.columns]

    @cached_property
    def dag(self) -> nx.DiGraph:
        """Every column as a node, and the rows of `edges` as arcs with their attributes."""
        import networkx as nx

        dag = nx.DiGraph()
        dag.add_nodes_from((column.name, {"kind": column.kind}) for column in self.columns)
        rows = self.edges.to_dict("records")
        dag.add_edges_from((row.pop("source"), row.pop("target"), row) for row in rows)
        return dag

    @cached_property
    def cpdag(self) -> nx.DiGraph:
        """Like `dag`, but an edge whose direction is open appears as both arcs."""
        cpdag = self.dag.copy()
        arcs = self.dag.edges(data=True)
        cpdag.add_edges_from((b, a, data) for a, b, data in arcs if not data["directed"])
        return cpdag

    def blanket(self, name: str) -> Blanket:
        """Read one variable's Markov blanket off the graph.

        A spouse's strength is that of the weaker edge into its best shared child.
        """
        name = str(name)
        into, out_of = self._links
        if name not in into:
            raise unknown("column", name, self.nodes)
        rows: list[tuple[str, str, float, tuple[str, ...]]] = [
            (other, role if directed else "neighbour", strength, ())
            for role, links in (("parent", into[name]), ("child", out_of[name]))
            for other, (directed, strength) in links.items()
        ]
        shared: dict[str, dict[str, float]] = defaultdict(dict)
        for child, (_, own) in out_of[name].items():
            for spouse, (_, strength) in into[child].items():
                if spouse != name and spouse not in into[name] and spouse not in out_of[name]:
                    shared[spouse][child] = min(own, strength)
        rows += [(s, "spouse", max(via.values()), tuple(sorted(via))) for s, via in shared.items()]
        roles = ["parent", "child", "neighbour", "spouse"]
        rows.sort(key=lambda row: (roles.index(row[1]), row[0]))
        table = pd.DataFrame(rows, columns=["variable", "role", "strength", "via"])
        return Blanket(name, table, self.stats)

    @cached_property
    def _links(self) -> tuple[Links, Links]:
        into: Links = {name: {} for name in self.nodes}
        out_of: Links = {name: {} for name in self.nodes}
        fields = (self.edges[f].tolist() for f in ("source", "target", "directed", "strength"))
        for source, target, directed, strength in zip(*fields, strict=True):
            into[target][source] = out_of[source][target] = (directed, strength)
        return into, out_of

    def fit(self, data: Any, **reading: Any) -> Model:
        """Estimate each variable's distribution given its parents.

        Parameters
        ----------
        data : path or table
            Rows in the user's own units, with the network's columns. Blanks are allowed.
        **reading
            `transpose`, `decimal`, `skip_rows` or `encoding`, as for `distmb.learn`.
        """
        from distmb.model.estimate import fit
        from distmb.model.rows import training_values

        return fit(self, training_values(data, self.columns, self.settings.get("missing"), reading))

    def __repr__(self) -> str:
        return f"Network({len(self.columns)} nodes, {len(self.edges)} edges)"
