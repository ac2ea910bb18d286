"""Hold a graph against the data."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from distmb.data.messages import plural
from distmb.data.table import MIN_ROWS
from distmb.model.assessment.independence import NOTHING, Given, Outcome, features_of
from distmb.model.assessment.sample import Sample
from distmb.model.printing import Printable
from distmb.runtime.blas import one_blas_thread

_SCREEN = 100  # A pair is tested in full if its rough p-value is within this factor of failing.
_RIVALS = 3  # that may unseat a variable's strongest failure
_BATCH_CELLS = 2**19

_MISSING = {"source": "str", "target": "str", "given": object, "strength": float, "p_value": float}
_UNSUPPORTED = {"source": "str", "target": "str", "given": object, "p_value": float}
_VARIABLES = {
    "variable": "str",
    "parents": object,
    "rows": int,
    "explained": float,
    "failed": int,
    "p_value": float,
}


@dataclass(frozen=True, eq=False, repr=False)
class Report(Printable):
    """What the data say against a graph.

    Attributes
    ----------
    missing : DataFrame
        The independences that fail, strongest first: `source` still tells about `target` when the
        target's parents are `given`. An edge may be missing, in either direction. `strength` is the
        gain in log likelihood; for all but a target's likeliest source, the gain beyond that one.
        `p_value` allows for all the tests, so a true graph has a row with the chance `alpha`.
    unsupported : DataFrame
        The edges that the data do not show, given the target's other parents; the weakest first.
    variables : DataFrame
        Each variable's `parents`, its complete `rows`, the share of its variance that is
        `explained`, how many of its independences `failed`, and their least `p_value`.
    tests : int
        The independences that were tested.
    """

    missing: pd.DataFrame
    unsupported: pd.DataFrame
    variables: pd.DataFrame
    tests: int

    @property
    def passed(self) -> bool:
        """Whether no independence fails."""
        return self.missing.empty

    def summary(self) -> str:
        failed = plural(len(self.missing), "pair") if len(self.missing) else "No pair"
        return (
            f"{failed} failed in {plural(self.tests, 'test')} of independence; "
            f"{plural(len(self.unsupported), 'edge')} without support."
        )

    def _parts(self) -> list[str | pd.DataFrame]:
        parts: list[str | pd.DataFrame] = [self.summary()]
        for title, table in (
            ("Edges that may be missing:", self.missing),
            ("Edges without support:", self.unsupported),
            ("Variables:", self.variables),
        ):
            parts += ["", title, table] if len(table) else []
        return parts


class _Tested(NamedTuple):
    source: str
    target: str
    log_p: float
    strength: float


class _Findings(NamedTuple):
    tested: list[_Tested]  # the pairs that passed the screen
    tests: int
    unsupported: list[tuple]
    fits: list[tuple]


def check(dag: nx.DiGraph, cases: Sample, alpha: float) -> Report:
    """Given its parents, a variable should be independent of all that it is no ancestor of."""
    with one_blas_thread():  # On matrices this small, threads only get in each other's way.
        findings = _run_tests(dag, cases, alpha)
    return _report(dag, findings, alpha)


def _run_tests(dag: nx.DiGraph, cases: Sample, alpha: float) -> _Findings:
    names = sorted(cases.values)
    count = sum(len(_should_be_independent(dag, names, name)) for name in names)
    tester = _Tester(cases, min(_SCREEN * alpha / max(count, 1), 1))
    tested, unsupported, fits = [], [], []
    for name in names:
        parents, others = sorted(dag.pred[name]), _should_be_independent(dag, names, name)
        outcomes, rows, explained = tester.against_each(name, parents, others)
        failed = {u: o for u, o in outcomes.items() if o.log_p <= math.log(alpha / count)}
        outcomes |= _beyond_the_likeliest(tester, name, parents, failed)
        tested += [_Tested(other, name, *outcome) for other, outcome in outcomes.items()]
        fits.append((name, parents, rows, explained))
        for parent in parents:
            given = [other for other in parents if other != parent]
            if (p_value := math.exp(tester.against(name, given, parent).log_p)) > alpha:
                unsupported.append((parent, name, given, p_value))
    return _Findings(tested, count, unsupported, fits)


def _should_be_independent(dag: nx.DiGraph, names: list[str], name: str) -> list[str]:
    return sorted(set(names) - nx.descendants(dag, name) - {name, *dag.pred[name]})


def _beyond_the_likeliest(
    tester: _Tester, name: str, parents: list[str], failed: dict[str, Outcome]
) -> dict[str, Outcome]:
    """One missing parent makes its relatives fail too. Their strength is what they add to it.

    Of two rivals, the likelier parent is the one that tells more once the other is known.
    """
    if len(failed) < 2:
        return failed
    best, *rivals = sorted(failed, key=lambda other: -round(failed[other].strength, 6))
    for rival in rivals[:_RIVALS]:
        kept = tester.against(name, [*parents, rival], best).log_p
        if tester.against(name, [*parents, best], rival).log_p < kept:
            best = rival
    others = sorted(failed.keys() - {best})
    beyond = tester.against_each(name, [*parents, best], others)[0]
    added = {u: min(beyond.get(u, NOTHING).strength, failed[best].strength) for u in others}
    return {u: failed[u]._replace(strength=min(added[u], failed[u].strength)) for u in others}


def _report(dag: nx.DiGraph, findings: _Findings, alpha: float) -> Report:
    tested, count, unsupported, fits = findings

    def adjusted(test: _Tested) -> float:  # Bonferroni's
        return math.exp(min(test.log_p + math.log(count), 0))

    by_target: dict[str, list[float]] = {name: [] for name, *_ in fits}
    missing: dict[frozenset[str], tuple] = {}
    for test in sorted(
        tested, key=lambda test: (-round(test.strength, 6), test.source, test.target)
    ):
        by_target[test.target].append(adjusted(test))
        if adjusted(test) <= alpha:  # A pair is listed once, by its stronger side.
            row = *test[:2], sorted(dag.pred[test.target]), test.strength, adjusted(test)
            missing.setdefault(frozenset(test[:2]), row)
    variables = [
        (*fit, sum(p <= alpha for p in by_target[fit[0]]), min(by_target[fit[0]], default=1.0))
        for fit in fits
    ]
    return Report(
        _table(list(missing.values()), _MISSING),
        _table(sorted(unsupported, key=lambda row: -row[-1]), _UNSUPPORTED),
        _table(sorted(variables, key=lambda row: row[-1]), _VARIABLES),
        count,
    )


def _table(rows: Sequence[tuple], types: dict) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=list(types)).astype(types)


class _Tester:
    """Runs each test on the rows that are complete for it, and within groups where it can."""

    def __init__(self, cases: Sample, screen: float) -> None:
        self.cases, self._screen = cases, screen
        self._features = {
            name: np.asfortranarray(features_of(cases, name)) for name in cases.values
        }
        self._varies = {name: cases.varies_within_groups(name) for name in cases.values}
        self._is_there = {name: cases.is_complete([name]) for name in cases.values}

    def against(self, name: str, given: list[str], other: str) -> Outcome:
        is_within = self._varies[name] and self._varies[other]
        rows = self._rows(name, [*given, other])
        own = self._given(name, given, rows, is_within)
        return own.test(self._features[other][rows]) if own else NOTHING

    def against_each(
        self, name: str, given: list[str], others: list[str]
    ) -> tuple[dict[str, Outcome], int, float]:
        """The outcomes that may be failures, the variable's cases, and the share explained."""
        rows = self._rows(name, given)
        outcomes, count = {}, int(self.cases.counts[rows].sum())
        if not (pooled := self._given(name, given, rows, False)):
            return {}, count, math.nan
        for is_within in False, True:
            chosen = [u for u in others if (self._varies[name] and self._varies[u]) == is_within]
            own = self._given(name, given, rows, True) if is_within and chosen else pooled
            assert own
            for other in self._screened(own, rows, chosen):
                if self._is_there[other][rows].all():
                    outcomes[other] = own.test(self._features[other][rows])
                else:
                    # Its strength is for all the rows, so that blanks do not change the ranking.
                    log_p, strength = self.against(name, given, other)
                    share = self.cases.counts[rows] @ self._is_there[other][rows] / count
                    outcomes[other] = Outcome(log_p, strength / share)
        return outcomes, count, pooled.explained

    def _rows(self, name: str, others: list[str]) -> np.ndarray:
        """A variable that was set by hand tells nothing of its parents."""
        return np.flatnonzero(
            self.cases.is_complete([name, *others]) & self.cases.is_left_alone([name])
        )

    def _given(self, name: str, given: list[str], rows: np.ndarray, within: bool) -> Given | None:
        if self.cases.counts[rows].sum() < MIN_ROWS:
            return None
        return Given(self.cases.only([name, *given]).take(rows), name, given, within)

    def _screened(self, own: Given, rows: np.ndarray, others: list[str]) -> list[str]:
        by_width: dict[int, list[str]] = {}
        for other in others:
            by_width.setdefault(self._features[other].shape[1], []).append(other)
        by_width.pop(0, None)
        kept = []
        for width, names in by_width.items():
            step = _BATCH_CELLS // (width * len(rows)) + 1
            for batch in (names[start : start + step] for start in range(0, len(names), step)):
                features = np.array([self._features[other].T for other in batch])
                p_values = own.screen(
                    features if len(rows) == len(self.cases) else features[..., rows]
                )
                kept += [
                    other for other, p in zip(batch, p_values, strict=True) if p <= self._screen
                ]
        return kept
