"""A run at each tick of the wall clock, until a signal asks for an end."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from fairpolicy.monitor.running import Monitor, Run
from fairpolicy.monitor.survey import Times
from fairpolicy.schemas.errors import InputError

RETRY_SECONDS = 60
GRACE_SECONDS = 5
"""After a tick, for its last rows to be written."""


def follow(monitor: Monitor, since: datetime | None, sleep: Callable[[float], bool]) -> Iterator[Run | InputError]:
    """`sleep` returns whether to stop. Only the first run's error is raised: later ones may be over in a minute."""
    step, is_first = monitor.plan.step, True
    while True:
        now = datetime.now(UTC)
        try:
            run = monitor.run(Times(now, until=now, since=since))
        except InputError as error:
            if is_first:
                raise
            is_unfinished = True
            yield error
        else:
            receivers = monitor.plan.settings.alerts.keys() | monitor.plan.settings.alertmanagers.keys()
            waiting = [each for each in run.undelivered if not each.is_refused and each.receiver in receivers]
            is_unfinished = bool(run.log_error or waiting)
            yield run
        is_first = False
        to_next_tick = max(0, (now.timestamp() // step + 1) * step + GRACE_SECONDS - time.time())
        if sleep(min(to_next_tick, RETRY_SECONDS) if is_unfinished else to_next_tick):
            return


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
