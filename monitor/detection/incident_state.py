"""The state of one rule on one attribute, from tick to tick. No I/O: time is the tick's.

    ok --breach--> pending --breach, more than the hours allowed after its onset--> firing
    pending or firing --stopped, and healthy for the recovery period--> resolved

One that a single stretch within the hours allowed explains stays pending, however old its onset. One that comes and
goes fires once whole days have been beyond the limit for longer than those hours.
A tick that cannot be measured neither fires, clears nor restarts the clock. Where late rows put a past tick in
breach, the ticks from there on are taken again.
"""

from collections.abc import Collection
from datetime import datetime, timedelta
from typing import NamedTuple

from fairpolicy.core.time import HOUR
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.rules.production import is_sustained
from fairpolicy.engine.rules.results import with_note
from fairpolicy.monitor.detection.gauges.gauge import Gauge, TickState
from fairpolicy.monitor.detection.row_selection import RowSelection
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, moment
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import Rule
from fairpolicy.schemas.records.monitoring import LOST_ROWS, Incident, Measurement, Resolution, Watch
from fairpolicy.schemas.verdict import Result

_LATEST_ROWS = timedelta(days=2)
"""The midnight before last, back to which late rows count, is never longer ago."""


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


def end_incident(watch: Watch, now: datetime, resolution: Resolution) -> Incident:
    """Takes the open incident off a watch that goes on."""
    incident = _at_its_worst(watch)
    assert incident
    watch.incident, watch.worst, watch.healthy_seconds = None, None, 0
    watch.shortfalls, watch.breached_at, watch.ended_at, watch.found_late = {}, None, now, False
    watch.selection, watch.recurs, watch.rests_on_lost_rows = None, False, False
    return resolved(incident, now, resolution)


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
        cleared: Collection[object] = (),
        selection: RowSelection | None = None,
    ) -> None:
        """`cleared` has the keys of the incidents that a review has cleared."""
        self.watch, self._version, self.gauge = watch, version, gauge
        self._sustained, self._monitoring, self._cleared = sustained, gauge.monitoring, cleared
        self.selection = selection or RowSelection({})
        if watch.incident and watch.selection is None:
            # It was stored with none.
            watch.selection = self.selection.settings
        self._unread_breach: int | None = None
        self._unread_worst: int | None = None
        self._latest: int | None = None
        self.changes: list[IncidentChange] = []

    def tick(self, tick: int, now: datetime, *, log_is_silent: bool = False) -> None:
        if self._latest is None:
            self._take_in_late_rows(tick, now)
        self._judge(tick, now, log_is_silent)

    def _take_in_late_rows(self, first: int, now: datetime) -> None:
        """`first` is the run's first new tick. A breach before it that the watch has not seen came with late rows."""
        watch = self.watch
        seen = max(filter(None, [watch.breached_at, watch.ended_at, now - _LATEST_ROWS - HOUR]))
        late = self.gauge.breaches_between(seen, first)
        for tick in range(late[0], first) if late else ():
            # These hours have had their lapses.
            self._judge(tick, moment(self.gauge.ticks[tick]), log_is_silent=True)
            watch.found_late |= tick in late

    def _judge(self, tick: int, now: datetime, log_is_silent: bool) -> None:
        watch, reading = self.watch, self.gauge.reading(tick)
        self._latest = tick
        may_recover = watch.incident and reading is TickState.HEALTHY
        if may_recover and (self.selection.fault(watch) or not self.gauge.speaks_for(tick, watch)):
            reading = TickState.UNMEASURED
        if reading is TickState.UNMEASURED:
            return self._unmeasured(tick, now, log_is_silent)

        watch.was_measured, watch.unmeasured_since = True, None
        if watch.lapse:
            self.changes.append(IncidentChange(resolved(watch.lapse, now, "recovered")))
            watch.lapse = None
        if reading is TickState.BREACH:
            return self._breach(tick, now)
        if watch.incident:
            watch.healthy_seconds += self._monitoring.tick_minutes * 60
            # The rows that are on time did not show the breach, so they cannot end it before the next day's batch.
            # Nor can the healthy part of a day end a breach that comes back daily.
            if self._has_held(DAY_SECONDS * (watch.found_late or watch.recurs)) and self.gauge.has_recovered(
                tick, watch
            ):
                self._resolve(tick, now, self._how_it_ended(tick))
        watch.ok_since = None if watch.incident else watch.ok_since or now
        return None

    def stop(self) -> None:
        """Brings the watch's figures up to its latest tick. Until then they are left unread, for speed."""
        self._read_latest_breach()
        if self._latest is not None:
            watch, result = self.watch, self.gauge.measure(self._latest).result
            measured = watch.unmeasured_since is None
            watch.value, watch.groups = (result.value, result.groups) if measured else (None, [])
            watch.limit, watch.waived = result.limit, result.outcome == "waived"
            watch.message = result.message if measured else self._why_unmeasured(self._latest)
            watch.unwatched_groups = self.gauge.unwatched_groups(self._latest)
            is_excused = measured or self.gauge.subject.rule.warning
            watch.causes = [] if is_excused else [each.cause for each in result.obstacles]
            if not is_excused and self.gauge.is_hidden_by_lost_rows(self._latest):
                watch.causes.append(LOST_ROWS)

    def _how_it_ended(self, tick: int) -> Resolution:
        if self.selection.change_since_breach(self.watch):
            return "no longer watched"
        return "waived" if self.gauge.measure(tick).result.outcome == "waived" else "recovered"

    def _has_held(self, further_seconds: int = 0) -> bool:
        return self.watch.healthy_seconds >= self._monitoring.recovery_hours * 3600 + further_seconds

    def _breach(self, tick: int, now: datetime) -> None:
        watch, onset = self.watch, self.gauge.onset(tick)
        is_pending = watch.incident and watch.incident.state == "pending"
        if is_pending and watch.breached_at and onset > watch.breached_at and self._has_held():
            # Two short breaches with a recovery between them do not add up to one that has lasted.
            self._read_latest_breach()
            self.changes.append(IncidentChange(end_incident(watch, min(onset, now), "recovered")))
        if watch.incident and watch.incident.key in self._cleared:
            # It was cleared while it could not be measured. The breach that is back needs a review of its own.
            self._resolve(tick, now, "reviewed")
        watch.healthy_seconds, watch.ok_since, watch.breached_at, self._unread_breach = 0, None, now, tick
        watch.found_late = False
        self.gauge.note_breach(tick, watch)
        excess = self.gauge.excess(tick)
        if watch.incident is None or excess > watch.worst_excess:
            watch.worst_excess, self._unread_worst = excess, tick
        if watch.incident is None:
            onset = self._spike_start(tick, onset, now) or onset
            since = max(onset, watch.ended_at or onset)
            warning = self.gauge.subject.rule.warning or self._sustained.warning
            watch.incident = self._incident(cause="breach", state="pending", since=since, warning=warning, message="")
            self._record_breach(tick)
        since = watch.incident.since
        if watch.incident.state != "pending":
            return
        if not is_sustained(self._sustained, since, now):
            since = self._recurs_since(tick, now) or since
        if is_sustained(self._sustained, since, now) and not self._spike_start(tick, since, now):
            watch.recurs = since != watch.incident.since
            watch.incident = watch.incident.but(state="firing", fired_at=now)
            self._record_breach(tick)

    def _recurs_since(self, tick: int, now: datetime) -> datetime | None:
        """Only where the accounts have started again meanwhile. Otherwise they date the breach themselves."""
        if is_sustained(self._sustained, self.gauge.onset(tick), now):
            return None
        return self.gauge.recurs_since(tick, self._sustained.at_most or 0)

    def _spike_start(self, tick: int, since: datetime, now: datetime) -> datetime | None:
        """For a breach that only seems to have lasted longer than is allowed."""
        if not is_sustained(self._sustained, since, now):
            return None
        return self.gauge.spike_start(tick, self.watch, since, self._sustained.at_most or 0)

    def _record_breach(self, tick: int) -> None:
        self._read_latest_breach()
        assert self.watch.incident
        self.watch.selection = self.selection.settings
        self.changes.append(IncidentChange(self.watch.incident, self._measure_breach(tick)))

    def _measure_breach(self, tick: int) -> Measurement:
        found = self.gauge.measure(tick)
        return found.but(result=with_note(found.result, Note.of("breach-recurs"))) if self.watch.recurs else found

    def _read_latest_breach(self) -> None:
        watch = self.watch
        if watch.incident and self._unread_worst is not None:
            watch.worst = watch.incident.but(**_figures(self._measure_breach(self._unread_worst).result))
        if watch.incident and self._unread_breach is not None:
            watch.incident = watch.incident.but(**_figures(self._measure_breach(self._unread_breach).result))
            watch.rests_on_lost_rows = self.gauge.rests_on_lost_rows(self._unread_breach)
        self._unread_breach = self._unread_worst = None

    def _resolve(self, tick: int, now: datetime, resolution: Resolution) -> None:
        self._read_latest_breach()
        self.changes.append(IncidentChange(end_incident(self.watch, now, resolution), self.gauge.measure(tick)))

    def _unmeasured(self, tick: int, now: datetime, log_is_silent: bool) -> None:
        watch, subject = self.watch, self.gauge.subject
        watch.unmeasured_since, watch.ok_since = watch.unmeasured_since or now, None
        if watch.incident and watch.incident.key in self._cleared and not self._is_only_noise(tick):
            self._resolve(tick, now, "reviewed")
        # Most logs never have what the rules on outcomes need. Those are listed, and alert only if they once had.
        expected = watch.was_measured or not watch.needs_outcomes
        has_other_lapse = subject.lacks_attribute or (watch.attribute and self.selection.fault(watch))
        if watch.lapse or log_is_silent or not expected or has_other_lapse:
            return
        if now - watch.unmeasured_since > self._monitoring.unmeasured_hours * HOUR and not self._is_only_noise(tick):
            since, message = watch.unmeasured_since, self._why_unmeasured(tick)
            watch.lapse = self._incident(cause="unmeasured", state="firing", since=since, fired_at=now, message=message)
            self.changes.append(IncidentChange(watch.lapse))

    def _is_only_noise(self, tick: int) -> bool:
        """A value that is too near its limit to call is still measured."""
        return self.gauge.causes(tick) == ["noise"]

    def _why_unmeasured(self, tick: int) -> str:
        result = self.gauge.measure(tick).result
        if result.outcome == "inconclusive":
            return result.message
        return self.selection.fault(self.watch) or in_words(Note.of("no-sign-of-recovery"))

    def _incident(self, **fields: object) -> Incident:
        whose = {"version": self._version, "rule": self.watch.rule, "attribute": self.watch.attribute}
        return Incident.model_validate(whose | fields)
