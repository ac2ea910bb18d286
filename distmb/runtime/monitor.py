"""A run as other threads see it: how far each phase has come, and a way to stop it."""

from __future__ import annotations

from dataclasses import dataclass

from distmb.runtime.errors import Cancelled


@dataclass(frozen=True)
class Progress:
    """Where a run stands.

    Attributes
    ----------
    phase : str
        The phase at work, or the last one.
    done, total : int
        That phase's finished tasks, and those known so far. A phase that comes round again adds
        to both.
    phases : dict
        `(done, total)` for each phase begun, in order.
    """

    phase: str
    done: int
    total: int
    phases: dict[str, tuple[int, int]]

    def __str__(self) -> str:
        return f"{self.phase}: {self.done:,} of {self.total:,}" if self.total else self.phase


class Monitor:
    """Written by the running thread, read by any. Each change replaces `progress` whole."""

    def __init__(self) -> None:
        self.progress = Progress("starting", 0, 0, {})
        self.cancelled = False

    def advance(self, phase: str, done: int = 0, total: int = 0) -> None:
        phases = self.progress.phases
        was_done, was_total = phases.get(phase, (0, 0))
        counts = was_done + done, was_total + total
        self.progress = Progress(phase, *counts, {**phases, phase: counts})

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled("the job was cancelled")
