"""A run as other threads see it: how far each phase has come, and a way to stop it."""

from __future__ import annotations

from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace


@dataclass(frozen=True)
class Progress:
    """Where a run stands.

    Attributes
    ----------
    state : str
        "running", "finished", "failed" or "cancelled".
    phase : str
        The phase at work, or the last one.
    done, total : int
        That phase's finished tasks, and those known so far. A phase that comes round again adds
        to both.
    phases : dict
        `(done, total)` for each phase begun, in order.
    """

    state: str = "running"
    phase: str = "starting"
    done: int = 0
    total: int = 0
    phases: dict[str, tuple[int, int]] = field(default_factory=dict)

    def __str__(self) -> str:
        if self.state != "running":
            return self.state
        return f"{self.phase}: {self.done:,} of {self.total:,}" if self.total else self.phase


class Monitor:
    """Written by the running thread, read by any: each change replaces `progress` whole."""

    def __init__(self) -> None:
        self.progress = Progress()
        self.cancelled = False

    def advance(self, phase: str, done: int = 0, total: int = 0) -> None:
        phases = self.progress.phases
        was_done, was_total = phases.get(phase, (0, 0))
        counts = was_done + done, was_total + total
        self.progress = Progress("running", phase, *counts, {**phases, phase: counts})

    def end(self, state: str) -> None:
        self.progress = replace(self.progress, state=state)

    def check(self) -> None:
        if self.cancelled:
            raise CancelledError("the job was cancelled")
