"""Stopping a command that runs until it is told to."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def sleeping_until_signal() -> Iterator[Callable[[float], bool]]:
    """A run that is under way is finished first. A second signal is not held back."""
    asked: list[int] = []
    before = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def note(number: int, _: object) -> None:
        asked.append(number)
        signal.signal(number, signal.SIG_DFL)

    def sleep(seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not asked and time.monotonic() < end:
            time.sleep(0.2)
        return bool(asked)

    for number in before:
        signal.signal(number, note)
    try:
        yield sleep
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
