"""A progress bar on standard error, which appears only on a terminal and once a run has proved long."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

_PATIENCE_SECONDS = 1.0


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    """Yields a function to call with the share that is done."""
    started = time.monotonic()
    move: Callable[[float], None] | None = None

    def report(share: float) -> None:
        nonlocal move
        if move is None and sys.stderr.isatty() and time.monotonic() - started > _PATIENCE_SECONDS:
            move = _start(label, stack)
        if move:
            move(share)

    with ExitStack() as stack:
        yield report


def _start(label: str, stack: ExitStack) -> Callable[[float], None]:
    from rich.console import Console
    from rich.progress import Progress

    bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
    task = bar.add_task(label, total=1)
    return lambda share: bar.update(task, completed=share)
