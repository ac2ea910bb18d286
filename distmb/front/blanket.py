"""`distmb.blanket`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from os import PathLike
from time import perf_counter
from typing import Any

import numpy as np

from distmb.data.knowledge import Knowledge
from distmb.data.messages import unknown
from distmb.data.rows.design import OPTIONS as DESIGN
from distmb.data.rows.design import Design
from distmb.front.checks import check_values, choose_algorithm, choose_score
from distmb.front.learn import learn_edges
from distmb.front.problem import READING, RUNNING, Problem, as_knowledge, pose
from distmb.graph.blanket import Member
from distmb.learners.blankets.found import Found
from distmb.learners.blankets.search import find_blankets, top_up_each
from distmb.learners.bootstrap import member_confidences
from distmb.learners.catalog import BLANKETS, LEARNERS
from distmb.learners.run import Run
from distmb.model.blanket import Blanket, EdgeRow, edge_row, member_tables
from distmb.model.names import Labels
from distmb.model.network import Network
from distmb.model.stats import Stats
from distmb.stats.oracle import Oracle, UserTest


def blanket(
    data: Any,
    target: Any = None,
    *,
    algorithm: str = "hybrid",
    score: str | None = None,
    alpha: float | None = None,
    knowledge: Knowledge | str | PathLike[str] | None = None,
    test: UserTest | None = None,
    bootstrap: int | None = None,
    seed: int | None = None,
    top_up: bool = False,
    **options: Any,
) -> Any:
    """Find a column's Markov blanket: its parents, its children and their other parents.

    One target's cost grows with the columns, not with their square. Its answer is the same
    wherever the work runs. It is also the same alone or among others, except that "hybrid" reads
    many targets off the whole network, which is then cheaper.

    Parameters
    ----------
    data : path, table or Oracle
        As for `distmb.learn`.
    target : str or list of str, optional
        A column's name, or several. By default, every column that is not set aside.
    algorithm : str
        "hybrid", or another name from docs/algorithms.md. With an Oracle or your own test there is
        no score, and "hybrid" is "ipc-mb".
    alpha : float, optional
        The level of each independence test. By default it shrinks with the number of columns.
    score, knowledge, test, seed : optional
        As for `distmb.learn`.
    bootstrap : int, optional
        Search again in so many resamples, as `distmb.learn` draws them. The members stay the same,
        and `table` gains `confidence`: the share of the resamples in which each is found.
    top_up : bool
        Then add, as plain members, the discrete columns that still tell about the target given its
        blanket. They show where a target has more inputs than the rows can model.
    **options
        `counts`, `weights`, `groups`, `time`, `lags`, `interventions`,
        `types`, `missing`, `time_limit`, `checkpoint`, `progress`, `threads`, `workers`, `client`,
        `transpose`, `decimal`, `skip_rows` and `encoding`, as for `distmb.learn`; and the
        algorithm's own options, such as `budget` or `n_keep`.

    Returns
    -------
    Blanket or dict of str to Blanket
        A dict unless `target` is one name. Its blankets' `stats` count the work for all of them.
        `stats.partial` marks each blanket that the time limit left unfinished.

    Raises
    ------
    ValueError
        For a bad table or option, and for a target that is unknown or set aside.

    Examples
    --------
    >>> import distmb
    >>> from distmb.model.example import qoe_model
    >>> distmb.blanket(qoe_model().sample(5000, seed=1), "QoE").members
    ['Artefacts', 'Resolution', 'Stalling']
    """
    start = perf_counter()
    reading = {name: options.pop(name) for name in READING if name in options}
    running = {name: options.pop(name) for name in RUNNING if name in options}
    design = Design.of({name: options.pop(name) for name in DESIGN if name in options})
    stand_in = test is not None or isinstance(data, Oracle)
    algorithm = "ipc-mb" if stand_in and algorithm == "hybrid" else algorithm
    check_values(alpha=alpha, bootstrap=bootstrap, seed=seed, test=test, top_up=top_up)
    if bootstrap and stand_in:
        raise ValueError("bootstrap needs a table and the built-in tests")
    if top_up and stand_in:
        raise ValueError("top_up needs a table and the built-in tests")
    score, options = choose_score(algorithm, score, options)
    finder = choose_algorithm(algorithm, BLANKETS, options, stand_in)
    knowledge = as_knowledge(knowledge)
    problem = pose(data, knowledge=knowledge, test=test, score=score, design=design, **reading)
    several = _are_several(problem, target)
    names = _check_targets(problem, target if several else [target])
    settings = {
        "algorithm": algorithm,
        "score": score,
        "alpha": alpha,
        "seed": seed or 0,
        **options,
        **({"bootstrap": bootstrap} if bootstrap else {}),
    }

    if problem.design.lags or problem.between:
        # A column's blanket then spans several times or levels, so it is read off the network.
        learner = partial(LEARNERS[algorithm], alpha=alpha, **options)
        with problem.open_run(settings, **running) as run:
            edges = learn_edges(run, problem, learner, knowledge, bootstrap or 0)
        network = Network(problem.columns, edges, problem.stats(run, perf_counter() - start), {})
        blankets = {name: network.spelled().blanket(name) for name in names}
        if bootstrap:
            for each in blankets.values():
                each.table["confidence"] = _confidence_of_edges(each)
        return _labelled(problem, blankets, several)

    variables = {name: problem.variables[problem.copies.get(name, name)] for name in names}
    targets = sorted(set(variables.values()))
    with problem.open_run(settings | {"targets": targets, "top_up": top_up}, **running) as run:
        search = partial(_search, finder, alpha, top_up, options)
        found = search(run, targets)
        if bootstrap:
            shares = member_confidences(run, search, targets, found, bootstrap)
    answers = dict(zip(targets, found, strict=True))
    stats = problem.stats(run, perf_counter() - start)
    blankets = _blankets(problem, {name: answers[v] for name, v in variables.items()}, stats)
    if bootstrap:
        by_target = dict(zip(targets, shares, strict=True))
        for name, v in variables.items():
            own = {problem.statistics.names[u]: share for u, share in by_target[v].items()}
            table = blankets[name].table  # A copy of the target is no find of the search.
            table["confidence"] = np.array([own.get(u, 1) for u in table["variable"]], float)
    return _labelled(problem, blankets, several)


def _labelled(problem: Problem, blankets: dict[str, Blanket], several: bool) -> Any:
    labels = Labels.of(problem.columns)
    found = {labels.own(name): each.labelled(labels) for name, each in blankets.items()}
    return found if several else next(iter(found.values()))


def _search(
    finder: Callable[..., list[Found]],
    alpha: float | None,
    top_up: bool,
    options: dict[str, Any],
    run: Run,
    targets: list[int],
) -> list[Found]:
    found = [Found({}) for _ in targets]
    if run.size > 1 and targets:
        found = finder(run, targets, alpha, **options)
    return find_blankets(top_up_each, run, targets, blankets=found) if top_up else found


def _confidence_of_edges(found: Blanket) -> np.ndarray:
    """In a consensus network: that of a member's edge, or of the weaker edge to a shared child."""
    best: dict[frozenset[str], float] = {}
    for row in found.edge_rows or ():
        ends = frozenset((row["source"], row["target"]))
        best[ends] = max(best.get(ends, 0), row["confidence"])

    def edge(a: str, b: str) -> float:
        return best.get(frozenset((a, b)), 0.0)

    shares = []
    for name, via in zip(found.members, found.table["via"], strict=True):
        through = (min(edge(name, child), edge(found.target, child)) for child in via)
        shares.append(max([edge(name, found.target), *through]))
    return np.array(shares, float)


