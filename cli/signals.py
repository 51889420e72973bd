"""Stopping a command at Ctrl-C or SIGTERM."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NoReturn

_STOPS = (signal.SIGINT, signal.SIGTERM)
_received: list[int] = []


def _stop(number: int, _: object) -> NoReturn:
    """Unwinds, so that scratch files are removed and a program that the command has started is ended too."""
    _received.append(number)
    raise SystemExit(128 + number)


@contextmanager
def _handled_by(handler: Callable[[int, object], None]) -> Iterator[None]:
    # A script's background jobs are started so as to ignore Ctrl-C.
    heeded = [number for number in _STOPS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, handler) for number in heeded}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)


def stopping_at_signal() -> AbstractContextManager[None]:
    """Around a whole command."""
    return _handled_by(_stop)


def code_of_stop() -> int | None:
    """130 after Ctrl-C and 143 after SIGTERM. A library may have turned the stop into an error of its own."""
    return 128 + _received[0] if _received else None


@contextmanager
def sleeping_until_signal() -> Iterator[Callable[[float], bool]]:
    """Work that is under way is finished first. A second signal is not held back."""
    asked: list[int] = []

    def note(number: int, _: object) -> None:
        asked.append(number)
        signal.signal(number, _stop)

    def sleep(seconds: float) -> bool:
        end = time.monotonic() + seconds
        while not asked and time.monotonic() < end:
            time.sleep(0.2)
        return bool(asked)

    with _handled_by(note):
        yield sleep
