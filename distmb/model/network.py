"""A learned graph, and the same graph with parameters."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from distmb.data.grid import is_blank
from distmb.data.messages import listing, unknown, warn
from distmb.data.table import Column
from distmb.data.types.known import BLANK, UNSEEN, level_index
from distmb.graph.blanket import Edge, blanket_in_dag
from distmb.model.answer import Answer
from distmb.model.blanket import Blanket, EdgeRow, member_tables
from distmb.model.conditions import read_conditions
from distmb.model.inference.posterior import (
    log_likelihood,
    most_probable,
    posterior,
    posterior_mean,
)
from distmb.model.names import Labels, renamed_cells
from distmb.model.questions import DRAWS, Questions
from distmb.model.result import Result
from distmb.model.rows import Rows, read_training
from distmb.model.series import last_rows, last_seen, pasts_of, sample_series
from distmb.model.stats import Stats
from distmb.model.surprise import surprises
from distmb.parameters.families import Family
from distmb.parameters.joint import Parameters, parents_first

if TYPE_CHECKING:
    import networkx as nx

    from distmb.model.assessment.check import Report
    from distmb.model.assessment.effect import Effect
    from distmb.model.assessment.sample import Sample

EDGE_TYPES = {
    "source": "str",
    "target": "str",
    "directed": "bool",
    "strength": "float64",
    "untested": "bool",
}

# For each variable, the far end of each edge.
Links = dict[str, dict[str, Edge]]


class Network(Result):
    """The structure of a Bayesian network.

    Attributes
    ----------
    columns : tuple of Column
        How each column was read. Those set aside are nodes without edges.
    edges : DataFrame
        `source`, `target`, `directed`, `strength`, `untested`, `effect`, `rows` and, after a
        bootstrap, `confidence` and `direction_confidence`. The rows form a DAG; where `directed`
        is false, the row shows one of the possible directions. With lags there is a column `lag`,
        and only the rows of lag 0 form a DAG.
    stats : Stats
    settings : dict
        The options that the search ran with.
    """

    def __init__(
        self, columns: Sequence[Column], edges: pd.DataFrame, stats: Stats, settings: dict[str, Any]
    ) -> None:
        self.columns = tuple(columns)
        self._labels = Labels.of(self.columns)
        self.edges = self._labels.in_cells(edges)
        self.stats = stats
        self.settings = settings

    @classmethod
    def from_arcs(cls, columns: Sequence[Column], arcs: Sequence[tuple[str, str]]) -> Network:
        """A network that is given, not learned: its arcs are fixed and have no strength."""
        rows = [(source, target, True, float("nan"), False) for source, target in arcs]
        edges = pd.DataFrame(rows, columns=list(EDGE_TYPES)).astype(EDGE_TYPES)
        return Network(columns, edges, Stats(), {})

    @classmethod
    def from_edges(
        cls, edges: Any, data: Any, *, score: str = "flexible", **options: Any
    ) -> Network:
        """A graph of your own, to check, to fit, or to read an effect from.

        Parameters
        ----------
        edges : pairs (parent, child), a networkx DiGraph, or a table like `Network.edges`
        data : path or table
            Its columns are the nodes, also those that no edge names.
        score, **options
            As for `distmb.learn`: how to read the table, and how its rows were collected.
        """
        from distmb.data.encode import encode
        from distmb.model.drawn import read_arcs

        if score not in ("flexible", "linear"):
            raise unknown("score", score, ("flexible", "linear"))
        if options.get("lags"):
            raise ValueError("a graph of your own cannot have lags; add columns of earlier values")
        dataset = encode(data, **options)
        arcs = read_arcs(edges, dataset.columns)
        table = cls.from_arcs(dataset.columns, list(arcs)).edges
        table["directed"] = np.array(list(arcs.values()), bool)
        settings = {"score": score, **dataset.design.settings(), "missing": options.get("missing")}
        return Network(dataset.columns, table, Stats(rows=dataset.table.rows), settings)

    @property
    def nodes(self) -> list[Any]:
        return [self._labels.own(column.name) for column in self.columns]

    @property
    def _edges(self) -> pd.DataFrame:
        return renamed_cells(self.edges, str) if self._labels else self.edges

    def spelled(self) -> Self:
        """The same with every name as text."""
        if not self._labels:
            return self
        plain = copy(self)
        vars(plain).pop("dag", None)
        vars(plain).pop("cpdag", None)
        plain.edges, plain._labels = self._edges, Labels()
        return plain

    @cached_property
    def dag(self) -> nx.DiGraph:
        """Every column as a node, and the rows of `edges` that have no lag as arcs."""
        import networkx as nx

        dag = nx.DiGraph()
        dag.add_nodes_from((self._labels.own(c.name), {"kind": c.kind}) for c in self.columns)
        rows = [row for row in self.edges.to_dict("records") if not row.get("lag")]
        dag.add_edges_from((row.pop("source"), row.pop("target"), row) for row in rows)
        return dag

    @cached_property
    def cpdag(self) -> nx.DiGraph:
        """Like `dag`, but an edge whose direction is open appears as both arcs."""
        cpdag = self.dag.copy()
        arcs = self.dag.edges(data=True)
        cpdag.add_edges_from((b, a, data) for a, b, data in arcs if not data["directed"])
        return cpdag

    def adjacency(self) -> pd.DataFrame:
        """A square table with 1 where the row is a parent of the column; an open edge has both."""
        nodes = pd.Index(self.nodes, tupleize_cols=False)
        sources, targets = (
            pd.Index(self.spelled().nodes).get_indexer(self._edges[end])
            for end in ("source", "target")
        )
        is_open = ~self.edges["directed"].to_numpy(bool)
        matrix = np.zeros((len(nodes), len(nodes)), np.int8)
        matrix[sources, targets] = matrix[targets[is_open], sources[is_open]] = 1
        return pd.DataFrame(matrix, nodes.rename("source"), nodes.rename("target"), copy=False)

    def blanket(self, name: str) -> Blanket:
        """Read one variable's Markov blanket off the graph.

        A spouse's strength is that of the weaker edge into its best shared child. With lags,
        the members are the other columns that are in the blanket at any time, each with the role
        and strength of its shortest lag.
        """
        name = str(name)
        into, out_of = self._links
        if name not in into:
            raise unknown("column", name, self.nodes)
        (table,) = member_tables([blanket_in_dag(name, into.__getitem__, out_of.__getitem__)])
        rows = [row for head in (name, *out_of[name]) for row in self._rows_into[head]]
        return Blanket(
            name, table, self.stats, rows, self.settings.get("required", ()), self.columns
        ).labelled(self._labels)

    @cached_property
    def _rows_into(self) -> dict[str, list[EdgeRow]]:
        rows: dict[str, list[EdgeRow]] = {column.name: [] for column in self.columns}
        for row in self._edges.to_dict("records"):
            rows[row["target"]].append(row)
        return rows

    @cached_property
    def _links(self) -> tuple[Links, Links]:
        into: Links = {name: {} for name in self._rows_into}
        out_of: Links = {name: {} for name in self._rows_into}
        for target, rows in self._rows_into.items():
            for row in rows:
                source, edge = (
                    row["source"],
                    Edge(row["directed"], row["strength"], row.get("lag", 0)),
                )
                if source != target and edge.lag <= into[target].get(source, edge).lag:
                    into[target][source] = out_of[source][target] = edge
        return into, out_of

    def fit(self, data: Any, **options: Any) -> Model:
        """Estimate each variable's distribution given its parents.

        Parameters
        ----------
        data : path or table
            Rows in the user's own units, with the network's columns. Blanks are allowed.
        **options
            `counts`, `weights`, `groups`, `time` and `interventions` name columns as for
            `distmb.learn`; by default, those that the network was learned with, if the rows have
            them. Also `transpose`, `decimal`, `skip_rows`, `header` or `encoding`.
            `missing` adds to the markers that the network was learned with.
        """
        from distmb.model.fitting import fit_families  # It loads the compiler.

        if options.get("lags") not in (None, self.settings.get("lags", 0)):
            raise ValueError("lags= changes the graph, so give it to learn and not to fit")
        training = read_training(data, self.columns, self.settings, options)
        return Model(self, fit_families(self.columns, self._edges, self.settings, training))

    def effect(
        self,
        data: Any,
        cause: str,
        outcome: str,
        values: Any = None,
        *,
        level: Any = None,
        **options: Any,
    ) -> Effect:
        """The change in the outcome's mean, were the cause set to one value in place of another.

        The graph says what to adjust for, and the data give the estimate and its 95% interval. This
        assumes that the arcs are causes, and that there is no hidden common cause.

        Parameters
        ----------
        data : path or table
        cause, outcome : str
        values : pair, optional
            From and to. By default, the cause's first and last level, or its quartiles.
        level : optional
            The outcome's level whose probability is meant. By default, the last one, unless the
            levels are numbers, which have a mean.
        **options
            `weights`, `counts`, `groups` and the others of `fit`. By default, the columns that the
            network was learned with.
        """
        from distmb.model.assessment.effect import effect

        read = partial(self._sample, data, options)
        columns, is_learned = {c.name: c for c in self.columns}, "algorithm" in self.settings
        dag, labels = self.spelled().dag, self._labels
        found = effect(dag, columns, read, str(cause), str(outcome), values, level, is_learned)
        adjusted_for = list(map(labels.own, found.adjusted_for))
        alternatives = labels.in_cells(found.alternatives)
        return replace(
            found,
            cause=cause,
            outcome=outcome,
            adjusted_for=adjusted_for,
            alternatives=alternatives,
        )

    def check(self, data: Any, *, alpha: float = 0.05, **options: Any) -> Report:
        """Hold the graph against the data: which edges may be missing, and which lack support?

        `alpha` is the chance that a true graph fails any test at all. The other options are as for
        `effect`. Time grows with the square of the columns.
        """
        from distmb.model.assessment.check import check

        if not isinstance(alpha, float) or not 0 < alpha < 1:
            raise ValueError(f"alpha must be a number between 0 and 1, not {alpha!r}")
        names = [column.name for column in self.columns if column.kind != "ignored"]
        report = check(self.spelled().dag, self._sample(data, options, names), alpha)
        tables = "missing", "unsupported", "variables"
        return replace(
            report, **{key: self._labels.in_cells(getattr(report, key)) for key in tables}
        )

    def _sample(self, data: Any, options: dict[str, Any], names: Sequence[str]) -> Sample:
        from distmb.model.assessment.sample import Sample

        lags = self.settings.get("lags") or int(self.edges.get("lag", pd.Series([0])).any())
        return Sample.read(data, self.columns, names, self.settings | {"lags": lags}, options)

    def __repr__(self) -> str:
        return f"Network({len(self.columns)} nodes, {len(self.edges)} edges)"


class Model(Network):
    """A network with each variable's distribution given its parents.

    It comes from `Network.fit` or `distmb.load`, and offers all that a `Network` does. Its methods
    take rows as a path or a table, with `transpose`, `decimal`, `skip_rows` and `encoding` as for
    `distmb.learn`. A blank cell is summed out; an unseen level or a lacking column counts as
    blank, with a warning. A column that misspells a lacking one is refused.

    Attributes
    ----------
    families : dict
        The distribution of each column that was not set aside, parents before children.
    """

    def __init__(self, network: Network, families: Mapping[str, Family]) -> None:
        super().__init__(network.columns, network._edges, network.stats, network.settings)
        order = parents_first({name: family.parents for name, family in families.items()})
        self.families = {name: families[name] for name in order}
        self._pasts = pasts_of(self.columns, self._edges)
        self._columns = {column.name: column for column in self.columns}
        self._columns |= {name: past.column for name, past in self._pasts.items()}
        sizes = {name: len(self._columns[name].levels) for name in order}
        self.parameters = Parameters(self.families, sizes)
        self._constants = self.settings.get("constant_within_groups", ())
        self._questions = Questions(self._columns, self.parameters)

    @classmethod
    def from_families(cls, columns: Iterable[Column], families: Mapping[str, Family]) -> Model:
        """A model that is given, not learned."""
        arcs = [(parent, name) for name, family in families.items() for parent in family.parents]
        return cls(Network.from_arcs(tuple(columns), arcs), families)

    def predict(self, rows: Any, target: str, **reading: Any) -> pd.Series:
        """The target's most probable level in each row or, if it is continuous, its mean.

        The target's own cell is ignored if the rows have it. With lags, the rows are a series, and
        each is predicted from its own cells and from the rows before it.
        """
        column = self._questions.reader(target).column
        method = most_probable if column.levels else posterior_mean
        found, index = self._for_each_row(method, rows, column.name, reading)
        values = level_index(column).take(found) if column.levels else found
        return pd.Series(values, index, name=self._labels.own(column.name))

    def predict_proba(self, rows: Any, target: str, **reading: Any) -> pd.DataFrame:
        """The probability of each of the target's levels (columns) given the rest of each row."""
        column = self._questions.reader(target).column
        if not column.levels:
            raise ValueError(
                f"{column.name!r} is continuous, so it has no levels to give probabilities for; "
                "predict gives its mean"
            )
        found, index = self._for_each_row(posterior, rows, column.name, reading)
        return pd.DataFrame(found.T, index, level_index(column))

    def forecast(self, rows: Any, **reading: Any) -> pd.DataFrame:
        """Predict the row that follows these, for a model with lags; one for each group."""
        if not self.settings.get("lags"):
            raise ValueError("only a model with lags can forecast; learn it with lags= (--lags)")
        known = self._rows(rows, reading)
        if not len(known):
            raise ValueError("a forecast needs at least one row to go on from")
        if not self._pasts:  # Else the rows are a series already.
            known.follow(self._pasts, self.settings)
        last = last_rows(known.timeline, known.series.groups)
        values = {
            name: past._replace(lag=past.lag - 1).values(known.read(past.of), known.timeline)[last]
            for name, past in self._pasts.items()
        }
        for name in self._constants:
            values[name] = last_seen(known.read(name), known.timeline, known.series.groups)
        known.warn()
        following = {}
        for column in self.columns:
            if column.name in self.families and column.name not in values:
                values[column.name] = np.full(len(last), BLANK if column.levels else np.nan)
        for column in self.columns:
            found = None
            if column.name in self.families:
                method = most_probable if column.levels else posterior_mean
                found = method(self.parameters, column.name, values.__getitem__, len(last))
                found = np.where(is_blank(values[column.name]), found, values[column.name])
            following[column.name] = _decode(column, found, len(last))
        groups = known.frame.get(self.settings.get("groups"))
        index = None if groups is None else pd.Index(groups.iloc[last])
        return self._labels.in_header(pd.DataFrame(following, index))

    def log_likelihood(self, rows: Any, **reading: Any) -> pd.Series:
        """The natural log of each row's probability, or density where cells are continuous."""
        evidence = self._rows(rows, reading)
        values = {name: evidence.read(name) for name in self.families}
        evidence.warn()
        logs = log_likelihood(self.parameters, values)
        for name in self._pasts:  # The past is given, not explained.
            known = ~is_blank(values[name])
            logs[known] -= self.families[name].log_density(values[name][known], [])
        return pd.Series(logs, evidence.frame.index, name="log_likelihood")

    def explain(self, rows: Any, **reading: Any) -> pd.DataFrame:
        """How surprising each cell is, given its parents: where did an incident begin?

        The table has the rows' index, and their columns that the model has. A cell is -ln of the
        chance of a value at least as extreme: about 1 on average, and above 7 once in a thousand.
        A variable that only follows its parents is not surprising, however unusual its value.
        """
        evidence = self._rows(rows, reading)
        values = {name: evidence.read(name) for name in self.families}
        evidence.warn()
        found = surprises(self.parameters, values)
        for name, column in values.items():
            if self.parameters.sizes[name]:  # A level that none of the training rows had.
                found[name][column == UNSEEN] = np.log(2 + (self.stats.rows or 1e6))
        names = evidence.in_order(column.name for column in self.columns)
        shown = {name: found.get(name, np.nan) for name in names}
        return self._labels.in_header(pd.DataFrame(shown, evidence.frame.index))

    def query(
        self, target: Any, given: Any = None, do: Any = None, *, draws: int = DRAWS, seed: int = 0
    ) -> Answer:
        """The distribution of a column, or of several, given what is seen and what is done.

        Parameters
        ----------
        target : str or list of str
        given : dict, optional
            For each column, a value, a list of values, or a range `(low, high)` that includes its
            ends. An end may be None.
        do : dict, optional
            Values that are set from outside, which cuts their columns off from their parents. This
            takes the arcs for causes, and assumes no hidden common cause.
        draws, seed : int
            For an answer that cannot be exact: the least number of draws, and their seed.

        Raises
        ------
        ValueError
            For an unknown name or level, and for evidence that the model rules out.

        Examples
        --------
        >>> model = distmb.example.qoe_model()
        >>> round(model.query("QoE", given={"Device": "tv"}, do={"Bandwidth": "high"}).mean, 2)
        4.15
        """
        answer = self._questions.query(target, given, do, draws, seed)
        self._warn_of_open_edges(do)
        return answer

    def sample(
        self, rows: int, seed: int | None = None, *, given: Any = None, do: Any = None
    ) -> pd.DataFrame:
        """Draw independent rows or, with lags, a series; `given` and `do` are as for `query`.

        A column that was set aside is blank.
        """
        if not isinstance(rows, int | np.integer) or rows < 0:
            raise ValueError(f"rows must be a whole number, zero or more, not {rows!r}")
        rng = np.random.default_rng(seed)
        if not self._pasts:
            drawn = self._questions.sample(rows, given, do, rng)
        elif given:
            raise ValueError("a series cannot be drawn given evidence; do= holds a column fixed")
        else:
            held = read_conditions(None, do, self._questions.reader).set_by_hand
            if self._constants:  # A series is one group's.
                group = self._questions.sample(1, None, do, rng)
                held = {name: group[name][0] for name in self._constants} | held
            drawn = sample_series(self.parameters, self._pasts, rows, held, rng)
        self._warn_of_open_edges(do)
        columns = {c.name: _decode(c, drawn.get(c.name), rows) for c in self.columns}
        return self._labels.in_header(pd.DataFrame(columns))

    def _warn_of_open_edges(self, do: Any) -> None:
        if do is not None and (names := sorted(self._with_open_edges & set(map(str, dict(do))))):
            warn(
                f"the direction of an edge at {listing(names)} is open, and do takes it as the "
                "edges show it; effect gives the answer for each direction"
            )

    @cached_property
    def _with_open_edges(self) -> set[str]:
        ends = self.edges.loc[~self.edges["directed"], ["source", "target"]]
        return set(map(str, ends.to_numpy().ravel()))

    def _rows(self, data: Any, reading: dict[str, Any], target: str | None = None) -> Rows:
        rows = Rows(data, self._columns, self.settings.get("missing"), **reading)
        rows.refuse_misspelt([name for name in self.families if name != target])
        if len(rows.lacking([c.name for c in self.columns])) == len(self.columns):
            raise ValueError(
                f"the rows have none of the network's columns ({listing(self.nodes)}); "
                f"theirs are {listing(list(rows.frame.columns))}"
            )
        if self._pasts:
            rows.follow(self._pasts, self.settings)
        return rows

    def _for_each_row(
        self, method: Callable[..., np.ndarray], data: Any, target: str, reading: dict[str, Any]
    ) -> tuple[np.ndarray, pd.Index]:
        rows = self._rows(data, reading, target)
        found = method(self.parameters, target, rows.read, len(rows))
        rows.warn()
        return found, rows.frame.index

    def __repr__(self) -> str:
        return f"Model({len(self.columns)} nodes, {len(self.edges)} edges)"


def _decode(column: Column, values: np.ndarray | None, rows: int) -> Any:
    if values is None:
        return np.full(rows, np.nan)
    if not column.levels:
        return values
    return pd.Categorical.from_codes(values, level_index(column), column.kind == "ordinal")
