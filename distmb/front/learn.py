"""`distmb.learn`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from os import PathLike
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.constraints import ANY_NUMBER, Constraints
from distmb.data.knowledge import Knowledge
from distmb.data.messages import listing, warn
from distmb.data.rows.design import Design
from distmb.front.checks import check_values, choose_algorithm, choose_score
from distmb.front.edges import Edges, beyond, edge_table, joined, named_edges
from distmb.front.on_workers import open_problem
from distmb.front.problem import Problem, as_knowledge
from distmb.learners import bootstrap as resampling
from distmb.learners.bootstrap import Learner
from distmb.learners.catalog import LEARNERS
from distmb.learners.effects import with_effects
from distmb.learners.learned import Learned
from distmb.learners.objections import objections
from distmb.learners.run import Run
from distmb.model.network import Network
from distmb.runtime.monitor import Monitor
from distmb.stats.oracle import Oracle, UserTest


def learn(
    data: Any,
    *,
    algorithm: str = "hybrid",
    score: str | None = None,
    alpha: float | None = None,
    types: Any = None,
    missing: Any = None,
    knowledge: Knowledge | str | PathLike[str] | None = None,
    counts: Any = None,
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    lags: int | None = None,
    interventions: Any = None,
    test: UserTest | None = None,
    bootstrap: int | None = None,
    seed: int | None = None,
    time_limit: float | None = None,
    checkpoint: str | PathLike[str] | None = None,
    progress: bool | None = None,
    threads: int | None = None,
    workers: int | None = None,
    client: Any = None,
    transpose: bool = False,
    decimal: str | None = None,
    skip_rows: int | None = None,
    header: bool | None = None,
    encoding: str | None = None,
    monitor: Monitor | None = None,
    **own: Any,
) -> Network:
    """Learn a Bayesian network's structure from a table.

    The same data and seed give the same graph, whatever the order of the columns, the units, or
    where the work runs. The order of the rows matters only where they drift.

    Parameters
    ----------
    data : path, table or Oracle
        A CSV, TSV, Parquet or Excel file; a pandas, Polars, Arrow or Dask table; or an array.
    algorithm : str
        "hybrid", "ibn-mb", "pc-stable", or the name of a blanket algorithm.
    score : {"flexible", "linear"}, optional
        By default, relations may curve and noise may have any shape. "linear" keeps straight
        lines, on the values as they are.
    alpha : float, optional
        The level of each independence test. By default it shrinks with the number of columns.
    types, missing : optional
        Column types, and the cells that mean missing, where the defaults are wrong.
    knowledge : Knowledge or path, optional
        Required and forbidden arcs, tiers, and who may be a parent.
    counts, weights : str, optional
        A column with the cases that each row stands for, or with survey weights, which add none.
    groups : str, optional
        A column that says which rows are related. Edges then show what happens within groups.
    time : str or bool, optional
        A column of times; True if the rows are in order; False if they are independent. By
        default, rows that drift, come in groups or repeat beyond chance are found and allowed for.
    lags : int, optional
        Also find effects that take up to so many steps. With `groups`, each group is a series.
    interventions : str, optional
        A column that names what was set by hand in each row: nothing, "a" or "a;b".
    test : callable, optional
        Your own `test(frame, x, y, given)`, which returns a p-value. With it, or with an Oracle,
        there is no score, and "hybrid" is "ibn-mb".
    bootstrap : int, optional
        Learn from so many resamples, each the distinct rows of a draw with replacement (about 63%).
        The result has the edges that are in at least half of them, with confidences.
    seed : int, optional
        For the order search, the resamples and the filling of blanks; 0 by default.
    time_limit : float, optional
        Seconds after which the best network so far is returned, with `stats.partial` set.
    checkpoint : path, optional
        A folder for finished work, from which the same call resumes.
    progress : bool, optional
        Whether to show a bar. By default, long work shows one in a terminal or notebook.
    threads, workers, client : optional
        Where to run: threads in this process (all cores by default), a local cluster of so many
        processes, or a Dask client or scheduler address.
    transpose, decimal, skip_rows, header, encoding : optional
        How to read a file.
    monitor : optional
        Used by `submit` to follow and cancel the run.
    **own
        The algorithm's own options, such as `effort` or `budget`.

    Raises
    ------
    ValueError
        For a bad table or option, before any search.

    Examples
    --------
    >>> import distmb
    >>> from distmb.model.example import qoe_model
    >>> net = distmb.learn(qoe_model().sample(5000, seed=1))
    >>> len(net.dag), list(net.edges)
    (10, ['source', 'target', 'directed', 'strength', 'untested', 'effect', 'rows'])
    """
    start = perf_counter()
    if stand_in := test is not None or isinstance(data, Oracle):
        algorithm = "ibn-mb" if algorithm == "hybrid" else algorithm
        if bootstrap:
            raise ValueError("bootstrap needs a table and the built-in tests")
    check_values(alpha=alpha, bootstrap=bootstrap, seed=seed, test=test)
    score, own = choose_score(algorithm, score, own)
    learner = partial(choose_algorithm(algorithm, LEARNERS, own, stand_in), alpha=alpha, **own)
    knowledge = as_knowledge(knowledge)
    rows = {"counts": counts, "weights": weights, "groups": groups, "interventions": interventions}
    posing = {
        "knowledge": knowledge,
        "test": test,
        "score": score,
        "design": Design.of(rows | {"time": time, "lags": lags}),
        "types": types,
        "missing": missing,
        "transpose": transpose,
        "decimal": decimal,
        "skip_rows": skip_rows,
        "header": header,
        "encoding": encoding,
    }
    settings = {"algorithm": algorithm, "score": score, "alpha": alpha, "seed": seed or 0, **own}
    settings["bootstrap"] = bootstrap or 0
    with open_problem(
        data,
        posing,
        settings,
        threads=threads,
        workers=workers,
        client=client,
        monitor=monitor,
        progress=progress,
        checkpoint=checkpoint,
        time_limit=time_limit,
    ) as (problem, run):
        edges = learn_edges(run, problem, learner, knowledge, bootstrap or 0)
    stats = problem.stats(run, perf_counter() - start)
    for name in ("required", "tiers"):  # Pictures show them.
        if known := getattr(knowledge, name):
            settings[name] = [list(group) for group in known]
    settings |= {**problem.design.settings(), **problem.series_settings(), "missing": missing}
    return Network(problem.columns, edges, stats, settings)


def learn_edges(
    run: Run, problem: Problem, learner: Learner, knowledge: Knowledge, bootstrap: int
) -> pd.DataFrame:
    """Search the cases and then, if some columns are constant within groups, the groups."""
    learned = _search(run, learner, bootstrap)
    if knowledge and run.size > 1 and (found := objections(run, learned.parents, knowledge)):
        warn(f"the data speak against the knowledge: {listing(found, 5)}")
    edges = named_edges(problem, learned)
    if between := problem.between:
        with run.on(between.statistics, _keeping(between, edges)) as groups:
            more = named_edges(between, _search(groups, learner, bootstrap))
        edges = joined(edges, beyond(more, problem.variables))
    return edge_table(problem, edges, knowledge)


def _search(run: Run, learner: Learner, bootstrap: int) -> Learned:
    if bootstrap:
        learner = partial(resampling.bootstrap, learner=learner, replicates=bootstrap)
    learned = run.best(learner(run)) if run.size > 1 else Learned.empty(run.size)
    if bootstrap and learned.confidence is None:  # No replicate was made.
        learned = learned._replace(confidence=np.empty(0), direction_confidence=np.empty(0))
    return run.even_out_of_time(with_effects, learned)


def _keeping(between: Problem, edges: Edges) -> Constraints:
    """The knowledge, with the arcs found within groups required, so that no cycle can arise."""
    number, now = between.variables, edges.get("lag", np.zeros(len(edges["source"]))) == 0
    arcs = [
        (number[a], number[b])
        for a, b in zip(edges["source"][now], edges["target"][now], strict=True)
    ]
    required = np.vstack([between.constraints.required, np.array(arcs, np.int64).reshape(-1, 2)])
    return replace(
        between.constraints, required=np.unique(required, axis=0), max_parents=ANY_NUMBER
    )
