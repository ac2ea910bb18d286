"""The default for a few targets: learn only the network around each.

A region grows by scans of all columns, a few for each of its inner variables, so the cost follows
the number of columns and not its square.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from distmb.data.constraints import Constraints
from distmb.learners.blankets.found import Found, read_blankets
from distmb.learners.hybrid import tuning
from distmb.learners.hybrid.pipeline import hybrid, learn_network
from distmb.learners.hybrid.search import Options, loose_limits
from distmb.learners.learned import Arcs
from distmb.learners.run import Run
from distmb.learners.scan import Scan, scan_in_blocks
from distmb.learners.screen import MOST_ASSOCIATES
from distmb.local.genpc import backward_pc
from distmb.local.separators import Limits
from distmb.runtime.map import OutOfTime, serial
from distmb.stats.statistics import TableStatistics


class Question(NamedTuple):
    """Which columns tell about this variable, beyond those given?"""

    variable: int
    given: tuple[int, ...] = ()


def hybrid_blankets(
    run: Run, targets: list[int], alpha: float | None = None, *, effort: float = 1.0
) -> list[Found]:
    """Read each blanket off the network of its region, or off the whole one if that is cheaper."""
    blankets = {target: Found({}, finished=False) for target in targets}
    try:
        if run.size > tuning.TARGET_REGION * len(targets) and _grow_regions(
            run, blankets, alpha, effort
        ):
            return list(blankets.values())
    except OutOfTime:
        run.partial = True
        return list(blankets.values())
    network = run.best(hybrid(run, alpha, effort=effort))
    return read_blankets(network.arcs(), targets, finished=not run.partial)


def _grow_regions(run: Run, blankets: dict[int, Found], alpha: float | None, effort: float) -> bool:
    """Keep `blankets` up to date as the regions grow. False if they cover much of the table."""
    answers = _Answers(run, loose_limits(run, alpha))
    answers.ask(map(Question, blankets))
    questions = {t: {Question(v) for v in (t, *answers.found[Question(t)])} for t in blankets}
    regions: dict[int, list[int]] = {}
    for _ in range(tuning.GROWTHS):
        answers.ask(question for asked in questions.values() for question in asked)
        wider = {target: answers.region(asked) for target, asked in questions.items()}
        todo = [
            (target, wider[target]) for target in blankets if wider[target] != regions.get(target)
        ]
        if not todo:
            break
        if tuning.GROWTHS * sum(map(len, wider.values())) > run.size:
            return False
        regions = wider
        arguments = run.constraints, alpha, effort, run.seed
        networks = run.map(
            "surroundings",
            _learn_region,
            todo,
            *arguments,
            label=lambda item: run.label(item[:1]),
            returns=Arcs,
        )
        for (target, _), arcs in zip(todo, networks, strict=True):
            (blankets[target],) = read_blankets(arcs, [target], finished=False)
            questions[target] |= _open_questions(arcs, target)
    for found in blankets.values():
        found.finished = True
    return True


def _open_questions(arcs: Arcs, target: int) -> set[Question]:
    """Who else is near the blanket, and who else is a parent of the target or of its children."""
    questions = set()
    for child in [target, *arcs.heads[arcs.tails == target].tolist()]:
        parents = arcs.tails[arcs.heads == child].tolist()
        questions |= {Question(child, tuple(parents)), *map(Question, [child, *parents])}
    return questions


class _Answers:
    """The columns that answer each question, found once for all targets."""

    def __init__(self, run: Run, limits: Limits) -> None:
        self.run, self.limits = run, limits
        self.found: dict[Question, list[int]] = {}

    def region(self, questions: set[Question]) -> list[int]:
        return sorted({u for q in questions for u in (q.variable, *self.found[q])})

    def ask(self, questions: Iterable[Question]) -> None:
        run, new = self.run, sorted(set(questions) - self.found.keys())
        scans = [Scan(v, self._possible(v, given), given) for v, given in new]
        shortlists = []
        for scan, outcomes in zip(
            scans, scan_in_blocks(run, scans, self.limits.log_alpha), strict=True
        ):
            dependent = outcomes.log_p <= self.limits.log_alpha
            shortlists.append(
                (scan._replace(others=scan.others[dependent]), outcomes.log_p[dependent])
            )
        arguments = run.constraints, self.limits
        picks = run.map(
            "neighbours", _pick, shortlists, *arguments, label=lambda item: run.label(item[0][:1])
        )
        self.found |= {question: pick.tolist() for question, pick in zip(new, picks, strict=True)}

    def _possible(self, v: int, given: tuple[int, ...]) -> np.ndarray:
        mask = self.run.constraints.allows_edge(np.arange(self.run.size), v)
        mask[[v, *given]] = False
        return np.flatnonzero(mask)


def _pick(
    statistics: TableStatistics,
    constraints: Constraints,
    limits: Limits,
    item: tuple[Scan, np.ndarray],
) -> np.ndarray:
    """The strongest of a scan's finds and, if nothing was given, the variable's neighbours."""
    (v, others, given), log_p = item
    ranked = log_p.argsort(kind="stable")[: 4 * MOST_ASSOCIATES]
    picked = others[ranked[: tuning.COMPANIONS]].tolist()
    if not given:
        kept = backward_pc(statistics, v, others[ranked], log_p[ranked], limits).kept
        picked += others[ranked[kept]].tolist() + constraints.required_neighbours(v)
    return np.array(picked, np.int64)


def _learn_region(
    statistics: TableStatistics,
    constraints: Constraints,
    alpha: float | None,
    effort: float,
    seed: int,
    item: tuple[int, list[int]],
) -> Arcs:
    region = np.array(item[1])
    run = Run(
        serial(), statistics.of(statistics.table.select(region)), constraints.select(region), seed
    )
    *_, network = learn_network(run, Options(alpha, effort, width=len(statistics)))
    arcs = network().arcs()
    statistics.add_work(run.work._replace(untestable=region[run.work.untestable]))
    return arcs._replace(tails=region[arcs.tails], heads=region[arcs.heads])
