"""A rule on approval rates. Running accounts say when it is in breach, and the engine gives its figures."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from math import ceil

import numpy as np
from numpy.typing import NDArray

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.limits import breaches, excess, wholly_breaches
from fairpolicy.engine.rules.fairness import judge_attribute
from fairpolicy.engine.rules.pairs import pairs_among
from fairpolicy.engine.rules.results import new_reason
from fairpolicy.engine.rules.sufficiency import has_support, is_set_aside
from fairpolicy.evidence.metrics.arithmetic import effective_size, quotient
from fairpolicy.evidence.metrics.attribute import AttributeCounts, Intervals
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS
from fairpolicy.monitor.config import WatchedRule
from fairpolicy.monitor.detection.accounts import (
    FAST,
    SIZE,
    SLACK,
    SLOW,
    THOUSANDTHS,
    Breach,
    Entries,
    GroupAccounts,
    days_running,
)
from fairpolicy.monitor.detection.gauge import Gauge, TickState, with_note
from fairpolicy.monitor.detection.running_totals import (
    DAY_SECONDS,
    EVERYONE,
    HOUR_SECONDS,
    Floats,
    Positions,
    Timeline,
    moment,
    seconds_of,
)
from fairpolicy.monitor.detection.spikes import find_spike
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy_monitoring import Monitoring
from fairpolicy.schemas.records.monitoring import Account, Measurement, SavedAccount, Shortfall, Watch
from fairpolicy.schemas.records.waiver import Waiver
from fairpolicy.schemas.verdict import Result

_LEAST_ROOM = 0.01
"""A limit that leaves no room would have accounts that never fill."""
_ROOM_OF_ONE_GROUP = 0.10
"""A limit on one group has no other group to leave room from."""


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
        self.doubted_since = doubted_since
        self._timeline, self._metric = timeline, METRICS[subject.rule.metric]
        self._places = {name_key(group): place for place, group in enumerate(timeline.groups)}
        self._references: Sequence[str | None] = timeline.groups if self._metric.is_gap else [None]
        formula = MEASURES[self._metric.measures[0]].formula
        # Running sums by position and group. The last group is that of the unknown.
        self._base = [each[:, :-1] for each in formula.base(timeline.counts)[:3]]
        self._counted, self._weight = formula.terms(timeline.counts)[0][:, :-1], self._base[1]

        step = timeline.step
        window = ceil(monitoring.window_hours * HOUR_SECONDS / step) * step
        self._longest = max(window, monitoring.longest_window_days * DAY_SECONDS)
        self._end, self._before, self._recent, self._earliest = (
            timeline.positions(ticks - length) for length in (0, step, window, self._longest)
        )
        self._first = np.maximum(self._earliest, timeline.positions(np.array(counted_from)))
        self._survey_groups()
        self._set_limits()
        self._open_accounts(opening)

    def _sizes(self, start: Positions) -> Floats:
        return np.asarray(effective_size(*(each[self._end] - each[start] for each in self._base)))

    def _survey_groups(self) -> None:
        """By tick, which groups can be compared, and whether that is enough for the rule."""
        timeline, needs, rows = self._timeline, self.subject.policy.evidence, self._base[0]
        ever = rows[self._end] - rows[self._earliest]
        self._aside = np.zeros(ever.shape, dtype=bool)
        for place, group in enumerate(timeline.groups if self._metric.is_by_attribute else ()):
            self._aside[:, place] = is_set_aside(timeline.attribute, group, ever[:, place], needs)
        self._known, self._present = ever > 0, (rows[self._end] > rows[self._recent]) & ~self._aside
        self._long_sizes = self._sizes(self._earliest)
        self._supported = self._present & has_support(self._long_sizes, needs)
        self._supported_of_late = self._present & has_support(self._sizes(self._recent), needs)
        self._survey_pairs()
        counted, weight = (
            ((each[self._end] - each[self._recent]) * ~self._aside).sum(axis=1)
            for each in (self._counted, self._weight)
        )
        # Half an applicant on each side keeps the variance of a first tick above 0.
        self._pooled: Floats = (counted + 0.5) / (weight + 1)
        start = np.where(self._are_enough(self._supported_of_late), self._recent, self._earliest)
        counted, weight = ((each[self._end] - each[start]).sum(axis=1) for each in (self._counted, self._weight))
        self._start: Positions = start
        self._measured: list[bool] = (
            self._are_enough(self._supported)
            & (timeline.unknown_share(self._recent, self._end) <= needs.unknown_share_at_most)
            & (counted > 0)
            & (counted < weight)
        ).tolist()

    def _survey_pairs(self) -> None:
        """Which groups are held to which. A reference that is set aside, or has not applied yet, is none."""
        timeline, policy = self._timeline, self.subject.policy
        pairs = pairs_among(timeline.attribute, timeline.groups, policy.evidence, policy.format_version)
        self._is_reference, self._is_favoured = (
            np.array([name in each for name in timeline.groups], dtype=bool) for each in pairs
        )
        self._has_reference = (self._known & ~self._aside)[:, self._is_reference].any(axis=1)

    def _held_to(self, group: int, ticks: slice | Positions) -> NDArray[np.bool_]:
        """By tick and group, whether this group may not fare worse than that one."""
        allowed = ~self._is_favoured & (np.arange(len(self._is_favoured)) != group)
        return np.asarray(
            allowed & (self._is_reference | self._is_reference[group] | ~self._has_reference[ticks, None])
        )

    def _are_enough(self, large: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """By tick, whether the groups that are large enough give the rule a figure."""
        if not self._metric.is_gap:
            return np.asarray(large.any(axis=1))
        has_reference = large[:, self._is_reference].any(axis=1) | ~self._has_reference
        return np.asarray((large.sum(axis=1) >= 2) & large[:, ~self._is_favoured].any(axis=1) & has_reference)

    def _set_limits(self) -> None:
        """By tick: the limit, as waivers leave it, and the room and the variance that size the accounts."""
        rule, pooled = self.subject.rule, self._pooled
        assert rule.limit is not None
        self._limits = np.full(len(self.ticks), rule.limit)
        for waiver in self.waivers:
            in_force = [waiver.state_at(moment(each)) == "in force" for each in self.ticks.tolist()]
            looser = np.maximum if rule.at_least is None else np.minimum
            self._limits = np.where(in_force, looser(self._limits, waiver.worst or 0), self._limits)
        if self._metric.is_gap:
            room = (1 - rule.limit) * pooled if self._metric.kind == "ratio" else np.full_like(pooled, rule.limit)
            # That of a group which is right at the limit, where that is the larger.
            at_limit = np.clip(pooled - room, 0, 1)
            variance = np.maximum(pooled * (1 - pooled), at_limit * (1 - at_limit))
        else:
            room = np.full_like(pooled, min(_ROOM_OF_ONE_GROUP, rule.limit / 2, (1 - rule.limit) / 2))
            variance = np.full_like(pooled, rule.limit * (1 - rule.limit))
        self._variance: Floats = variance
        self._room: Floats = np.maximum(room, _LEAST_ROOM)
        self._scale: Floats = self.monitoring.standard_errors**2 * variance / self._room

    def _excess(
        self,
        group: int,
        ticks: slice | Positions,
        start: Positions,
        end: Positions,
        more_weight: Floats | float = 0,
        more_counted: Floats | float = 0,
    ) -> tuple[Floats, Floats, Floats]:
        """By window and reference: the pair's weight, how far it is beyond a tick's limit, and the weights' spread."""
        limits = self._limits[ticks, None]
        weight = (self._weight[end] - self._weight[start] + more_weight) * ~self._aside[ticks]
        rate = quotient(self._counted[end] - self._counted[start] + more_counted, weight, 0)
        spread = self._spread[ticks]
        own_weight, own_rate, own_spread = weight[:, [group]], rate[:, [group]], spread[:, [group]]
        if self._metric.is_gap:
            share = quotient(weight, weight + own_weight, 0) * self._held_to(group, ticks)
            pair_weight, spread = own_weight * share, np.maximum(spread, own_spread)
            beyond = limits * rate - own_rate if self._metric.kind == "ratio" else rate - own_rate - limits
        else:
            pair_weight, spread = own_weight, own_spread
            beyond = own_rate - limits if self.subject.rule.at_least is None else limits - own_rate
        return pair_weight, beyond, spread

    def _entries(self, ticks: slice | Positions, pair_weight: Floats, beyond: Floats, spread: Floats) -> Entries:
        amounts = [pair_weight * (beyond - slack * self._room[ticks, None]) for slack in SLACK]
        full = [size * self._scale[ticks, None] * spread for size in SIZE]
        return Entries(np.rint(np.array(amounts) * THOUSANDTHS), np.maximum(1, np.rint(np.array(full) * THOUSANDTHS)))

    def _open_accounts(self, opening: Sequence[SavedAccount]) -> None:
        # The weight that goes with one applicant's worth of evidence: 1 where there are no weights.
        self._spread = quotient(self._weight[self._end] - self._weight[self._earliest], self._long_sizes, 0)
        known: dict[int, dict[tuple[int, int], Account]] = {}
        for saved in opening:
            if pair := self._pair(saved.group, saved.reference):
                known.setdefault(pair[0], {})[saved.speed, pair[1]] = saved.account
        starts = self.ticks - self._timeline.step

        def accounts(group: int) -> GroupAccounts:
            entries = self._entries(slice(None), *self._excess(group, slice(None), self._before, self._end))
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
        is_in_doubt = not self._measured[tick] or (self._timeline.estimated and self._doubt_of_estimates(tick))
        return TickState.UNMEASURED if is_in_doubt else TickState.HEALTHY

    def _doubt_of_estimates(self, tick: int) -> Result | None:
        """The accounts follow the weighted estimate, which narrows a gap. The linear one must comply too."""
        whole = judge_attribute(self.subject.policy, self.subject.rule, self._everyone(tick, int(self._earliest[tick])))
        lately = self._follow_new_gap(tick)
        result = whole if any(each.cause == "estimated-groups" for each in whole.obstacles) else lately
        if result is None:
            return None
        linear = result.but(outcome="fail", value=result.linear_value, obstacles=[])
        if linear.value is not None and self._waived(linear, tick).outcome == "waived":
            return None
        obstacles = result.obstacles or [new_reason("estimated-groups", Note.of("estimates-differ"))]
        return result.but(outcome="inconclusive", obstacles=obstacles)

    def _follow_new_gap(self, tick: int) -> Result | None:
        """A long window is slow to show a new gap, and a short one counts only beyond its noise.

        Noise does not end the doubt either: it holds until the linear estimate since its onset complies.
        """
        rule, recent = self.subject.rule, int(self._recent[tick])
        if self.doubted_since is not None:
            onset = np.clip(self._timeline.positions(np.array(self.doubted_since)), self._earliest[tick], recent)
            result = self._judge_linear(tick, int(onset))
            if result.linear_value is not None and breaches(rule, result.linear_value):
                return result
        result = self._judge_linear(tick, recent)
        is_beyond_noise = wholly_breaches(rule, result.linear_interval)
        self.doubted_since = seconds_of(self._timeline.time(recent)) if is_beyond_noise else None
        return result if is_beyond_noise else None

    def _judge_linear(self, tick: int, start: int) -> Result:
        """With no intervals for the weighted estimate, which take long."""
        counts = self._everyone(tick, start)
        counts = counts._replace(intervals=Intervals({name: {} for name in counts.groups}, {}))
        return judge_attribute(self.subject.policy, self.subject.rule, counts)

    def _everyone(self, tick: int, start: int) -> AttributeCounts:
        rows, end = self._timeline.rows, int(self._end[tick])
        return self._timeline.sample(np.flatnonzero(rows[end, :-1] > rows[start, :-1]).tolist(), start, end)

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
        timeline, account = self._timeline, self._accounts(group).history(SLOW, reference)[tick]
        onset = min(seconds_of(since), account.onset) if account.balance else seconds_of(since)
        first = max(int(timeline.positions(np.array(onset))), int(self._earliest[tick]))
        starts = np.arange(first, self._end[tick])
        ticks = np.full_like(starts, tick)
        weight, beyond, spread = (each[:, [reference]] for each in self._excess(group, ticks, starts, starts + 1))
        entries = Entries(*(each[..., 0] for each in self._entries(ticks, weight, beyond, spread)))
        is_older = account.balance and account.onset < seconds_of(timeline.time(first))
        earlier = max(0, account.balance - int(entries.amounts[SLOW].sum())) if is_older else 0
        variances = (weight * spread)[:, 0] * self._variance[tick] * THOUSANDTHS**2
        spike = find_spike(entries, variances, longest, earlier)
        return spike and range(first + spike.start, first + spike.stop)

    def recurs_since(self, tick: int, hours: float) -> datetime | None:
        """The days are counted back from the tick, through the longest window."""
        a_day, end = max(1, DAY_SECONDS // self._timeline.step), int(self._end[tick])
        days = self._days_with_this_limit(tick, (end - int(self._first[tick])) // a_day)
        starts = np.arange(end - days * a_day, end)
        ticks, running = np.full_like(starts, tick), 0
        for _, group, reference in self._breaches[tick] if days else ():
            entries = self._entries(ticks, *self._excess(group, ticks, starts, starts + 1))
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
        places = (place for each in self._shortfalls(watch).items() for place in self._places_of(*each))
        return all(place is not None and (self._present[tick, place] or self._aside[tick, place]) for place in places)

    def has_recovered(self, tick: int, watch: Watch) -> bool:
        shortfalls = self._shortfalls(watch).items()
        compared = [each for each in shortfalls if not any(self._aside[tick, it] for it in self._places_of(*each))]
        compared = [each for each in compared if self._is_compared(tick, *each)]
        if any(self._is_running(tick, *each) for each in compared):
            return False
        # An account that is filling again, after rows were lost or one healthy hour, is no recovery.
        return not compared or not self._slow_account(tick, *max(compared, key=lambda each: each[1].peak)).balance

    def _is_compared(self, tick: int, group: str, shortfall: Shortfall) -> bool:
        """The account of a pair that the policy no longer compares stands still, and must not keep an incident open."""
        pair = self._pair(group, shortfall.reference) if self._metric.is_gap else None
        return pair is None or bool(self._held_to(pair[0], slice(tick, tick + 1))[0, pair[1]])

    def excess(self, tick: int) -> float:
        return self._worst(tick)[0]

    def _worst(self, tick: int) -> tuple[float, int, Breach]:
        """The worst of a tick's breaches: how far it is beyond the limit, and since which position."""
        found = []
        for breach in self._breaches[tick]:
            start = max(int(self._timeline.positions(np.array(breach.onset))), int(self._earliest[tick]))
            if self._recent[tick] > start:
                # The latest hours give the figure only if they would fill an account by themselves.
                at = slice(tick, tick + 1)
                amounts, full = self._entries(at, *self._excess(breach.group, at, self._recent[at], self._end[at]))
                if amounts[SLOW, 0, breach.reference] >= full[FAST, 0, breach.reference]:
                    start = int(self._recent[tick])
            counted, weight = (each[self._end[tick]] - each[start] for each in (self._counted, self._weight))
            own, other = (quotient(counted[place], weight[place], 0) for place in breach[1:])
            value = {"ratio": quotient(own, other, 1), "difference": other - own}.get(self._metric.kind, own)
            found.append((round(float(excess(self.subject.rule, value)), 7), start, breach))
        return max(found)

    def measure(self, tick: int) -> Measurement:
        if tick in self._breaches:
            return self._measure_breach(tick)
        timeline, policy = self._timeline, self.subject.policy
        recent, start, end = int(self._recent[tick]), int(self._start[tick]), int(self._end[tick])
        if not (timeline.sums[end] - timeline.sums[recent]).any():
            note = Note.of("empty-window", hours=self.monitoring.window_hours)
            return self._unmeasured(tick, new_reason("not-measured", note))
        compared = (self._supported_of_late if start == recent else self._supported)[tick]
        if not self._measured[tick]:
            # With every group, the engine can say what stands in the way.
            everyone = timeline.sample(np.flatnonzero(self._present[tick]).tolist(), recent, end, with_unknown=True)
            result = judge_attribute(
                policy.but(evidence=policy.evidence.but(set_aside_below=0)), self.subject.rule, everyone
            )
            return self._unmeasured(tick, *result.obstacles or [new_reason("not-measured", Note.of("not-computable"))])
        if timeline.estimated:
            start = int(self._earliest[tick])
            if doubt := self._doubt_of_estimates(tick):
                return timeline.measurement(doubt, range(len(timeline.groups)), start, end)
        found = self._judge(np.flatnonzero(compared).tolist(), start, end)
        result = self._waived(found.result, tick)
        if result.outcome == "fail":
            result = with_note(result.but(outcome="pass"), Note.of("not-beyond-noise"))
        return found.but(result=result)

    def _measure_breach(self, tick: int) -> Measurement:
        _, start, breach = self._worst(tick)
        places = sorted(breach[1:]) if self._metric.is_gap else [breach.group]
        found = self._judge(places, start, int(self._end[tick]))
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
        least = self.subject.policy.evidence.group_size_at_least
        counted, reasons = MEASURES[self._metric.measures[0]].counted, {}
        for place in np.flatnonzero(self._known[tick] & ~self._supported[tick]):
            reason = f"{self._long_sizes[tick, place]:,.0f} {counted}, of {least:,} needed"
            reason = reason if self._present[tick, place] else "no recent applicant"
            reasons[self._timeline.groups[place]] = "set aside by the policy" if self._aside[tick, place] else reason
        return reasons
