"""Taking a model's watches through a run of ticks. No I/O, and no clock but the times that are passed in."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime, timedelta
from math import ceil
from typing import NamedTuple

from fairpolicy.core.formatting import hours_text
from fairpolicy.core.normalise import name_key, tidy
from fairpolicy.core.time import HOUR, to_the_minute
from fairpolicy.engine.limits import breaches
from fairpolicy.engine.rules.production import quarter_of
from fairpolicy.evidence.tally.model import Tally, add_up
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.gauges.gauge import waivers_of
from fairpolicy.monitor.detection.incident_state import IncidentChange, close, end_incident, resolved
from fairpolicy.monitor.detection.lost_rows import Loss
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, HOUR_SECONDS, moment, seconds_of
from fairpolicy.monitor.detection.version_watch import Counts, Ticks, VersionWatch
from fairpolicy.schemas.columns import Columns, Selection
from fairpolicy.schemas.records.monitoring import Incident, Progress, WatchedVersion
from fairpolicy.schemas.records.waiver import Waiver

Tallies = Mapping[str | None, Mapping[int, Tally]]
"""By version, and then by the number of the period: a tick's length, or a day."""

SILENCE = "silent-log"
_LONGEST_LAG = timedelta(days=10)
"""A log that is further behind is an old one or has stopped, and is not waited for. A weekly file is within this."""


class DeploymentEvent(NamedTuple):
    """A promotion or rollback."""

    record: int
    at: datetime
    live: str
    follows: datetime | None = None
    """Of the monitor's own rollback: the tick before it. It takes effect then, however far the log lags."""
    recorded_late_at: datetime | None = None

    def is_due(self, until: datetime, judged: datetime | None) -> bool:
        if self.follows:
            return self.follows < until or self.follows == judged
        return self.at <= until


class LedgerSnapshot(NamedTuple):
    """What the ledger says."""

    deployments: Sequence[DeploymentEvent] = ()
    cleared: Collection[object] = ()
    waivers: Mapping[str | None, Sequence[Waiver]] = {}
    registered: Mapping[str, Columns] = {}
    """Each version's attributes."""
    other_models: Collection[str] = ()

    def replayed(self) -> "LedgerSnapshot":
        """For past hours that are judged afresh, when no incident had been cleared yet."""
        return self._replace(cleared=())

    def columns_of(self, given: Columns, not_in_log: Collection[str], version: str | None) -> Columns:
        """With no `where` given, a version is watched on the rows that it was registered for, if the log tells them."""
        where = self.registered[version].where if version and version in self.registered and not given.where else []
        can_tell = all(Selection.parse(each).column not in not_in_log for each in where)
        return given.but(where=where) if where and can_tell else given

    def version_named(self, value: object) -> str | None:
        """A spreadsheet turns version 2 into 2.0 and back, so the ledger's spelling is preferred."""
        text = "" if value is None else str(value).strip()
        alike = (each for each in self.registered if name_key(each) == name_key(text))
        return text if text in self.registered else next(alike, tidy(text) or None)


