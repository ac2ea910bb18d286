"""The effect of one column on another."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
import pandas as pd

from distmb.data.messages import listing, plural, warn
from distmb.data.table import MIN_ROWS, Column
from distmb.model.assessment.adjustment import Reading, readings
from distmb.model.assessment.bases import quantiles
from distmb.model.assessment.completeness import Completeness
from distmb.model.assessment.sample import Sample
from distmb.model.assessment.standardisation import contrast, p_value
from distmb.model.conditions import ValueReader, usable
from distmb.model.printing import Printable
from distmb.runtime.blas import one_blas_thread

ASSUMPTION = "The 95% interval assumes that arcs are causes, with no hidden common cause."
_SECOND_LOOK = 0.05  # the level at which a learned graph's missing edge into the outcome counts
_MOST_NEARBY = 20  # further columns that may tell why a cell is blank
_FIGURES = ["estimate", "low", "high", "adjusted_for", "rows", "if_directed"]


@dataclass(frozen=True, eq=False, repr=False)
class Effect(Printable):
    """The change in an outcome's mean when a cause is set to one value in place of another.

    It assumes that the arcs are causes, and that there is no hidden common cause.

    Attributes
    ----------
    cause, outcome : str
    values : tuple
        The cause's two values: from the first, to the second.
    level : optional
        The outcome's level whose probability changes; None where it is a number.
    estimate, low, high : float
        The change, and its 95% interval.
    adjusted_for : list of str
    rows : int
        The cases that are complete for these columns.
    if_directed : list of (str, str)
        The open edges on which the answer turns, as the estimate directs them.
    alternatives : DataFrame
        The same figures, for each other answer that the open edges allow.
    """

    cause: str
    outcome: str
    values: tuple[Any, Any]
    level: Any
    estimate: float
    low: float
    high: float
    adjusted_for: list[str]
    rows: int
    if_directed: list[tuple[str, str]]
    alternatives: pd.DataFrame

    @property
    def table(self) -> pd.DataFrame:
        """The estimate, and then the alternatives."""
        own = [getattr(self, name) for name in _FIGURES]
        return pd.DataFrame([own, *self.alternatives.itertuples(index=False)], columns=_FIGURES)

    def title(self) -> str:
        what = f"mean of {self.outcome}"
        if self.level is not None:
            what = f"probability that {self.outcome} is {self.level}"
        before, after = (f"{x:.6g}" if isinstance(x, float) else x for x in self.values)
        return f"The change in the {what}, when {self.cause} goes from {before} to {after}."

    def _parts(self) -> list[str | pd.DataFrame]:
        table, notes = self.table, []
        table["if_directed"] = [[f"{a} -> {b}" for a, b in arcs] for arcs in table["if_directed"]]
        if (table["rows"] == 0).any():
            notes.append(f"Where {self.outcome} is a parent of {self.cause}, there is no effect.")
        if len(table) > 1:
            notes.append("The answer turns on open edges; each row is one way to direct them.")
        shown = table if len(table) > 1 else table.drop(columns="if_directed")
        return [self.title(), shown, *notes, ASSUMPTION]


class _Estimate(NamedTuple):
    estimate: float
    low: float
    high: float
    adjusted_for: list[str]
    rows: int


class _Question(NamedTuple):
    cases: Sample
    cause: str
    values: tuple[float, float]
    outcome: str
    numbers: np.ndarray | None  # what each of the outcome's levels counts for


def effect(
    dag: nx.DiGraph,
    columns: Mapping[str, Column],
    read: Callable[[Sequence[str]], Sample],
    cause: str,
    outcome: str,
    values: Any,
    level: Any,
    is_learned: bool,
) -> Effect:
    """`read` gives the sample, with the columns that it is asked for."""
    of_cause, of_outcome = (ValueReader(usable(columns, name)) for name in (cause, outcome))
    if cause == outcome:
        raise ValueError(f"the cause and the outcome are both {cause!r}; name two columns")
    numbers, level = _outcome_numbers(of_outcome, level)
    ways = readings(dag, cause, outcome)
    if not is_learned:  # Only a search can have overlooked an edge.
        ways = [way._replace(causes_of_cause=[]) for way in ways]
    cases = read(_columns_for(dag, ways, cause, outcome))
    if cases.is_complete([cause, outcome]).sum() < 2:
        raise ValueError(f"too few rows have both {cause!r} and {outcome!r}")
    before, after = _two_values(cases, of_cause, values)
    question = _Question(cases, cause, (before, after), outcome, numbers)
    with one_blas_thread():  # On matrices this small, threads only get in each other's way.
        first, *others = [(*_answer(question, way), way.arcs) for way in ways]
    if others:
        warn(
            f"open edges at {cause!r} allow {plural(len(others), 'other answer')}; "
            "see the alternatives, or fix the directions with knowledge"
        )
    levels = of_cause.column.levels
    shown = (levels[int(before)], levels[int(after)]) if levels else (before, after)
    alternatives = pd.DataFrame(others, columns=_FIGURES).astype(dict.fromkeys(_FIGURES[:3], float))
    return Effect(cause, outcome, shown, level, *first, alternatives)


def _outcome_numbers(reader: ValueReader, level: Any) -> tuple[np.ndarray | None, Any]:
    levels = reader.column.levels
    if not levels and level is not None:
        raise ValueError(f"{reader.column.name!r} is continuous, so it has no level to choose")
    if not levels or (level is None and reader.numbers is not None):
        return reader.numbers if levels else None, None
    position = len(levels) - 1 if level is None else int(reader.value(level))
    return (np.arange(len(levels)) == position).astype(float), levels[position]


def _columns_for(dag: nx.DiGraph, ways: list[Reading], cause: str, outcome: str) -> list[str]:
    """Those that the estimates use, and then their neighbours: the outcome's first."""
    used = {name for way in ways for name in (*way.adjusted_for, *way.causes_of_cause)}
    used_first = [outcome, cause, *sorted(used)]
    nearby = [other for name in used_first for other in sorted(nx.all_neighbors(dag, name))]
    return list(dict.fromkeys(used_first + nearby))[: len(used_first) + _MOST_NEARBY]


