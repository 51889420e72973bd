"""One pass over a log: from where the monitor stands to where it stands next. It records and sends nothing."""

from collections.abc import Collection
from copy import deepcopy
from datetime import datetime
from math import ceil
from typing import NamedTuple

from fairpolicy.evidence.measuring import measure_tally, refuse_backwards
from fairpolicy.evidence.tally import add_up
from fairpolicy.monitor.clock import Change
from fairpolicy.monitor.duties import breach_result, dashboard_results
from fairpolicy.monitor.log import Log
from fairpolicy.monitor.plan import Plan
from fairpolicy.monitor.rows import LATEST
from fairpolicy.monitor.timeline import DAY, HOUR, moment, seconds_of
from fairpolicy.monitor.watching import Knowledge, Tallies, Watching
from fairpolicy.monitor.wording import when
from fairpolicy.schemas.errors import InputError, quoted
from fairpolicy.schemas.evidence import DataIdentity, ModelIdentity, Settings
from fairpolicy.schemas.monitoring import Progress

MOST_TICKS = 200_000
_DAYS_FOR_DIRECTION = 30


class Times(NamedTuple):
    now: datetime
    """By the wall clock."""
    until: datetime | None = None
    """No later tick is judged. Up to here, a log with no rows is silent."""
    since: datetime | None = None
    """On a model's first run, no earlier tick is judged."""

    @property
    def horizon(self) -> int:
        """A row that is later than this has a wrong time. Up to it, a row just waits for its tick."""
        return LATEST if self.until and self.until > self.now else seconds_of(self.now) + 2 * DAY


class Survey(NamedTuple):
    progress: Progress
    changes: list[Change]
    days: Tallies
    """Those that are over, and may be new or changed."""
    reached_the_end: bool


def survey(
    plan: Plan,
    log: Log | None,
    before: Progress,
    knowledge: Knowledge,
    times: Times,
    published: Collection[str] | None = None,
) -> Survey:
    """`log` is None where it cannot be read. Without `published` it is a trial, with no dashboards or daily tallies."""
    progress, step = deepcopy(before), plan.step
    watching = Watching(plan, progress, knowledge)
    bound = seconds_of(times.until or times.now) // step * step
    days: Tallies = {}
    reached_the_end = True
    if log and log.span:
        # Ticks stop at the log's end, so that a file which arrives the next morning is still judged hour by hour.
        end = (log.span.last // step + 1) * step
        _refuse_another_log(plan, before, end)
        reached_the_end = end <= bound + step
        start = seconds_of(before.tick) if before.tick else max(log.span.first, seconds_of(times.since or moment(0)))
        ticks = range((start // step + 1) * step, min(end, bound) + 1, step)
        if len(ticks) > MOST_TICKS:
            cause = f"the log begins on {moment(start):%Y-%m-%d}, and {len(ticks):,} ticks are more than the limit of"
            raise InputError(f"{cause} {MOST_TICKS:,} in one run. Give --since DATE")
        closed = min(bound, (end + DAY - 1)) // DAY * DAY
        found = _days(plan, log, progress, knowledge, ticks, closed, recording=published is not None)
        watching.judge(ticks, _decisions(plan, log, knowledge, ticks), found)
        days = found or {}

    # With no --until, time is the log's own. Only promotions and rollbacks are taken as of today.
    clock = moment(bound) if times.until else progress.tick
    if clock is not None and (progress.tick is None or seconds_of(progress.tick) <= seconds_of(times.now) + step):
        # Hours that have yet to come are no silence, unless the log itself is set in the future.
        clock = min(clock, moment(seconds_of(times.now) // step * step))
    if clock is not None:
        clock = progress.clock = max(clock, progress.tick or clock, min(before.clock or clock, times.now))
        if reached_the_end:
            watching.hand_over(times.until or times.now, progress.tick or clock)
        if not progress.versions and not (log and log.span):
            watching.expect(plan.version, clock)
        watching.judge_silence(clock)
        progress.results = [breach_result(plan, progress, clock)]
        if published is not None:
            went_live = knowledge.handovers[0].at if knowledge.handovers else None
            results, changes = dashboard_results(plan, progress, clock, went_live, published)
            progress.results += results
            watching.changes += changes
    return Survey(progress, sorted(watching.changes, key=lambda change: change.at), days, reached_the_end)


def _refuse_another_log(plan: Plan, before: Progress, end: int) -> None:
    """A tick is judged once. None of such a log would be, and the other log's state would pass for its own."""
    if before.tick is None:
        return
    behind = seconds_of(before.tick) - end
    is_new_version = plan.version and all(each.version != plan.version for each in before.versions)
    if behind > DAY or (is_new_version and behind >= 0):
        raise InputError(
            f"{quoted(plan.model)} has been watched up to {when(before.tick)} UTC, and this log has nothing later."
            " One model has one log, with --version-column for its versions. --backtest judges any log afresh"
        )


def _decisions(plan: Plan, log: Log, knowledge: Knowledge, ticks: range) -> Tallies:
    if not ticks:
        return {}
    monitoring, step = plan.monitoring, plan.step
    longest = max(monitoring.longest_window_days * DAY, ceil(monitoring.window_hours * HOUR / step) * step)
    rows = log.rows(ticks[0] - longest, ticks[-1])
    return rows.tally(step, ticks[0] - longest, ticks[-1], knowledge, outcomes=False) if rows else {}


def _days(
    plan: Plan, log: Log, progress: Progress, knowledge: Knowledge, ticks: range, closed: int, *, recording: bool
) -> Tallies | None:
    """The days before `closed` that need a look: all of them where there are outcomes, else those with news."""
    tallied = seconds_of(progress.tallied_until) if progress.tallied_until else 0
    past_midnight = bool(ticks) and (not progress.tick or ticks[-1] // DAY > seconds_of(progress.tick) // DAY)
    since = min(tallied, log.first_changed(int(progress.files_changed_at))) if recording else closed
    if recording and past_midnight and not log.tells_changes:
        since = 0
    if plan.columns.has_outcomes and (since < closed or past_midnight or (ticks and _is_in_suspense(progress))):
        since = 0
    if recording:
        progress.tallied_until, progress.files_changed_at = moment(closed), str(log.changed_at)
    since = since // DAY * DAY
    if since >= closed:
        return None
    rows = log.rows(since, closed)
    days = rows.tally(DAY, since, closed, knowledge, outcomes=True) if rows else {}
    _refuse_backwards(plan, days)
    return days


def _is_in_suspense(progress: Progress) -> bool:
    """Whether a rule that needs outcomes could change state before its next sample, which comes at midnight."""
    return any(
        (watch.incident and (watch.incident.state == "pending" or watch.healthy_seconds))
        or (watch.was_measured and watch.unmeasured_since and not watch.lapse)
        for version in progress.versions
        for watch in version.watches
        if watch.needs_outcomes
    )


def _refuse_backwards(plan: Plan, days: Tallies) -> None:
    labelled = [
        (day, tally)
        for tallies in days.values()
        for day, tally in tallies.items()
        if any(slot.outcome != "unknown" for slot in tally.overall)
    ]
    if labelled:
        # The earliest days, so that a model that breaks down is an incident, and never an error.
        total = add_up(tally for _, tally in sorted(labelled, key=lambda each: each[0])[:_DAYS_FOR_DIRECTION])
        total.attributes = {}
        data = DataIdentity(source="the log", kind="rows", sha256="0" * 64)
        refuse_backwards(measure_tally(total, Settings(columns=plan.columns), data, ModelIdentity()), "the log")
