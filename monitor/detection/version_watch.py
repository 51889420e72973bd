"""All the rules of one version, through one run of ticks. No I/O."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import NamedTuple

import numpy as np

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.engine.policy.selection import strictest_needs
from fairpolicy.engine.rules.sufficiency import missing_outcomes
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.tally.model import GroupTally, Tally
from fairpolicy.monitor.config import Plan, WatchedRule
from fairpolicy.monitor.detection.gauges.gauge import Gauge, waivers_of
from fairpolicy.monitor.detection.gauges.lost_rows_gauge import LostRowsGauge
from fairpolicy.monitor.detection.gauges.rate_gauge import RateGauge
from fairpolicy.monitor.detection.gauges.sample_gauge import RankingGauge, SampleGauge
from fairpolicy.monitor.detection.incident_state import IncidentChange, IncidentTracker, close, resolved
from fairpolicy.monitor.detection.lost_rows import Loss, running_losses
from fairpolicy.monitor.detection.row_selection import RowSelection
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, EVERYONE, Timeline, seconds_of
from fairpolicy.monitor.detection.vanished_groups import VanishedGroups
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.records.monitoring import Incident, Watch, WatchedVersion
from fairpolicy.schemas.records.waiver import Waiver

MISSING_ATTRIBUTE = "missing-attribute"


class Ticks(NamedTuple):
    """In seconds since 1970."""

    new: range
    """Those to be judged."""
    opened_at: int
    """The time of the accounts that were saved. The ticks since then are added to them again."""
    saved_at: int
    """The time of the accounts that are to be saved."""


class Counts(NamedTuple):
    """One version's tallies, by the number of their period."""

    ticks: Mapping[int, Tally]
    days: Mapping[int, Tally] | None
    not_in_log: Collection[str] = ()
    """The attributes whose column has gone, and the columns of a registered `where` that the log lacks."""
    before: Mapping[int, Tally] = {}
    """Of the other versions, in the ticks before this one's first. A group may vanish just as a version goes live."""
    losses: Sequence[Loss] = ()


def is_labelled(overall: GroupTally, plan: Plan) -> bool:
    """The first outcomes of a day are its early defaults, which would make any model look miscalibrated."""
    if not any(slot.decision == "approved" and slot.outcome != "unknown" for slot in overall):
        return False
    needs = plan.production.evidence.but(outcome_share_at_least=plan.monitoring.labelled_share_at_least)
    return missing_outcomes({EVERYONE: GroupCounts.of(overall.cells())}, needs) is None


