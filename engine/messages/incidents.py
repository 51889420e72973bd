"""Incidents in words, for alerts, records and the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairpolicy.core.formatting import version_name
from fairpolicy.core.time import to_the_minute

if TYPE_CHECKING:
    from fairpolicy.schemas.records.monitoring import Incident, Resolution

ENDINGS: dict[Resolution | None, str] = {
    "recovered": "it has recovered",
    "waived": "a waiver covers it",
    "withdrawn": "the version has left production",
    "reviewed": "it can no longer be measured, and a review has cleared it",
    "no longer watched": "the rule or the attribute is no longer watched",
    "published": "the dashboard is published",
}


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
    return f"[{incident.state.upper()}] {version_name(model, incident.version)}: {subject(incident)}"


def summary(incident: Incident) -> str:
    ending = f": {ENDINGS[incident.resolution]}" if incident.resolution else ""
    return f"{incident.state.capitalize()}{ending} ({subject(incident)}, since {to_the_minute(incident.since)} UTC)"


def alert_text(incident: Incident, done: str | None) -> str:
    """What was done comes before the figures, since a pager cuts a long text short."""
    start = f"Since {to_the_minute(incident.since)} UTC."
    if incident.resolved_at:
        since, until = to_the_minute(incident.since), to_the_minute(incident.resolved_at)
        start = f"From {since} to {until} UTC: {ENDINGS[incident.resolution]}."
    return " ".join(filter(None, [start, done, figures(incident)]))
