"""Queries and samples under one set of conditions."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from distmb.data.messages import listing
from distmb.data.table import Column
from distmb.data.types.known import level_index
from distmb.model.answer import Answer, Levels, Number
from distmb.model.conditions import ValueReader, read_conditions, usable
from distmb.model.inference.draws import draw_hidden
from distmb.model.inference.engine import solve
from distmb.model.inference.limits import (
    Censored,
    Conditions,
    InRanges,
    InSet,
    Ranges,
    Strict,
    check_possible,
)
from distmb.model.inference.query import Effort, Query, Weighted, ask
from distmb.model.inference.relevance import ASKED, SET_BY_HAND
from distmb.model.inference.tables import PackedTables
from distmb.parameters.families import Continuous, Family, Tabular, draw
from distmb.parameters.joint import Columns, Parameters

EFFORT = Effort(
    table_cells=2**26,
    points=2**20,
    grid=6001,
    reach=9.0,
    largest_share=1e-3,
    particles=1024,
    moves=4,
    replicates=32,
)
DRAWS = EFFORT.particles * EFFORT.replicates
_MOST_COMBINATIONS = 2**22  # of the targets' levels
_MOST_PARTICLES = 2**14  # in one replicate


class Questions:
    """Answers questions about one model, as `sample` draws from it.

    So a zero in a table rules evidence out, and numbers keep to their columns' support.
    """

    def __init__(self, columns: Mapping[str, Column], model: Parameters) -> None:
        self._columns, self._plain = columns, model
        self._readers: dict[Any, ValueReader] = {}
        self._labels: dict[str, pd.Index] = {}

    def reader(self, name: Any) -> ValueReader:
        """Of a column that has a family."""
        if (name := str(name)) not in self._readers:
            column, family = usable(self._columns, name), self._plain.families[name]
            is_whole = isinstance(family, Continuous) and family.support.whole
            self._readers[name] = ValueReader(column, is_whole)
        return self._readers[name]

    def query(self, target: Any, given: Any, do: Any, draws: int, seed: int) -> Answer:
        is_list = not isinstance(target, str) and isinstance(target, Iterable)
        is_list &= not (isinstance(target, tuple) and str(target) in self._columns)
        readers = [self.reader(name) for name in (target if is_list else [target])]
        targets = [reader.column.name for reader in readers]
        if not targets or len(set(targets)) < len(targets):
            raise ValueError(f"name at least one target, and each once, not {targets}")
        conditions = read_conditions(given, do, self.reader)
        known = conditions.observed | conditions.set_by_hand
        effort = EFFORT if draws == DRAWS and seed == 0 else _effort(draws, seed)
        discrete = [reader for reader in readers if reader.column.levels]
        labels = self._labels_of(discrete) if discrete else None

        if self._tables and known.keys().isdisjoint(targets):
            logs = self._tables.joint_logs(targets, conditions, effort.table_cells)
            if logs is not None:
                check_possible(top := logs.max())
                chances = np.exp(logs - top)
                levels = Levels(labels, chances / chances.sum())
                return Answer(targets, is_list, levels, {}, discrete)

        found = self._posterior([name for name in targets if name not in known], conditions, effort)
        values = found.values | {name: np.array(known[name]) for name in targets if name in known}
        summary, sizes = _Summary(found._replace(values=values)), self._plain.sizes
        numbers = {name: summary.number(name) for name in targets if not sizes[name]}
        shape = {name: sizes[name] for name in targets if sizes[name]}
        joint = Levels(labels, *summary.probabilities(shape)) if shape else None
        return Answer(targets, is_list, joint, numbers, discrete)

    def sample(self, rows: int, given: Any, do: Any, rng: np.random.Generator) -> Columns:
        """The evidence's ancestors come from their posterior, and the rest from their families."""
        conditions = read_conditions(given, do, self.reader)
        known = conditions.observed | conditions.set_by_hand
        drawn: Columns = {name: np.full(rows, value) for name, value in known.items()}
        model = self._under(conditions) if conditions.evidence else self._plain
        evidence = sorted(conditions.evidence)
        for query in self._groups(model, conditions, evidence):
            hidden = draw_hidden(query, EFFORT, max(rows, 1), rng)
            drawn |= {name: values[:rows] for name, values in hidden.items()}
        for name, family in self._plain.families.items():
            parents, limited = [drawn[parent] for parent in family.parents], model.families[name]
            if name in drawn:
                values = drawn[name]
            elif isinstance(limited, InRanges):
                values = limited.draw(parents, rng.standard_normal(rows))[0]
            else:
                values = draw(family, parents, rng.random(rows))
            if isinstance(family, Continuous):
                drawn[name] = values if name in known else family.support.keep(values)
            else:
                drawn[name] = values.astype(np.min_scalar_type(-model.sizes[name]))
        return drawn

    @cached_property
    def _strict(self) -> Parameters:
        families: dict[str, Family] = {
            name: Strict(f.parents, f.probabilities) if isinstance(f, Tabular) else f
            for name, f in self._plain.families.items()
        }
        return Parameters(families, self._plain.sizes)

    @cached_property
    def _tables(self) -> PackedTables | None:
        only_tables = all(isinstance(f, Tabular) for f in self._plain.families.values())
        return PackedTables(self._plain) if only_tables else None

    def _labels_of(self, readers: list[ValueReader]) -> pd.Index:
        if len(readers) == 1:
            column = readers[0].column
            if column.name not in self._labels:
                self._labels[column.name] = level_index(column).rename(column.name)
            return self._labels[column.name].view()
        if prod(len(reader.column.levels) for reader in readers) > _MOST_COMBINATIONS:
            raise ValueError(
                f"{listing([reader.column.name for reader in readers])} have more than "
                f"{_MOST_COMBINATIONS:,} combinations of levels; ask about fewer at a time"
            )
        return pd.MultiIndex.from_product([self._labels_of([reader]) for reader in readers])

    def _under(self, conditions: Conditions) -> Parameters:
        """The model, with the families that sets and ranges limit."""
        families: dict[str, Any] = dict(self._strict.families)
        for name, limit in conditions.limited.items():
            own = families[name]
            families[name] = (
                InRanges(own, limit) if isinstance(limit, Ranges) else InSet(own, limit)
            )
        return Parameters(families, self._plain.sizes) if conditions.limited else self._strict

    def _posterior(self, targets: list[str], conditions: Conditions, effort: Effort) -> Weighted:
        model = self._under(conditions)
        found, counted = Weighted(np.zeros(1, int), {}, np.zeros((1, 1))), {}
        if targets:
            query = _ask(model, conditions, targets)
            (found,), counted = solve(query, effort), query.active
            check_possible(found.logs.max(), found.is_sampled)
        # Evidence that tells nothing of the targets may still be impossible.
        others = sorted(set(conditions.evidence) - counted.keys())
        doubtful = [name for name in others if _has_zeros(model.families[name])]
        for query in self._groups(model, conditions, doubtful):
            (other,) = solve(query, effort)
            check_possible(other.logs.max(), other.is_sampled)
        return found

    def _groups(
        self, model: Parameters, conditions: Conditions, names: Sequence[str]
    ) -> Iterator[Query]:
        """A query for each group of these variables that hidden ones join."""
        done: set[str] = set()
        for name in names:
            if name not in done:
                yield (query := _ask(model, conditions, [], [name]))
                done |= query.active.keys()


