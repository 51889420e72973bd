"""A run at each tick of the clock, until it is asked to stop."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from math import gcd

from fairpolicy.core.errors import InputError
from fairpolicy.monitor.alerting.receivers import Unopened
from fairpolicy.monitor.detection.catch_up import Times
from fairpolicy.monitor.faults import Faults
from fairpolicy.monitor.run import Monitor, run_all
from fairpolicy.schemas.results.monitoring import MonitorRun

RETRY_SECONDS = 60
GRACE_SECONDS = 5
"""After a tick, for its last rows to be written."""


def follow(
    current: Callable[[], Sequence[Monitor]], since: datetime | None, sleep: Callable[[float], bool]
) -> Iterator[MonitorRun | InputError]:
    """`sleep` returns whether to stop. Only the first run's error is raised: later ones may be over in a minute."""
    monitors, is_first = current(), True
    clock = monitors[0].ledger.clock
    receivers = {name for it in monitors for name, each in it.receivers.items() if not isinstance(each, Unopened)}
    while True:
        now = clock()
        try:
            monitors = current()
            run = run_all(monitors, Times(now, until=now, since=since), Faults())
        except InputError as error:
            if is_first:
                raise
            is_unfinished = True
            yield error
        else:
            is_unfinished = bool(run.log_problems) or any(
                not it.refused and it.receiver in receivers for it in run.unsent
            )
            yield run
        is_first, step = False, gcd(*(each.plan.step for each in monitors))
        to_next_tick = max(0, (now.timestamp() // step + 1) * step + GRACE_SECONDS - clock().timestamp())
        if sleep(min(to_next_tick, RETRY_SECONDS) if is_unfinished else to_next_tick):
            return
