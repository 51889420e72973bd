"""Whether one short stretch is all that there is to a breach. No I/O.

An account that a compliant gap has kept just above 0 has an old onset. A spike fills it, and would seem to have lasted.
"""

import numpy as np

from fairpolicy.evidence.metrics.arithmetic import quotient
from fairpolicy.monitor.detection.gauges.accounts import SLOW, Entries, follow
from fairpolicy.monitor.detection.running_totals import Floats
from fairpolicy.schemas.records.monitoring import Account

_STANDS_OUT_BY = 10
"""In squared standard scores, which makes the short stretch 150 times as likely as the best long one."""
_MOST_LENGTHS = 24


def find_spike(entries: Entries, variances: Floats, longest: int, earlier: int = 0) -> range | None:
    """The stretch of at most `longest` periods that explains one pair's shortfall, if there is one.

    It must fit better than any longer stretch that lasts until now, and the other periods must fill no account.
    `entries` are by speed and period. `earlier` is what the slow account held before the first.
    """
    if not 0 < longest < len(variances):
        return None
    total, variance = (np.concatenate([[0], each.cumsum()]) for each in (entries.amounts[SLOW], variances))

    def fit(start: slice, end: slice) -> Floats:
        return np.asarray(quotient(np.maximum(0, total[end] - total[start]) ** 2, variance[end] - variance[start], 0))

    lengths = np.unique(np.linspace(1, longest, _MOST_LENGTHS).round().astype(int)).tolist()
    fits = {length: fit(slice(-length), slice(length, None)) for length in lengths}
    length = max(lengths, key=lambda each: fits[each].max())
    if fits[length].max() <= fit(slice(-longest - 1), slice(-1, None)).max() + _STANDS_OUT_BY:
        return None
    start = int(fits[length].argmax())
    rest = entries.amounts.copy()
    rest[:, start : start + length] = 0
    for speed, (amounts, full) in enumerate(zip(rest.tolist(), entries.full.tolist(), strict=True)):
        opening = Account(earlier, earlier) if speed == SLOW else Account()
        accounts = follow(opening, amounts, full, [0] * len(full))
        if any(account.balance >= size for account, size in zip(accounts, full, strict=True)):
            return None
    return range(start, start + length)
