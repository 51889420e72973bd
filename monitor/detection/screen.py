"""For all ticks at once: each group's window, and the pairs of groups that are worth the engine's time.

A group's window stretches back until it holds enough applicants for the rule's limit to be some
standard errors wide. Each pair is compared over the longer of its two windows. A group that even
the longest window cannot fill is small, and counts only where it is far beyond the limit.

A pair's excess is how far it is beyond the limit: factor x higher - lower - allowance, which is
linear for a ratio as for a difference.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fairpolicy.engine.rules.sufficiency import has_support, is_set_aside
from fairpolicy.evidence.metrics.arithmetic import Z_95, effective_size, score_interval
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS, RATES
from fairpolicy.monitor.detection.running_totals import Floats, Positions, Timeline
from fairpolicy.schemas.policy import EvidenceNeeds, Rule
from fairpolicy.schemas.policy_monitoring import Monitoring

Flags = NDArray[np.bool_]

_USUAL_PAIRS = 15
"""Of six groups, for which a policy states its `standard_errors`."""
ROUNDING = 1e-7
"""Nearer to a limit than this, floats cannot tell, and the engine's fractions decide."""


class Windows(NamedTuple):
    """Positions in a timeline, by tick."""

    end: Positions
    usual: Positions
    """Where the window of a large group starts."""
    earliest: Positions


class Pairs:
    """The worst pair of some sort at each tick, with the start of its window."""

    def __init__(self, ticks: int) -> None:
        self.excess = np.full(ticks, -np.inf)
        self.first, self.second, self.start = np.zeros((3, ticks), dtype=np.int64)

    def consider(self, ticks: Positions, group: int, start: Positions, excess: Floats) -> None:
        other, worst = excess.argmax(axis=1), excess.max(axis=1)
        worse = worst > self.excess[ticks]
        ticks = ticks[worse]
        self.excess[ticks], self.first[ticks] = worst[worse], group
        self.second[ticks], self.start[ticks] = other[worse], start[worse]


class _Measure:
    """Running sums from which one figure of every group follows, for any window."""

    def __init__(self, timeline: Timeline, name: str) -> None:
        self._formula, self.is_rate, counts = MEASURES[name].formula, name in RATES, timeline.counts
        # The last group is that of the unknown.
        self.rows, self.weight, self.squared_weight = (each[:, :-1] for each in self._formula.base(counts)[:3])
        self._terms = [each[:, :-1] for each in self._formula.terms(counts)]
        errors = self._formula if self.is_rate else MEASURES["brier_score"].formula
        self.squared_error = np.sum(errors.terms(counts), axis=0)[:, :-1]

    def values(self, start: Positions, end: Positions) -> Floats:
        terms = [each[end] - each[start] for each in self._terms]
        return np.asarray(self._formula.combine(terms, self.weight[end] - self.weight[start]))

    def sizes(self, start: Positions, end: Positions, groups: Positions | slice = slice(None)) -> Floats:
        sums = (each[end, groups] - each[start, groups] for each in (self.rows, self.weight, self.squared_weight))
        return np.asarray(effective_size(*sums))

    def pooled(self, start: Positions, end: Positions) -> Floats:
        """Of all groups together: the rate or, for calibration, the mean squared error."""
        errors, weight = self.squared_error.sum(axis=1), self.weight.sum(axis=1)
        pooled: Floats = (errors[end] - errors[start]) / (weight[end] - weight[start])
        return pooled


