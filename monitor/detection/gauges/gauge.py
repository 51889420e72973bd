"""What one rule says of one attribute at each tick. `rate_gauge` and `sample_gauge` have the two ways to tell."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.results import inconclusive, new_reason
from fairpolicy.engine.waivers import apply_waivers
from fairpolicy.monitor.config import WatchedRule
from fairpolicy.monitor.detection.running_totals import Positions, moment
from fairpolicy.schemas.policy_monitoring import Monitoring
from fairpolicy.schemas.records.monitoring import Measurement, Watch
from fairpolicy.schemas.records.waiver import Waiver
from fairpolicy.schemas.verdict import InconclusiveReason, Result


class TickState(Enum):
    UNMEASURED = 0
    HEALTHY = 1
    BREACH = 2


@dataclass
class Gauge:
    """By itself, the gauge of a rule that cannot be measured at any tick."""

    subject: WatchedRule
    ticks: Positions
    monitoring: Monitoring
    waivers: Sequence[Waiver] = ()
    """Those of the version that is watched."""

    def reading(self, tick: int) -> TickState:
        """`tick` is an index into `ticks`, here and below."""
        return TickState.UNMEASURED

    def measure(self, tick: int) -> Measurement:
        """At a tick in breach, the figures of the breach. At any other, the rule's latest value."""
        assert self.subject.obstacle
        return self._unmeasured(tick, new_reason("not-measured", self.subject.obstacle))

    def causes(self, tick: int) -> list[str]:
        """Why a tick cannot be measured."""
        return [each.cause for each in self.measure(tick).result.obstacles]

    def breaches_between(self, after: datetime, before: int) -> list[int]:
        """The ticks in breach after a time and before a tick, in order. Only running accounts look back."""
        return []

    def onset(self, tick: int) -> datetime:
        """When the breach that a tick shows began."""
        return moment(self.ticks[tick])

    def spike_start(self, tick: int, watch: Watch, since: datetime, hours: float) -> datetime | None:
        """Where one stretch of at most some hours explains all of a breach since some time: when that began."""
        return None

    def recurs_since(self, tick: int, hours: float) -> datetime | None:
        """Where a breach comes and goes, and whole days have been beyond the limit for longer than some hours."""
        return None

    def is_hidden_by_lost_rows(self, tick: int) -> bool:
        """Whether it is the rows that could not be read which leave a tick unmeasured."""
        return False

    def rests_on_lost_rows(self, tick: int) -> bool:
        """Whether those rows could make a breach go away."""
        return False

    def excess(self, tick: int) -> float:
        """How far beyond the limit a breach is."""
        return 0

    def note_breach(self, tick: int, watch: Watch) -> None:
        """Keeps in the watch what `has_recovered` will need."""

    def speaks_for(self, tick: int, watch: Watch) -> bool:
        """Whether a healthy tick says something of the groups in breach."""
        return True

    def has_recovered(self, tick: int, watch: Watch) -> bool:
        """Whether, at a healthy tick, no doubt is left that the breach has stopped."""
        return True

    def unwatched_groups(self, tick: int) -> dict[str, str]:
        return {}

    def _unmeasured(self, tick: int, *reasons: InconclusiveReason) -> Measurement:
        result = inconclusive(self.subject.policy, self.subject.rule, self.subject.attribute, *reasons)
        return Measurement(result=result, start=moment(self.ticks[tick]), end=moment(self.ticks[tick]))

    def _waived(self, result: Result, tick: int) -> Result:
        if not self.waivers or result.outcome != "fail":
            return result
        whose = self.waivers[0].model, self.waivers[0].version
        return apply_waivers(result, self.waivers, *whose, moment(self.ticks[tick]))


def waivers_of(subject: WatchedRule, waivers: Sequence[Waiver]) -> list[Waiver]:
    """Those that allow this rule a worse value than its limit. A warning needs none."""
    rule = subject.rule
    return [
        each
        for each in waivers
        if (each.rule, each.metric, name_key(each.attribute)) == (rule.id, rule.metric, name_key(subject.attribute))
        and each.worst is not None
        and not rule.warning
    ]
