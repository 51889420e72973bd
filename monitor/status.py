"""Where the monitor of a model stands, from the ledger alone."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Literal, NamedTuple

from fairpolicy.ledger.access import Reader
from fairpolicy.monitor.history import Case, cases, read_progress, watched_models
from fairpolicy.monitor.outbox import Undelivered, read_outbox
from fairpolicy.schemas.errors import InputError, quoted, suggestion
from fairpolicy.schemas.monitoring import Incident, Progress, Watch
from fairpolicy.schemas.verdict import VerdictOutcome

State = Literal["ok", "pending", "firing", "waived", "unwatched"]
STATES: tuple[State, ...] = ("ok", "pending", "firing", "waived", "unwatched")


class Standing(NamedTuple):
    version: str | None
    watch: Watch
    state: State
    since: datetime | None


class Status(NamedTuple):
    model: str
    progress: Progress
    cases: list[Case]
    undelivered: list[Undelivered]

    @property
    def outcome(self) -> VerdictOutcome:
        return outcome_of(self.progress)

    @property
    def standings(self) -> Iterator[Standing]:
        for version in self.progress.versions:
            for watch in version.watches:
                if watch.incident:
                    state: State = "firing" if watch.incident.state == "firing" else "pending"
                    yield Standing(version.version, watch, state, watch.incident.since)
                elif watch.unmeasured_since or not watch.was_measured:
                    yield Standing(version.version, watch, "unwatched", watch.unmeasured_since)
                elif silence := version.silence:
                    # Ticks stop at the log's last row, so the watch still has that tick's figures.
                    stale = replace(
                        watch, value=None, groups=[], unmeasured_since=silence.since, message=silence.message
                    )
                    yield Standing(version.version, stale, "unwatched", silence.since)
                else:
                    yield Standing(version.version, watch, "waived" if watch.waived else "ok", watch.ok_since)


def open_incidents(progress: Progress) -> Iterator[Incident]:
    """Lapses too."""
    yield from progress.overdue
    for version in progress.versions:
        yield from filter(
            None, [version.silence, *(it for each in version.watches for it in (each.incident, each.lapse))]
        )


def is_failure(incident: Incident) -> bool:
    return incident.fired_at is not None and incident.cause in ("breach", "dashboard") and not incident.warning


def outcome_of(progress: Progress) -> VerdictOutcome:
    """The first result is that of the rule on sustained breaches."""
    incidents = [each for each in open_incidents(progress) if not each.warning]
    if any(map(is_failure, incidents)):
        return "fail"
    is_blind = any(each.cause in ("silence", "unmeasured") for each in incidents)
    return (
        "inconclusive" if is_blind or not progress.results or progress.results[0].outcome == "inconclusive" else "pass"
    )


def read_status(ledger: Reader, model: str) -> Status:
    _, progress = read_progress(ledger, model)
    # An open incident's figures move on between its changes of state.
    latest = {each.key: each for each in open_incidents(progress)}
    found = [case._replace(incident=latest.get(case.incident.key, case.incident)) for case in cases(ledger, model)]
    return Status(model, progress, found, read_outbox(ledger, model)[0])


def read_statuses(ledger: Reader, model: str | None) -> list[Status]:
    models = watched_models(ledger)
    if not models:
        raise InputError("no model has been watched yet. Run `fairpolicy monitor run`", ledger.store.location)
    if model is not None and model not in models:
        raise InputError(f"no model {quoted(model)} has been watched. {suggestion(model, models)}")
    return [read_status(ledger, name) for name in ([model] if model else models)]
