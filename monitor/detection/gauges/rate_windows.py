"""What a rule on approval rates rests on at each tick: its windows, the groups that it compares, and its limit."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from numpy.typing import NDArray

from fairpolicy.engine.rules.pairs import pairs_among
from fairpolicy.engine.rules.sufficiency import has_support, is_set_aside
from fairpolicy.evidence.metrics.arithmetic import effective_size, quotient
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS
from fairpolicy.monitor.config import WatchedRule
from fairpolicy.monitor.detection.gauges.accounts import SIZE, SLACK, THOUSANDTHS, Entries
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, HOUR_SECONDS, Floats, Positions, Timeline, moment
from fairpolicy.schemas.policy_monitoring import Monitoring
from fairpolicy.schemas.records.waiver import Waiver

_LEAST_ROOM = 0.01
"""A limit that leaves no room would have accounts that never fill."""
_ROOM_OF_ONE_GROUP = 0.10
"""A limit on one group has no other group to leave room from."""


class RateWindows:
    """Each array is by tick and, where it has a second axis, by group. Windows are positions in the timeline."""

    def __init__(
        self,
        subject: WatchedRule,
        ticks: Positions,
        monitoring: Monitoring,
        waivers: Sequence[Waiver],
        timeline: Timeline,
    ) -> None:
        self._subject, self._ticks, self._monitoring, self._waivers = subject, ticks, monitoring, waivers
        self._timeline, self._metric = timeline, METRICS[subject.rule.metric]
        formula = MEASURES[self._metric.measures[0]].formula
        # Running sums by position and group. The last group is that of the unknown.
        self.base = [each[:, :-1] for each in formula.base(timeline.counts)[:3]]
        self.counted, self.weight = formula.terms(timeline.counts)[0][:, :-1], self.base[1]

        step = timeline.step
        window = ceil(monitoring.window_hours * HOUR_SECONDS / step) * step
        self.longest = max(window, monitoring.longest_window_days * DAY_SECONDS)
        # Where a tick ends, and where its own period, the latest window and the longest one begin.
        self.end, self.before, self.recent, self.earliest = (
            timeline.positions(ticks - length) for length in (0, step, window, self.longest)
        )
        self._survey_groups()
        self._set_limits()
        # The weight that goes with one applicant's worth of evidence: 1 where there are no weights.
        self._spread = quotient(self.weight[self.end] - self.weight[self.earliest], self.long_sizes, 0)

    def _sizes(self, start: Positions) -> Floats:
        return np.asarray(effective_size(*(each[self.end] - each[start] for each in self.base)))

    def _survey_groups(self) -> None:
        """By tick, which groups can be compared, and whether that is enough for the rule."""
        timeline, needs, rows = self._timeline, self._subject.policy.evidence, self.base[0]
        ever = rows[self.end] - rows[self.earliest]
        self.aside = np.zeros(ever.shape, dtype=bool)
        for place, group in enumerate(timeline.groups if self._metric.is_by_attribute else ()):
            self.aside[:, place] = is_set_aside(timeline.attribute, group, ever[:, place], needs)
        self.known, self.present = ever > 0, (rows[self.end] > rows[self.recent]) & ~self.aside
        self.long_sizes = self._sizes(self.earliest)
        self.supported = self.present & has_support(self.long_sizes, needs)
        self.supported_of_late = self.present & has_support(self._sizes(self.recent), needs)
        self._survey_pairs()
        counted, weight = (
            ((each[self.end] - each[self.recent]) * ~self.aside).sum(axis=1) for each in (self.counted, self.weight)
        )
        # Half an applicant on each side keeps the variance of a first tick above 0.
        self._pooled: Floats = (counted + 0.5) / (weight + 1)
        start = np.where(self._are_enough(self.supported_of_late), self.recent, self.earliest)
        counted, weight = ((each[self.end] - each[start]).sum(axis=1) for each in (self.counted, self.weight))
        self.start: Positions = start
        self.measured: list[bool] = (
            self._are_enough(self.supported)
            & (timeline.unknown_share(self.recent, self.end) <= needs.unknown_share_at_most)
            & (counted > 0)
            & (counted < weight)
        ).tolist()

    def _survey_pairs(self) -> None:
        """Which groups are held to which. A reference that is set aside, or has not applied yet, is none."""
        timeline, policy = self._timeline, self._subject.policy
        pairs = pairs_among(timeline.attribute, timeline.groups, policy.evidence, policy.format_version)
        self._is_reference, self._is_favoured = (
            np.array([name in each for name in timeline.groups], dtype=bool) for each in pairs
        )
        self._has_reference = (self.known & ~self.aside)[:, self._is_reference].any(axis=1)

    def held_to(self, group: int, ticks: slice | Positions) -> NDArray[np.bool_]:
        """By tick and group, whether this group may not fare worse than that one."""
        allowed = ~self._is_favoured & (np.arange(len(self._is_favoured)) != group)
        return np.asarray(
            allowed & (self._is_reference | self._is_reference[group] | ~self._has_reference[ticks, None])
        )

    def _are_enough(self, large: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """By tick, whether the groups that are large enough give the rule a figure."""
        if not self._metric.is_gap:
            return np.asarray(large.any(axis=1))
        has_reference = large[:, self._is_reference].any(axis=1) | ~self._has_reference
        return np.asarray((large.sum(axis=1) >= 2) & large[:, ~self._is_favoured].any(axis=1) & has_reference)

    def _set_limits(self) -> None:
        """By tick: the limit, as waivers leave it, and the room and the variance that size the accounts."""
        rule, pooled = self._subject.rule, self._pooled
        assert rule.limit is not None
        self._limits = np.full(len(self._ticks), rule.limit)
        for waiver in self._waivers:
            in_force = [waiver.state_at(moment(each)) == "in force" for each in self._ticks.tolist()]
            looser = np.maximum if rule.at_least is None else np.minimum
            self._limits = np.where(in_force, looser(self._limits, waiver.worst or 0), self._limits)
        if self._metric.is_gap:
            room = (1 - rule.limit) * pooled if self._metric.kind == "ratio" else np.full_like(pooled, rule.limit)
            # That of a group which is right at the limit, where that is the larger.
            at_limit = np.clip(pooled - room, 0, 1)
            variance = np.maximum(pooled * (1 - pooled), at_limit * (1 - at_limit))
        else:
            room = np.full_like(pooled, min(_ROOM_OF_ONE_GROUP, rule.limit / 2, (1 - rule.limit) / 2))
            variance = np.full_like(pooled, rule.limit * (1 - rule.limit))
        self.variance: Floats = variance
        self._room: Floats = np.maximum(room, _LEAST_ROOM)
        self._scale: Floats = self._monitoring.standard_errors**2 * variance / self._room

    def excess(
        self,
        group: int,
        ticks: slice | Positions,
        start: Positions,
        end: Positions,
        more_weight: Floats | float = 0,
        more_counted: Floats | float = 0,
    ) -> tuple[Floats, Floats, Floats]:
        """By window and reference: the pair's weight, how far it is beyond a tick's limit, and the weights' spread."""
        limits = self._limits[ticks, None]
        weight = (self.weight[end] - self.weight[start] + more_weight) * ~self.aside[ticks]
        rate = quotient(self.counted[end] - self.counted[start] + more_counted, weight, 0)
        spread = self._spread[ticks]
        own_weight, own_rate, own_spread = weight[:, [group]], rate[:, [group]], spread[:, [group]]
        if self._metric.is_gap:
            share = quotient(weight, weight + own_weight, 0) * self.held_to(group, ticks)
            pair_weight, spread = own_weight * share, np.maximum(spread, own_spread)
            beyond = limits * rate - own_rate if self._metric.kind == "ratio" else rate - own_rate - limits
        else:
            pair_weight, spread = own_weight, own_spread
            beyond = own_rate - limits if self._subject.rule.at_least is None else limits - own_rate
        return pair_weight, beyond, spread

    def entries(self, ticks: slice | Positions, pair_weight: Floats, beyond: Floats, spread: Floats) -> Entries:
        amounts = [pair_weight * (beyond - slack * self._room[ticks, None]) for slack in SLACK]
        full = [size * self._scale[ticks, None] * spread for size in SIZE]
        return Entries(np.rint(np.array(amounts) * THOUSANDTHS), np.maximum(1, np.rint(np.array(full) * THOUSANDTHS)))
