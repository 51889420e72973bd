"""The hours in which so many rows were lost that the rest may be no fair sample. They are never judged. No I/O."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from fairpolicy.monitor.detection.running_totals import Floats

ByTick = Mapping[int, int]
"""Numbers of rows, by the start of their tick in seconds."""
Stretches = list[tuple[int, int]]
"""The start and the end of each, in seconds."""


def spoilt_hours(timed: ByTick, bad: ByTick, untimed: ByTick, step: int, recent: int, allowed: float) -> Stretches:
    """`bad` are those of the `timed` rows that have an unusable value.

    A tick is spoilt if it has lost more than the share allowed, and so has a window of `recent` seconds around it.
    The rows next to an untimed row date it only roughly, so too many of those spoil their whole window.
    """
    ticks = [*timed, *untimed]
    first, length = min(ticks) // step, -(-recent // step)

    def each_tick(rows: ByTick) -> Floats:
        counts = np.zeros(max(ticks) // step - first + 1)
        counts[[at // step - first for at in rows]] = list(rows.values())
        return counts

    def among_too_many(lost: Floats, reach: int) -> NDArray[np.bool_]:
        """By tick, whether it is in a window that has lost too many, or at most `reach` ticks before one."""
        in_window, of = (np.convolve(each, np.ones(min(length, len(read))), "valid") for each in (lost, read))
        return np.convolve(in_window > allowed * of, np.ones(reach + min(length, len(read))))[reach:] > 0

    undated = each_tick(untimed)
    read, lost = each_tick(timed) + undated, each_tick(bad) + undated
    # Untimed rows at the end of a day's file take their date from the next day's first tick.
    spoilt = ((lost > allowed * read) & among_too_many(lost, 0)) | among_too_many(undated, 1)
    edges = ((first + np.flatnonzero(np.diff(spoilt, prepend=False, append=False))) * step).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))
