"""A progress bar on stderr, displayed only on a terminal and only after a delay."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

lazy import rich.console
lazy import rich.progress

from markovkit.runner.step_context import ProgressCallback

_DISPLAY_DELAY_SECONDS = 1.0
_REFRESH_INTERVAL_SECONDS = 0.1


@contextmanager
def show_progress_bar() -> Iterator[ProgressCallback | None]:
    """Yield a progress callback, or None if stderr is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    latest_progress = ("checking", 0, 0)
    finished = threading.Event()

    def record_progress(step_name: str, completed: int, total: int) -> None:
        nonlocal latest_progress
        latest_progress = (step_name, completed, total)

    def render_until_finished() -> None:
        if finished.wait(_DISPLAY_DELAY_SECONDS):
            return
        console = rich.console.Console(stderr=True)
        with rich.progress.Progress(console=console, transient=True, redirect_stdout=False) as bar:
            task_id = bar.add_task("")
            displayed_task = None
            while not finished.wait(_REFRESH_INTERVAL_SECONDS):
                step_name, completed, total = latest_progress
                if (step_name, total) != displayed_task:
                    bar.remove_task(task_id)
                    task_id = bar.add_task(step_name, total=total or None)
                    displayed_task = (step_name, total)
                bar.update(task_id, completed=completed)

    render_thread = threading.Thread(target=render_until_finished, daemon=True)
    render_thread.start()
    try:
        yield record_progress
    finally:
        finished.set()
        render_thread.join()
