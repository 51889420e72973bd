"""The hours in which so many rows were lost that the rest may be no fair sample. They are never judged. No I/O."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from fairpolicy.monitor.detection.running_totals import Floats

ByTick = Mapping[int, float]
"""Numbers of rows, by the start of their tick in seconds."""
Between = Mapping[tuple[int, int], float]
"""The same, by the ticks of the readable rows on both sides of them: the earlier, and then the later."""
Stretches = list[tuple[int, int]]
"""The start and the end of each, in seconds."""

_BUSIER_AT_MOST = 1.5


def spoilt_hours(
    timed: ByTick, bad: ByTick, untimed: ByTick, step: int, recent: int, allowed: float, between: Between | None = None
) -> Stretches:
    """`bad` are those of the `timed` rows that have an unusable value. `between` are some of the `untimed`.

    A tick is spoilt if it has lost more than the share allowed, and so has a window of `recent` seconds around it.
    Untimed rows that fit between their neighbours are of those ticks. The others are dated only roughly, so too many of
    them spoil their whole window.
    """
    ticks = [*timed, *untimed, *(start for start, _ in between or ())]
    first, length = min(ticks) // step, -(-recent // step)

    def each_tick(rows: ByTick) -> Floats:
        counts = np.zeros(max(ticks) // step - first + 1)
        counts[[at // step - first for at in rows]] = list(rows.values())
        return counts

    def among_too_many(lost: Floats, reach: int) -> NDArray[np.bool_]:
        """By tick, whether it is in a window that has lost too many, or at most `reach` ticks before one."""
        in_window, of = (np.convolve(each, np.ones(min(length, len(read))), "valid") for each in (lost, read))
        return np.convolve(in_window > allowed * of, np.ones(reach + min(length, len(read))))[reach:] > 0

    has_time, undated, dated = each_tick(timed), each_tick(untimed), each_tick({})
    usual = has_time + undated
    for (start, end), rows in (between or {}).items():
        own = slice(start // step - first, end // step - first + 1)
        if _fit(rows, own, has_time, usual):
            undated[own.stop - 1] -= rows
            dated[own] += rows / (own.stop - own.start)
    read, lost = has_time + dated + undated, each_tick(bad) + dated + undated
    # Untimed rows at the end of a day's file take their date from the next day's first tick.
    spoilt = ((lost > allowed * read) & among_too_many(lost, 0)) | among_too_many(undated, 1)
    edges = ((first + np.flatnonzero(np.diff(spoilt, prepend=False, append=False))) * step).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _fit(rows: float, ticks: slice, has_time: Floats, usual: Floats) -> bool:
    """Whether the log is in order there, and the rows would leave those ticks about as busy as the ones beside them.

    A day's bad rows that were all written at its end would not.
    """
    beside = [*usual[max(0, ticks.start - 1) : ticks.start], *usual[ticks.stop : ticks.stop + 1]]
    room = _BUSIER_AT_MOST * max(beside, default=0) * (ticks.stop - ticks.start)
    return bool(not has_time[ticks][1:-1].any() and has_time[ticks].sum() + rows <= room)