def _are_several(problem: Problem, target: Any) -> bool:
    if isinstance(target, tuple) and any(column.name == str(target) for column in problem.columns):
        return False
    return target is None or (isinstance(target, Iterable) and not isinstance(target, str))


def _check_targets(problem: Problem, targets: Iterable[Any] | None) -> list[str]:
    place = {*(problem.between or problem).variables}
    place |= {copy for copy, original in problem.copies.items() if original in place}
    if targets is None:
        targets = (column.name for column in problem.columns if column.name in place)
    names = list(map(str, targets))
    for name in names:
        if name not in place:
            reasons = {column.name: column.reason for column in problem.columns}
            if name not in reasons:
                raise unknown("target", name, reasons)
            raise ValueError(
                f"the target {name!r} is set aside ({reasons[name]}), so it has no blanket; "
                "choose another, or give it a type with types= (--types) if it does vary"
            )
    return names


def _blankets(problem: Problem, answers: dict[str, Found], stats: Stats) -> dict[str, Blanket]:
    names, twins = problem.statistics.names, _twins(problem.copies)
    members, edges = [], {}
    for target, found in answers.items():
        own = {}
        for v, log_p in found.members.items():
            if not problem.lags[v]:
                via = tuple(sorted(names[child] for child in found.via.get(v, ())))
                own[names[v]] = Member(found.roles.get(v, "member"), 0.0 - log_p, via)
        for twin in twins.get(target, ()):
            if twin != target:
                own[twin] = Member("neighbour", math.inf)
        members.append(own)
        edges[target] = _edge_rows(problem, target, found, twins.get(target, []))
    required = [
        (names[tail], names[head])
        for tail, head in problem.constraints.required.tolist()
        if not problem.lags[tail]
    ]
    finished = replace(stats, partial=False)
    return {
        target: Blanket(
            target,
            table,
            finished if found.finished else stats,
            edges[target],
            required,
            problem.columns,
        )
        for (target, found), table in zip(answers.items(), member_tables(members), strict=True)
    }


def _edge_rows(
    problem: Problem, target: str, found: Found, twins: list[str]
) -> list[EdgeRow] | None:
    if found.arcs is None:
        return None
    names, searched = problem.statistics.names, problem.copies.get(target, target)
    rows = []
    for arc in (arc for arc in found.arcs if not problem.lags[arc.tail]):
        # A copy takes the place of the column that was searched for it.
        tail, head = (target if names[v] == searched else names[v] for v in (arc.tail, arc.head))
        rows.append(edge_row(tail, head, arc.directed, arc.strength, untested=arc.untested))
    for twin in twins:
        if twin != target:
            rows.append(edge_row(target, twin, False, math.inf, untested=False))
    return rows


def _twins(copies: dict[str, str]) -> dict[str, list[str]]:
    """For each column that is a copy or has one, the whole group."""
    groups: dict[str, list[str]] = {}
    for copy, original in copies.items():
        groups[copy] = groups.setdefault(original, [original])
        groups[original].append(copy)
    return groups
