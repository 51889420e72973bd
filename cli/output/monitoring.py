"""The monitor's status, for the terminal."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime

from fairpolicy.cli.terminal import bullets, paragraph, table
from fairpolicy.core.formatting import beside_limit, counted, joined, limit_text, quoted, rule_on, version_name
from fairpolicy.core.time import how_long, to_the_minute
from fairpolicy.schemas.results.monitoring import (
    RULE_STATES,
    IncidentReport,
    MonitoredModel,
    MonitorStatus,
    RuleStatus,
    UndeliveredAlert,
)
from fairpolicy.wording import incidents as wording

_LATEST_INCIDENTS = 5


def headline(status: MonitorStatus, model: MonitoredModel) -> str:
    if model.tick is None:
        return f"{model.model}: the log has no application in a tick that is over."
    counts = Counter(each.state for each in status.watches if each.model == model.model)
    states = ", ".join(f"{counts[state]} {state}" for state in RULE_STATES if counts[state])
    states = states or "no decision of the version in production has been judged yet"
    stale = " That tick is old, so it says nothing of the present: the monitor or its log has stopped." * model.stale
    return f"{model.model} at {to_the_minute(model.tick)} UTC: {states}.{stale}"


def undelivered_text(each: UndeliveredAlert) -> str:
    cause = f": {each.cause}" if each.cause else ""
    then = "It is not sent again" if each.refused else "It will be tried again"
    return f"The alert in record {each.alert} has not reached {quoted(each.receiver)}{cause}. {then}."


def status_lines(status: MonitorStatus, model: MonitoredModel, every_incident: bool) -> list[str]:
    lines, watches = paragraph(headline(status, model)), [each for each in status.watches if each.model == model.model]
    for version in dict.fromkeys(each.version for each in watches):
        own = [each for each in watches if each.version == version]
        if measured := [each for each in own if each.state != "unwatched"]:
            header = (f"Rule, version {version}" if version else "Rule", "Attribute", "State", "For", "Value", "Limit")
            lines += ["", *table(header, [_row(each, model.tick) for each in measured], right=(3, 4, 5))]
        if unwatched := bullets(_unwatched(own, model.clock)):
            lines += ["", *paragraph(f"Unwatched, version {version}:" if version else "Unwatched:"), *unwatched]
    incidents = sorted(
        (it for it in (*status.incidents, *status.lapses) if it.model == model.model), key=lambda it: it.since
    )
    ongoing = [each for each in incidents if each.state != "resolved"]
    past = [each for each in incidents if each.state == "resolved" and each.fired_at]
    shown = past if every_incident else past[-_LATEST_INCIDENTS:]
    unfired = Counter(each.resolution for each in incidents if each.state == "resolved" and not each.fired_at)
    brief = unfired.pop("recovered", 0)
    notes = model.notes + [each.message for each in model.results[1:] if each.outcome == "inconclusive"]
    notes += [f"Earlier incidents, which --all shows: {len(past) - len(shown):,}."] if len(shown) < len(past) else []
    notes += [f"Breaches that ended within the time allowed: {brief:,}."] if brief else []
    notes += [f"Breaches that never fired, since {wording.ENDINGS[how]}: {count:,}." for how, count in unfired.items()]
    if model.unfinished:
        notes.append(f"The last line of {joined(model.unfinished)} has no line end yet, so it has not been read.")
    notes += [undelivered_text(each) for each in status.undelivered if each.model == model.model][-_LATEST_INCIDENTS:]
    for heading, texts in (
        ("Open:", map(_incident_text, ongoing)),
        ("Resolved:", map(_incident_text, shown)),
        ("Notes:", notes),
    ):
        if listing := bullets(texts):
            lines += ["", heading, *listing]
    return lines


def _row(watch: RuleStatus, tick: datetime | None) -> list[str]:
    return [
        watch.rule,
        watch.attribute or "",
        watch.state.upper() if watch.in_breach else watch.state,
        how_long(tick - watch.since) if tick and watch.since else "",
        "" if watch.value is None else beside_limit(watch.value, watch.limit),
        "" if watch.limit is None else limit_text(watch.limit),
    ]


def _unwatched(watches: list[RuleStatus], now: datetime | None) -> Iterator[str]:
    """Rules that have one reason share a line."""
    rules: dict[tuple[str, str], dict[str, list[str]]] = {}
    for watch in watches:
        reasons = [f"{quoted(group)}: {reason}" for group, reason in watch.unwatched_groups.items()]
        if watch.state == "unwatched" or watch.unmeasured_since:
            since = watch.unmeasured_since
            length = f", for {how_long(now - since)}" if now and since and since <= now else ""
            key = length, watch.message or "No tick has measured it yet."
        elif reasons:
            key = (
                ", in part",
                "; ".join(reasons[:5] + [counted(len(reasons) - 5, "more group")] * (len(reasons) > 5)) + ".",
            )
        else:
            continue
        rules.setdefault(key, {}).setdefault(watch.rule, []).extend(filter(None, [watch.attribute]))
    for (how, reason), named in rules.items():
        names = [rule_on(rule, ", ".join(attributes)) for rule, attributes in named.items()]
        yield f"{joined(names, most=20)}{how}. {reason}"


def _incident_text(incident: IncidentReport) -> str:
    moments = (("Since", incident.since), ("fired", incident.fired_at), (incident.resolution, incident.resolved_at))
    times = ", ".join(f"{label} {to_the_minute(time)}" for label, time in moments if time)
    reviews = [f"{review.decision.capitalize()} by {review.by}." for review in incident.reviews]
    start = f"{version_name(incident.model, incident.version)}: {wording.subject(incident)}. {times}."
    return " ".join(filter(None, [start, wording.figures(incident), incident.done, *reviews]))
