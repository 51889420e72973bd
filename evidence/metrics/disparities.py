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

from fairpolicy.evidence.metrics.arithmetic import quotient
from fairpolicy.evidence.metrics.registry import measure_named
from fairpolicy.schemas.base import Interval


class GroupFigure(NamedTuple):
    """One figure of one group."""

    group: str
    value: Fraction | float
    support: float
    interval: Interval | None = None


class Estimate(NamedTuple):
    """A value to set against a limit, and the figures behind it, the disadvantaged group first."""

    measure: str
    value: Fraction | float
    interval: Interval | None
    figures: tuple[GroupFigure, ...]

    def standardized(self, deviation: float) -> "Estimate":
        """A difference in standard deviations. Where everybody has the same value, there is none."""
        low, high = (quotient(end, deviation, 0.0) for end in self.interval or (0, 0))
        return self._replace(value=quotient(float(self.value), deviation, 0.0), interval=self.interval and (low, high))


class _Reach(NamedTuple):
    group: str
    value: float
    down: float
    up: float


def worst_pair(kind: str, measure: str, figures: Sequence[GroupFigure], widening: float = 1) -> Estimate | None:
    """The largest difference or the lowest ratio. None for fewer than two groups, or 0/0."""
    if len(figures) < 2:
        return None
    low, *_, high = sorted(figures, key=lambda figure: figure.value)
    defined = measure_named(measure)
    pair = (high, low) if defined.higher_is_worse else (low, high)
    reaches = [_reach(figure, widening) for figure in figures if figure.interval]
    if kind == "ratio":
        if not high.value:
            return None
        return Estimate(measure, low.value / high.value, _ratio_interval(reaches) if reaches else None, pair)
    interval = _difference_interval(reaches, float(defined.highest - defined.lowest)) if reaches else None
    return Estimate(measure, high.value - low.value, interval, pair)


def telling_pairs(figures: Sequence[GroupFigure], among: Collection[str]) -> list[list[GroupFigure]]:
    """The pairs that could show a sure gap for one of the groups in `among`."""
    reaches = {_reach(each, 1): each for each in figures if each.interval}
    some = [reach for reach, each in reaches.items() if each.group in among]
    pairs = dict.fromkeys([*_surest_pairs(some, list(reaches)), *_surest_pairs(list(reaches), some)])
    return [[reaches[high], reaches[low]] for high, low in pairs]


def _reach(figure: GroupFigure, widening: float) -> _Reach:
    assert figure.interval
    value, (low, high) = float(figure.value), figure.interval
    return _Reach(figure.group, value, widening * (value - low), widening * (high - value))


def _leaders(reaches: list[_Reach], merits: Callable[[_Reach], tuple[float, float]]) -> list[_Reach]:
    """The groups that can be in the pair that sets an end of the interval, so that not all pairs need be tried.

    An end rises or falls with a group's value and with its reach: its two merits. A group that two others beat in
    both is never needed. One other is not enough, since that one may be the other half of the pair.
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
