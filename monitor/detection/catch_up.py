"""One pass over a log: from where the monitor stands to where it stands next. It records and sends nothing."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import datetime
from functools import partial
from hashlib import sha256
from math import ceil
from typing import NamedTuple

from fairpolicy.core.collector import without_collecting
from fairpolicy.core.errors import InputError, LimitError, RefusedError
from fairpolicy.core.messages import Message
from fairpolicy.core.time import Moment, parse_period, parse_span, to_the_minute
from fairpolicy.engine.messages.catalogue import in_words
from fairpolicy.evidence.measure import measure_tally
from fairpolicy.evidence.tally.model import add_up
from fairpolicy.evidence.validation.label_direction import refuse_backwards
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.incident_state import IncidentChange
from fairpolicy.monitor.detection.production_rules import breach_result, dashboard_results
from fairpolicy.monitor.detection.running_totals import DAY_SECONDS, HOUR_SECONDS, moment, seconds_of
from fairpolicy.monitor.detection.tick_loop import LedgerSnapshot, Tallies, TickLoop
from fairpolicy.monitor.detection.version_watch import Ticks
from fairpolicy.monitor.ingest.log_files import Log, recent_seconds
from fairpolicy.monitor.ingest.log_query import Detail, LogQuery
from fairpolicy.monitor.ingest.spoilt_hours import Stretches
from fairpolicy.monitor.ingest.timed_rows import LATEST
from fairpolicy.monitor.state.daily_tallies import RecordedDays
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.columns import Columns
from fairpolicy.schemas.evidence import Settings
from fairpolicy.schemas.records.monitoring import Progress

MOST_TICKS = 200_000
_DAYS_FOR_DIRECTION = 30
_FEW_DAYS = 3
"""So many are counted again at once. Of more, it pays to find out first which have changed."""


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
        if self.until and self.until > self.now:
            return min(LATEST, seconds_of(self.until) + 366 * DAY_SECONDS)
        return seconds_of(self.now) + 2 * DAY_SECONDS

    @classmethod
    def of(cls, now: datetime, since: Moment | None, until: Moment | None) -> "Times":
        """As a user gives them. `until` includes its day, but not the part of today that is still to come."""
        since, until = (now if isinstance(it, str) and it.strip().lower() == "now" else it for it in (since, until))
        start, end = parse_period(since, until)
        return cls(now, now if until and end and parse_span(until)[0] <= now < end else end, start)


class CatchUp(NamedTuple):
    progress: Progress
    changes: list[IncidentChange]
    reached_the_end: bool


@without_collecting()
def catch_up(
    plan: Plan,
    log: Log | None,
    before: Progress,
    snapshot: LedgerSnapshot,
    times: Times,
    recorded: RecordedDays | None = None,
    published: Collection[str] | None = None,
    *,
    may_be_silent: bool = True,
) -> CatchUp:
    """`log` is None where it cannot be read. Days that are counted go to `recorded`. Dashboards need `published`."""
    progress, step = deepcopy(before), plan.step
    watching = TickLoop(plan, progress, snapshot)
    bound = seconds_of(times.until or times.now) // step * step
    watching.apply_waivers(times.now)
    progress.notes = [in_words(each) for each in plan.caveats]
    progress.stale_after_hours = plan.monitoring.silent_hours + step / HOUR_SECONDS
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
        run = _with_accounts(plan, progress, ticks, start, log.span.first)
        longest = max(plan.monitoring.longest_window_days * DAY_SECONDS, plan.monitoring.window_hours * HOUR_SECONDS)
        periods = range((run.opened_at - ceil(longest)) // step, (ticks[-1] if ticks else start) // step)
        not_in_log = _survey(plan, log, progress, periods.start * step, periods.stop * step, run.opened_at)
        columns_of = partial(snapshot.columns_of, plan.columns, not_in_log)
        rows = log.rows(periods.start * step, periods.stop * step)
        if recorded:
            recorded.columns_of = columns_of
        count_days = partial(_days, plan, log, progress, snapshot, ticks, closed, recorded, times.since)
        with ThreadPoolExecutor(1) as beside:
            if rows and rows.rows.is_held and recorded is None and not log.is_indexed:
                # A back-test's days are queried while its hours are being filed, which takes only one core.
                count_days = partial(beside.submit(count_days).result)
            on_rare = log.rare_values.append
            decisions = rows.tally(step, periods, snapshot, "decisions", on_rare) if rows and ticks else {}
            spoilt = log.spoilt() if rows else []
            losses = log.losses(snapshot, periods) if rows and ticks else []
            try:
                days = None if recorded and log.outcomes_error else count_days()
            except InputError as error:
                if before.tick is None:
                    raise
                # A fault in the outcomes must not hide a breach in the approvals.
                days, log.outcomes_error = None, error
        watching.judge(run, decisions, days, not_in_log, spoilt, losses)
        progress.notes += _notes(plan, progress, columns_of, spoilt)
    elif log:
        log.survey(0, LATEST)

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
        if may_be_silent:
            watching.judge_silence(clock)
        progress.results = [breach_result(plan, progress, clock)]
        if published is not None:
            # No dashboard is owed for the time before the ledger.
            went_live = next((each.recorded_late_at or each.at for each in snapshot.deployments), None)
            results, changes = dashboard_results(plan, progress, clock, went_live, published)
            progress.results += results
            watching.changes += changes
    return CatchUp(progress, sorted(watching.changes, key=lambda change: change.at), reached_the_end)


def after_rollback(plan: Plan, before: Progress, snapshot: LedgerSnapshot) -> CatchUp:
    """Where the monitor stands once its own rollback has taken effect, at the latest tick."""
    progress = deepcopy(before)
    watching = TickLoop(plan, progress, snapshot)
    if tick := progress.tick:
        watching.apply_deployments(tick, tick)
        progress.results[0] = breach_result(plan, progress, tick)
    return CatchUp(progress, watching.changes, reached_the_end=True)


def _survey(plan: Plan, log: Log, progress: Progress, since: int, until: int, judged_from: int) -> list[str]:
    """A table's rows with no time are dated by the run that first sees them. Returns what the log lacks."""
    counts = progress.undated
    oldest = max((at for at in counts if at <= until - recent_seconds(plan)), default=0)
    not_in_log = log.survey(since, until, judged_from, counts.get(oldest, 0))
    progress.undated = {at: rows for at, rows in counts.items() if at >= oldest}
    if log.undated != counts.get(max(counts, default=0), 0):
        progress.undated[until] = log.undated
    return not_in_log


