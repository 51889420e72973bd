"""One pass over a log: from where the monitor stands to where it stands next. It records and sends nothing."""

from collections.abc import Collection
from copy import deepcopy
from datetime import datetime
from math import ceil
from typing import NamedTuple

from fairpolicy.core.errors import LimitError, RefusedError
from fairpolicy.core.messages import Message
from fairpolicy.core.time import Moment, parse_period, parse_span, to_the_minute
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.tally.model import add_up
from fairpolicy.evidence.validation.label_direction import refuse_backwards
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.incident_state import IncidentChange
from fairpolicy.monitor.detection.production_rules import breach_result, dashboard_results
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, HOUR_SECONDS, moment, seconds_of
from fairpolicy.monitor.detection.tick_loop import LedgerSnapshot, Tallies, TickLoop
from fairpolicy.monitor.ingest.log_files import Log
from fairpolicy.monitor.ingest.log_query import LATEST
from fairpolicy.schemas.evidence import Settings
from fairpolicy.schemas.records.monitoring import Progress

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
        return LATEST if self.until and self.until > self.now else seconds_of(self.now) + 2 * DAY_SECONDS

    @classmethod
    def of(cls, now: datetime, since: Moment | None, until: Moment | None) -> "Times":
        """As a user gives them. `until` includes its day, but not the part of today that is still to come."""
        since, until = (now if isinstance(it, str) and it.strip().lower() == "now" else it for it in (since, until))
        start, end = parse_period(since, until)
        return cls(now, now if until and end and parse_span(until)[0] <= now < end else end, start)


class CatchUp(NamedTuple):
    progress: Progress
    changes: list[IncidentChange]
    days: Tallies
    """Those that are over, and may be new or changed."""
    reached_the_end: bool


def catch_up(
    plan: Plan,
    log: Log | None,
    before: Progress,
    snapshot: LedgerSnapshot,
    times: Times,
    published: Collection[str] | None = None,
) -> CatchUp:
    """`log` is None where it cannot be read. Without `published` it is a trial, with no dashboards or daily tallies."""
    progress, step = deepcopy(before), plan.step
    watching = TickLoop(plan, progress, snapshot)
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
            cause = "the log begins on {start:%Y-%m-%d}, and {ticks:,} ticks are more than the limit of {most:,}"
            raise LimitError(
                Message(
                    cause + " in one run. Give {@since:DATE}", start=moment(start), ticks=len(ticks), most=MOST_TICKS
                )
            )
        closed = min(bound, (end + DAY_SECONDS - 1)) // DAY_SECONDS * DAY_SECONDS
        found = _days(plan, log, progress, snapshot, ticks, closed, recording=published is not None)
        watching.judge(ticks, _decisions(plan, log, snapshot, ticks), found)
        days = found or {}

    # With no `until`, time is the log's own. Only promotions and rollbacks are taken as of today.
    clock = moment(bound) if times.until else progress.tick
    if clock is not None and (progress.tick is None or seconds_of(progress.tick) <= seconds_of(times.now) + step):
        # Hours that have yet to come are no silence, unless the log itself is set in the future.
        clock = min(clock, moment(seconds_of(times.now) // step * step))
    if clock is not None:
        clock = progress.clock = max(clock, progress.tick or clock, min(before.clock or clock, times.now))
        if reached_the_end:
            watching.apply_deployments(times.until or times.now, progress.tick or clock)
        if not progress.versions and not (log and log.span):
            watching.expect(plan.version, clock)
        watching.judge_silence(clock)
        progress.results = [breach_result(plan, progress, clock)]
        if published is not None:
            went_live = snapshot.deployments[0].at if snapshot.deployments else None
            results, changes = dashboard_results(plan, progress, clock, went_live, published)
            progress.results += results
            watching.changes += changes
    return CatchUp(progress, sorted(watching.changes, key=lambda change: change.at), days, reached_the_end)


def _refuse_another_log(plan: Plan, before: Progress, end: int) -> None:
    """A tick is judged once. None of such a log would be, and the other log's state would pass for its own."""
    if before.tick is None:
        return
    behind = seconds_of(before.tick) - end
    is_new_version = plan.version and all(each.version != plan.version for each in before.versions)
    if behind > DAY_SECONDS or (is_new_version and behind >= 0):
        cause = (
            "{model!q} has been watched up to {tick} UTC, and this log has nothing later."
            " One model has one log, with {@version_column} for its versions. {@backtest} judges any log afresh"
        )
        raise RefusedError(Message(cause, model=plan.model, tick=to_the_minute(before.tick)))


def _decisions(plan: Plan, log: Log, snapshot: LedgerSnapshot, ticks: range) -> Tallies:
    if not ticks:
        return {}
    monitoring, step = plan.monitoring, plan.step
    longest = max(
        monitoring.longest_window_days * DAY_SECONDS, ceil(monitoring.window_hours * HOUR_SECONDS / step) * step
    )
    rows = log.rows(ticks[0] - longest, ticks[-1])
    return rows.tally(step, ticks[0] - longest, ticks[-1], snapshot, outcomes=False) if rows else {}


def _days(
    plan: Plan, log: Log, progress: Progress, snapshot: LedgerSnapshot, ticks: range, closed: int, *, recording: bool
) -> Tallies | None:
    """The days before `closed` that need a look: all of them where there are outcomes, else those with news."""
    tallied = seconds_of(progress.tallied_until) if progress.tallied_until else 0
    past_midnight = bool(ticks) and (
        not progress.tick or ticks[-1] // DAY_SECONDS > seconds_of(progress.tick) // DAY_SECONDS
    )
    since = min(tallied, log.first_changed(int(progress.files_changed_at))) if recording else closed
    if recording and past_midnight and not log.tells_changes:
        since = 0
    if plan.columns.has_outcomes and (since < closed or past_midnight or (ticks and _is_in_suspense(progress))):
        since = 0
    if recording:
        progress.tallied_until, progress.files_changed_at = moment(closed), str(log.changed_at)
    since = since // DAY_SECONDS * DAY_SECONDS
    if since >= closed:
        return None
    rows = log.rows(since, closed)
    days = rows.tally(DAY_SECONDS, since, closed, snapshot, outcomes=True) if rows else {}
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
        (day, tally) for tallies in days.values() for day, tally in tallies.items() if tally.overall.rows("good", "bad")
    ]
    if labelled:
        # The earliest days, so that a model that breaks down is an incident, and never an error.
        total = add_up(tally for _, tally in sorted(labelled, key=lambda each: each[0])[:_DAYS_FOR_DIRECTION])
        total.attributes = {}
        refuse_backwards(measure_tally(total, Settings(columns=plan.columns)), "the log")