def _effort(draws: int, seed: int) -> Effort:
    for name, value, least in ("draws", draws, 1), ("seed", seed, 0):
        if not isinstance(value, int | np.integer) or value < least:
            raise ValueError(f"{name} must be a whole number, {least} or more, not {value!r}")
    each = int(-(-draws // EFFORT.replicates))
    particles = min(max(2 ** (each - 1).bit_length(), 256), _MOST_PARTICLES)
    replicates = max(EFFORT.replicates, -(-draws // particles))
    return EFFORT._replace(particles=particles, replicates=replicates, seed=seed)


def _ask(
    model: Parameters, conditions: Conditions, targets: Sequence[str], seeds: Sequence[str] = ()
) -> Query:
    known = conditions.observed | conditions.set_by_hand
    roles = dict.fromkeys(conditions.limited, ASKED)
    roles |= dict.fromkeys(conditions.set_by_hand, SET_BY_HAND)

    def read(name: str) -> np.ndarray:
        return np.array([known.get(name, -1 if model.sizes[name] else np.nan)])

    query = ask(model, targets, read, 1, seeds, roles)
    censored: dict[str, Any] = {}
    for name in query.hidden.keys() - set(targets):
        family: Any = model.families[name]
        if isinstance(family, InRanges) and query.families_of(name) == [name]:
            censored[name] = Censored(family)
    if censored:
        model = Parameters(model.families | censored, model.sizes)
    hidden = {name: mask for name, mask in query.hidden.items() if name not in censored}
    return replace(query, model=model, hidden=hidden, as_sampled=True)


def _has_zeros(family: Any) -> bool:
    family = family.family if isinstance(family, InSet) else family
    if isinstance(family, Tabular):
        return not family.probabilities.all()
    return isinstance(family, InRanges)


class _Summary:
    """Estimates from one row's weighted points, with errors by the jackknife over replicates."""

    def __init__(self, found: Weighted) -> None:
        weights = np.exp(found.logs - found.logs.max())
        self.found, self.weights = found, weights / weights.sum()

    def probabilities(self, sizes: dict[str, int]) -> tuple[np.ndarray, np.ndarray | None]:
        levels = [self._spread(self.found.values[name]) for name in sizes]
        cells, size = np.ravel_multi_index(levels, list(sizes.values())), prod(sizes.values())
        chances = np.bincount(cells.ravel(), self.weights.ravel(), size)
        if not self.found.is_sampled:
            return chances, None
        runs = (np.bincount(*run, size) for run in zip(cells.T, self.weights.T, strict=True))
        # What no draw has shown may still have the chance of about one draw.
        return chances, np.where(chances, self._error(chances, runs), (self.weights**2).sum())

    def number(self, name: str) -> Number:
        points, variances = self._spread(self.found.values[name]), None
        if self.found.variances and name in self.found.variances:
            variances = self._spread(self.found.variances[name]).ravel()
        number = Number(points.ravel(), self.weights.ravel(), variances)
        if not self.found.is_sampled:
            return number
        runs = (self.weights * (points - number.mean)).sum(axis=0)
        return number._replace(error=float(self._error(np.zeros(()), runs)))

    def _spread(self, values: np.ndarray) -> np.ndarray:
        return np.broadcast_to(values, self.weights.shape)

    def _error(self, estimate: np.ndarray, runs: Iterable[np.ndarray]) -> np.ndarray:
        """`runs` has each replicate's part of the estimate."""
        shares, squares = self.weights.sum(axis=0), np.zeros(estimate.shape)
        for share, part in zip(shares, runs, strict=True):
            squares += ((share * estimate - part) / max(1 - share, 1e-3)) ** 2
        return np.sqrt(squares * (1 - 1 / len(shares)))