def _two_values(cases: Sample, reader: ValueReader, values: Any) -> tuple[float, float]:
    name, levels = reader.column.name, reader.column.levels
    known = cases.take(np.flatnonzero(cases.is_complete([name])))
    seen = known.values[name]
    if values is None:
        quartiles = quantiles(seen, known.masses, [0.25, 0.75]).tolist()
        ends = seen.min().item(), seen.max().item()
        before, after = ends if levels or quartiles[0] == quartiles[1] else quartiles
        return before, after
    if not pd.api.types.is_list_like(values, allow_sets=False) or len(values := [*values]) != 2:
        raise ValueError(f"values takes two values of {name!r}, from and to, not {values!r}")
    before, after = map(reader.value, values)
    if not levels and not seen.min() <= min(before, after) <= max(before, after) <= seen.max():
        warn(
            f"{name!r} runs from {seen.min():.6g} to {seen.max():.6g} in the data, so the effect "
            "is a straight line's guess past that, and may be far outside its interval"
        )
    return before, after


def _answer(question: _Question, way: Reading) -> _Estimate:
    if way.is_reversed:
        return _Estimate(0.0, 0.0, 0.0, [], 0)
    # Where an experiment set a step on the way, the effect could not get through.
    cases = question.cases.take(np.flatnonzero(question.cases.is_left_alone(way.on_paths)))
    question = question._replace(cases=cases)
    adjusted = sorted([*way.adjusted_for, *_overlooked(question, way)])
    # A column that only adds precision is not worth it if its blanks cost more rows than it saves.
    costly = [name for name in way.only_for_precision if not cases.is_complete([name]).all()]
    options = [[name for name in adjusted if name not in costly]]
    if costly and _has_rows_for(question, adjusted):
        options.append(adjusted)
    return min((_estimate(question, names) for names in options), key=lambda e: e.high - e.low)


def _overlooked(question: _Question, way: Reading) -> list[str]:
    """The cause's parents that seem to act on the outcome, if too weakly for a search to keep."""
    cases, cause, names = question.cases, question.cause, list(way.adjusted_for)
    for name in way.causes_of_cause:
        if _has_rows_for(question, [*names, name]):
            names.append(name)
    complete = cases.take(np.flatnonzero(cases.is_complete([cause, question.outcome, *names])))
    outcome, found = _outcome(question, complete), []
    for name in names[len(way.adjusted_for) :]:
        others = [other for other in names if other != name]
        if p_value(complete, outcome, name, cause, others) < _SECOND_LOOK:
            found.append(name)
    return found


def _has_rows_for(question: _Question, adjusted: list[str]) -> bool:
    complete = question.cases.is_complete([question.cause, question.outcome, *adjusted])
    return question.cases.counts[complete].sum() >= MIN_ROWS + 2 * len(adjusted)


def _outcome(question: _Question, complete: Sample) -> np.ndarray:
    outcome = complete.values[question.outcome]
    return outcome if question.numbers is None else question.numbers[outcome]


def _estimate(question: _Question, adjusted: list[str]) -> _Estimate:
    from scipy.special import stdtrit  # SciPy is slow to import.

    cases, needed = question.cases, [question.cause, question.outcome, *adjusted]
    if not _has_rows_for(question, adjusted):
        raise ValueError(
            f"too few rows are complete for {listing(needed, 20)}; "
            "give more rows, or set aside the columns that are mostly blank and learn again"
        )
    completeness = Completeness(cases, needed)
    complete = cases.take(completeness.rows)
    complete = replace(complete, weights=complete.weights * completeness.factors)
    _check_support(question, complete)
    found = contrast(
        complete, _outcome(question, complete), question.cause, adjusted, question.values
    )

    # The variance is a sum over independent units: cases, or groups.
    influence, repeats = completeness.influence(found.influence) / cases.counts, cases.counts
    if cases.groups is not None:
        influence = np.bincount(cases.groups, influence * cases.counts)
        repeats = np.ones(len(influence))
    squares = influence**2
    variance = repeats @ squares
    # Where a few units carry it, it is itself uncertain (Satterthwaite 1946).
    carriers = 3 / (repeats @ (squares / variance) ** 2) if variance else np.inf
    freedom = max(min(carriers, repeats.sum() - 1, found.spare_cases), 1)
    margin = float(stdtrit(freedom, 0.975) * np.sqrt(variance + found.doubt))
    middle = found.estimate
    return _Estimate(middle, middle - margin, middle + margin, adjusted, int(complete.counts.sum()))


def _check_support(question: _Question, complete: Sample) -> None:
    name = question.cause
    seen, levels = complete.values[name], complete.columns[name].levels
    if seen.min() == seen.max():
        raise ValueError(f"{name!r} has one value in the complete rows, so they show no effect")
    for value in question.values if levels else ():
        if value not in seen:
            raise ValueError(
                f"no complete row has {levels[int(value)]!r} for {name!r}; "
                "choose other values with values= (--values)"
            )
    if complete.groups is not None and complete.groups[-1] == 0:
        raise ValueError("the complete rows are all of one group, and an interval needs several")
