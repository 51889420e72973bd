"""What one rule says of one attribute at each tick. The screen finds the pair, and the engine judges it."""

from collections.abc import Callable, Sequence
from enum import IntEnum
from math import ceil

import numpy as np

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.engine.rules.results import inconclusive, new_reason
from fairpolicy.engine.rules.sufficiency import of_coverage
from fairpolicy.evidence.metrics.arithmetic import score_interval
from fairpolicy.evidence.metrics.attribute import AttributeCounts, Intervals
from fairpolicy.evidence.metrics.bootstrap import draw_intervals
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS, RATES
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, HOUR_SECONDS, Positions, Timeline, moment
from fairpolicy.monitor.detection.screen import ROUNDING, Pairs, Screen, Windows
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.evidence import Settings
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.policy_monitoring import Monitoring
from fairpolicy.schemas.records.monitoring import Measurement
from fairpolicy.schemas.verdict import InconclusiveReason, Result

Waive = Callable[[Result, int], Result]
"""A result as the version's waivers leave it, at a time in seconds."""

_DRAWS = Settings.model_fields["seed"].default, Settings.model_fields["resamples"].default


class TickState(IntEnum):
    UNMEASURED = 0
    HEALTHY = 1
    BREACH = 2
    WAIVED = 3


_READINGS = {
    "inconclusive": TickState.UNMEASURED,
    "pass": TickState.HEALTHY,
    "fail": TickState.BREACH,
    "waived": TickState.WAIVED,
}
_ASK = -1


class Gauge:
    """By itself, the gauge of a rule that cannot be measured at any tick."""

    def __init__(
        self, policy: Policy, rule: Rule, attribute: str | None, ticks: Positions, reason: Note | None = None
    ) -> None:
        self.policy, self.rule, self.attribute, self.ticks, self._reason = policy, rule, attribute, ticks, reason

    def reading(self, tick: int) -> TickState:
        """`tick` is an index into `ticks`, here and below."""
        return _READINGS[self.measure(tick).result.outcome] if not self._reason else TickState.UNMEASURED

    def measure(self, tick: int) -> Measurement:
        assert self._reason
        return self._unmeasured(tick, new_reason("not-measured", self._reason))

    def speaks_for(self, tick: int, groups: Sequence[str]) -> bool:
        """Whether a healthy tick shows these groups to be healthy, and is not just silent about them."""
        return True

    def excess(self, tick: int) -> float:
        """How far beyond the limit a breach is."""
        return 0

    def unwatched_groups(self, tick: int) -> dict[str, str]:
        return {}

    def _unmeasured(self, tick: int, *reasons: InconclusiveReason) -> Measurement:
        result = inconclusive(self.policy, self.rule, self.attribute, *reasons)
        return Measurement(result=result, start=moment(self.ticks[tick]), end=moment(self.ticks[tick]))


