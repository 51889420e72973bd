"""Incidents in words, for alerts, records and the terminal."""

from datetime import datetime, timedelta

from fairpolicy.ledger.times import readable
from fairpolicy.schemas.monitoring import Incident, Resolution

_ENDINGS: dict[Resolution | None, str] = {
    "recovered": "it has recovered",
    "waived": "a waiver covers it",
    "withdrawn": "the version has left production",
    "reviewed": "it can no longer be measured, and a review has cleared it",
    "no longer watched": "the rule or the attribute is no longer watched",
    "published": "the dashboard is published",
}


def when(time: datetime) -> str:
    return readable(time)[:16]


def how_long(length: timedelta) -> str:
    hours = max(0.0, length / timedelta(hours=1))
    return f"{hours:.3g} h" if hours < 100 else f"{hours / 24:,.0f} d"


def whose(model: str, version: str | None) -> str:
    return model if version is None else f"{model} {version}"


def subject(incident: Incident) -> str:
    verb = "was" if incident.resolved_at else "is"
    if incident.cause == "silence":
        return f"the log {verb} silent"
    if incident.cause == "dashboard":
        return f"the dashboard for {incident.quarter} {verb} overdue"
    return (
        f"{incident.rule} {verb} {'in breach' if incident.cause == 'breach' else 'unmeasured'} for {incident.attribute}"
    )


def figures(incident: Incident) -> str | None:
    """A lapse that is over has none."""
    if not incident.resolved_at:
        return incident.message
    return f"At its worst: {incident.message}" if incident.cause == "breach" else None


def title(model: str, incident: Incident) -> str:
    return f"[{incident.state.upper()}] {whose(model, incident.version)}: {subject(incident)}"


def summary(incident: Incident) -> str:
    ending = f": {_ENDINGS[incident.resolution]}" if incident.resolution else ""
    return f"{incident.state.capitalize()}{ending} ({subject(incident)}, since {when(incident.since)} UTC)"


def alert_text(incident: Incident, done: str | None) -> str:
    """What was done comes before the figures, since a pager cuts a long text short."""
    start = f"Since {when(incident.since)} UTC."
    if incident.resolved_at:
        start = f"From {when(incident.since)} to {when(incident.resolved_at)} UTC: {_ENDINGS[incident.resolution]}."
    return " ".join(filter(None, [start, done, figures(incident)]))
