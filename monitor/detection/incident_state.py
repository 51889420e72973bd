"""The state of one rule on one attribute, from tick to tick. No I/O: time is the tick's.

    ok --breach--> pending --breach, for more than the hours allowed--> firing
    pending or firing --healthy for the recovery period--> resolved

A tick that cannot be measured neither fires, clears nor restarts the clock.
"""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from fairpolicy.core.time import HOUR
from fairpolicy.engine.rules.production import is_sustained
from fairpolicy.monitor.detection.gauge import Gauge, TickState
from fairpolicy.schemas.policy import Rule
from fairpolicy.schemas.policy_monitoring import Monitoring
from fairpolicy.schemas.records.monitoring import Incident, Measurement, Resolution, Watch
from fairpolicy.schemas.verdict import Result


class IncidentChange(NamedTuple):
    incident: Incident
    """In its new state."""
    measurement: Measurement | None = None

    @property
    def at(self) -> datetime:
        return self.incident.resolved_at or self.incident.fired_at or self.incident.since


def resolved(incident: Incident, now: datetime, resolution: Resolution) -> Incident:
    at = max(now, incident.fired_at or incident.since)
    return incident.but(state="resolved", resolved_at=at, resolution=resolution)


def close(watch: Watch, now: datetime, resolution: Resolution) -> list[IncidentChange]:
    return [IncidentChange(resolved(each, now, resolution)) for each in (_at_its_worst(watch), watch.lapse) if each]


def _at_its_worst(watch: Watch) -> Incident | None:
    return watch.incident and watch.incident.but(**_figures(watch.worst or watch.incident))


def _figures(found: Incident | Result) -> dict[str, object]:
    return {name: getattr(found, name) for name in ("value", "limit", "groups", "message")}


class IncidentTracker:
    def __init__(
        self,
        watch: Watch,
        version: str | None,
        gauge: Gauge,
        sustained: Rule,
        monitoring: Monitoring,
        cleared: Collection[object] = (),
    ) -> None:
        """`cleared` has the keys of the incidents that a review has cleared."""
        self.watch, self._version, self._gauge = watch, version, gauge
        self._sustained, self._monitoring, self._cleared = sustained, monitoring, cleared
        self._unread_breach: int | None = None
        self._unread_worst: int | None = None
        self._latest: int | None = None
        self.changes: list[IncidentChange] = []

    def tick(self, tick: int, now: datetime, *, log_is_silent: bool = False) -> None:
        watch, reading = self.watch, self._gauge.reading(tick)
        self._latest = tick
        if watch.incident and reading is not TickState.BREACH:
            self._read_latest_breach()
            if reading is TickState.HEALTHY and not self._gauge.speaks_for(tick, watch.incident.groups):
                reading = TickState.UNMEASURED
        if reading is TickState.UNMEASURED:
            return self._unmeasured(tick, now, log_is_silent)

        watch.was_measured, watch.unmeasured_since, watch.waived = True, None, reading is TickState.WAIVED
        if watch.lapse:
            self.changes.append(IncidentChange(resolved(watch.lapse, now, "recovered")))
            watch.lapse = None
        if reading is TickState.BREACH:
            return self._breach(tick, now)
        watch.ok_since = watch.ok_since or now
        if watch.incident:
            watch.healthy_seconds += self._monitoring.tick_minutes * 60
            if watch.waived or watch.healthy_seconds >= self._monitoring.recovery_hours * 3600:
                self._resolve(tick, now, "waived" if watch.waived else "recovered")
        return None

    def stop(self) -> None:
        """Brings the watch's figures up to its latest tick. Until then they are left unread, for speed."""
        self._read_latest_breach()
        if self._latest is not None:
            watch, result = self.watch, self._gauge.measure(self._latest).result
            measured = watch.unmeasured_since is None
            watch.value, watch.groups = (result.value, result.groups) if measured else (None, [])
            watch.limit, watch.message = result.limit, self._why_unmeasured(self._latest)
            watch.unwatched_groups = self._gauge.unwatched_groups(self._latest)
            watch.causes = [] if measured or self._gauge.rule.warning else [each.cause for each in result.obstacles]
            if measured:
                watch.message = result.message

    def _breach(self, tick: int, now: datetime) -> None:
        watch = self.watch
        watch.healthy_seconds, watch.ok_since, self._unread_breach = 0, None, tick
        excess = self._gauge.excess(tick)
        if watch.incident is None or excess > watch.worst_excess:
            watch.worst_excess, self._unread_worst = excess, tick
        if watch.incident is None:
            warning = self._gauge.rule.warning or self._sustained.warning
            watch.incident = self._incident(cause="breach", state="pending", since=now, warning=warning, message="")
        elif watch.incident.state == "pending" and is_sustained(self._sustained, watch.incident.since, now):
            watch.incident = watch.incident.but(state="firing", fired_at=now)
        else:
            return
        self._read_latest_breach()
        self.changes.append(IncidentChange(watch.incident, self._gauge.measure(tick)))

    def _read_latest_breach(self) -> None:
        watch = self.watch
        if watch.incident and self._unread_worst is not None:
            watch.worst = watch.incident.but(**_figures(self._gauge.measure(self._unread_worst).result))
        if watch.incident and self._unread_breach is not None:
            watch.incident = watch.incident.but(**_figures(self._gauge.measure(self._unread_breach).result))
        self._unread_breach = self._unread_worst = None

    def _resolve(self, tick: int, now: datetime, resolution: Resolution) -> None:
        watch, incident = self.watch, _at_its_worst(self.watch)
        assert incident
        self.changes.append(IncidentChange(resolved(incident, now, resolution), self._gauge.measure(tick)))
        watch.incident, watch.worst, watch.healthy_seconds = None, None, 0

    def _unmeasured(self, tick: int, now: datetime, log_is_silent: bool) -> None:
        watch = self.watch
        watch.unmeasured_since, watch.ok_since, watch.waived = watch.unmeasured_since or now, None, False
        if watch.incident and watch.incident.key in self._cleared:
            self._resolve(tick, now, "reviewed")
        # Most logs never have what the rules on outcomes need. Those are listed, and alert only if they once had.
        expected = watch.was_measured or (watch.attribute is not None and not watch.needs_outcomes)
        if watch.lapse or log_is_silent or not expected:
            return
        is_long = now - watch.unmeasured_since > self._monitoring.unmeasured_hours * HOUR
        # A value that is only too near its limit to call is still measured, so that is no lapse.
        if is_long and [each.cause for each in self._gauge.measure(tick).result.obstacles] != ["noise"]:
            since, message = watch.unmeasured_since, self._why_unmeasured(tick)
            watch.lapse = self._incident(cause="unmeasured", state="firing", since=since, fired_at=now, message=message)
            self.changes.append(IncidentChange(watch.lapse))

    def _why_unmeasured(self, tick: int) -> str:
        result = self._gauge.measure(tick).result
        if result.outcome == "inconclusive":
            return result.message
        return "The other groups are within the limit, but those in breach have too few applicants to show recovery."

    def _incident(self, **fields: object) -> Incident:
        whose = {"version": self._version, "rule": self.watch.rule, "attribute": self.watch.attribute}
        return Incident.model_validate(whose | fields)
