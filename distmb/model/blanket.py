"""The Markov blanket of one target."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from distmb.model.result import Result
from distmb.model.stats import Stats


@dataclass(frozen=True, eq=False, repr=False)
class Blanket(Result):
    """The variables that, once known, leave the others nothing to tell about the target.

    Attributes
    ----------
    target : str
    table : DataFrame
        One row per member: `variable`, `role`, `strength` and `via` (for a spouse, the children
        that it shares with the target). The role is parent, child, spouse, neighbour (joined by
        an edge whose direction is open) or member (the algorithm gives no roles).
    stats : Stats
    """

    target: str
    table: pd.DataFrame
    stats: Stats

    @property
    def members(self) -> list[str]:
        return self.table["variable"].tolist()

    @property
    def parents(self) -> list[str]:
        return self._with_role("parent")

    @property
    def children(self) -> list[str]:
        return self._with_role("child")

    @property
    def spouses(self) -> list[str]:
        return self._with_role("spouse")

    @property
    def neighbours(self) -> list[str]:
        """Members joined to the target by an edge whose direction is open."""
        return self._with_role("neighbour")

    def _with_role(self, role: str) -> list[str]:
        return self.table.loc[self.table["role"] == role, "variable"].tolist()

    def __repr__(self) -> str:
        return f"Blanket({self.target!r}, members={self.members})"
