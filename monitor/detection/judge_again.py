"""Judging past hours again, on a log that has moved or been mended. It can add incidents, and erases none."""

from collections.abc import Collection, Sequence
from copy import deepcopy
from datetime import datetime, timedelta

from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.config import Plan
from fairpolicy.monitor.detection.catch_up import CatchUp, Times, catch_up
from fairpolicy.monitor.detection.incident_state import IncidentChange, resolved
from fairpolicy.monitor.detection.production_rules import breach_result
from fairpolicy.monitor.detection.tick_loop import LedgerSnapshot
from fairpolicy.monitor.ingest.log_files import Log
from fairpolicy.monitor.state.daily_tallies import RecordedDays
from fairpolicy.monitor.state.incidents import IncidentHistory
from fairpolicy.monitor.status import open_incidents
from fairpolicy.schemas.records import kinds
from fairpolicy.schemas.records.monitoring import Incident, LogPlace, Progress, Watch, WatchedVersion


def judge_again_from(ledger: Reader, model: str, progress: Progress) -> datetime | None:
    """The earliest time that was asked for since the last run, if that run had got so far."""
    new = (each for each in ledger.records(kind=kinds.LOG, model=model) if each.index > progress.log_seen)
    asked = [start for each in new if (start := each.read(LogPlace).judge_from)]
    return min((each for each in asked if progress.tick and each < progress.tick), default=None)


def judge_again(
    plan: Plan,
    log: Log,
    before: Progress,
    snapshot: LedgerSnapshot,
    times: Times,
    recorded: RecordedDays,
    published: Collection[str],
    known: Sequence[IncidentHistory],
) -> CatchUp:
    """Starts afresh at `times.since`, and then puts back every breach that was open."""
    afresh = deepcopy(Progress(quarters=before.quarters, overdue=before.overdue, unreadable=before.unreadable))
    found = catch_up(plan, log, afresh, snapshot.replayed(), times, recorded, published)
    progress, on_record = found.progress, [case.incident for case in known]
    final = {change.incident.key: change.incident for change in found.changes if change.incident.cause != "dashboard"}
    repeats = {key for key, incident in final.items() if any(_tells_of(each, incident) for each in on_record)}
    # A version that has left since the last run gets no breach back: the replay tells how each of them ended.
    has_left = progress.history_seen > before.history_seen and before.live not in (None, progress.live)
    left = [before.live] if has_left else []
    taken = {each.key for each in on_record if each.resolved_at or each.version not in left}

    def apart(incident: Incident) -> Incident:
        """One that has ended on record stays ended, so a new one must not have its key."""
        is_new = incident.key in final and incident.key not in repeats
        while is_new and incident.key in taken:
            incident = incident.but(since=incident.since + timedelta(seconds=1))
        return incident

    changes = [it._replace(incident=apart(it.incident)) for it in found.changes if it.incident.key not in repeats]
    for state in progress.versions:
        state.silence, state.blind_spots = state.silence and apart(state.silence), [*map(apart, state.blind_spots)]
        for watch in state.watches:
            watch.incident, watch.lapse = (each and apart(each) for each in (watch.incident, watch.lapse))
    _put_back_breaches([each for each in before.versions if each.version not in left], progress)
    accounted_for = {each.key for each in open_incidents(progress)} | {each.incident.key for each in changes}
    at = progress.tick or times.now
    changes += [
        IncidentChange(resolved(each, at, "withdrawn" if each.version in left else "no longer watched"))
        for each in open_incidents(before)
        if each.key not in accounted_for and each.cause != "dashboard"
    ]
    if progress.results:
        progress.results[0] = breach_result(plan, progress, at)
    return found._replace(changes=changes)


def _tells_of(recorded: Incident, found: Incident) -> bool:
    """Whether an incident that is on record already says all that one which was just found does."""
    if recorded.key[:-1] != found.key[:-1] or (found.fired_at and not recorded.fired_at):
        return False
    if not recorded.resolved_at:
        return recorded.key == found.key or (
            found.cause == "breach" and (found.resolved_at or recorded.since) >= recorded.since
        )
    return found.resolved_at is not None and found.since <= recorded.resolved_at and recorded.since <= found.resolved_at


def _put_back_breaches(before: Sequence[WatchedVersion], progress: Progress) -> None:
    """They end as any incident does: by what later ticks show. One that has now fired replaces one that was pending."""
    versions = {each.version: each for each in progress.versions}
    for earlier in before:
        for old in (each for each in earlier.watches if each.incident):
            if earlier.version not in versions:
                versions[earlier.version] = deepcopy(earlier)
                versions[earlier.version].watches, versions[earlier.version].blind_spots = [], []
                progress.versions.append(versions[earlier.version])
            state = versions[earlier.version]
            state.withdrawn_until = None
            same = [each for each in state.watches if (each.rule, each.attribute) == (old.rule, old.attribute)]
            watch = same[0] if same else Watch(old.rule, old.attribute, old.needs_outcomes, was_measured=True)
            state.watches += [] if same else [watch]
            if not (watch.incident and watch.incident.fired_at and old.incident and not old.incident.fired_at):
                watch.incident, watch.worst, watch.worst_excess = old.incident, old.worst, old.worst_excess
                watch.ok_since, watch.healthy_seconds, watch.selection = None, 0, old.selection
