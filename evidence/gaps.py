"""Gaps between groups, and their intervals.

The interval of a pair's signed difference, or of its ratio, is built from the two groups' own
intervals (Zou and Donner's MOVER), widened by the bootstrap's factor so that it holds for all pairs
at once. The gap is the worst pair, so its interval runs from the worst lower end to the worst upper
end. That needs no random numbers, and holds for any subset of groups that a policy compares.
"""

from collections.abc import Callable, Collection, Sequence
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
    group: str
    value: float
    down: float
    up: float


def worst_pair(kind: str, measure: str, readings: Sequence[Reading], widening: float = 1) -> Finding | None:
    """The largest difference or the lowest ratio. None for fewer than two groups, or 0/0."""
    if len(readings) < 2:
        return None
    low, *_, high = sorted(readings, key=lambda reading: reading.value)
    pair = (high, low) if MEASURES[measure].higher_is_worse else (low, high)
    reaches = [_reach(reading, widening) for reading in readings if reading.interval]
    if kind == "ratio":
        if not high.value:
            return None
        return Finding(measure, low.value / high.value, _ratio_interval(reaches) if reaches else None, pair)
    interval = _difference_interval(reaches, 1.0 - MEASURES[measure].lowest) if reaches else None
    return Finding(measure, high.value - low.value, interval, pair)


def telling_pairs(readings: Sequence[Reading], among: Collection[str]) -> list[list[Reading]]:
    """Of the pairs with a group `among` some, those that no other beats in both width and certainty of the gap."""
    reaches = {_reach(each, 1): each for each in readings if each.interval}
    some = [reach for reach, each in reaches.items() if each.group in among]
    pairs = dict.fromkeys([*_surest_pairs(some, list(reaches)), *_surest_pairs(list(reaches), some)])
    return [[reaches[high], reaches[low]] for high, low in pairs]


def _reach(reading: Reading, widening: float) -> _Reach:
    assert reading.interval
    value, (low, high) = float(reading.value), reading.interval
    return _Reach(reading.group, value, widening * (value - low), widening * (high - value))


def _leaders(reaches: list[_Reach], merits: Callable[[_Reach], tuple[float, float]]) -> list[_Reach]:
    """Those that at most one other matches in both merits. That one may be needed on the other side of the pair.

    Each end of an interval rises or falls with a group's value and with its reach, so only these
    can be in the pair that sets it. That spares going through all pairs of hundreds of groups.
    """
    leaders = []
    best = runner_up = -inf
    for each in sorted(reaches, key=merits, reverse=True):
        if (merit := merits(each)[1]) > runner_up:
            leaders.append(each)
            best, runner_up = max(best, merit), min(best, merit)
    return leaders


def _surest_pairs(highs: list[_Reach], lows: list[_Reach]) -> list[tuple[_Reach, _Reach]]:
    """The candidates for the gap that is widest at the least."""
    lows = _leaders(lows, lambda each: (-each.value, -each.up))
    return [(a, b) for a in _leaders(highs, lambda each: (each.value, -each.down)) for b in lows if a is not b]


def _widest_pairs(reaches: list[_Reach]) -> list[tuple[_Reach, _Reach]]:
    """The candidates for the gap that is widest at the most."""
    lows = _leaders(reaches, lambda each: (-each.value, each.down))
    return [(a, b) for a in _leaders(reaches, lambda each: (each.value, each.up)) for b in lows if a is not b]


def _difference_interval(reaches: list[_Reach], widest: float) -> Interval:
    lower = max(a.value - b.value - hypot(a.down, b.up) for a, b in _surest_pairs(reaches, reaches))
    upper = max(a.value - b.value + hypot(a.up, b.down) for a, b in _widest_pairs(reaches))
    return max(0.0, lower), min(upper, widest)


def _ratio_interval(reaches: list[_Reach]) -> Interval:
    lower = min(_lowest_ratio(low, high) for high, low in _widest_pairs(reaches))
    return lower, 1 / max(1.0, *(_lowest_ratio(high, low) for high, low in _surest_pairs(reaches, reaches)))


def _lowest_ratio(a: _Reach, b: _Reach) -> float:
    room = a.value**2 - a.down**2
    if room <= 0:
        return 0.0
    product = a.value * b.value
    divisor = product + sqrt(max(0, product**2 - room * (b.value**2 - b.up**2)))
    return room / divisor if divisor else inf