class TickLoop:
    def __init__(self, plan: Plan, progress: Progress, snapshot: LedgerSnapshot) -> None:
        """Changes `progress` as it goes."""
        self._plan, self._progress, self._snapshot = plan, progress, snapshot
        self._monitoring = plan.monitoring
        self._versions = {each.version: each for each in progress.versions}
        self._deployments = [each for each in snapshot.deployments if each.record > progress.history_seen]
        applied = [each for each in snapshot.deployments if each.record <= progress.history_seen]
        self._latest = applied[-1] if applied else None
        self._watching: dict[str | None, VersionWatch] = {}
        self.changes: list[IncidentChange] = []

    def judge(
        self,
        ticks: Ticks,
        decisions: Tallies,
        days: Tallies | None,
        not_in_log: Collection[str] = (),
        spoilt: Sequence[tuple[int, int]] = (),
        losses: Sequence[Loss] = (),
    ) -> None:
        """Without `days`, the rules that need outcomes stand as they are.

        The rows of the `spoilt` stretches, in seconds, show only that the log was not silent. `losses` are the rows
        that could not be read.
        """
        step, progress = self._plan.step, self._progress
        heard_at: dict[int, list[str | None]] = {}
        for version in sorted(decisions, key=lambda each: each or ""):
            for period, tally in decisions[version].items():
                if tally.overall:
                    heard_at.setdefault((period + 1) * step, []).append(version)
        for late in sorted(each for each in heard_at if ticks.new and each < ticks.new[0] and progress.tick):
            self._hear_late(heard_at[late], moment(late))

        unjudged = {period for start, end in spoilt for period in range(start // step, end // step)}
        decisions = {
            version: {period: tally for period, tally in own.items() if period not in unjudged}
            for version, own in decisions.items()
        }
        losses = [each for each in losses if each.period not in unjudged]
        window = self._monitoring.window_hours * HOUR
        for seconds in ticks.new:
            now, heard = moment(seconds), heard_at.get(seconds, [])
            self.apply_deployments(now, now)
            self._hear(heard, now)
            self._admit_live(now)
            self.judge_silence(now)
            for version, state in self._versions.items():
                if state.withdrawn_until:
                    continue
                rest = self._stop_if_due(version, ticks, seconds)
                if version not in self._watching:
                    own, own_days = decisions.get(version, {}), None if days is None else days.get(version, {})
                    # A version that has no readable row may be a slip for any.
                    lost = [it for it in losses if it.version in (None, version) or it.version not in decisions]
                    counts = Counts(own, own_days, not_in_log, self._before(decisions, min(own, default=0)), lost)
                    self._watching[version] = self._start(state, self._around(own, state, rest, seconds), counts, now)
                # While another version decides in its place, a version's window only grows stale.
                displaced = bool(heard) and version not in heard
                stands_still = displaced or seconds // step - 1 in unjudged
                self._watching[version].tick(now, stands_still=stands_still, silent=now - state.last_heard >= window)
            progress.tick = now
            self.apply_deployments(now, now)  # the monitor's own rollback, which follows its tick
        for version in list(self._watching):
            self._stop(version)
        if ticks.new:
            progress.accounts_at = moment(ticks.saved_at)

    def _around(self, periods: Collection[int], state: WatchedVersion, ticks: Ticks, now: int) -> Ticks:
        """From a version's first row until it should have been withdrawn. Else each would cost as much as the run."""
        if not periods:
            return ticks
        step = self._plan.step
        if not state.watches:
            ticks = ticks._replace(opened_at=max(ticks.opened_at, min(now - step, min(periods) * step)))
        end = (max(periods) + 2 + ceil(self._monitoring.silent_hours * HOUR_SECONDS / step)) * step
        return Ticks(range(now, end + 1, step), ticks.opened_at, end) if now <= end < ticks.saved_at else ticks

    def _stop_if_due(self, version: str | None, ticks: Ticks, now: int) -> Ticks:
        """One that outlasts its own ticks goes on as it would in the next run. Returns the ticks to go on with."""
        watching = self._watching.get(version)
        if watching is None or now in watching.ticks.new:
            return ticks
        self._stop(version)
        return ticks._replace(opened_at=watching.ticks.saved_at)

    def _before(self, decisions: Tallies, first: int) -> dict[int, Tally]:
        """All versions together, in the longest window before a period."""
        periods = range(first - self._monitoring.longest_window_days * DAY_SECONDS // self._plan.step, first)
        found = {period: [each[period] for each in decisions.values() if period in each] for period in periods}
        return {period: add_up(tallies) for period, tallies in found.items() if tallies}

    def _start(self, state: WatchedVersion, ticks: Ticks, counts: Counts, now: datetime) -> VersionWatch:
        snapshot = self._snapshot
        registered, waivers = snapshot.registered.get(state.version or ""), snapshot.waivers.get(state.version, ())
        watching = VersionWatch(self._plan, state, ticks, counts, waivers, snapshot.cleared, now)
        watching.start(snapshot.columns_of(self._plan.columns, counts.not_in_log, state.version), registered, now)
        return watching

    def apply_waivers(self, now: datetime) -> None:
        """Ends the incidents that a waiver in force at `now` covers. That needs no new tick."""
        for state in self._versions.values():
            waivers = [it for it in self._snapshot.waivers.get(state.version, ()) if it.state_at(now) == "in force"]
            watches = {(watch.rule, watch.attribute): watch for watch in state.watches if watch.incident}
            for subject in self._plan.rules_for([name for _, name in watches if name]) if waivers else ():
                watch = watches.get((subject.name, subject.attribute))
                if not (watch and watch.incident and watch.incident.value is not None and self._progress.tick):
                    continue
                allowed = (
                    subject.rule.but(**{subject.rule.bound or "": it.worst}) for it in waivers_of(subject, waivers)
                )
                if any(not breaches(rule, watch.incident.value) for rule in allowed):
                    self.changes.append(IncidentChange(end_incident(watch, self._progress.tick, "waived")))
                    watch.waived = True

    def apply_deployments(self, until: datetime, now: datetime) -> None:
        """Applies the promotions and rollbacks up to `until`, with `now` as the log's time."""
        progress = self._progress
        may_wait = until <= now + _LONGEST_LAG
        while due := [each for each in self._deployments if each.is_due(until, progress.tick)]:
            if may_wait and all(self._waits_for_log(each, now) for each in due):
                version, at = due[-1].live, to_the_minute(due[-1].at)
                progress.notes.append(f"Version {version} went live at {at} UTC. The log has yet to reach that hour.")
                return
            self._apply(self._deployments.pop(0), now)

    def _waits_for_log(self, event: DeploymentEvent, now: datetime) -> bool:
        """The outgoing version's last hours may hold a breach, so they are judged first, if they are still to come."""
        outgoing = self._versions.get(self._progress.live) if self._progress.live else None
        if event.follows or outgoing is None or self._hour_of(event) <= now:
            return False
        # What is firing already holds the version back, and must not go on alerting after it has left.
        return not any(each.incident and each.incident.is_failure for each in outgoing.watches)

    def _apply(self, event: DeploymentEvent, now: datetime) -> None:
        progress, hour = self._progress, self._hour_of(event)
        # It takes effect at the same hour whether the tick before it meets it, or the tick after.
        at = hour if seconds_of(now) - seconds_of(hour) == self._plan.step and not event.follows else now
        if progress.live in self._versions and progress.live not in (None, event.live):
            # The rows that a lagging log still brings of a version that has left are no new breach.
            left_at = event.at if event.follows or event.at <= now + _LONGEST_LAG else now
            # A process that holds the old model may go on deciding for a while.
            self._withdraw(self._versions[progress.live], at, left_at + self._monitoring.window_hours * HOUR)
        progress.history_seen, progress.live = event.record, event.live
        self._latest = event
        known = self._versions.get(event.live)
        if hour > now and (known is None or known.withdrawn_until):
            # It stays out of production until the log has caught up: see `_admit_live`.
            state = known or self.expect(event.live, now)
            state.withdrawn_until, state.last_heard = state.withdrawn_until or now, hour
        else:
            self.expect(event.live, at)

    def _hour_of(self, event: DeploymentEvent) -> datetime:
        return moment(seconds_of(event.at) // self._plan.step * self._plan.step)

    def _admit_live(self, tick: datetime) -> None:
        """Watches the live version once a lagging log has reached the hour at which it went live."""
        if self._latest and self._hour_of(self._latest) <= tick:
            self.expect(self._latest.live, self._hour_of(self._latest))

    def expect(self, version: str | None, now: datetime) -> WatchedVersion:
        """Starts to watch a version, unless it is watched already."""
        if version not in self._versions:
            self._versions[version] = WatchedVersion(version, now)
            self._progress.versions.append(self._versions[version])
        state = self._versions[version]
        if state.withdrawn_until:
            state.withdrawn_until, state.last_heard, state.watched_since = None, now, now
        return state

    def judge_silence(self, now: datetime) -> None:
        allowed, step = self._monitoring.silent_hours * HOUR, self._plan.step
        live_since = self._latest and self._hour_of(self._latest)
        for state in self._versions.values():
            # While the log lags, the ledger's live version was not yet live at the log's time.
            is_live = live_since is not None and live_since <= now and state.version == self._progress.live
            quiet_since = max(state.last_heard, live_since) if is_live and live_since else state.last_heard
            if (state.withdrawn_until and not is_live) or now - quiet_since <= allowed:
                continue
            at = moment((seconds_of(quiet_since + allowed) // step + 1) * step)
            succeeded = any(state.last_heard < other.last_heard <= now for other in self._versions.values())
            if succeeded and not is_live:
                # By the wall clock, the first run to see this may come hours after the tick that would have.
                left_at = now if state.silence else min(at, now)
                self._withdraw(state, left_at, left_at)
            elif not state.silence:
                whose = "" if state.version is None else f" of version {state.version}"
                state.silence = Incident(
                    cause="silence",
                    version=state.version,
                    rule=SILENCE,
                    state="firing",
                    since=quiet_since,
                    fired_at=min(at, now),
                    message=f"The log has had no decision{whose} for more than {hours_text(allowed / HOUR)}.",
                )
                self.changes.append(IncidentChange(state.silence))

    def _hear(self, versions: list[str | None], now: datetime) -> None:
        if versions and (quarter := quarter_of(now - HOUR / 3600)) not in self._progress.quarters:
            self._progress.quarters.append(quarter)
        for version in versions:
            known = self._versions.get(version)
            if known and known.withdrawn_until and now <= known.withdrawn_until:
                known.last_heard = now  # its rows are not judged, but it still decides in the place of others
                continue
            state = self.expect(version, now)
            state.last_heard = now
            if state.silence:
                self.changes.append(IncidentChange(resolved(state.silence, now, "recovered")))
                state.silence = None

    def _hear_late(self, versions: list[str | None], at: datetime) -> None:
        """Rows that came after their tick still show that the log is alive."""
        watched = [self._versions[each] for each in versions if each in self._versions]
        self._hear([each.version for each in watched if not each.withdrawn_until and each.last_heard < at], at)

    def _withdraw(self, state: WatchedVersion, now: datetime, until: datetime) -> None:
        self._stop(state.version)
        self.changes += [change for watch in state.watches for change in close(watch, now, "withdrawn")]
        lapses = filter(None, [state.silence, *state.blind_spots])
        self.changes += [IncidentChange(resolved(each, now, "withdrawn")) for each in lapses]
        state.withdrawn_until = max(until, state.withdrawn_until or until)
        state.silence, state.watches, state.blind_spots = None, [], []

    def _stop(self, version: str | None) -> None:
        if watching := self._watching.pop(version, None):
            self.changes += watching.stop()
