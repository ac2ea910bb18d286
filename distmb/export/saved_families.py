"""Families as JSON records. Arrays are flat, with the last axis (the child's) varying fastest."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from distmb.parameters.families import (
    Binned,
    Family,
    Flexible,
    Graded,
    Linear,
    Logistic,
    Sparse,
    Support,
    Tabular,
    row_key,
)
from distmb.parameters.noise import Gaussian, Noise, Shaped
from distmb.parameters.terms import AnyTerm, Curve, Product, Term

Positive = Annotated[float, Meta(gt=0)]
Whole = Annotated[int, Meta(ge=0, le=2**53)]


class TermRecord(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """With `knots` it is a curve, whose values are `weights`; with `factors` it is a product."""

    positions: tuple[Whole, ...]
    weights: list[float]
    knots: list[float] = []
    slopes: list[float] = []
    factors: list[TermRecord] = []


class NoiseRecord(Struct, forbid_unknown_fields=True, omit_defaults=True):
    """Without `shares` it is Gaussian, and `unit` is its standard deviation."""

    unit: Positive
    centre: float = 0.0
    shares: list[Positive] = []
    low: float = 0.0
    high: float = 0.0


class Record(Struct, tag_field="kind", forbid_unknown_fields=True):
    parents: tuple[str, ...]


class TabularRecord(Record, tag="table"):
    probabilities: list[Annotated[float, Meta(ge=0, le=1)]]


class LogisticRecord(Record, tag="logistic"):
    terms: list[TermRecord]


class SparseRecord(Record, tag="sparse table"):
    terms: list[TermRecord]
    strength: Positive
    cells: list[Whole]
    counts: list[Annotated[float, Meta(ge=0)]]


class GradedRecord(Record, tag="graded"):
    terms: list[TermRecord]
    cuts: list[float]


class LinearRecord(Record, tag="linear"):
    terms: list[TermRecord]
    sd: Positive
    support: Support = Support()


class FlexibleRecord(Record, tag="flexible"):
    terms: list[TermRecord]
    knots: list[float]
    heights: list[float]
    spread: list[TermRecord]
    by_mean: tuple[float, Positive]
    noise: NoiseRecord
    support: Support


class BinnedRecord(Record, tag="binned"):
    terms: list[TermRecord]
    cuts: list[float]
    lows: list[float]
    means: list[float]
    highs: list[float]
    support: Support


ContinuousRecord = LinearRecord | FlexibleRecord | BinnedRecord
FamilyRecord = TabularRecord | LogisticRecord | SparseRecord | GradedRecord | ContinuousRecord


def to_record(family: Family) -> FamilyRecord:
    parents = family.parents
    match family:
        case Tabular():
            return TabularRecord(parents, family.probabilities.ravel().tolist())
        case Logistic():
            return LogisticRecord(parents, _records(family.terms))
        case Sparse():
            cells, counts = family.cells.ravel().tolist(), family.counts.tolist()
            return SparseRecord(
                parents, _records(family.prior.terms), family.strength, cells, counts
            )
        case Graded():
            return GradedRecord(parents, _records(family.terms), family.cuts.tolist())
        case Linear():
            return LinearRecord(parents, _records(family.terms), family.sd, family.support)
        case Binned(classes, lows, means, highs, support):
            terms, cuts = _records(classes.terms), classes.cuts.tolist()
            return BinnedRecord(
                parents, terms, cuts, lows.tolist(), means.tolist(), highs.tolist(), support
            )
    return FlexibleRecord(
        parents,
        _records(family.terms),
        family.knots.tolist(),
        family.heights.tolist(),
        _records(family.spread),
        family.by_mean,
        _noise_record(family.noise),
        family.support,
    )


def _records(terms: Sequence[AnyTerm]) -> list[TermRecord]:
    records = []
    for term in terms:
        match term:
            case Term(positions, weights):
                records.append(TermRecord(positions, weights.ravel().tolist()))
            case Curve(position, knots, values, slopes):
                records.append(
                    TermRecord(
                        (position,), values.ravel().tolist(), knots.tolist(), slopes.tolist()
                    )
                )
            case Product(left, right, weights):
                records.append(TermRecord((), weights.tolist(), factors=_records([left, right])))
    return records


def _noise_record(noise: Noise) -> NoiseRecord:
    if isinstance(noise, Gaussian):
        return NoiseRecord(float(noise.sd))
    return NoiseRecord(
        float(noise.unit), noise.centre, noise.shares.tolist(), noise.low, noise.high
    )


def from_record(record: FamilyRecord, sizes: Sequence[int]) -> Family:
    """Check a record against the numbers of levels of its parents and child (0 if continuous)."""
    table = isinstance(record, TabularRecord | SparseRecord)
    if (table and not all(sizes)) or isinstance(record, ContinuousRecord) == bool(sizes[-1]):
        raise ValueError("the kind of distribution does not fit the kinds of its columns")
    parents, given = record.parents, sizes[:-1]
    if isinstance(record, TabularRecord):
        probabilities = _shaped(record.probabilities, sizes)
        if not np.allclose(probabilities.sum(axis=-1), 1, rtol=0, atol=1e-9):
            raise ValueError("the probabilities do not sum to 1")
        return Tabular(parents, probabilities)
    terms = _terms(
        record.terms, given, sizes[-1] if isinstance(record, LogisticRecord | SparseRecord) else 1
    )
    match record:
        case LogisticRecord():
            return Logistic(parents, terms)
        case SparseRecord():
            return _sparse(record, Logistic(parents, terms), sizes)
        case GradedRecord():
            return Graded(parents, terms, _rising(record.cuts, sizes[-1] - 1))
        case LinearRecord():
            plain = tuple(term for term in terms if isinstance(term, Term))
            if len(plain) < len(terms):
                raise ValueError("a linear family has a curve or a product")
            return Linear(parents, plain, record.sd, record.support)
        case BinnedRecord():
            classes = Graded(parents, terms, _rising(record.cuts, max(len(record.cuts), 1)))
            ranges = (
                _rising(values, len(record.cuts) + 1)
                for values in (record.lows, record.means, record.highs)
            )
            lows, means, highs = ranges
            return Binned(classes, lows, means, highs, record.support)
    knots, heights = (
        _rising(values, max(len(record.knots), 2)) for values in (record.knots, record.heights)
    )
    spread = _terms(record.spread, given, 1)
    return Flexible(
        parents, terms, knots, heights, spread, record.by_mean, _noise(record.noise), record.support
    )


def _terms(
    records: Sequence[TermRecord], given: Sequence[int], outputs: int
) -> tuple[AnyTerm, ...]:
    if not records or records[0].positions or records[0].factors:
        raise ValueError("there are no terms, or the first is not the constant")
    terms: list[AnyTerm] = []
    for record in records:
        if len(record.factors) == 2:
            left, right = (_term(factor, given, 1) for factor in record.factors)
            terms.append(Product(left, right, _shaped(record.weights, [outputs])))
        else:
            terms.append(_term(record, given, outputs))
    return tuple(terms)


def _term(record: TermRecord, given: Sequence[int], outputs: int) -> Term | Curve:
    if record.factors or any(position >= len(given) for position in record.positions):
        raise ValueError("a term names no parent")
    shape = [given[position] for position in record.positions]
    if shape == [0] and record.knots:
        knots = _rising(record.knots, len(record.knots))
        values, slopes = (
            _shaped(record.weights, [len(knots), outputs]),
            _shaped(record.slopes, [outputs]),
        )
        return Curve(record.positions[0], knots, values, slopes)
    if shape == [0]:  # A slope.
        shape = []
    if 0 in shape:
        raise ValueError("a term joins a continuous parent to another")
    return Term(record.positions, _shaped(record.weights, [*shape, outputs]))


def _noise(record: NoiseRecord) -> Noise:
    if not record.shares:
        return Gaussian(record.unit)
    if abs(sum(record.shares) - 1) > 1e-9 or record.low > record.high:
        raise ValueError("the noise's shares do not sum to 1, or its range is empty")
    return Shaped(record.centre, record.unit, np.array(record.shares), record.low, record.high)


def _sparse(record: SparseRecord, prior: Logistic, sizes: Sequence[int]) -> Sparse:
    cells = _shaped(record.cells, [len(record.counts), len(sizes)], np.int64)
    keys = row_key(list(cells.T))
    if not prior.parents or (cells >= sizes).any() or (keys[1:] <= keys[:-1]).any():
        raise ValueError("the cells are out of range or out of order")
    return Sparse(prior, record.strength, cells, np.array(record.counts))


def _rising(values: Sequence[float], count: int) -> np.ndarray:
    array = _shaped(values, [count])
    if (np.diff(array) <= 0).any():
        raise ValueError("some knots or cuts are out of order")
    return array


def _shaped(values: Sequence[float], shape: Sequence[int], dtype: type = float) -> np.ndarray:
    if len(values) != prod(shape):
        raise ValueError(f"there are {len(values)} numbers where {prod(shape)} belong")
    return np.array(values, dtype).reshape(shape)