class Screen:
    @np.errstate(divide="ignore", invalid="ignore")
    def __init__(
        self, timeline: Timeline, windows: Windows, rule: Rule, needs: EvidenceNeeds, monitoring: Monitoring
    ) -> None:
        assert rule.limit is not None
        metric = METRICS[rule.metric]
        self._factor, self._allowance = (rule.limit, 0.0) if metric.kind == "ratio" else (1.0, rule.limit)
        self._windows, self._needs = windows, needs
        self._measures = [_Measure(timeline, name) for name in metric.measures]
        end, usual, earliest = windows

        rows = timeline.counts.rows_of()
        recent, ever = rows[end] - rows[usual], (rows[end] - rows[earliest])[:, :-1]
        self.has_rows: Flags = recent.sum(axis=1) > 0
        self.unknown_share: Floats = timeline.unknown_share(usual, end)
        self.aside: Flags = ever > 0
        for place, group_name in enumerate(timeline.groups):
            self.aside[:, place] &= is_set_aside(timeline.attribute, group_name, ever[:, place], needs)
        compared = (recent[:, :-1] > 0) & ~self.aside
        self.absent: Flags = (ever > 0) & ~compared & ~self.aside
        """With no applicant of late, a group's window could only repeat old news."""

        # The worst of n pairs lies further out by chance: the square of its standard score grows by about 2 ln n.
        groups = ((ever > 0) & ~self.aside).sum(axis=1)
        pairs = np.maximum(1, groups * (groups - 1) / 2)
        self._squared_errors = monitoring.standard_errors**2 + 4 * np.log(np.maximum(1, pairs / _USUAL_PAIRS))
        self.widening: Floats = np.sqrt(monitoring.small_group_standard_errors**2 + 2 * np.log(pairs)) / Z_95
        """Of a small group's 95% interval."""
        self.needed: Floats = np.ceil(np.max([self._needed(each) for each in self._measures], axis=0))
        self.sizes: Floats = np.min([each.sizes(earliest, end) for each in self._measures], axis=0)
        self.large: Flags = compared & (self.sizes >= self.needed[:, None])
        self.small: Flags = compared & ~self.large
        self.starts = self._stretched()

        self.settled: Flags = compared | self.aside
        """Whether a healthy tick says something of a group: it has applicants, and is not beyond the limit."""
        self.of_large, self.of_small = Pairs(len(end)), Pairs(len(end))
        for measure in self._measures:
            for group in range(len(timeline.groups)):
                self._compare_large(measure, group)
                self._compare_small(measure, group, compared)
        rates, places = self._measures[0].values(self.of_large.start, end), np.arange(len(timeline.groups))
        in_pair = (places == self.of_large.first[:, None]) | (places == self.of_large.second[:, None])
        self.one_decision: Flags = np.isin(rates.sum(axis=1, where=in_pair), (0, 2))
        """The worst pair were all approved, or all declined."""

    def _needed(self, measure: _Measure) -> Floats:
        """The applicants that a group needs, by the rates of all groups together: of late, and for long."""
        end, usual, earliest = self._windows

        def at(pooled: Floats) -> Floats:
            variance = pooled * (1 - pooled) if measure.is_rate else pooled
            # A limit that leaves no room is never out of the noise.
            room = np.maximum((1 - self._factor) * pooled + self._allowance, 1e-9)
            needed: Floats = np.nan_to_num(self._squared_errors * variance / room**2)
            return np.maximum(needed.round(6), self._needs.group_size_at_least)

        for_long = at(measure.pooled(earliest, end))
        everyone = measure.rows.sum(axis=1)
        enough = np.searchsorted(everyone, everyone[end] - for_long, side="right") - 1
        needed: Floats = np.maximum(for_long, at(measure.pooled(np.clip(enough, earliest, usual), end)))
        return needed

    def _stretched(self) -> Positions:
        """By tick and group, the latest start that gives enough applicants. Found by halving."""
        end, usual, earliest = self._windows
        fills_usual = np.min([each.sizes(usual, end) for each in self._measures], axis=0) >= self.needed[:, None]
        starts = np.where(self.large & fills_usual, usual[:, None], earliest[:, None])
        ticks, groups = np.nonzero(self.large & ~fills_usual)
        low, high, end, needed = earliest[ticks], usual[ticks], end[ticks], self.needed[ticks]
        while (low < high).any():
            middle = (low + high + 1) // 2
            enough = np.min([each.sizes(middle, end, groups) for each in self._measures], axis=0) >= needed
            low, high = np.where(enough, middle, low), np.where(enough, high, np.maximum(low, middle - 1))
        starts[ticks, groups] = low
        return starts

    def _excess(self, values: Floats, group: int, partners: Flags) -> Floats:
        own = values[:, [group]]
        excess = self._factor * np.maximum(own, values) - np.minimum(own, values) - self._allowance
        partners = partners & ~np.isnan(excess) & (np.arange(values.shape[1]) != group)
        # The worst ratio is the lowest, which the linear form alone would not find.
        scale = 1 if self._allowance or self._factor == 1 else np.maximum(np.maximum(own, values), ROUNDING)
        return np.where(partners, excess / scale, -np.inf)

    def _compare_large(self, measure: _Measure, group: int) -> None:
        ticks = np.flatnonzero(self.large[:, group])
        start = self.starts[ticks, group]
        partners = self.large[ticks] & (self.starts[ticks] >= start[:, None])
        excess = self._excess(measure.values(start, self._windows.end[ticks]), group, partners)
        self.of_large.consider(ticks, group, start, excess)

    def _compare_small(self, measure: _Measure, group: int, compared: Flags) -> None:
        ticks = np.flatnonzero(self.small[:, group])
        start, end = self._windows.earliest[ticks], self._windows.end[ticks]
        values, sizes = measure.values(start, end), measure.sizes(start, end)
        excess = self._excess(values, group, compared[ticks])
        self.settled[ticks, group] &= ~((excess > 0) & self.large[ticks]).any(axis=1)

        if measure.is_rate:
            low, high = score_interval(values, sizes)
            down, up = values - low, high - values
        else:
            # Well short of what the bootstrap will find, so that no pair is kept from it.
            down = up = Z_95 / 2 * np.sqrt(measure.pooled(start, end)[:, None] / sizes)
            down = up = np.where(has_support(sizes, self._needs), down, np.nan)
        own, is_higher = values[:, [group]], values[:, [group]] > values
        reach = np.hypot(
            self._factor * np.where(is_higher, down[:, [group]], down), np.where(is_higher, up, up[:, [group]])
        )
        beyond = self._factor * np.maximum(own, values) - np.minimum(own, values) - self._allowance
        beyond -= reach * self.widening[ticks, None]
        self.of_small.consider(ticks, group, start, np.where(np.isfinite(excess + beyond), beyond, -np.inf))
