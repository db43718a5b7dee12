"""A progress bar for terminals and notebooks."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TimeElapsedColumn

Provisional = dict[str, Any]  # a running job's posterior and embedding so far
Monitor = Callable[[Provisional], object]


@contextlib.contextmanager
def progress_bar(
    *, shown: bool, monitor: Monitor | None = None
) -> Iterator[Callable[[int, int, Provisional | None], None]]:
    """Yields a function of the tasks done, their total and the provisional answer.

    `monitor` is called with each new provisional answer. Nothing is written to a log or a pipe.
    """
    console = Console(stderr=True)
    counts = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    columns = SpinnerColumn(), "Training", *counts, "{task.description}"
    hidden = not (shown and (console.is_terminal or console.is_jupyter))
    with Progress(
        *columns, console=console, transient=True, disable=hidden, refresh_per_second=4
    ) as progress:
        bar, last = progress.add_task("", total=None), None

        def advance(done: int, total: int, provisional: Provisional | None) -> None:
            nonlocal last
            progress.update(bar, completed=done, total=total or None)
            if provisional and provisional != last:
                last = dict(provisional)
                progress.update(bar, description=f"dim {provisional['best']['dim']} so far")
                if monitor:
                    monitor(provisional)

        yield advance