class VersionWatch:
    def __init__(
        self,
        plan: Plan,
        state: WatchedVersion,
        ticks: Ticks,
        counts: Counts,
        waivers: Sequence[Waiver],
        cleared: Collection[object],
        now: datetime,
    ) -> None:
        """Changes `state` as it goes. `now` is its first tick."""
        self._plan, self._state, self.ticks, self._counts = plan, state, ticks, counts
        self._waivers, self._cleared = waivers, cleared
        returned_at = seconds_of(min(now, state.watched_since)) if state.watched_since else 0
        self._returned_at = (returned_at // plan.step - 1) * plan.step
        self._opened_at = max(ticks.opened_at, self._returned_at)
        self._times = np.arange(self._opened_at + plan.step, ticks.new[-1] + 1, plan.step)
        days = (counts.days or {}).items()
        self._labelled = {day: tally for day, tally in days if is_labelled(tally.overall, plan)}
        estimated = [proxy.column for proxy in plan.columns.proxies]
        self._by_tick = cache(lambda it: Timeline.of_tallies(it, counts.ticks, plan.step, estimated=it in estimated))
        self._by_day = cache(lambda it: Timeline.of_tallies(it, self._labelled, DAY_SECONDS, estimated=it in estimated))
        self._trackers: list[IncidentTracker] = []
        self._vanished: list[VanishedGroups] = []
        self._changes: list[IncidentChange] = []

    def start(self, columns: Columns, registered: Columns | None, now: datetime) -> None:
        plan, state = self._plan, self._state
        known = {(watch.rule, name_key(watch.attribute)): watch for watch in state.watches}
        # Dropping an attribute is no way out of its incident.
        in_breach = [it.attribute for it in state.watches if it.attribute and it.incident and it.incident.fired_at]
        expected = [*(registered.attribute_names if registered else ()), *in_breach]
        subjects = plan.rules_for(expected, self._counts.not_in_log)
        state.watches, faults = [], {}
        for subject in subjects:
            watch = known.pop((subject.name, name_key(subject.attribute)), Watch(subject.name, subject.attribute))
            watch.needs_outcomes = METRICS[subject.rule.metric].needs_outcomes
            state.watches.append(watch)
            selection = RowSelection.of(columns, registered, watch)
            if watch.attribute and (fault := selection.fault(watch)):
                faults[watch.attribute] = fault
            if self._counts.days is not None or subject.obstacle or not watch.needs_outcomes or not watch.message:
                gauge = self._gauge(subject, watch)
                tracker = IncidentTracker(watch, state.version, gauge, plan.sustained, self._cleared, selection)
                self._trackers.append(tracker)
        self._changes += [change for watch in known.values() for change in close(watch, now, "no longer watched")]

        present = [name for name in plan.columns.attribute_names if name not in self._counts.not_in_log]
        self._settle_attributes(faults | dict(self._attribute_faults(subjects, registered)), present, now)
        needs = strictest_needs(plan.watched)
        for name in present:
            timeline = self._by_tick(name)
            if self._counts.before:
                timeline = Timeline.of_tallies(name, {**self._counts.before, **self._counts.ticks}, plan.step)
            self._vanished.append(VanishedGroups(state, timeline, self._times, plan.monitoring, needs))

    def tick(self, now: datetime, *, stands_still: bool, silent: bool) -> None:
        """With `stands_still`, the tick says nothing of the approval rates."""
        tick = (seconds_of(now) - self._opened_at) // self._plan.step - 1
        for tracker in self._trackers:
            if tracker.watch.needs_outcomes or not stands_still:
                tracker.tick(tick, now, log_is_silent=silent)
        for each in self._vanished:
            self._changes += each.tick(tick, now)

    def stop(self) -> list[IncidentChange]:
        saved = (self.ticks.saved_at - self._opened_at) // self._plan.step - 1
        for tracker in self._trackers:
            tracker.stop()
            self._changes += tracker.changes
            if isinstance(tracker.gauge, RateGauge):
                watch = tracker.watch
                watch.doubted_since = tracker.gauge.estimates.doubted_since
                # Other rows must not drain the accounts of an incident that they cannot end.
                if saved >= 0 and not (tracker.selection.fault(watch) and tracker.selection.change_since_breach(watch)):
                    watch.accounts = tracker.gauge.accounts_after(saved)
        return self._changes

    def _gauge(self, subject: WatchedRule, watch: Watch) -> Gauge:
        shared = subject, self._times, self._plan.monitoring, waivers_of(subject, self._waivers)
        if subject.obstacle:
            return Gauge(*shared)
        if subject.rule.metric == "auc":
            return RankingGauge(*shared, self._by_day(None), self._labelled, self._plan.columns)
        if watch.needs_outcomes:
            return SampleGauge(*shared, self._by_day(subject.attribute))
        timeline = self._by_tick(subject.attribute)
        on_rates = *shared, timeline, watch.accounts, watch.doubted_since
        if self._counts.losses and (lost := running_losses(self._counts.losses, timeline)) is not None:
            return LostRowsGauge(*on_rates, counted_from=self._returned_at, lost=lost)
        return RateGauge(*on_rates, counted_from=self._returned_at)

    def _attribute_faults(self, subjects: list[WatchedRule], registered: Columns | None) -> Iterator[tuple[str, str]]:
        """The attributes that are not watched as they should be, each with the reason."""
        watched = {name_key(each.name): each for each in self._plan.columns.groupings}
        for wanted in registered.groupings if registered else ():
            found = watched.get(name_key(wanted.name))
            if found and [part.edges for part in found.parts] != [part.edges for part in wanted.parts]:
                yield found.name, in_words(Note.of("attribute-differs", registered=str(wanted), watched=str(found)))
        for each in subjects:
            if each.attribute and each.obstacle and each.lacks_attribute:
                yield each.attribute, in_words(Note.of("attribute-not-watched", name=each.attribute), each.obstacle)

    def _settle_attributes(self, faults: dict[str, str], present: list[str], now: datetime) -> None:
        state, kept = self._state, []
        for lapse in state.blind_spots:
            is_present = lapse.attribute in present
            if lapse.cause == "attribute" and lapse.attribute in faults:
                kept.append(lapse.but(message=faults.pop(lapse.attribute)))
            elif lapse.cause == "group" and is_present:
                kept.append(lapse)
            else:
                ended = resolved(lapse, now, "recovered" if is_present else "no longer watched")
                self._changes.append(IncidentChange(ended))
        for attribute, message in faults.items():
            lapse = Incident(
                cause="attribute",
                version=state.version,
                rule=MISSING_ATTRIBUTE,
                attribute=attribute,
                state="firing",
                since=now,
                fired_at=now,
                message=message,
            )
            kept.append(lapse)
            self._changes.append(IncidentChange(lapse))
        state.blind_spots = kept