def _notes(
    plan: Plan, progress: Progress, columns_of: Callable[[str | None], Columns], spoilt: Stretches
) -> Iterator[str]:
    """What was left unwatched, beyond what the settings say."""
    for version in (each.version for each in progress.versions if not each.withdrawn_until):
        if (where := columns_of(version).where) != plan.columns.where:
            yield f"Version {version} is watched as registered. {in_words(Note.of('only-rows-where', where=where))}"
    if spoilt:
        start, end = (to_the_minute(moment(each)) for each in spoilt[-1])
        hours = sum(end - start for start, end in spoilt) / HOUR_SECONDS
        yield (
            f"Hours that were not judged, since too many rows cannot be read: {hours:g}."
            f" The latest are from {start} to {end} UTC."
        )


def _refuse_another_log(plan: Plan, before: Progress, end: int) -> None:
    """A tick is judged once. None of such a log would be, and the other log's state would pass for its own."""
    if before.tick is None:
        return
    behind = seconds_of(before.tick) - end
    is_new_version = plan.version and all(each.version != plan.version for each in before.versions)
    if behind > DAY_SECONDS or (is_new_version and behind >= 0):
        cause = (
            "{model!q} has been watched up to {tick} UTC, and this log has nothing later."
            " One model has one log, with {@version_column} for its versions. {@backtest} judges any log afresh, and"
            " `fairpolicy monitor set-log --from` has past hours judged again"
        )
        raise RefusedError(Message(cause, model=plan.model, tick=to_the_minute(before.tick)))


