"""Read the Bayesian Interchange Format (Cozman's version 0.15)."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from math import prod

import msgspec
import numpy as np

from distmb.data.table import Column
from distmb.export.saved import check_levels
from distmb.model.families import Family, Tabular
from distmb.model.network import Model

MAX_CELLS = 20_000_000
PROPERTY = "distmb_column"  # Holds the column's real name, kind and levels.
ROUNDING = 0.02  # How far from 1 a row of rounded probabilities may sum.

_TOKEN = re.compile(
    r"""//[^\n]* | /\*.*?(?:\*/|\Z)
    | ( "[^"]*"? | [{}()\[\];|] | (?:[^\s{}()\[\];|,"/] | /(?![/*]))++ )""",
    re.VERBOSE | re.DOTALL,
)
_MARKS = frozenset("{}()[];|")


class Tokens:
    """The words and marks of a file. Commas are optional in BIF, so they are dropped."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(filter(None, _TOKEN.findall(text)))
        self.at = 0

    def __bool__(self) -> bool:
        return self.at < len(self.tokens)

    def take(self, *expected: str) -> str:
        if not self:
            raise ValueError("the file ends too early")
        token = self.tokens[self.at]
        self.at += 1
        if expected and token not in expected:
            raise ValueError(f"expected {' or '.join(map(repr, expected))}, found {token[:40]!r}")
        return token

    def words(self) -> list[str]:
        """All the words up to the next mark."""
        start = self.at
        while self and self.tokens[self.at] not in _MARKS:
            self.at += 1
        return [token.strip('"') for token in self.tokens[start : self.at]]

    def until(self, mark: str) -> list[str]:
        words = self.words()
        self.take(mark)
        return words

    def property(self) -> list[str]:
        return list(iter(self.take, ";"))

    def line(self) -> int:
        """The line of the last token taken."""
        starts = [match.start() for match in _TOKEN.finditer(self.text) if match[1]]
        return self.text.count("\n", 0, starts[self.at - 1]) + 1


@dataclass
class Variable:
    states: dict[str, int]
    column: Column


@dataclass
class Block:
    """A probability block as written: rows by their parents' states, or all in one `table`."""

    parents: list[str]
    rows: dict[tuple[str, ...], list[float]] = field(default_factory=dict)
    whole: dict[str, list[float]] = field(default_factory=dict)


def from_bif(text: str) -> Model:
    variables, blocks = _parse(Tokens(text))
    if not variables:
        raise ValueError("it declares no variable")
    for child, block in blocks.items():
        if undeclared := [name for name in (child, *block.parents) if name not in variables]:
            raise ValueError(f"{undeclared[0]!r} is used but not declared")
    if lacking := [name for name in variables if name not in blocks]:
        raise ValueError(f"{lacking[0]!r} has no probability block")
    sizes = {name: len(variable.states) for name, variable in variables.items()}
    if sum(prod(sizes[v] for v in (n, *block.parents)) for n, block in blocks.items()) > MAX_CELLS:
        raise ValueError(f"its tables have over {MAX_CELLS:,} cells")
    return _model(variables, blocks)


def _parse(tokens: Tokens) -> tuple[dict[str, Variable], dict[str, Block]]:
    variables: dict[str, Variable] = {}
    blocks: dict[str, Block] = {}
    try:
        while tokens:
            keyword = tokens.take("network", "variable", "probability")
            if keyword == "variable":
                _add(variables, *_variable(tokens))
            elif keyword == "probability":
                _add(blocks, *_block(tokens))
            else:
                tokens.until("{")
                while tokens.take("property", "}") == "property":
                    tokens.property()
    except ValueError as error:
        raise ValueError(f"line {tokens.line()}: {error}") from error
    return variables, blocks


def _add(found: dict, key: object, value: object) -> None:
    if key in found:
        raise ValueError(f"{key!r} is given twice")
    found[key] = value


def _variable(tokens: Tokens) -> tuple[str, Variable]:
    name = " ".join(tokens.until("{"))
    states: list[str] = []
    column = None
    while (keyword := tokens.take("type", "property", "}")) != "}":
        if keyword == "type":
            states = _states(tokens)
        elif len(words := tokens.property()) == 3 and words[0] == PROPERTY:
            column = _original(words[2])
    if not name or not states or len(set(states)) < len(states):
        raise ValueError(f"variable {name!r} needs a name and a list of distinct states")
    column = column or Column(name, "categorical", tuple(states))
    if column.kind != "ignored" and len(column.levels) != len(states):
        raise ValueError(f"the states of {name!r} do not match its {PROPERTY} property")
    return name, Variable({state: i for i, state in enumerate(states)}, column)


def _states(tokens: Tokens) -> list[str]:
    tokens.take("discrete")
    tokens.take("[")
    declared = " ".join(tokens.until("]"))
    tokens.take("{")
    states = tokens.until("}")
    tokens.take(";")
    if declared != str(len(states)):
        raise ValueError(f"{len(states)} states are listed where [ {declared[:40]} ] are declared")
    return states


def _original(word: str) -> Column:
    try:
        column = msgspec.json.decode(bytes.fromhex(word[1:]), type=Column)
    except (ValueError, msgspec.DecodeError, RecursionError):
        raise ValueError(f"a {PROPERTY} property is damaged; remove it") from None
    check_levels(column)
    return column


def _block(tokens: Tokens) -> tuple[str, Block]:
    tokens.take("(")
    names = tokens.words()
    if tokens.take("|", ")") == "|":
        names += tokens.until(")")
    if not names or len(set(names)) < len(names):
        raise ValueError("a probability block needs a variable and distinct parents")
    block = Block(names[1:])
    tokens.take("{")
    while (keyword := tokens.take("(", "table", "default", "property", "}")) != "}":
        if keyword == "property":
            tokens.property()
        elif keyword == "(":
            _add(block.rows, tuple(tokens.until(")")), list(map(float, tokens.until(";"))))
        else:
            _add(block.whole, keyword, list(map(float, tokens.until(";"))))
    return names[0], block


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
    for given, row in block.rows.items():
        at = tuple(states.get(state, -1) for states, state in zip(parents, given, strict=False))
        if len(given) != len(parents) or -1 in at:
            raise ValueError(f"({', '.join(given)}) are not states of its parents")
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
