"""The applicants of the rows that could not be read, as far as it is known whose they were. No I/O."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fairpolicy.core.normalise import name_key
from fairpolicy.monitor.detection.running_totals import EVERYONE, Floats, Timeline


class Loss(NamedTuple):
    period: int
    applicants: float
    version: str | None = None
    """None where it may be any."""
    attribute: str | None = None
    """None for all of them."""
    group: str | None = None
    """None where it may be any."""


def running_losses(losses: Iterable[Loss], timeline: Timeline) -> Floats | None:
    """All that came before each position, by position and group. The last group is that of the unknown."""
    places = {name_key(group): place for place, group in enumerate(timeline.groups)}
    each = np.zeros(timeline.sums.shape[:2])
    for loss in losses:
        position = loss.period - timeline.first + 1
        if loss.attribute in (None, timeline.attribute) and 0 < position < len(each):
            group = EVERYONE if timeline.attribute == EVERYONE else loss.group
            # A group that has no readable row is in no comparison, so its rows can change none.
            if (place := places.get(name_key(group)) if group else -1) is not None:
                each[position, place] += loss.applicants
    return each.cumsum(axis=0) if each.any() else None
