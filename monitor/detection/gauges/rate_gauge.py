"""A rule on approval rates. Running accounts say when it is in breach, and the engine gives its figures."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from math import ceil

import numpy as np

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.limits import excess
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.engine.rules.results import new_reason, with_note
from fairpolicy.evidence.metrics.arithmetic import quotient
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS
from fairpolicy.monitor.config import WatchedRule
from fairpolicy.monitor.detection.gauges.accounts import (
    FAST,
    SLOW,
    THOUSANDTHS,
    Breach,
    Entries,
    GroupAccounts,
    days_running,
)
from fairpolicy.monitor.detection.gauges.estimated_groups import EstimatesDoubt
from fairpolicy.monitor.detection.gauges.gauge import Gauge, TickState
from fairpolicy.monitor.detection.gauges.rate_windows import RateWindows
from fairpolicy.monitor.detection.gauges.spikes import find_spike
from fairpolicy.monitor.detection.running_totals import (
    DAY_SECONDS,
    EVERYONE,
    HOUR_SECONDS,
    Positions,
    Timeline,
    moment,
    seconds_of,
)
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy_monitoring import Monitoring
from fairpolicy.schemas.records.monitoring import Account, Measurement, SavedAccount, Shortfall, Watch
from fairpolicy.schemas.records.waiver import Waiver


class RateGauge(Gauge):
    def __init__(
        self,
        subject: WatchedRule,
        ticks: Positions,
        monitoring: Monitoring,
        waivers: Sequence[Waiver],
        timeline: Timeline,
        opening: Sequence[SavedAccount] = (),
        doubted_since: int | None = None,
        *,
        counted_from: int = 0,
    ) -> None:
        """`opening` are the accounts as they stood before the first tick. `doubted_since` is the watch's.

        What was decided before `counted_from` is no part of a breach.
        """
        super().__init__(subject, ticks, monitoring, waivers)
        self._timeline, self._metric = timeline, METRICS[subject.rule.metric]
        self._places = {name_key(group): place for place, group in enumerate(timeline.groups)}
        self._references: Sequence[str | None] = timeline.groups if self._metric.is_gap else [None]
        self._windows = RateWindows(subject, ticks, monitoring, waivers, timeline)
        self.estimates = EstimatesDoubt(subject, timeline, self._windows, self._waived, doubted_since)
        self._first = np.maximum(self._windows.earliest, timeline.positions(np.array(counted_from)))
        self._open_accounts(opening)

    def _open_accounts(self, opening: Sequence[SavedAccount]) -> None:
        windows = self._windows
        known: dict[int, dict[tuple[int, int], Account]] = {}
        for saved in opening:
            if pair := self._pair(saved.group, saved.reference):
                known.setdefault(pair[0], {})[saved.speed, pair[1]] = saved.account
        starts = self.ticks - self._timeline.step

        def accounts(group: int) -> GroupAccounts:
            entries = windows.entries(slice(None), *windows.excess(group, slice(None), windows.before, windows.end))
            return GroupAccounts(group, entries, starts, known.get(group, {}))

        # Only those of groups in breach are kept: all of them would take memory by the square of the groups.
        self._accounts, self._new_accounts = cache(accounts), accounts
        self._breaches: dict[int, list[Breach]] = {}
        for group in range(len(self._timeline.groups)):
            for tick, breach in accounts(group).breaches():
                self._breaches.setdefault(tick, []).append(breach)

    def _pair(self, group: str, reference: str | None) -> tuple[int, int] | None:
        own = self._places.get(name_key(group))
        other = self._places.get(name_key(reference)) if self._metric.is_gap else 0
        return None if own is None or other is None else (own, other)

    def accounts_after(self, tick: int) -> list[SavedAccount]:
        return [
            SavedAccount(name, self._references[reference], speed, account)
            for group, name in enumerate(self._timeline.groups)
            for (speed, reference), account in self._new_accounts(group).after(tick).items()
        ]

    def reading(self, tick: int) -> TickState:
        if tick in self._breaches:
            return TickState.BREACH
        is_in_doubt = not self._windows.measured[tick] or (self._timeline.estimated and self.estimates.doubt(tick))
        return TickState.UNMEASURED if is_in_doubt else TickState.HEALTHY

    def breaches_between(self, after: datetime, before: int) -> list[int]:
        return sorted(tick for tick in self._breaches if tick < before and moment(self.ticks[tick]) > after)

    def onset(self, tick: int) -> datetime:
        return moment(min(self._breaches[tick]).onset)

    def spike_start(self, tick: int, watch: Watch, since: datetime, hours: float) -> datetime | None:
        timeline, longest = self._timeline, int(hours * HOUR_SECONDS // self._timeline.step)
        spikes = []
        for group, shortfall in watch.shortfalls.items():
            pair = self._pair(group, shortfall.reference)
            if not (spike := pair and self._spike(tick, *pair, since, longest)):
                return None
            spikes.append(spike)
        # Spikes of different groups, one after the other, are a breach that lasts.
        start, stop = min(each.start for each in spikes), max(each.stop for each in spikes)
        return timeline.time(start) if stop - start <= longest else None

    def _spike(self, tick: int, group: int, reference: int, since: datetime, longest: int) -> range | None:
        """By position. It is looked for in the longest window, which every run has, wherever the last one stopped."""
        windows = self._windows
        timeline, account = self._timeline, self._accounts(group).history(SLOW, reference)[tick]
        onset = min(seconds_of(since), account.onset) if account.balance else seconds_of(since)
        first = max(int(timeline.positions(np.array(onset))), int(windows.earliest[tick]))
        starts = np.arange(first, windows.end[tick])
        ticks = np.full_like(starts, tick)
        weight, beyond, spread = (each[:, [reference]] for each in windows.excess(group, ticks, starts, starts + 1))
        entries = Entries(*(each[..., 0] for each in windows.entries(ticks, weight, beyond, spread)))
        is_older = account.balance and account.onset < seconds_of(timeline.time(first))
        earlier = max(0, account.balance - int(entries.amounts[SLOW].sum())) if is_older else 0
        variances = (weight * spread)[:, 0] * windows.variance[tick] * THOUSANDTHS**2
        spike = find_spike(entries, variances, longest, earlier)
        return spike and range(first + spike.start, first + spike.stop)

    def recurs_since(self, tick: int, hours: float) -> datetime | None:
        """The days are counted back from the tick, through the longest window."""
        windows = self._windows
        a_day, end = max(1, DAY_SECONDS // self._timeline.step), int(windows.end[tick])
        days = self._days_with_this_limit(tick, (end - int(self._first[tick])) // a_day)
        starts = np.arange(end - days * a_day, end)
        ticks, running = np.full_like(starts, tick), 0
        for _, group, reference in self._breaches[tick] if days else ():
            entries = windows.entries(ticks, *windows.excess(group, ticks, starts, starts + 1))
            amounts, full = (each[SLOW, :, reference] for each in entries)
            by_day = amounts.reshape(days, a_day).sum(axis=1).tolist()
            running = max(running, days_running(by_day, full[-1], max(1, ceil(hours / 24))))
        return self._timeline.time(end - running * a_day) if running else None

    def _days_with_this_limit(self, tick: int, most: int) -> int:
        """What a waiver allowed at the time is no shortfall."""

        def in_force(days_ago: int) -> list[bool]:
            return [it.state_at(moment(self.ticks[tick] - days_ago * DAY_SECONDS)) == "in force" for it in self.waivers]

        return next((days for days in range(most) if in_force(days + 1) != in_force(0)), most)

    def note_breach(self, tick: int, watch: Watch) -> None:
        for _, group, reference in self._breaches[tick]:
            name, peak = self._timeline.groups[group], self._accounts(group).history(SLOW, reference)[tick].peak
            found = Shortfall(self._references[reference], peak, int(self.ticks[tick]))
            known = watch.shortfalls.get(name)
            if not known or peak >= known.peak or not self._is_running(tick, name, known):
                watch.shortfalls[name] = found

    def _slow_account(self, tick: int, group: str, shortfall: Shortfall) -> Account:
        pair = self._pair(group, shortfall.reference)
        return self._accounts(pair[0]).history(SLOW, pair[1])[tick] if pair else Account()

    def _is_running(self, tick: int, group: str, shortfall: Shortfall) -> bool:
        """Whether a pair's slow account has not started again since it was last in breach."""
        account = self._slow_account(tick, group, shortfall)
        return account.balance > 0 and account.onset < shortfall.at

    def _shortfalls(self, watch: Watch) -> dict[str, Shortfall]:
        """An incident from before there were accounts, or from before the log was judged again, has only its pair."""
        group, *others = (watch.incident and watch.incident.groups) or [EVERYONE]
        return watch.shortfalls or {group: Shortfall(next(iter(others), None), 0, 0)}

    def _places_of(self, group: str, shortfall: Shortfall) -> list[int | None]:
        return [self._places.get(name_key(name)) for name in (group, shortfall.reference) if name]

    def speaks_for(self, tick: int, watch: Watch) -> bool:
        windows = self._windows
        places = (place for each in self._shortfalls(watch).items() for place in self._places_of(*each))
        return all(
            place is not None and (windows.present[tick, place] or windows.aside[tick, place]) for place in places
        )

    def has_recovered(self, tick: int, watch: Watch) -> bool:
        shortfalls = self._shortfalls(watch).items()
        compared = [
            each for each in shortfalls if not any(self._windows.aside[tick, it] for it in self._places_of(*each))
        ]
        compared = [each for each in compared if self._is_compared(tick, *each)]
        if any(self._is_running(tick, *each) for each in compared):
            return False
        # An account that is filling again, after rows were lost or one healthy hour, is no recovery.
        return not compared or not self._slow_account(tick, *max(compared, key=lambda each: each[1].peak)).balance

    def _is_compared(self, tick: int, group: str, shortfall: Shortfall) -> bool:
        """The account of a pair that the policy no longer compares stands still, and must not keep an incident open."""
        pair = self._pair(group, shortfall.reference) if self._metric.is_gap else None
        return pair is None or bool(self._windows.held_to(pair[0], slice(tick, tick + 1))[0, pair[1]])

    def excess(self, tick: int) -> float:
        return self._worst(tick)[0]

    def _worst(self, tick: int) -> tuple[float, int, Breach]:
        """The worst of a tick's breaches: how far it is beyond the limit, and since which position."""
        windows = self._windows
        found = []
        for breach in self._breaches[tick]:
            start = max(int(self._timeline.positions(np.array(breach.onset))), int(windows.earliest[tick]))
            if windows.recent[tick] > start:
                # The latest hours give the figure only if they would fill an account by themselves.
                at = slice(tick, tick + 1)
                amounts, full = windows.entries(
                    at, *windows.excess(breach.group, at, windows.recent[at], windows.end[at])
                )
                if amounts[SLOW, 0, breach.reference] >= full[FAST, 0, breach.reference]:
                    start = int(windows.recent[tick])
            counted, weight = (each[windows.end[tick]] - each[start] for each in (windows.counted, windows.weight))
            own, other = (quotient(counted[place], weight[place], 0) for place in breach[1:])
            value = {"ratio": quotient(own, other, 1), "difference": other - own}.get(self._metric.kind, own)
            found.append((round(float(excess(self.subject.rule, value)), 7), start, breach))
        return max(found)

    def measure(self, tick: int) -> Measurement:
        windows = self._windows
        if tick in self._breaches:
            return self._measure_breach(tick)
        timeline, policy = self._timeline, self.subject.policy
        recent, start, end = int(windows.recent[tick]), int(windows.start[tick]), int(windows.end[tick])
        if not (timeline.sums[end] - timeline.sums[recent]).any():
            note = Note.of("empty-window", hours=self.monitoring.window_hours)
            return self._unmeasured(tick, new_reason("not-measured", note))
        compared = (windows.supported_of_late if start == recent else windows.supported)[tick]
        if not windows.measured[tick]:
            # With every group, the engine can say what stands in the way.
            everyone = timeline.sample(np.flatnonzero(windows.present[tick]).tolist(), recent, end, with_unknown=True)
            result = judge_attribute(
                policy.but(evidence=policy.evidence.but(set_aside_below=0)), self.subject.rule, everyone
            )
            return self._unmeasured(tick, *result.obstacles or [new_reason("not-measured", Note.of("not-computable"))])
        if timeline.estimated:
            start = int(windows.earliest[tick])
            if doubt := self.estimates.doubt(tick):
                return timeline.measurement(doubt, range(len(timeline.groups)), start, end)
        found = self._judge(np.flatnonzero(compared).tolist(), start, end)
        result = self._waived(found.result, tick)
        if result.outcome == "fail":
            result = with_note(result.but(outcome="pass"), Note.of("not-beyond-noise"))
        return found.but(result=result)

    def _measure_breach(self, tick: int) -> Measurement:
        _, start, breach = self._worst(tick)
        places = sorted(breach[1:]) if self._metric.is_gap else [breach.group]
        found = self._judge(places, start, int(self._windows.end[tick]))
        if found.result.outcome == "fail":
            return found
        note = Note.of("short-tick-by-tick", group=self._timeline.groups[breach.group])
        return found.but(result=with_note(found.result.but(outcome="fail"), note))

    def _judge(self, places: list[int], start: int, end: int) -> Measurement:
        """On the estimates alone: it is the accounts that tell a breach from noise."""
        timeline, policy = self._timeline, self.subject.policy
        policy = policy.but(evidence=policy.evidence.but(set_aside_below=0, group_size_at_least=0))
        if timeline.estimated:
            # Their second estimate needs them all.
            places = np.flatnonzero(timeline.rows[end, :-1] > timeline.rows[start, :-1]).tolist()
        return timeline.measurement(
            judge_attribute(policy, self.subject.rule, timeline.sample(places, start, end)), places, start, end
        )

    def unwatched_groups(self, tick: int) -> dict[str, str]:
        windows = self._windows
        least = self.subject.policy.evidence.group_size_at_least
        counted, reasons = MEASURES[self._metric.measures[0]].counted, {}
        for place in np.flatnonzero(windows.known[tick] & ~windows.supported[tick]):
            reason = f"{windows.long_sizes[tick, place]:,.0f} {counted}, of {least:,} needed"
            reason = reason if windows.present[tick, place] else "no recent applicant"
            reasons[self._timeline.groups[place]] = "set aside by the policy" if windows.aside[tick, place] else reason
        return reasons