class PairGauge(Gauge):
    def __init__(
        self,
        policy: Policy,
        rule: Rule,
        timeline: Timeline,
        ticks: Positions,
        monitoring: Monitoring,
        waive: Waive | None = None,
    ) -> None:
        """For a rule that needs outcomes, the timeline is of the days that are labelled."""
        super().__init__(policy, rule, timeline.attribute, ticks)
        self._timeline, self._monitoring, self._waive = timeline, monitoring, waive
        self._on_outcomes = METRICS[rule.metric].needs_outcomes
        self._measures = METRICS[rule.metric].measures
        self._places = {name_key(group): place for place, group in enumerate(timeline.groups)}
        # A daily timeline has the same windows at all the ticks of a day, which then share one row.
        times, rows = np.unique(ticks // timeline.step * timeline.step, return_inverse=True)
        self._rows: list[int] = rows.tolist()
        self._windows = self._labelled_windows(times) if self._on_outcomes else self._trailing_windows(times)
        self._screen = Screen(timeline, self._windows, rule, policy.evidence, monitoring)
        self._screened: list[int] = self._plain_readings().tolist()
        self._judged: dict[int, Measurement] = {}

    def reading(self, tick: int) -> TickState:
        screened = self._screened[self._rows[tick]]
        return super().reading(tick) if screened == _ASK else TickState(screened)

    def measure(self, tick: int) -> Measurement:
        row = self._rows[tick]
        if row not in self._judged:
            self._judged = {row: self._judge(tick, row)}
        found = self._judged[row]
        if self._waive and found.result.outcome == "fail":
            return found.but(result=self._waive(found.result, int(self.ticks[tick])))
        return found

    def speaks_for(self, tick: int, groups: Sequence[str]) -> bool:
        places = [self._places.get(name_key(group)) for group in groups]
        return all(place is not None and self._screen.settled[self._rows[tick], place] for place in places)

    def excess(self, tick: int) -> float:
        row = self._rows[tick]
        return round(float(max(self._screen.of_large.excess[row], self._screen.of_small.excess[row])), 7)

    def unwatched_groups(self, tick: int) -> dict[str, str]:
        row, screen, groups = self._rows[tick], self._screen, self._timeline.groups
        counted = MEASURES[self._measures[0]].counted
        reasons = {
            groups[place]: f"{screen.sizes[row, place]:,.0f} {counted}, of {screen.needed[row]:,.0f} needed"
            for place in np.flatnonzero(screen.small[row])
        }
        for flags, reason in ((screen.absent, "no recent applicant"), (screen.aside, "set aside by the policy")):
            reasons |= {groups[place]: reason for place in np.flatnonzero(flags[row])}
        return reasons

    def _trailing_windows(self, times: Positions) -> Windows:
        step, monitoring = self._timeline.step, self._monitoring
        usual = ceil(monitoring.window_hours * HOUR_SECONDS / step) * step
        lengths = 0, usual, max(usual, monitoring.longest_window_days * DAY_SECONDS)
        return Windows(*(self._timeline.positions(times - length) for length in lengths))

    def _labelled_windows(self, times: Positions) -> Windows:
        """They end with the freshest day that is labelled, however long ago that was."""
        timeline, monitoring = self._timeline, self._monitoring
        rows = timeline.counts.rows_of().sum(axis=1)
        earliest = timeline.positions(times - monitoring.longest_outcome_window_days * DAY_SECONDS)
        end = np.maximum(np.searchsorted(rows, rows[timeline.positions(times)]), earliest)
        return Windows(end, np.maximum(end - monitoring.outcome_window_days, earliest), earliest)

    def _plain_readings(self) -> Positions:
        """The readings that follow from estimates alone. For the rest, the engine is asked."""
        screen, rule = self._screen, self.rule
        large = screen.of_large.excess
        readings = np.full(len(large), _ASK)
        no_small_one = screen.of_small.excess < -ROUNDING
        needs = METRICS[rule.metric].needs
        # Only the engine can tell whether outcomes are too one-sided for a figure.
        if "outcomes of both decisions" not in needs:
            covered = screen.unknown_share < self.policy.evidence.unknown_share_at_most - ROUNDING
            if rule.marginal_pass == "pass":
                readings[(large < -ROUNDING) & no_small_one & covered & ~screen.one_decision] = TickState.HEALTHY
            if rule.marginal_breach == "fail" and not self._waive:
                readings[large > ROUNDING] = TickState.BREACH
        readings[(np.isinf(large) & no_small_one) | ~screen.has_rows] = TickState.UNMEASURED
        return readings

    def _judge(self, tick: int, row: int) -> Measurement:
        screen = self._screen
        if not screen.has_rows[row]:
            return self._unmeasured(tick, new_reason("not-measured", self._why_empty()))
        found = [self._judge_pair(row, screen.of_large)] if np.isfinite(screen.of_large.excess[row]) else []
        if screen.of_small.excess[row] >= -ROUNDING:
            found.append(self._judge_pair(row, screen.of_small))
        if failures := [each for each in found if each.result.outcome == "fail"]:
            sign = 1 if self.rule.at_least is None else -1
            return max(failures, key=lambda each: sign * (each.result.value or 0))
        if reasons := self._obstacles(row):
            return self._unmeasured(tick, *reasons)
        return found[0]

    def _why_empty(self) -> Note:
        monitoring = self._monitoring
        if not self._on_outcomes:
            return Note.of("empty-window", hours=monitoring.window_hours)
        return Note.of(
            "no-labelled-day", days=monitoring.longest_outcome_window_days, share=monitoring.labelled_share_at_least
        )

    def _obstacles(self, row: int) -> list[InconclusiveReason]:
        """What keeps the attribute as a whole from passing."""
        screen, timeline, (end, usual, _) = self._screen, self._timeline, self._windows
        too_few = np.isinf(screen.of_large.excess[row])
        if not too_few and screen.unknown_share[row] < self.policy.evidence.unknown_share_at_most - ROUNDING:
            return []
        *known, unknown = (
            GroupCounts.of(timeline.cells(at, usual[row], end[row])) for at in range(len(self._places) + 1)
        )
        sample = AttributeCounts(timeline.attribute, dict(zip(timeline.groups, known, strict=True)), unknown)
        compared = [timeline.groups[place] for place in np.flatnonzero(screen.large[row] | screen.small[row])]
        reasons = of_coverage(sample, compared, self.policy.evidence)
        if too_few and not reasons:
            counted = MEASURES[self._measures[0]].counted
            reasons = [
                new_reason(
                    "small-group", Note.of("too-few-to-watch", needed=float(screen.needed[row]), counted=counted)
                )
            ]
        return reasons

    def _judge_pair(self, row: int, pairs: Pairs) -> Measurement:
        timeline, start, end = self._timeline, int(pairs.start[row]), int(self._windows.end[row])
        places = sorted((int(pairs.first[row]), int(pairs.second[row])))
        cells = {timeline.groups[place]: timeline.cells(place, start, end) for place in places}
        groups = {name: GroupCounts.of(each) for name, each in cells.items()}
        needs = self.policy.evidence.but(set_aside_below=0)
        if pairs is self._screen.of_small:
            needs = needs.but(group_size_at_least=int(self._screen.needed[row]))
            widening = float(self._screen.widening[row])
            intervals: Intervals | None = Intervals(self._intervals(groups), dict.fromkeys(self._measures, widening))
        else:
            # The bootstrap is slow, and intervals can change only an outcome that the rule makes depend on them.
            in_doubt = self.rule.marginal_breach if pairs.excess[row] > -ROUNDING else "fail"
            matter = "inconclusive" in (in_doubt, self.rule.marginal_pass)
            intervals = Intervals(self._intervals(groups), {}) if matter else None
        result = judge_attribute(
            self.policy.but(evidence=needs), self.rule, AttributeCounts(timeline.attribute, groups, intervals=intervals)
        )
        return Measurement(result=result, start=timeline.time(start), end=timeline.time(end), groups=cells)

    def _intervals(self, groups: dict[str, GroupCounts]) -> dict[str, dict[str, tuple[float, float]]]:
        if not RATES.keys() >= set(self._measures):
            return draw_intervals(groups, *_DRAWS, self._measures).by_group
        return {
            name: {
                measure: score_interval(float(value), totals.support(measure))
                for measure in self._measures
                if (value := totals.value(measure)) is not None
            }
            for name, totals in groups.items()
        }
