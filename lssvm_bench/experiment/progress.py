"""Status messages and the progress bar, on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TaskProgressColumn,
    TimeElapsedColumn,
)

from lssvm_bench.formatting import sanitize_text

#: The interval between progress lines if standard error is not a terminal.
_LOG_INTERVAL_SECONDS = 30

_console = Console(stderr=True, force_jupyter=False)


def log_status(message: str) -> None:
    """Print one line of plain text, above the progress bar if there is one."""
    _console.out(sanitize_text(message), highlight=False)


@contextmanager
def show_progress(task_count: int) -> Iterator[Callable[[int], None]]:
    """Show a progress bar, and yield a function that sets the number of finished tasks."""
    columns = BarColumn(), TaskProgressColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    progress = Progress(*columns, console=_console, transient=True, disable=not sys.stderr.isatty())
    bar, last_log_time = progress.add_task("", total=task_count), time.monotonic()

    def update_progress(finished_count: int) -> None:
        nonlocal last_log_time
        progress.update(bar, completed=finished_count)
        if progress.disable and time.monotonic() - last_log_time > _LOG_INTERVAL_SECONDS:
            last_log_time = time.monotonic()
            log_status(f"{finished_count:,} of {task_count:,} tasks done.")

    with progress:
        yield update_progress
