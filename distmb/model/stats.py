"""What a search cost, and what it could not do."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Stats:
    """The record of one search.

    Attributes
    ----------
    tests, scores : int
        Independence tests run, and parent sets scored.
    seconds : float
        Wall time.
    skipped : int
        Tests left out for want of rows.
    rows, fewest_rows : int
        Rows in the table, and the fewest that blanks left to any test.
    partial : bool
        Whether the time limit cut the search short.
    untestable : tuple of (str, str)
        Pairs of columns that could not be tested.
    phases : dict
        Time, tasks and traffic of each phase.
    """

    tests: int = 0
    seconds: float = 0.0
    skipped: int = 0
    scores: int = 0
    rows: int = 0
    fewest_rows: int = 0
    partial: bool = False
    untestable: tuple[tuple[str, str], ...] = field(default=(), repr=False)
    phases: dict[str, Any] = field(default_factory=dict, repr=False)
