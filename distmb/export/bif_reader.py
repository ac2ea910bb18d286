"""Read the Bayesian Interchange Format (Cozman's version 0.15)."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod

import msgspec
import numpy as np

from distmb.data.table import Column
from distmb.export.bif_text import Scanner, by_commas, split_known, split_states, unquote, words
from distmb.export.saved_columns import from_saved
from distmb.model.network import Model
from distmb.parameters.families import Family, Tabular

MAX_CELLS = 20_000_000
PROPERTY = "distmb_column"  # Holds the column's real name, kind and levels.
ROUNDING = 0.02  # How far from 1 a row of rounded probabilities may sum.


@dataclass
class Variable:
    states: dict[str, int]
    column: Column


@dataclass
class Block:
    """A probability block as written: rows by their parents' states, or all in one `table`."""

    rows: dict[str, list[float]] = field(default_factory=dict)
    whole: dict[str, list[float]] = field(default_factory=dict)
    parents: list[str] = field(default_factory=list)


def from_bif(text: str) -> Model:
    variables, written = _parse(Scanner(text))
    if not variables:
        raise ValueError("it declares no variable")
    blocks: dict[str, Block] = {}
    for family, block in written:
        child, *block.parents = _family(family, variables)
        _add(blocks, child, block)
    if lacking := [name for name in variables if name not in blocks]:
        raise ValueError(f"{lacking[0]!r} has no probability block")
    sizes = {name: len(variable.states) for name, variable in variables.items()}
    if sum(prod(sizes[v] for v in (n, *block.parents)) for n, block in blocks.items()) > MAX_CELLS:
        raise ValueError(f"its tables have over {MAX_CELLS:,} cells")
    return _model(variables, blocks)


def _parse(tokens: Scanner) -> tuple[dict[str, Variable], list[tuple[str, Block]]]:
    variables: dict[str, Variable] = {}
    blocks = []
    try:
        while tokens:
            keyword = tokens.take("network", "variable", "probability")
            if keyword == "variable":
                _add(variables, *_variable(tokens))
            elif keyword == "probability":
                blocks.append(_block(tokens))
            else:
                tokens.until("name")
                while tokens.take("property", "}") == "property":
                    tokens.property()
    except ValueError as error:
        raise ValueError(f"line {tokens.line()}: {error}") from error
    return variables, blocks


def _add(found: dict, key: object, value: object) -> None:
    if key in found:
        raise ValueError(f"{key!r} is given twice")
    found[key] = value


def _variable(tokens: Scanner) -> tuple[str, Variable]:
    name = unquote(tokens.until("name"))
    states: list[str] = []
    column = None
    while (keyword := tokens.take("type", "property", "}")) != "}":
        if keyword == "type":
            states = _states(tokens)
        elif len(parts := tokens.property()) == 3 and parts[0] == PROPERTY:
            column = _original(parts[2])
    if not name or not states or len(set(states)) < len(states):
        raise ValueError(f"variable {name!r} needs a name and a list of distinct states")
    column = column or Column(name, "categorical", tuple(states))
    if column.kind != "ignored" and len(column.levels) != len(states):
        raise ValueError(f"the states of {name!r} do not match its {PROPERTY} property")
    return name, Variable({state: i for i, state in enumerate(states)}, column)


def _states(tokens: Scanner) -> list[str]:
    tokens.take("discrete")
    tokens.take("[")
    count = tokens.until("size")
    tokens.take("{")
    states = split_states(tokens.until("states"), count)
    tokens.take(";")
    return states


def _original(word: str) -> Column:
    try:
        column = msgspec.json.decode(bytes.fromhex(word[1:]), type=Column)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise ValueError(f"a {PROPERTY} property is damaged; remove it") from None
    return from_saved(column)


def _block(tokens: Scanner) -> tuple[str, Block]:
    """The text that names the family, and its numbers."""
    tokens.take("(")
    family, block = tokens.until("family"), Block()
    tokens.take("{")
    while (keyword := tokens.take("(", "table", "default", "property", "}")) != "}":
        if keyword == "property":
            tokens.property()
        elif keyword == "(":
            _add(block.rows, tokens.until("given"), tokens.numbers())
        else:
            _add(block.whole, keyword, tokens.numbers())
    return family, block


def _family(text: str, variables: dict[str, Variable]) -> list[str]:
    """A variable's name, and then those of its parents."""
    names = by_commas(text.replace("|", ",", 1))
    if not all(name in variables for name in names):
        names = words(text.replace("|", " ", 1))
    if undeclared := [name for name in names if name not in variables]:
        raise ValueError(f"{undeclared[0]!r} is used but not declared")
    if not names or len(set(names)) < len(names):
        raise ValueError("a probability block needs a variable and distinct parents")
    return names


def _model(variables: dict[str, Variable], blocks: dict[str, Block]) -> Model:
    columns: dict[str, Column] = {}
    families: dict[str, Family] = {}
    for name, variable in variables.items():
        _add(columns, variable.column.name, variable.column)
        parents = [variables[parent] for parent in blocks[name].parents]
        if parents and any(v.column.kind == "ignored" for v in (variable, *parents)):
            raise ValueError(f"the family of {name!r} holds a column that was set aside")
        try:
            table = _table(
                blocks[name], [parent.states for parent in parents], len(variable.states)
            )
        except ValueError as error:
            raise ValueError(f"in the table of {name!r}, {error}") from error
        if variable.column.kind != "ignored":
            names = tuple(parent.column.name for parent in parents)
            families[variable.column.name] = Tabular(names, table)
    return Model.from_families(columns.values(), families)


def _table(block: Block, parents: list[dict[str, int]], size: int) -> np.ndarray:
    shape = [len(states) for states in parents]
    table = np.full((*shape, size), np.nan)
    if "default" in block.whole:
        table[...] = _sized(block.whole["default"], size)
    if "table" in block.whole:  # Here the child varies slowest.
        flat = _sized(block.whole["table"], table.size)
        table[...] = np.moveaxis(np.reshape(flat, (size, *shape)), 0, -1)
    done: dict[tuple[str, ...], None] = {}
    for text, row in block.rows.items():
        if (given := split_known(text, parents)) is None:
            raise ValueError(f"({text[:80]}) are not states of its parents")
        _add(done, tuple(given), None)
        at = tuple(states[state] for states, state in zip(parents, given, strict=True))
        table[at] = _sized(row, size)
    if not ((table >= 0) & (table <= 1 + ROUNDING)).all():
        raise ValueError("a row is missing, or holds a number that is no probability")
    totals = table.sum(axis=-1, keepdims=True)
    if len(wrong := totals[abs(totals - 1) > ROUNDING]):
        raise ValueError(f"a row sums to {wrong[0]:.4g}, not 1")
    return table / totals


def _sized(numbers: list[float], size: int) -> list[float]:
    if len(numbers) != size:
        raise ValueError(f"there are {len(numbers)} numbers where {size} belong")
    return numbers
