"""The interval of a difference between two figures whose noise is independent."""

from math import hypot

from fairpolicy.schemas.base import Interval


def interval_of_difference(value: float, interval: Interval, other: float, other_interval: Interval) -> Interval:
    """Of `value` less `other`, from their own intervals (Zou and Donner's MOVER), as `check` has it."""
    down = hypot(value - interval[0], other_interval[1] - other)
    up = hypot(interval[1] - value, other - other_interval[0])
    return value - other - down, value - other + up
