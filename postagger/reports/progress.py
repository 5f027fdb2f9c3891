"""A progress bar on standard error, if that is a terminal and the work takes long enough."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

lazy from rich.console import Console
lazy from rich.progress import Progress

_DISPLAY_DELAY_SECONDS = 1.0  # shorter work does not even import rich


@contextmanager
def show_progress(description: str) -> Iterator[Callable[[float | None], None]]:
    """Yield a thread-safe callback that takes the fraction done, or None if that is unknown."""
    start_time, is_terminal = time.monotonic(), sys.stderr.isatty()
    lock, bar = threading.Lock(), None

    def update_bar(fraction: float | None) -> None:
        nonlocal bar
        if not is_terminal or time.monotonic() - start_time < _DISPLAY_DELAY_SECONDS:
            return
        with lock:
            if bar is None:
                bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bar.add_task(description, total=None if fraction is None else 1.0)
                bar.start()
            bar.update(bar.task_ids[0], completed=fraction)

    try:
        yield update_bar
    finally:
        if bar is not None:
            bar.stop()
