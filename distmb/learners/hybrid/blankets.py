"""The default for a few targets: learn only the network around each.

A region grows by scans of all columns, a few for each of its inner variables, so the cost follows
the number of columns and not its square.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np

from distmb.data.knowledge import Constraints
from distmb.graph.adjacency import Adjacency
from distmb.learners.hybrid.pipeline import hybrid, loose_limits, search
from distmb.learners.run import Arrays, Learned, Run, join
from distmb.learners.screen import MOST_ASSOCIATES
from distmb.local.backward import Limits, backward_pc
from distmb.runtime.map import serial
from distmb.stats.evidence import TableEvidence

REGION = 80  # about so many columns surround a target; a smaller table is learned whole
_GROWTHS = 3
_STRONGEST = 4  # associates taken along with a variable's neighbours
_COLUMNS_A_TASK = 2048

Question = tuple[int, tuple[int, ...]]  # a variable, and those given


def hybrid_blankets(
    run: Run, targets: list[int], alpha: float | None = None, *, effort: float = 1.0
) -> list[Learned]:
    """For each target, a DAG that holds its blanket: the whole network, if that is cheaper."""

    def whole() -> list[Learned]:
        return [run.finish(partial(hybrid, alpha=alpha, effort=effort))] * len(targets)

    if run.size <= REGION * len(targets):
        return whole()
    scout = _Scout(run, loose_limits(run, alpha))
    scout.ask((target, ()) for target in targets)
    questions: dict[int, set[Question]] = {
        t: {(v, ()) for v in (t, *scout.found[t, ()])} for t in targets
    }
    regions: dict[int, list[int]] = {}
    networks: dict[int, Learned] = {}
    for _ in range(_GROWTHS):
        scout.ask(q for asked in questions.values() for q in asked)
        wider = {t: scout.region(asked) for t, asked in questions.items()}
        todo = [t for t in targets if wider[t] != regions.get(t)]
        if not todo:
            break
        if _GROWTHS * sum(map(len, wider.values())) > run.size:
            return whole()
        regions = wider
        items = [(t, regions[t]) for t in todo]
        arguments = run.constraints, alpha, effort, run.seed
        label = lambda item: run.label(item[:1])  # noqa: E731
        results = run.map("surroundings", _learn_region, items, *arguments, label=label)
        for target, (sizes, tails, *by_arc) in zip(todo, results, strict=True):
            degrees = np.zeros(run.size, np.int64)
            degrees[regions[target]] = sizes
            networks[target] = Learned(Adjacency.of_sizes(degrees, tails), *by_arc)
            questions[target] |= _open_questions(networks[target].parents, target)
    return [networks[target] for target in targets]


def _open_questions(parents: Adjacency, target: int) -> set[Question]:
    """Who else is near the blanket, and who else is a parent of the target or of its children."""
    families = [target, *parents.owner[parents.other == target].tolist()]
    given = {(v, tuple(parents.of(v).tolist())) for v in families}
    return given | {(u, ()) for v, others in given for u in (v, *others)}


class _Scout:
    """Finds the columns that tell about a variable beyond those given; once for all targets."""

    def __init__(self, run: Run, limits: Limits) -> None:
        self.run, self.limits = run, limits
        self.found: dict[Question, list[int]] = {}

    def region(self, questions: set[Question]) -> list[int]:
        return sorted({u for question in questions for u in (question[0], *self.found[question])})

    def ask(self, questions: Iterable[Question]) -> None:
        run, new = self.run, sorted(set(questions) - self.found.keys())
        starts = range(0, run.size, _COLUMNS_A_TASK)
        label = lambda item: run.label(item[0][:1])  # noqa: E731
        items = [(question, start) for question in new for start in starts]
        scans = run.map("scan", _scan, items, self.limits.log_alpha, label=label)
        shortlists = [
            (question, *join(scans[i * len(starts) : (i + 1) * len(starts)]))
            for i, question in enumerate(new)
        ]
        picks = run.map("neighbours", _pick, shortlists, run.constraints, self.limits, label=label)
        self.found |= {
            question: pick.tolist() for question, (pick,) in zip(new, picks, strict=True)
        }


def _scan(evidence: TableEvidence, log_alpha: float, item: tuple[Question, int]) -> Arrays:
    (v, given), start = item
    others = np.arange(start, min(start + _COLUMNS_A_TASK, len(evidence)))
    others = others[~np.isin(others, [v, *given])]
    log_p = evidence.tests(others[None], [v], [given], log_alpha).log_p
    return others[log_p <= log_alpha], log_p[log_p <= log_alpha]


def _pick(
    evidence: TableEvidence,
    constraints: Constraints,
    limits: Limits,
    item: tuple[Question, np.ndarray, np.ndarray],
) -> Arrays:
    (v, given), others, log_p = item
    ranked = log_p.argsort(kind="stable")
    ranked = ranked[(constraints.allows(others, v) | constraints.allows(v, others))[ranked]]
    picked = others[ranked[:_STRONGEST]]
    if not given:
        ranked = ranked[: 4 * MOST_ASSOCIATES]
        kept = backward_pc(evidence, v, others[ranked], log_p[ranked], limits).kept
        required = constraints.required[(constraints.required == v).any(axis=1)]
        picked = np.concatenate([picked, others[ranked[kept]], required.ravel()])
    return (picked,)


def _learn_region(
    evidence: TableEvidence,
    constraints: Constraints,
    alpha: float | None,
    effort: float,
    seed: int,
    item: tuple[int, list[int]],
) -> Arrays:
    region = np.array(item[1])
    run = Run(serial(), evidence.select(region), constraints.select(region), seed)
    parents, directed, strength, untested, *_ = search(run, alpha, effort, width=len(evidence))
    evidence.add_tally(run.tally)
    return parents.degrees, region[parents.other], directed, strength, untested
