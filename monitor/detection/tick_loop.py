"""Taking a model's watches through a run of ticks. No I/O, and no clock but the times that are passed in."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from fairpolicy.core.normalise import name_key, tidy
from fairpolicy.core.time import HOUR
from fairpolicy.engine.rules.production import quarter_of
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.sums import APPROVED
from fairpolicy.evidence.tally.model import Tally
from fairpolicy.monitor.config import Plan, WatchedRule
from fairpolicy.monitor.detection.gauge import Gauge, PairGauge, Waive
from fairpolicy.monitor.detection.incident_state import IncidentChange, IncidentTracker, close, resolved
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, Timeline, moment, seconds_of
from fairpolicy.schemas.records.monitoring import Incident, Progress, Watch, WatchedVersion

Tallies = Mapping[str | None, Mapping[int, Tally]]
"""By version, and then by the number of the period: a tick's length, or a day."""

SILENCE = "silent-log"


class DeploymentEvent(NamedTuple):
    """A promotion or rollback."""

    record: int
    at: datetime
    live: str
    is_own: bool = False
    """The monitor's own rollback takes effect at its next tick, however far the log lags the wall clock."""


class LedgerSnapshot(NamedTuple):
    """What the ledger says."""

    deployments: Sequence[DeploymentEvent] = ()
    cleared: Collection[object] = ()
    waivers: Mapping[str | None, Waive] = {}
    registered: Sequence[str] = ()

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
        self._clocks: dict[str | None, list[IncidentTracker]] = {}
        self.changes: list[IncidentChange] = []

    def judge(self, ticks: range, decisions: Tallies, days: Tallies | None) -> None:
        """`ticks` are in seconds. Without `days`, the rules that need outcomes stand as they are."""
        step = self._plan.step
        heard_at: dict[int, list[str | None]] = {}
        for version in sorted(decisions, key=lambda each: each or ""):
            for period, tally in decisions[version].items():
                if tally.overall:
                    heard_at.setdefault((period + 1) * step, []).append(version)
        for late in sorted(each for each in heard_at if ticks and each < ticks[0] and self._progress.tick):
            self._hear_late(heard_at[late], moment(late))

        for tick, seconds in enumerate(ticks):
            now, heard = moment(seconds), heard_at.get(seconds, [])
            self.apply_deployments(now, now)
            self._hear(heard, now)
            self.judge_silence(now)
            for version, state in self._versions.items():
                if state.withdrawn_until:
                    continue
                if version not in self._clocks:
                    tallies = decisions.get(version, {}), None if days is None else days.get(version, {})
                    self._clocks[version] = self._start_clocks(state, ticks, now, *tallies)
                # While another version decides in its place, a version's window only grows stale.
                displaced = bool(heard) and version not in heard
                silent = now - state.last_heard >= self._monitoring.window_hours * HOUR
                for clock in self._clocks[version]:
                    if clock.watch.needs_outcomes or not displaced:
                        clock.tick(tick, now, log_is_silent=silent)
            self._progress.tick = now
        for version in list(self._clocks):
            self._stop_clocks(version)

    def apply_deployments(self, until: datetime, now: datetime) -> None:
        """Applies the promotions and rollbacks up to `until`, with `now` as the log's time."""
        progress = self._progress
        while any(each.is_own or each.at <= until for each in self._deployments):
            event = self._deployments.pop(0)
            if progress.live in self._versions and progress.live not in (None, event.live):
                # A process that holds the old model may go on deciding for a while.
                grace = self._monitoring.window_hours * HOUR
                self._withdraw(self._versions[progress.live], now, min(now, event.at) + grace)
            progress.history_seen, progress.live = event.record, event.live
            went_live = moment(seconds_of(min(until, event.at)) // self._plan.step * self._plan.step)
            self.expect(event.live, now if event.is_own else max(now, went_live))

    def expect(self, version: str | None, now: datetime) -> WatchedVersion:
        """Starts to watch a version, unless it is watched already."""
        if version not in self._versions:
            self._versions[version] = WatchedVersion(version, now)
            self._progress.versions.append(self._versions[version])
        state = self._versions[version]
        if state.withdrawn_until:
            state.withdrawn_until, state.last_heard = None, now
        return state

    def judge_silence(self, now: datetime) -> None:
        allowed, step = self._monitoring.silent_hours * HOUR, self._plan.step
        for state in self._versions.values():
            if state.withdrawn_until or now - state.last_heard <= allowed:
                continue
            at = moment((seconds_of(state.last_heard + allowed) // step + 1) * step)
            succeeded = any(state.last_heard < other.last_heard <= now for other in self._versions.values())
            if succeeded and (state.version is None or state.version != self._progress.live):
                self._withdraw(state, now, now)
            elif not state.silence:
                whose = "" if state.version is None else f" of version {state.version}"
                state.silence = Incident(
                    cause="silence",
                    version=state.version,
                    rule=SILENCE,
                    state="firing",
                    since=state.last_heard,
                    fired_at=min(at, now),
                    message=f"The log has had no decision{whose} for more than {allowed / HOUR:g} hours.",
                )
                self.changes.append(IncidentChange(state.silence))

    def _hear(self, versions: list[str | None], now: datetime) -> None:
        if versions and (quarter := quarter_of(now - HOUR / 3600)) not in self._progress.quarters:
            self._progress.quarters.append(quarter)
        for version in versions:
            known = self._versions.get(version)
            if known and known.withdrawn_until and now <= known.withdrawn_until:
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
        self._stop_clocks(state.version)
        self.changes += [change for watch in state.watches for change in close(watch, now, "withdrawn")]
        if state.silence:
            self.changes.append(IncidentChange(resolved(state.silence, now, "withdrawn")))
        state.withdrawn_until, state.silence, state.watches = until, None, []

    def _stop_clocks(self, version: str | None) -> None:
        for clock in self._clocks.pop(version, []):
            clock.stop()
            self.changes += clock.changes

    def _start_clocks(
        self,
        state: WatchedVersion,
        ticks: range,
        now: datetime,
        decisions: Mapping[int, Tally],
        days: Mapping[int, Tally] | None,
    ) -> list[IncidentTracker]:
        plan, times = self._plan, np.array(ticks)
        known = {(watch.rule, name_key(watch.attribute)): watch for watch in state.watches}
        labelled = {day: tally for day, tally in (days or {}).items() if self._is_labelled(tally)}
        timelines: dict[tuple[str, bool], Timeline] = {}

        def gauge(subject: WatchedRule) -> Gauge:
            policy, rule, _, attribute, obstacle = subject
            if obstacle or attribute is None:
                return Gauge(policy, rule, attribute, times, obstacle)
            key = attribute, METRICS[rule.metric].needs_outcomes
            if key not in timelines:
                timelines[key] = Timeline.of_tallies(
                    attribute, *((labelled, DAY_SECONDS) if key[1] else (decisions, plan.step))
                )
            waive = self._snapshot.waivers.get(state.version)
            return PairGauge(policy, rule, timelines[key], times, plan.monitoring, waive)

        clocks, state.watches = [], []
        for subject in plan.rules:
            watch = known.pop((subject.name, name_key(subject.attribute)), Watch(subject.name, subject.attribute))
            watch.needs_outcomes = METRICS[subject.rule.metric].needs_outcomes
            state.watches.append(watch)
            if days is not None or subject.obstacle or not watch.needs_outcomes or not watch.message:
                cleared = self._snapshot.cleared
                clocks.append(
                    IncidentTracker(watch, state.version, gauge(subject), plan.sustained, plan.monitoring, cleared)
                )
        self.changes += [change for watch in known.values() for change in close(watch, now, "no longer watched")]
        return clocks

    def _is_labelled(self, tally: Tally) -> bool:
        """The first outcomes of a day are its early defaults, which would make any model look miscalibrated."""
        share = GroupCounts.of(tally.overall.cells()).outcome_share(APPROVED)
        return share is not None and share >= self._monitoring.labelled_share_at_least
