"""Where the monitor of a model stands, from the ledger alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fairpolicy.core.errors import NotFoundError
from fairpolicy.core.formatting import quoted, suggestion
from fairpolicy.ledger.log.transactions import Reader
from fairpolicy.monitor.alerting.outbox import Undelivered, read_outbox
from fairpolicy.monitor.state.incidents import IncidentHistory, incident_histories, read_progress, watched_models
from fairpolicy.schemas.records.monitoring import Incident, Progress, Watch, WatchedVersion
from fairpolicy.schemas.results.monitoring import (
    IncidentReport,
    MonitoredModel,
    MonitorStatus,
    ReviewSummary,
    RuleStatus,
)
from fairpolicy.schemas.verdict import VerdictOutcome


def open_incidents(progress: Progress) -> Iterator[Incident]:
    """Lapses too."""
    yield from progress.overdue
    for version in progress.versions:
        yield from filter(
            None, [version.silence, *(it for each in version.watches for it in (each.incident, each.lapse))]
        )


def outcome_of(progress: Progress) -> VerdictOutcome:
    """The first result is that of the rule on sustained breaches."""
    incidents = [each for each in open_incidents(progress) if not each.warning]
    if any(each.is_failure for each in incidents):
        return "fail"
    is_blind = any(each.cause in ("silence", "unmeasured") for each in incidents)
    is_blind |= any("unknown-groups" in watch.causes for each in progress.versions for watch in each.watches)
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
            reviews=[ReviewSummary(by=it.by, decision=it.decision, reason=it.reason) for _, it in each.reviews],
        )
        for each in histories
    ]
    outcome, results = outcome_of(progress), progress.results
    return MonitorStatus(
        models=[
            MonitoredModel(model=model, outcome=outcome, tick=progress.tick, results=results, clock=progress.clock)
        ],
        incidents=[each for each in reports if each.cause == "breach"],
        lapses=[each for each in reports if each.cause != "breach"],
        watches=[_rule_status(model, version, watch) for version in progress.versions for watch in version.watches],
        undelivered=[each.report(model) for each in undelivered],
    )


def _rule_status(model: str, version: WatchedVersion, watch: Watch) -> RuleStatus:
    state, since = "waived" if watch.waived else "ok", watch.ok_since
    if watch.incident:
        state, since = watch.incident.state, watch.incident.since
    elif watch.unmeasured_since or not watch.was_measured:
        state, since = "unwatched", watch.unmeasured_since
    elif silence := version.silence:
        # Ticks stop at the log's last row, so the watch still has that tick's figures.
        watch = replace(watch, value=None, groups=[], unmeasured_since=silence.since, message=silence.message)
        state, since = "unwatched", silence.since
    shown = {name: value for name, value in vars(watch).items() if name in RuleStatus.model_fields}
    return RuleStatus.model_validate(
        shown | {"model": model, "version": version.version, "state": state, "since": since}
    )


def read_status(ledger: Reader, model: str) -> MonitorStatus:
    return status_of(
        model, read_progress(ledger, model)[1], incident_histories(ledger, model), read_outbox(ledger, model)[0]
    )


def read_statuses(ledger: Reader, model: str | None) -> MonitorStatus:
    models = watched_models(ledger)
    if not models:
        raise NotFoundError("no model has been watched yet. Run `fairpolicy monitor run`", ledger.store.location)
    if model is not None and model not in models:
        raise NotFoundError(f"no model {quoted(model)} has been watched. {suggestion(model, models)}")
    statuses = [read_status(ledger, name) for name in ([model] if model else models)]
    lists = (name for name in MonitorStatus.model_fields if name != "format_version")
    return statuses[0].but(**{name: [each for status in statuses for each in getattr(status, name)] for name in lists})
