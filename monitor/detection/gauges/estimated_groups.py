"""Where groups are known only as probabilities, a tick is healthy only if both estimates of the gap comply."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fairpolicy.engine.limits import breaches, wholly_breaches
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.engine.rules.results import new_reason
from fairpolicy.evidence.metrics.attribute import AttributeCounts, Intervals
from fairpolicy.monitor.config import WatchedRule
from fairpolicy.monitor.detection.gauges.rate_windows import RateWindows
from fairpolicy.monitor.detection.running_totals import (
    Timeline,
    seconds_of,
)
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.verdict import Result


@dataclass
class EstimatesDoubt:
    subject: WatchedRule
    timeline: Timeline
    windows: RateWindows
    waived: Callable[[Result, int], Result]
    """A result as the waivers in force at a tick leave it."""
    doubted_since: int | None
    """When a gap began that only the linear estimate shows. It is carried from one run to the next."""

    def doubt(self, tick: int) -> Result | None:
        """The accounts follow the weighted estimate, which narrows a gap. The linear one must comply too."""
        whole = judge_attribute(
            self.subject.policy, self.subject.rule, self._everyone(tick, int(self.windows.earliest[tick]))
        )
        lately = self._follow_new_gap(tick)
        result = whole if any(each.cause == "estimated-groups" for each in whole.obstacles) else lately
        if result is None:
            return None
        linear = result.but(outcome="fail", value=result.linear_value, obstacles=[])
        if linear.value is not None and self.waived(linear, tick).outcome == "waived":
            return None
        obstacles = result.obstacles or [new_reason("estimated-groups", Note.of("estimates-differ"))]
        return result.but(outcome="inconclusive", obstacles=obstacles)

    def _follow_new_gap(self, tick: int) -> Result | None:
        """A long window is slow to show a new gap, and a short one counts only beyond its noise.

        Noise does not end the doubt either: it holds until the linear estimate since its onset complies.
        """
        rule, recent = self.subject.rule, int(self.windows.recent[tick])
        if self.doubted_since is not None:
            onset = np.clip(self.timeline.positions(np.array(self.doubted_since)), self.windows.earliest[tick], recent)
            result = self._judge_linear(tick, int(onset))
            if result.linear_value is not None and breaches(rule, result.linear_value):
                return result
        result = self._judge_linear(tick, recent)
        is_beyond_noise = wholly_breaches(rule, result.linear_interval)
        self.doubted_since = seconds_of(self.timeline.time(recent)) if is_beyond_noise else None
        return result if is_beyond_noise else None

    def _judge_linear(self, tick: int, start: int) -> Result:
        """With no intervals for the weighted estimate, which take long."""
        counts = self._everyone(tick, start)
        counts = counts._replace(intervals=Intervals({name: {} for name in counts.groups}, {}))
        return judge_attribute(self.subject.policy, self.subject.rule, counts)

    def _everyone(self, tick: int, start: int) -> AttributeCounts:
        rows, end = self.timeline.rows, int(self.windows.end[tick])
        return self.timeline.sample(np.flatnonzero(rows[end, :-1] > rows[start, :-1]).tolist(), start, end)
