"""Learn in the background."""

from __future__ import annotations

import sys
from concurrent.futures import Future, InvalidStateError
from contextlib import AbstractContextManager, nullcontext, suppress
from contextvars import copy_context
from dataclasses import replace
from threading import Thread, main_thread
from typing import TYPE_CHECKING, Any

import distmb
from distmb.background import delaying_exit
from distmb.runtime import bars
from distmb.runtime.monitor import Monitor, Progress

if TYPE_CHECKING:
    from distmb.model.network import Network

STOP_SECONDS = 3  # How long `cancel` waits for the job to tidy up.


class Job:
    """A network being learned in the background. Made by `distmb.submit`."""

    def __init__(self, data: Any, options: dict[str, Any]) -> None:
        self._monitor = Monitor()
        self._future: Future[Network] = Future()
        watching = _bars(self._monitor, options.pop("progress", None))
        self._thread = Thread(
            target=copy_context().run,  # Dask's `Client.as_current` lives in the context.
            args=(self._run, data, options, watching),
            name="distmb-job",
            daemon=True,
        )
        self._thread.start()
        Thread(target=self._cancel_at_exit, name="distmb-guard", daemon=False).start()

    def progress(self) -> Progress:
        """Where the job stands: its `state`, `phase`, tasks `done` of `total`, and `phases`."""
        progress = self._monitor.progress
        return replace(progress, state="cancelled") if self._future.cancelled() else progress

    def done(self) -> bool:
        """Whether the job has finished, failed or been cancelled."""
        return self._future.done()

    def result(self, timeout: float | None = None) -> Network:
        """Wait for the network. Interrupting the wait leaves the job running.

        Raises
        ------
        TimeoutError
            If the job is still running after `timeout` seconds.
        concurrent.futures.CancelledError
            If it was cancelled.
        Exception
            Whatever `distmb.learn` raised.
        """
        return self._future.result(timeout)

    def cancel(self) -> bool:
        """Stop the job and free the workers. Returns False if it had already finished or failed."""
        if not self._future.cancel():
            return False
        self._monitor.cancelled = True
        self._thread.join(STOP_SECONDS)
        return True

    def __repr__(self) -> str:
        return f"<distmb.Job {self.progress()}>"

    def _cancel_at_exit(self) -> None:
        """An `atexit` hook would come after Dask's, which tear the cluster down under the job."""
        while self._thread.is_alive() and main_thread().is_alive():
            self._thread.join(0.1)
        self.cancel()

    def _run(self, data: Any, options: dict[str, Any], watching: AbstractContextManager) -> None:
        with delaying_exit(), suppress(InvalidStateError):  # Raised if cancelled meanwhile.
            try:
                with watching:
                    network = self._learn(data, options)
            except BaseException as error:
                self._future.set_exception(error)
            else:
                self._future.set_result(network)

    def _learn(self, data: Any, options: dict[str, Any]) -> Network:
        state = "failed"
        try:
            network = distmb.learn(data, monitor=self._monitor, progress=False, **options)
            state = "finished"
            return network
        finally:
            self._monitor.end("cancelled" if self._future.cancelled() else state)


def _bars(monitor: Monitor, progress: bool | None) -> AbstractContextManager:
    """Bars go under the submitting cell at once. In a terminal they would garble the prompt."""
    if progress is not False and bars.in_notebook():
        draw = bars.notebook_panel()
        return bars.following(monitor, lambda: nullcontext(draw), delay=0)
    return bars.show_progress(monitor, bool(progress))


def submit(data: Any, **options: Any) -> Job:
    """Start `distmb.learn` in the background, and return at once.

    In a notebook, bars under the cell follow the job while other cells run. The job is steered
    from this process and ends with it; give it a `checkpoint` to go on after a restart.

    Parameters
    ----------
    data : path or table
        As for `distmb.learn`.
    **options
        As for `distmb.learn`. Its errors are raised by `Job.result`.

    Returns
    -------
    Job

    Examples
    --------
    >>> job = distmb.submit("survey.csv", client=client)  # doctest: +SKIP
    >>> network = job.result()  # doctest: +SKIP
    """
    frame: Any = getattr(sys.modules.get("pandas"), "DataFrame", ())
    if isinstance(data, frame):
        data = data.copy(deep=False)  # Copy-on-write: later cells may edit the frame freely.
    return Job(data, options)
