"""`distmb.learn`."""

from __future__ import annotations

from functools import partial
from os import PathLike
from time import perf_counter
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.knowledge import Knowledge
from distmb.front.checks import check_values, choose_algorithm
from distmb.front.problem import Problem, as_knowledge, pose
from distmb.learners import bootstrap as resampling
from distmb.learners.catalog import LEARNERS
from distmb.learners.effects import with_effects
from distmb.learners.learned import Learned
from distmb.model.network import Network
from distmb.runtime.monitor import Monitor
from distmb.stats.oracle import Oracle, UserTest


def learn(
    data: Any,
    *,
    algorithm: str = "hybrid",
    alpha: float | None = None,
    types: Any = None,
    missing: Any = None,
    knowledge: Knowledge | str | PathLike[str] | None = None,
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

    The same data and seed give the same graph, whatever the order of rows and columns, the
    units, or where the work runs.

    Parameters
    ----------
    data : path, table or Oracle
        A CSV, TSV, Parquet or Excel file; a pandas, Polars, Arrow or Dask table; or an array.
    algorithm : str
        "hybrid", "ibn-mb", "pc-stable", or the name of a blanket algorithm.
    alpha : float, optional
        The level of each independence test. By default it shrinks with the number of columns.
    types, missing : optional
        Column types, and the cells that mean missing, where the defaults are wrong.
    knowledge : Knowledge or path, optional
        Required arcs, forbidden arcs and tiers.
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
    learner = partial(choose_algorithm(algorithm, LEARNERS, own, stand_in), alpha=alpha, **own)
    if bootstrap:
        learner = partial(resampling.bootstrap, learner=learner, replicates=bootstrap)
    knowledge = as_knowledge(knowledge)
    problem = pose(
        data,
        knowledge=knowledge,
        test=test,
        types=types,
        missing=missing,
        transpose=transpose,
        decimal=decimal,
        skip_rows=skip_rows,
        header=header,
        encoding=encoding,
    )
    settings = {"algorithm": algorithm, "alpha": alpha, "seed": seed or 0, **own}
    settings["bootstrap"] = bootstrap or 0
    with problem.open_run(
        settings,
        threads=threads,
        workers=workers,
        client=client,
        monitor=monitor,
        progress=progress,
        checkpoint=checkpoint,
        time_limit=time_limit,
    ) as run:
        learned = run.best(learner(run)) if run.size > 1 else Learned.empty(run.size)
        learned = run.even_out_of_time(with_effects, learned)
    if bootstrap and learned.confidence is None:  # No replicate was made.
        learned = learned._replace(confidence=np.empty(0), direction_confidence=np.empty(0))
    edges = edge_table(problem, learned)
    stats = problem.stats(run, perf_counter() - start)
    for name in ("required", "tiers"):  # Pictures show them.
        if groups := getattr(knowledge, name):
            settings[name] = [list(group) for group in groups]
    return Network(problem.columns, edges, stats, {**settings, "missing": missing})


def edge_table(problem: Problem, learned: Learned) -> pd.DataFrame:
    names = np.array(problem.statistics.names, object)
    columns = {"source": names[learned.parents.other], "target": names[learned.parents.owner]}
    columns |= {k: v for k, v in learned._asdict().items() if isinstance(v, np.ndarray)}
    if problem.copies:
        # A copy hangs from its original: the other way would make a new V-structure.
        has_parent = set(columns["target"][learned.directed])
        directed = np.array([original in has_parent for original in problem.copies.values()])
        extra = {
            "source": np.array(list(problem.copies.values()), object),
            "target": np.array(list(problem.copies), object),
            "directed": directed,
            "strength": np.full(len(directed), np.inf),
            "untested": np.zeros(len(directed), bool),
            "effect": np.full(len(directed), np.nan),
            "rows": np.full(len(directed), problem.rows),
            "confidence": np.ones(len(directed)),
            "direction_confidence": (1 + directed) / 2,
        }
        columns = {name: np.append(values, extra[name]) for name, values in columns.items()}
    order = np.lexsort((columns["target"].astype(str), columns["source"].astype(str)))
    columns = {name: values[order] for name, values in columns.items()}
    ends = {name: pd.array(columns[name], dtype="str") for name in ("source", "target")}
    return pd.DataFrame(columns | ends)
