"""Inside, a column's name is text. Results give back the user's own label, such as 3 or a tuple."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from distmb.data.cells import unquoted
from distmb.data.table import Column

_OF_ONE = ("source", "target", "variable")
_OF_SEVERAL = ("via", "given", "parents", "adjusted_for")


class Labels(dict[str, Any]):
    """From names to the labels that differ from them. Mostly there are none."""

    @classmethod
    def of(cls, columns: Iterable[Column]) -> Labels:
        return cls({column.name: column.label for column in columns if column.label is not None})

    def own(self, name: str) -> Any:
        return self.get(name, name)

    def in_cells(self, table: pd.DataFrame) -> pd.DataFrame:
        return renamed_cells(table, self.own) if self else table

    def in_header(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.set_axis(pd.Index(list(map(self.own, table))), axis=1) if self else table


def renamed_cells(table: pd.DataFrame, rename: Callable[[Any], Any]) -> pd.DataFrame:
    """A result's table, with the names in its cells changed."""
    table = table.copy()
    for key in table.columns.intersection(_OF_ONE):
        table[key] = pd.Series(list(map(rename, table[key])), table.index, object)
    for key in table.columns.intersection(_OF_SEVERAL):
        cells = [type(c)(map(rename, c)) if isinstance(c, list | tuple) else c for c in table[key]]
        table[key] = pd.Series(cells, table.index, object)
    return table


def name_finder(names: Iterable[str]) -> Callable[[str], str]:
    """From a name as typed to the one column that it means, but for spaces and composed accents.

    Any other name comes back as it is.
    """
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(unquoted(name), []).append(name)

    def find(typed: str) -> str:
        found = alike.get(unquoted(typed), [])
        return found[0] if len(found) == 1 else typed

    return find
