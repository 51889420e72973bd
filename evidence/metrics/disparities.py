"""Gaps between groups, and their intervals.

The interval of a pair's signed difference, or of its ratio, is built from the two groups' own
intervals (Zou and Donner's MOVER), widened by the bootstrap's factor so that it holds for all pairs
at once. The gap is the worst pair, so its interval runs from the worst lower end to the worst upper
end. That needs no random numbers, and holds for any subset of groups that a policy compares.
"""

from collections.abc import Callable, Collection, Sequence
from fractions import Fraction
from itertools import product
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


class Pairs(NamedTuple):
    """Which groups are set against which. By default, all against all."""

    references: frozenset[str] = frozenset()
    """If there are any, each pair has one of them."""
    favoured: frozenset[str] = frozenset()
    """These may fare better than others, so they are only ever the worse off of a pair."""

    def sides(self, groups: Collection[str]) -> list[tuple[set[str], set[str]]]:
        """Sets of the worse off, each with the set of the better off that they are compared with."""
        everyone = set(groups)
        references, others = everyone & self.references, everyone - self.favoured
        sides = [(everyone, references & others), (references, others)] if self.references else [(everyone, others)]
        return [(worse, better) for worse, better in sides if worse and better and len(worse | better) > 1]

    def allows(self, worse: str, better: str) -> bool:
        return any(worse in one and better in other for one, other in self.sides({worse, better})) and worse != better


ALL_PAIRS = Pairs()
_Sides = list[tuple[list[_Reach], list[_Reach]]]
"""The groups that may be the higher of a pair, each time with those that may be the lower."""


def worst_pair(
    kind: str, measure: str, figures: Sequence[GroupFigure], widening: float = 1, pairs: Pairs = ALL_PAIRS
) -> Estimate | None:
    """The largest difference or the lowest ratio. None where there is no pair, or for 0/0.

    Where every pair is in favour of a group that may be favoured, that is no gap: a difference of 0, or a ratio of 1.
    """
    # Fractions are slow to compare, so they only settle ties.
    defined, rising = measure_named(measure), sorted(figures, key=lambda figure: (float(figure.value), figure.value))
    sides = _highs_and_lows(measure, figures, pairs)
    ends = [
        (low, high)
        for highs, lows in sides
        for low in [each for each in rising if each.group in lows][:2]
        for high in [each for each in reversed(rising) if each.group in highs][:2]
        if low is not high and (kind != "ratio" or low.value or high.value)
    ]
    if not ends:
        return None

    def gap(pair: tuple[GroupFigure, GroupFigure]) -> Fraction | float:
        low, high = pair[0].value, pair[1].value
        return high - low if kind != "ratio" else low / high if high else inf

    low, high = worst = (min if kind == "ratio" else max)(ends, key=gap)
    pair = (high, low) if defined.higher_is_worse else (low, high)
    reaches = _reaches_of(sides, [_reach(figure, widening) for figure in figures if figure.interval])
    if kind == "ratio":
        return Estimate(measure, min(gap(worst), Fraction(1)), _ratio_interval(reaches) if reaches else None, pair)
    interval = _difference_interval(reaches, float(defined.highest - defined.lowest)) if reaches else None
    return Estimate(measure, max(gap(worst), Fraction(0)), interval, pair)


def telling_pairs(
    measure: str, figures: Sequence[GroupFigure], among: Collection[str], pairs: Pairs = ALL_PAIRS
) -> list[list[GroupFigure]]:
    """The pairs that could show a sure gap for one of the groups in `among`."""
    reaches = {_reach(each, 1): each for each in figures if each.interval}
    found: list[tuple[_Reach, _Reach]] = []
    for highs, lows in _reaches_of(_highs_and_lows(measure, figures, pairs), list(reaches)):
        found += _surest_pairs([([it for it in highs if it.group in among], lows)])
        found += _surest_pairs([(highs, [it for it in lows if it.group in among])])
    return [[reaches[high], reaches[low]] for high, low in dict.fromkeys(found)]


def _highs_and_lows(measure: str, figures: Sequence[GroupFigure], pairs: Pairs) -> list[tuple[set[str], set[str]]]:
    sides = pairs.sides([each.group for each in figures])
    return sides if measure_named(measure).higher_is_worse else [(better, worse) for worse, better in sides]


def _reaches_of(sides: list[tuple[set[str], set[str]]], reaches: list[_Reach]) -> _Sides:
    found = [
        ([it for it in reaches if it.group in highs], [it for it in reaches if it.group in lows])
        for highs, lows in sides
    ]
    return found if reaches else []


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


def _candidates(sides: _Sides, *merits: Callable[[_Reach], tuple[float, float]]) -> list[tuple[_Reach, _Reach]]:
    leaders = (map(_leaders, each, merits) for each in sides)
    return [(high, low) for each in leaders for high, low in product(*each) if high is not low]


def _surest_pairs(sides: _Sides) -> list[tuple[_Reach, _Reach]]:
    """The candidates for the gap that is widest at the least."""
    return _candidates(sides, lambda high: (high.value, -high.down), lambda low: (-low.value, -low.up))


def _widest_pairs(sides: _Sides) -> list[tuple[_Reach, _Reach]]:
    """The candidates for the gap that is widest at the most."""
    return _candidates(sides, lambda high: (high.value, high.up), lambda low: (-low.value, low.down))


def _difference_interval(sides: _Sides, widest: float) -> Interval:
    lower = max(a.value - b.value - hypot(a.down, b.up) for a, b in _surest_pairs(sides))
    upper = max(a.value - b.value + hypot(a.up, b.down) for a, b in _widest_pairs(sides))
    return max(0.0, lower), min(max(0.0, upper), widest)


def _ratio_interval(sides: _Sides) -> Interval:
    lower = min(1.0, *(_lowest_ratio(low, high) for high, low in _widest_pairs(sides)))
    return lower, 1 / max(1.0, *(_lowest_ratio(high, low) for high, low in _surest_pairs(sides)))


def _lowest_ratio(a: _Reach, b: _Reach) -> float:
    room = a.value**2 - a.down**2
    if room <= 0:
        return 0.0
    both = a.value * b.value
    divisor = both + sqrt(max(0, both**2 - room * (b.value**2 - b.up**2)))
    return room / divisor if divisor else inf
