"""A rule that needs outcomes. Each day's sample goes to the engine, and a breach must be beyond noise."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import log, sqrt

import numpy as np

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.limits import breaches, excess
from fairpolicy.engine.rules import sufficiency
from fairpolicy.engine.rules.fairness import judge_attribute, judge_auc
from fairpolicy.engine.rules.results import new_reason
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.metrics.arithmetic import Z_95, score_interval
from fairpolicy.evidence.metrics.attribute import AttributeCounts, Intervals
from fairpolicy.evidence.metrics.bootstrap import draw_intervals
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS, RATES
from fairpolicy.evidence.tally.model import GroupTally, Tally
from fairpolicy.monitor.config import WatchedRule
from fairpolicy.monitor.detection.gauges.gauge import Gauge, TickState
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, Positions, Timeline
from fairpolicy.schemas.base import Interval, Note
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import Settings
from fairpolicy.schemas.policy_monitoring import Monitoring
from fairpolicy.schemas.records.monitoring import Measurement, Watch
from fairpolicy.schemas.records.waiver import Waiver
from fairpolicy.schemas.verdict import Result

_SEED, _RESAMPLES = Settings.model_fields["seed"].default, 400
"""Fewer than for a release, since a back-test draws for each day."""
_STANDARD_ERRORS = 2.576
"""Those of a 99% interval. With a new look each day, one of 95% alerts on a fair model in 3% of quarters."""
_READINGS = {"inconclusive": TickState.UNMEASURED, "fail": TickState.BREACH}


@lru_cache(maxsize=256)
def _drawn(counts: GroupCounts) -> dict[str, Interval]:
    """One group's intervals for all figures but the rates. The rules on one sample share them."""
    return draw_intervals({"": counts}, _SEED, _RESAMPLES, [it for it in MEASURES if it not in RATES]).by_group[""]


