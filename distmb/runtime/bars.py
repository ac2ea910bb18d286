"""Progress bars: one a phase, in a terminal, a notebook or a log."""

from __future__ import annotations

import html
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from threading import Event, Thread
from time import monotonic

from distmb.runtime.monitor import Monitor, Progress

DELAY = 1.0  # Seconds of work before anything is shown.
REFRESH = 0.25
LOG_INTERVAL = 10.0

Draw = Callable[[Progress], None]
Display = Callable[[], AbstractContextManager[Draw]]


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


@contextmanager
def show_progress(monitor: Monitor, progress: bool | None) -> Iterator[None]:
    """Show bars if the block takes long. `None` shows them only where someone is watching."""
    display = _choose(progress)
    if display is None:
        yield
    else:
        with following(monitor, display, DELAY):
            yield


def _choose(progress: bool | None) -> Display | None:
    if progress is not None and not progress:
        return None
    if in_notebook():
        return notebook
    if sys.stderr and sys.stderr.isatty():
        return _terminal
    return _log if progress else None


@contextmanager
def following(monitor: Monitor, display: Display, delay: float) -> Iterator[None]:
    """Draw from another thread, since this one may sit in a kernel."""
    over = Event()

    def follow() -> None:
        if not delay or not over.wait(delay):
            with display() as draw:
                draw(monitor.progress)
                while not over.wait(REFRESH):
                    draw(monitor.progress)
                draw(monitor.progress)

    thread = Thread(target=follow, name="distmb-bars", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()


@contextmanager
def _terminal() -> Iterator[Draw]:
    from rich import progress as bars
    from rich.console import Console

    panel = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    rows: dict[str, bars.TaskID] = {}

    def draw(progress: Progress) -> None:
        for phase, (done, total) in progress.phases.items():
            if phase not in rows:
                rows[phase] = panel.add_task(phase, total=total)
            panel.update(rows[phase], completed=done, total=total)
        panel.refresh()

    with panel:
        yield draw


@contextmanager
def notebook() -> Iterator[Draw]:
    yield notebook_panel()


def notebook_panel() -> Draw:
    """Put plain HTML bars, which need no widget extension, under the running cell."""
    from IPython.display import display

    shown = Progress()
    handle = display(_bundle(shown), raw=True, display_id=True)

    def draw(progress: Progress) -> None:
        nonlocal shown
        if progress != shown:
            handle.update(_bundle(shown := progress), raw=True)

    return draw


def _bundle(progress: Progress) -> dict[str, str]:
    rows = "".join(
        f'<tr><td>{html.escape(phase)}</td><td><progress value="{done}" max="{total}">'
        f"</progress></td><td>{done:,} of {total:,}</td></tr>"
        for phase, (done, total) in progress.phases.items()
    )
    page = f"<div>distmb: {html.escape(str(progress))}</div><table>{rows}</table>"
    return {"text/html": page, "text/plain": f"distmb: {progress}"}


@contextmanager
def _log() -> Iterator[Draw]:
    phase, due = "", 0.0

    def draw(progress: Progress) -> None:
        nonlocal phase, due
        if progress.phase != phase or monotonic() > due:
            phase, due = progress.phase, monotonic() + LOG_INTERVAL
            print(f"distmb: {progress}", file=sys.stderr)

    yield draw