def _with_accounts(plan: Plan, progress: Progress, ticks: range, start: int, first_row: int) -> Ticks:
    """The accounts are saved as of the midnight before last, so that rows which come a day late still count."""
    step, last = plan.step, ticks[-1] if ticks else start
    if progress.accounts_at:
        opened_at = seconds_of(progress.accounts_at)
    else:
        # A monitor that ran before there were accounts gets them from the days that it has judged.
        opened_at = start - plan.monitoring.longest_window_days * DAY_SECONDS * bool(progress.tick)
    opened_at = opened_at // step * step
    saved_at = max(opened_at, (last // DAY_SECONDS - 1) * DAY_SECONDS)
    # A log that is rotated will not have those rows at the next run.
    return Ticks(ticks, opened_at, last if first_row >= saved_at + step else saved_at)


def _days(
    plan: Plan,
    log: Log,
    progress: Progress,
    snapshot: LedgerSnapshot,
    ticks: range,
    closed: int,
    recorded: RecordedDays | None,
    start: datetime | None,
) -> Tallies | None:
    """Counts the days before `closed` that have news. Returns those for the rules on outcomes, if these are due."""
    has_outcomes = plan.columns.has_outcomes
    if recorded is None:
        return _count_days(plan, log, snapshot, 0, 0, closed, None) if has_outcomes else None
    settings = sha256(
        f"{plan.columns.but(as_of=None).model_dump_json(exclude_defaults=True)} {plan.watches_ranking}".encode()
    )
    is_same = progress.tallied_with == settings.hexdigest()[:12]
    tallied = seconds_of(progress.tallied_until) if progress.tallied_until and is_same else 0
    before = seconds_of(progress.tick) if progress.tick else 0
    past_midnight = bool(ticks) and ticks[-1] // DAY_SECONDS > before // DAY_SECONDS
    # A table does not say which of its rows are new, and loans mature with no change to a file.
    may_have_changed = past_midnight and (not log.tells_changes or plan.columns.opened)
    changed = 0 if may_have_changed else log.first_changed(int(progress.files_changed_at))
    # Hours that are judged again are tallied again, even if the log that was wrong had more rows.
    replaces_from = seconds_of(start) // DAY_SECONDS if start and progress.tallied_until is None else None
    counted = _count_days(plan, log, snapshot, min(tallied, changed), tallied, closed, recorded)
    progress.tallied_until, progress.files_changed_at = moment(max(closed, tallied)), str(log.changed_at)
    progress.tallied_with = settings.hexdigest()[:12]
    recorded.add(counted, replaces_from)
    if not (has_outcomes and ticks and (counted or past_midnight or _is_in_suspense(progress))):
        return None
    return recorded.sample(ticks[0] // DAY_SECONDS, closed // DAY_SECONDS)


def _count_days(
    plan: Plan, log: Log, snapshot: LedgerSnapshot, since: int, tallied: int, closed: int, recorded: RecordedDays | None
) -> Tallies:
    """All from `tallied` on, and those since `since` that have changed."""
    rows = log.rows_with_latest(since // DAY_SECONDS * DAY_SECONDS, closed) if since < closed else None
    if rows is None or rows.rows.span is None:
        return {}
    first, end = max(since, rows.rows.span.first) // DAY_SECONDS, closed // DAY_SECONDS
    new = range(max(first, tallied // DAY_SECONDS), end)
    earlier: Collection[int] = range(first, min(new.start, end))
    spoilt = partial(log.spoilt, with_outcomes=plan.columns.has_outcomes)
    if recorded and len(earlier) > _FEW_DAYS:
        earlier = recorded.out_of_date(rows.tally(DAY_SECONDS, earlier, snapshot, "outcomes", spoilt=spoilt))
    detail: Detail = "ranking" if plan.watches_ranking else "scores"
    days = rows.tally(DAY_SECONDS, [*earlier, *new], snapshot, detail, spoilt=spoilt)
    if not tallied or not (recorded and recorded.has_outcomes):
        _refuse_backwards(plan, rows, days, snapshot)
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


def _refuse_backwards(plan: Plan, rows: LogQuery, days: Tallies, snapshot: LedgerSnapshot) -> None:
    """On the earliest days with outcomes, so that a model that breaks down is an incident, and never an error."""
    labelled = {day for tallies in days.values() for day, tally in tallies.items() if tally.overall.rows("good", "bad")}
    weeks = {day // 7 for day in sorted(labelled)[:_DAYS_FOR_DIRECTION]}
    if found := rows.tally(7 * DAY_SECONDS, weeks, snapshot, "ranking"):
        total = add_up(tally for tallies in found.values() for tally in tallies.values())
        total.attributes = {}
        refuse_backwards(measure_tally(total, Settings(columns=plan.columns)), "the log")