class SampleGauge(Gauge):
    def __init__(
        self,
        subject: WatchedRule,
        ticks: Positions,
        monitoring: Monitoring,
        waivers: Sequence[Waiver],
        timeline: Timeline,
    ) -> None:
        """The timeline is of the days that are labelled."""
        # The monitor has its own setting for how many outcomes a day needs.
        needs = subject.policy.evidence.but(outcome_share_at_least=0)
        super().__init__(subject._replace(policy=subject.policy.but(evidence=needs)), ticks, monitoring, waivers)
        self._timeline, self._metric = timeline, METRICS[subject.rule.metric]
        # A sample ends with the freshest day that is labelled, however long ago that was.
        rows = timeline.counts.rows_of().sum(axis=1)
        earliest = timeline.positions(ticks - monitoring.longest_outcome_window_days * DAY_SECONDS)
        end = np.maximum(np.searchsorted(rows, rows[timeline.positions(ticks)]), earliest)
        start = np.maximum(end - monitoring.outcome_window_days, earliest)
        self._windows: list[tuple[int, int]] = list(zip(start.tolist(), end.tolist(), strict=True))
        self._judged: dict[tuple[int, int], Result | None] = {}

    def reading(self, tick: int) -> TickState:
        result = self._result(tick)
        return _READINGS.get(result.outcome, TickState.HEALTHY) if result else TickState.UNMEASURED

    def measure(self, tick: int) -> Measurement:
        if self._result(tick):
            result = self._waived(self._judge(*self._windows[tick]), tick)
            return self._timeline.measurement(result, range(len(self._timeline.groups)), *self._windows[tick])
        days, share = self.monitoring.longest_outcome_window_days, self.monitoring.labelled_share_at_least
        return self._unmeasured(tick, new_reason("not-measured", Note.of("no-labelled-day", days=days, share=share)))

    def causes(self, tick: int) -> list[str]:
        return [each.cause for each in result.obstacles] if (result := self._result(tick)) else ["not-measured"]

    def excess(self, tick: int) -> float:
        result = self._result(tick)
        return round(float(excess(self.subject.rule, result.value)), 7) if result else 0

    def speaks_for(self, tick: int, watch: Watch) -> bool:
        sample = self._sample(*self._windows[tick])
        settled = {name_key(name) for name in sample.groups if name not in self._small(sample)}
        return all(name_key(name) in settled for name in (watch.incident.groups if watch.incident else ()))

    def unwatched_groups(self, tick: int) -> dict[str, str]:
        if not self._metric.is_by_attribute:
            return {}
        sample, needs = self._sample(*self._windows[tick]), self.subject.policy.evidence
        counted, least = MEASURES[self._metric.measures[0]].counted, needs.group_size_at_least
        reasons = {name: f"{size:,.0f} {counted}, of {least:,} needed" for name, size in self._small(sample).items()}
        return reasons | dict.fromkeys(sufficiency.set_aside(sample, needs), "set aside by the policy")

    def _result(self, tick: int) -> Result | None:
        """None where no day is labelled. Unless it fails, its interval may be too narrow to show."""
        window = self._windows[tick]
        if window not in self._judged:
            self._judged[window] = self._judge(*window, outcome_only=True) if window[0] < window[1] else None
        result = self._judged[window]
        return self._waived(result, tick) if self.waivers and result else result

    def _sample(self, start: int, end: int) -> AttributeCounts:
        rows = self._timeline.rows
        places = np.flatnonzero(rows[end, :-1] > rows[start, :-1]).tolist()
        return self._timeline.sample(places, start, end, with_unknown=True)

    def _small(self, sample: AttributeCounts) -> dict[str, float]:
        """The groups that are compared and have too little support, each with its size."""
        needs = self.subject.policy.evidence
        aside = sufficiency.set_aside(sample, needs)
        sizes = {
            name: min(map(counts.support, self._metric.measures))
            for name, counts in sample.groups.items()
            if name not in aside
        }
        return {name: size for name, size in sizes.items() if not sufficiency.has_support(size, needs)}

    def _judge(self, start: int, end: int, *, outcome_only: bool = False) -> Result:
        policy, rule, sample = self.subject.policy, self.subject.rule, self._sample(start, end)
        small = self._small(sample)
        large = {name: counts for name, counts in sample.groups.items() if name not in small}
        # Small groups do not keep the others from being judged. They are listed as unwatched.
        # Estimated groups can only be told apart all together.
        may_leave_out = len(large) >= 1 + self._metric.is_gap and not sample.estimated
        judged = sample.among(large) if may_leave_out else sample
        result = judge_attribute(policy, rule, judged)
        careful = rule.but(marginal_breach="inconclusive")
        # The bootstrap is slow, and most days need no interval.
        if (result.value is not None and breaches(rule, result.value)) or rule.marginal_pass == "inconclusive":
            is_settled = False
            if outcome_only and result.groups and rule.marginal_pass != "inconclusive":
                # Where the noise of the worst groups alone explains a breach, that of the others changes nothing.
                result = judge_attribute(policy, careful, self._with_intervals(judged, small, result.groups))
                is_settled = result.outcome != "fail"
            if not is_settled:
                result = judge_attribute(policy, careful, self._with_intervals(judged, small))
        if small and result.outcome != "fail" and RATES.keys() >= set(self._metric.measures):
            of_everyone = judge_attribute(policy, careful, self._with_intervals(sample, small))
            return of_everyone if of_everyone.outcome == "fail" else result
        return result

    def _with_intervals(
        self, sample: AttributeCounts, small: Mapping[str, float], only: Sequence[str] = ()
    ) -> AttributeCounts:
        """They hold for all pairs at once: the square of the worst of n standard scores grows by about 2 ln n.

        With `only`, the figures of the other groups are taken as exact.
        """
        measures, count = self._metric.measures, len(sample.groups)
        comparisons = max(1, count * (count - 1) // 2 if self._metric.is_gap else count)
        by_group: dict[str, dict[str, Interval]] = {name: {} for name in sample.groups}
        for measure in measures:
            for name, value, support, _ in sample.figures(measure):
                if only and name not in only:
                    by_group[name][measure] = float(value), float(value)
                    continue
                low, high = (
                    score_interval(float(value), support) if measure in RATES else _drawn(sample.groups[name])[measure]
                )
                errors = self.monitoring.small_group_standard_errors if name in small else _STANDARD_ERRORS
                factor, middle = sqrt(errors**2 + 2 * log(comparisons)) / Z_95, float(value)
                by_group[name][measure] = (
                    max(MEASURES[measure].lowest, middle - factor * (middle - low)),
                    min(MEASURES[measure].highest, middle + factor * (high - middle)),
                )
        return sample._replace(intervals=Intervals(by_group, dict.fromkeys(measures, 1.0)))


class RankingGauge(SampleGauge):
    """For a limit on the AUC, which needs the scores in finer bins than a timeline has."""

    def __init__(
        self,
        subject: WatchedRule,
        ticks: Positions,
        monitoring: Monitoring,
        waivers: Sequence[Waiver],
        timeline: Timeline,
        days: Mapping[int, Tally],
        columns: Columns,
    ) -> None:
        super().__init__(subject, ticks, monitoring, waivers, timeline)
        self._days, self._settings = days, Settings(columns=columns)

    def speaks_for(self, tick: int, watch: Watch) -> bool:
        return True

    def _judge(self, start: int, end: int, *, outcome_only: bool = False) -> Result:
        total = Tally(GroupTally.of(self._timeline.cells(0, start, end)), ranking=Counter())
        for day in range(self._timeline.first + start, self._timeline.first + end):
            total.ranking.update(self._days[day].ranking if day in self._days else {})
        careful = self.subject.rule.but(marginal_breach="inconclusive")
        return judge_auc(self.subject.policy, careful, measure_tally(total, self._settings))
