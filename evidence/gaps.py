"""Gaps between groups, and their intervals.

The interval of a pair's signed difference, or of its ratio, is built from the two groups' own
intervals (Zou and Donner's MOVER), widened by the bootstrap's factor so that it holds for all pairs
at once. The gap is the worst pair, so its interval runs from the worst lower end to the worst upper
end. That needs no random numbers, and holds for any subset of groups that a policy compares.
"""

from collections.abc import Sequence
from fractions import Fraction
from math import hypot, inf, sqrt
from typing import NamedTuple

from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.catalog import MEASURES


class Reading(NamedTuple):
    """One figure of one group."""

    group: str
    value: Fraction | float
    support: float
    interval: Interval | None = None


class Finding(NamedTuple):
    """A value to set against a limit, and the readings behind it, the disadvantaged group first."""

    measure: str
    value: Fraction | float
    interval: Interval | None
    readings: tuple[Reading, ...]


class _Reach(NamedTuple):
    value: float
    down: float
    up: float


def worst_pair(kind: str, measure: str, readings: Sequence[Reading], widening: float = 1) -> Finding | None:
    """The largest difference or the lowest ratio. None for fewer than two groups, or 0/0."""
    if len(readings) < 2:
        return None
    low, *_, high = sorted(readings, key=lambda reading: reading.value)
    pair = (high, low) if MEASURES[measure].higher_is_worse else (low, high)
    reaches = [
        _Reach(value, widening * (value - reading.interval[0]), widening * (reading.interval[1] - value))
        for reading in readings
        if reading.interval
        for value in [float(reading.value)]
    ]
    if kind == "ratio":
        if not high.value:
            return None
        return Finding(measure, low.value / high.value, _ratio_interval(reaches) if reaches else None, pair)
    interval = _difference_interval(reaches, 1.0 - MEASURES[measure].lowest) if reaches else None
    return Finding(measure, high.value - low.value, interval, pair)


def _difference_interval(reaches: list[_Reach], widest: float) -> Interval:
    pairs = [(a, b) for a in reaches for b in reaches if a is not b]
    lower = max(a.value - b.value - hypot(a.down, b.up) for a, b in pairs if a.value >= b.value)
    upper = max(a.value - b.value + hypot(a.up, b.down) for a, b in pairs)
    return max(0.0, lower), min(upper, widest)


def _ratio_interval(reaches: list[_Reach]) -> Interval:
    lower_ends = [_lowest_ratio(a, b) for a in reaches for b in reaches if a is not b]
    return min(lower_ends), 1 / max(1.0, *lower_ends)


def _lowest_ratio(a: _Reach, b: _Reach) -> float:
    room = a.value**2 - a.down**2
    if room <= 0:
        return 0.0
    product = a.value * b.value
    divisor = product + sqrt(max(0, product**2 - room * (b.value**2 - b.up**2)))
    return room / divisor if divisor else inf
