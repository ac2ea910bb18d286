"""`distmb.blanket`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate, pairwise
from os import PathLike
from time import perf_counter
from typing import Any

import pandas as pd

from distmb.data.knowledge import Knowledge
from distmb.data.messages import unknown
from distmb.front.checks import check_values, choose_algorithm
from distmb.front.learn import edge_table
from distmb.front.problem import READING, RUNNING, Problem, pose
from distmb.learners.blankets.answers import Answer, top_ups
from distmb.learners.blankets.fan import Found, find_blankets
from distmb.learners.catalog import BLANKETS
from distmb.learners.run import Learned, Run
from distmb.local.blankets.inquiry import Members
from distmb.model.blanket import Blanket
from distmb.model.network import Network
from distmb.model.stats import Stats
from distmb.runtime.map import OutOfTime
from distmb.stats.oracle import Oracle, UserTest

Row = tuple[str, str, float, tuple[str, ...]]  # variable, role, strength, via

_ROLE_ORDER = {"parent": 0, "child": 1, "neighbour": 2, "spouse": 3, "member": 4}


def blanket(
    data: Any,
    target: Any = None,
    *,
    algorithm: str = "hybrid",
    alpha: float | None = None,
    knowledge: Knowledge | str | PathLike[str] | None = None,
    test: UserTest | None = None,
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
    knowledge, test, seed : optional
        As for `distmb.learn`.
    top_up : bool
        Then add, as plain members, the discrete columns that still tell about the target given its
        blanket. They show where a target has more inputs than the rows can model.
    **options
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
    stand_in = test is not None or isinstance(data, Oracle)
    algorithm = "ipc-mb" if stand_in and algorithm == "hybrid" else algorithm
    check_values(alpha=alpha, seed=seed, test=test, top_up=top_up)
    if top_up and stand_in:
        raise ValueError("top_up needs a table and the built-in tests")
    finder = choose_algorithm(algorithm, BLANKETS, options, stand_in)
    problem = pose(data, knowledge=knowledge, test=test, **reading)
    several = target is None or (isinstance(target, Iterable) and not isinstance(target, str))
    variables = _variables(problem, target if several else [target])
    targets = sorted(set(variables.values()))
    settings = {"algorithm": algorithm, "alpha": alpha, "seed": seed or 0, **options}
    with problem.open_run(settings | {"targets": targets, "top_up": top_up}, **running) as run:
        found = _search(run, lambda: finder(run, targets, alpha, **options), len(targets))
        extra = find_blankets(top_ups, run, targets, answers=found) if top_up else [{}] * len(found)
    answers = dict(zip(targets, zip(found, extra, strict=True), strict=True))
    stats = problem.stats(run, perf_counter() - start)
    blankets = _blankets(problem, {name: answers[v] for name, v in variables.items()}, stats)
    return blankets if several else blankets[str(target)]


def _variables(problem: Problem, targets: Iterable[Any] | None) -> dict[str, int]:
    """The variable that is searched for each target: its own, or the one that it copies."""
    place = {name: v for v, name in enumerate(problem.evidence.names)}
    place |= {copy: place[original] for copy, original in problem.copies.items()}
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
    return {name: place[name] for name in names}


def _search(run: Run, find: Callable[[], list[Any]], count: int) -> list[Answer]:
    if run.size < 2 or not count:
        return [Found({})] * count
    try:
        return find()
    except OutOfTime:
        run.partial = True
        return [run.best_so_far() if run.best_so_far else Found({}, finished=False)] * count


def _blankets(
    problem: Problem, answers: dict[str, tuple[Answer, Members]], stats: Stats
) -> dict[str, Blanket]:
    """The tables are slices of one, since making a DataFrame can cost more than a search."""
    read = _Reader(problem)
    rows = [read.rows(name, *answer) for name, answer in answers.items()]
    variable, role, strength, via = list(zip(*(r for own in rows for r in own), strict=True)) or (
        [()] * 4
    )
    table = pd.DataFrame(
        {
            "variable": pd.array(variable, "str"),
            "role": pd.array(role, "str"),
            "strength": pd.Series(strength, dtype=float),
            "via": pd.Series(via, dtype=object),
        }
    )
    finished, blankets = replace(stats, partial=False), {}
    spans = pairwise(accumulate(map(len, rows), initial=0))
    for (name, (answer, _)), (start, end) in zip(answers.items(), spans, strict=True):
        own = table[start:end]
        own.index = pd.RangeIndex(end - start)
        done = isinstance(answer, Found) and answer.finished
        blankets[name] = Blanket(name, own, finished if done else stats)
    return blankets


class _Reader:
    """Turns answers into rows. A target's copies are its neighbours."""

    def __init__(self, problem: Problem) -> None:
        self._copies, self._searched = problem.copies, replace(problem, copies={})
        self._groups = defaultdict(list)
        for copy, original in problem.copies.items():
            self._groups[original].append(copy)
        self._last: tuple[Learned, Network] | None = None

    def rows(self, target: str, answer: Answer, extra: Members) -> list[Row]:
        original = self._copies.get(target, target)
        rows = self._found(answer) if isinstance(answer, Found) else self._read(original, answer)
        rows += self._found(Found(extra))
        for twin in {original, *self._groups.get(original, ())} - {target}:
            rows.append((twin, "neighbour", float("inf"), ()))
        return sorted(rows, key=lambda row: (_ROLE_ORDER[row[1]], row[0]))

    def _found(self, found: Found) -> list[Row]:
        names, roles, via = self._searched.evidence.names, found.roles, found.via
        return [
            (
                names[v],
                roles.get(v, "member"),
                abs(p),
                tuple(sorted(names[c] for c in via.get(v, ()))),
            )
            for v, p in found.members.items()
        ]

    def _read(self, target: str, learned: Learned) -> list[Row]:
        if self._last is None or self._last[0] is not learned:
            edges = edge_table(self._searched, learned)
            self._last = learned, Network(self._searched.columns, edges, Stats(), {})
        return list(map(tuple, self._last[1].blanket(target).table.to_numpy()))
