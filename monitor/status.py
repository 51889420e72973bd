"""Where the monitor of a model stands, from the ledger alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar

from fairpolicy.core.errors import NotFoundError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.core.time import HOUR
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.alerting.outbox import Undelivered, read_outbox
from fairpolicy.monitor.state.incidents import IncidentHistory, incident_histories, watched_models
from fairpolicy.monitor.state.log_place import recorded_place
from fairpolicy.monitor.state.progress import read_progress
from fairpolicy.schemas.records.monitoring import (
    LOST_ROWS,
    UNREADABLE_LOG,
    UNREADABLE_OUTCOMES,
    Incident,
    Progress,
    Watch,
    WatchedVersion,
)
from fairpolicy.schemas.results.monitoring import (
    IncidentReport,
    MonitoredModel,
    MonitorStatus,
    ReviewSummary,
    RuleStatus,
)
from fairpolicy.schemas.verdict import VerdictOutcome, worst_outcome

S = TypeVar("S", bound=MonitorStatus)


def open_incidents(progress: Progress) -> Iterator[Incident]:
    """Lapses too."""
    yield from progress.overdue
    yield from progress.unreadable
    for version in progress.versions:
        yield from version.blind_spots
        yield from filter(
            None, [version.silence, *(it for each in version.watches for it in (each.incident, each.lapse))]
        )


def outcome_of(progress: Progress) -> VerdictOutcome:
    """The first result is that of the rule on sustained breaches."""
    incidents = [each for each in open_incidents(progress) if not each.warning]
    if any(each.is_failure for each in incidents):
        return "fail"
    is_blind = any(each.cause not in ("breach", "dashboard") for each in incidents)
    causes = {cause for each in progress.versions for watch in each.watches for cause in watch.causes}
    is_blind |= bool(causes & {"unknown-groups", "estimated-groups", LOST_ROWS})
    return (
        "pass"
        if progress.results and progress.results[0].outcome != "inconclusive" and not is_blind
        else "inconclusive"
    )


def status_of(
    model: str, progress: Progress, histories: Sequence[IncidentHistory], undelivered: Iterable[Undelivered]
) -> MonitorStatus:
    # An open incident's figures move on between its changes of state.
    latest = {each.key: each for each in open_incidents(progress)}
    reports = [
        IncidentReport(
            **vars(latest.get(each.incident.key, each.incident)),
            model=model,
            action=each.action,
            done=each.what_was_done,
            record=each.fired.index if each.fired else None,
            review=each.drift if each.actions else None,
            reviews=[ReviewSummary(by=it.by, decision=it.decision, reason=it.reason) for _, it in each.reviews],
        )
        for each in histories
    ]
    outcome, results = outcome_of(progress), progress.results
    return MonitorStatus(
        models=[
            MonitoredModel(
                model=model,
                outcome=outcome,
                tick=progress.tick,
                results=results,
                clock=progress.clock,
                notes=progress.notes,
                unfinished=progress.unfinished,
            )
        ],
        incidents=[each for each in reports if each.cause == "breach"],
        lapses=[each for each in reports if each.cause != "breach"],
        watches=[
            _rule_status(model, progress, version, watch) for version in progress.versions for watch in version.watches
        ],
        undelivered=[each.report(model) for each in undelivered],
    )


def _rule_status(model: str, progress: Progress, version: WatchedVersion, watch: Watch) -> RuleStatus:
    state, since = "waived" if watch.waived else "ok", watch.ok_since
    stops = (UNREADABLE_LOG, UNREADABLE_OUTCOMES) if watch.needs_outcomes else (UNREADABLE_LOG,)
    lapse = next((each for each in progress.unreadable if each.rule in stops), version.silence)
    if watch.incident:
        state, since = watch.incident.state, watch.incident.since
    elif watch.unmeasured_since or not watch.was_measured:
        state, since = "unwatched", watch.unmeasured_since
    elif lapse:
        # Ticks stop at the log's last row, so the watch still has that tick's figures.
        watch = replace(watch, value=None, groups=[], unmeasured_since=lapse.since, message=lapse.message)
        state, since = "unwatched", lapse.since
    shown = {name: value for name, value in vars(watch).items() if name in RuleStatus.model_fields}
    return RuleStatus.model_validate(
        shown | {"model": model, "version": version.version, "state": state, "since": since}
    )


def read_status(ledger: Reader, model: str, now: datetime | None = None) -> MonitorStatus:
    """With `now`, nothing is ok if the latest tick is old. Without it, time is the log's own."""
    progress, place = read_progress(ledger, model)[1], recorded_place(ledger, model)
    status = status_of(model, progress, incident_histories(ledger, model), read_outbox(ledger, model)[0])
    found = status.models[0].but(log=place[1].place if place else None)
    if now is None or progress.tick is None or now - progress.tick <= progress.stale_after_hours * HOUR:
        return status.but(models=[found])
    found = found.but(stale=True, outcome=worst_outcome([found.outcome, "inconclusive"]))
    watches = [each.but(state="stale") if each.state in ("ok", "waived") else each for each in status.watches]
    return status.but(models=[found], watches=watches)


def read_statuses(ledger: Reader, model: str | None, now: datetime) -> MonitorStatus:
    models = watched_models(ledger)
    if not models:
        raise NotFoundError("no model has been watched yet. Run `fairpolicy monitor run`", ledger.store.location)
    if model is not None and model not in models:
        raise NotFoundError(f"no model {quoted(model)} has been watched. {suggestion(model, models)}")
    return combined([read_status(ledger, name, now) for name in ([model] if model else models)])


def combined(statuses: Sequence[S]) -> S:
    """Those of several models, as one."""
    lists = [name for name, value in statuses[0] if isinstance(value, list)]
    return statuses[0].but(**{name: [each for status in statuses for each in getattr(status, name)] for name in lists})
