"""Stopping a command that runs until it is told to."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

_STOPS = (signal.SIGINT, signal.SIGTERM)


def _stop(number: int, _: object) -> NoReturn:
    """Unwinds, where the default would end the process at once, so that a program that it has started is ended too."""
    raise SystemExit(128 + number)


@contextmanager
def stopping_at_signal() -> Iterator[None]:
    before = {number: signal.signal(number, _stop) for number in _STOPS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def sleeping_until_signal() -> Iterator[Callable[[float], bool]]:
    """A run that is under way is finished first. A second signal is not held back."""
    asked: list[int] = []
    before = {number: signal.getsignal(number) for number in _STOPS}

    def note(number: int, _: object) -> None:
        asked.append(number)
        signal.signal(number, _stop)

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
