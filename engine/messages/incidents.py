"""Incidents in words, for alerts, records and the terminal."""

from __future__ import annotations

from typing import TYPE_CHECKING

from fairpolicy.core.formatting import joined, listed, version_name
from fairpolicy.core.time import to_the_minute

if TYPE_CHECKING:
    from fairpolicy.schemas.records.monitoring import Incident, Resolution

ENDINGS: dict[Resolution | None, str] = {
    "recovered": "it has recovered",
    "waived": "a waiver covers it",
    "withdrawn": "the version has left production",
    "reviewed": "a review has cleared it",
    "no longer watched": "the rule or the attribute is no longer watched",
    "published": "the dashboard is published",
}


def other_version(incident: Incident, version: str | None) -> str:
    """To follow the subject, where a reader would take the incident for that `version`'s."""
    return "" if incident.version in (None, version) else f" (version {incident.version})"


def subject(incident: Incident, *others: Incident) -> str:
    """`others` are of the same cause, and are named with it."""
    named = [incident, *others]
    rules = list(dict.fromkeys(each.rule for each in named))
    attributes = list(dict.fromkeys(each.attribute for each in named if each.attribute))
    verb = ("was", "were") if incident.resolved_at else ("is", "are")
    if incident.cause == "silence":
        return f"the log {verb[0]} silent"
    if incident.cause == "dashboard":
        return f"the dashboard for {incident.quarter} {verb[0]} overdue"
    if incident.cause == "attribute":
        return f"the attribute {incident.attribute} {verb[0]} not watched as it should be"
    if incident.cause == "group":
        return f"the group {listed(incident.groups)} of {incident.attribute} {verb[0]} missing from the log"
    if incident.cause == "unreadable":
        return f"rows of the log {verb[1]} unreadable" if incident.warning else f"the log {verb[0]} unreadable"
    state = "in breach" if incident.cause == "breach" else "unmeasured"
    return f"{joined(rules, most=20)} {verb[len(rules) > 1]} {state} for {joined(attributes) or 'the whole model'}"


def figures(incident: Incident) -> str | None:
    """A lapse that is over has none."""
    if not incident.resolved_at:
        return incident.message
    return f"At its worst: {incident.message}" if incident.cause == "breach" else None


def title(model: str, incident: Incident, *others: Incident) -> str:
    return f"[{incident.state.upper()}] {version_name(model, incident.version)}: {subject(incident, *others)}"


def summary(incident: Incident) -> str:
    ending = f": {ENDINGS[incident.resolution]}" if incident.resolution else ""
    return f"{incident.state.capitalize()}{ending} ({subject(incident)}, since {to_the_minute(incident.since)} UTC)"


def alert_text(incident: Incident, done: str | None, *others: Incident) -> str:
    """What was done comes before the figures, since a pager cuts a long text short."""
    start = f"Since {to_the_minute(incident.since)} UTC."
    if incident.resolved_at:
        since, until = to_the_minute(incident.since), to_the_minute(incident.resolved_at)
        start = f"From {since} to {until} UTC: {ENDINGS[incident.resolution]}."
    if not others:
        return " ".join(filter(None, [start, done, figures(incident)]))
    each_rule = [
        f"{each.rule} ({each.attribute or 'the whole model'}{', pending' * (each.state == 'pending')}): {text}"
        for each in (incident, *others)
        if (text := figures(each))
    ]
    return " ".join(filter(None, [start, done, *each_rule]))
