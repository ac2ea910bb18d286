"""Families as JSON records. Arrays are flat, with the last axis (the child's) varying fastest."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from distmb.model.families import Family, Linear, Logistic, Sparse, Tabular, Term, row_key

Positive = Annotated[float, Meta(gt=0)]
Whole = Annotated[int, Meta(ge=0, le=2**53)]


class TermRecord(Struct, forbid_unknown_fields=True):
    positions: tuple[Whole, ...]
    weights: list[float]


class Record(Struct, tag_field="kind", forbid_unknown_fields=True):
    parents: tuple[str, ...]


class TabularRecord(Record, tag="table"):
    probabilities: list[Annotated[float, Meta(ge=0, le=1)]]


class LogisticRecord(Record, tag="logistic"):
    terms: list[TermRecord]


class LinearRecord(Record, tag="linear"):
    terms: list[TermRecord]
    sd: Positive


class SparseRecord(Record, tag="sparse table"):
    terms: list[TermRecord]
    strength: Positive
    cells: list[Whole]
    counts: list[Whole]


FamilyRecord = TabularRecord | LogisticRecord | LinearRecord | SparseRecord


def to_record(family: Family) -> FamilyRecord:
    if isinstance(family, Tabular):
        return TabularRecord(family.parents, family.probabilities.ravel().tolist())
    regression = family.prior if isinstance(family, Sparse) else family
    terms = [TermRecord(term.positions, term.weights.ravel().tolist()) for term in regression.terms]
    if isinstance(family, Sparse):
        cells, counts = family.cells.ravel().tolist(), family.counts.tolist()
        return SparseRecord(family.parents, terms, family.strength, cells, counts)
    if isinstance(family, Linear):
        return LinearRecord(family.parents, terms, family.sd)
    return LogisticRecord(family.parents, terms)


def from_record(record: FamilyRecord, sizes: Sequence[int]) -> Family:
    """Check a record against the numbers of levels of its parents and child (0 if continuous)."""
    table = isinstance(record, TabularRecord | SparseRecord)
    if (table and not all(sizes)) or isinstance(record, LinearRecord) == bool(sizes[-1]):
        raise ValueError("the kind of distribution does not fit the kinds of its columns")
    if isinstance(record, TabularRecord):
        probabilities = _shaped(record.probabilities, sizes)
        if not np.allclose(probabilities.sum(axis=-1), 1, rtol=0, atol=1e-9):
            raise ValueError("the probabilities do not sum to 1")
        return Tabular(record.parents, probabilities)
    terms = tuple(_term(term, sizes) for term in record.terms)
    if not terms:
        raise ValueError("there are no terms")
    if isinstance(record, LinearRecord):
        return Linear(record.parents, terms, record.sd)
    logistic = Logistic(record.parents, terms)
    return _sparse(record, logistic, sizes) if isinstance(record, SparseRecord) else logistic


def _term(record: TermRecord, sizes: Sequence[int]) -> Term:
    if any(position >= len(sizes) - 1 for position in record.positions):
        raise ValueError("a term names no parent")
    shape = [sizes[position] for position in record.positions]
    if shape == [0]:  # A slope.
        shape = []
    if 0 in shape:
        raise ValueError("a term joins a continuous parent to another")
    return Term(record.positions, _shaped(record.weights, [*shape, sizes[-1] or 1]))


def _sparse(record: SparseRecord, prior: Logistic, sizes: Sequence[int]) -> Sparse:
    cells = _shaped(record.cells, [len(record.counts), len(sizes)], np.int64)
    keys = row_key(list(cells.T))
    if not prior.parents or (cells >= sizes).any() or (keys[1:] <= keys[:-1]).any():
        raise ValueError("the cells are out of range or out of order")
    return Sparse(prior, record.strength, cells, np.array(record.counts, np.int64))


def _shaped(values: Sequence[float], shape: Sequence[int], dtype: type = float) -> np.ndarray:
    if len(values) != prod(shape):
        raise ValueError(f"there are {len(values)} numbers where {prod(shape)} belong")
    return np.array(values, dtype).reshape(shape)
