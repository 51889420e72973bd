"""The monitor's status, for the terminal and as JSON."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic_core import to_jsonable_python

from fairpolicy.cli.output.records import bullets
from fairpolicy.cli.terminal import paragraph, table
from fairpolicy.engine.wording import beside_limit, joined, limit_text
from fairpolicy.monitor.history import Case
from fairpolicy.monitor.outbox import Undelivered
from fairpolicy.monitor.status import STATES, Standing, Status
from fairpolicy.monitor.wording import figures, how_long, subject, when, whose
from fairpolicy.schemas.errors import quoted

_LATEST_INCIDENTS = 5


def status_json(statuses: Sequence[Status]) -> Any:
    found: dict[str, list[Any]] = {name: [] for name in ("models", "incidents", "lapses", "watches", "undelivered")}
    for status in statuses:
        progress, of = status.progress, {"model": status.model}
        results = [each.model_dump(mode="json") for each in progress.results]
        found["models"].append(of | {"outcome": status.outcome, "tick": progress.tick, "results": results})
        for case in status.cases:
            found["incidents" if case.incident.cause == "breach" else "lapses"].append(of | _case_json(case))
        for version, watch, state, since in status.standings:
            named = ("rule", "attribute", "value", "limit", "groups", "message", "unwatched_groups", "unmeasured_since")
            shown = {name: getattr(watch, name) for name in named}
            found["watches"].append(of | {"version": version, "state": state, "since": since} | shown)
        for each in status.undelivered:
            cause = each.latest.cause if each.latest else None
            about = {"alert": each.record, "receiver": each.receiver, "refused": each.is_refused, "cause": cause}
            found["undelivered"].append(of | about)
    return to_jsonable_python({"format_version": 1, **found})


def _case_json(case: Case) -> dict[str, Any]:
    return case.incident.model_dump(mode="json", exclude={"format_version"}) | {
        "action": case.action,
        "done": case.what_was_done,
        "record": case.fired.index if case.fired else None,
        "reviews": [review.model_dump(include={"by", "decision", "reason"}) for _, review in case.reviews],
    }


def headline(status: Status) -> str:
    if status.progress.tick is None:
        return f"{status.model}: the log has no application in a tick that is over."
    counts = Counter(each.state for each in status.standings)
    states = ", ".join(f"{counts[state]} {state}" for state in STATES if counts[state]) or "no version is deciding"
    return f"{status.model} at {when(status.progress.tick)} UTC: {states}."


def undelivered_text(each: Undelivered) -> str:
    cause = f": {each.latest.cause}" if each.latest else ""
    then = "It is not sent again" if each.is_refused else "It will be tried again"
    return f"The alert in record {each.record} has not reached {quoted(each.receiver)}{cause}. {then}."


def status_lines(status: Status, every_incident: bool) -> list[str]:
    lines, tick = paragraph(headline(status)), status.progress.tick
    standings = list(status.standings)
    for version in dict.fromkeys(each.version for each in standings):
        own = [each for each in standings if each.version == version]
        if measured := [each for each in own if each.state != "unwatched"]:
            header = (f"Rule, version {version}" if version else "Rule", "Attribute", "State", "For", "Value", "Limit")
            lines += ["", *table(header, [_row(each, tick) for each in measured], right=(3, 4, 5))]
        if unwatched := _unwatched(own, status.progress.clock):
            lines += [
                "",
                *paragraph(f"Unwatched, version {version}:" if version else "Unwatched:"),
                *bullets(unwatched),
            ]

    ongoing = [case for case in status.cases if case.incident.state != "resolved"]
    past = [case for case in status.cases if case.incident.state == "resolved" and case.incident.fired_at]
    shown = past if every_incident else past[-_LATEST_INCIDENTS:]
    brief = len(status.cases) - len(ongoing) - len(past)
    notes = [each.message for each in status.progress.results[1:] if each.outcome == "inconclusive"]
    notes += [f"Earlier incidents, which --all shows: {len(past) - len(shown):,}."] if len(shown) < len(past) else []
    notes += [f"Breaches that ended within the time allowed: {brief:,}."] if brief else []
    for heading, texts in (
        ("Open:", [_case_text(status.model, case) for case in ongoing]),
        ("Resolved:", [_case_text(status.model, case) for case in shown]),
        ("Notes:", notes + [undelivered_text(each) for each in status.undelivered[-_LATEST_INCIDENTS:]]),
    ):
        lines += ["", heading, *bullets(texts)] if texts else []
    return lines


def _row(standing: Standing, tick: datetime | None) -> list[str]:
    _, watch, state, since = standing
    return [
        watch.rule,
        watch.attribute or "",
        state.upper() if watch.incident else state,
        how_long(tick - since) if tick and since else "",
        "" if watch.value is None else beside_limit(watch.value, watch.limit),
        "" if watch.limit is None else limit_text(watch.limit),
    ]


def _unwatched(standings: list[Standing], now: datetime | None) -> list[str]:
    """Rules that have one reason share a line."""
    rules: dict[tuple[str, str], dict[str, list[str]]] = {}
    for _, watch, state, _ in standings:
        reasons = [f"{quoted(group)}: {reason}" for group, reason in watch.unwatched_groups.items()]
        if state == "unwatched" or watch.unmeasured_since:
            length = f", for {how_long(now - watch.unmeasured_since)}" if now and watch.unmeasured_since else ""
            key = length, watch.message or "No tick has measured it yet."
        elif reasons:
            key = ", in part", "; ".join(reasons[:5] + [f"{len(reasons) - 5} more groups"] * (len(reasons) > 5)) + "."
        else:
            continue
        rules.setdefault(key, {}).setdefault(watch.rule, []).extend(filter(None, [watch.attribute]))
    lines = []
    for (how, reason), named in rules.items():
        names = [f"{rule} ({', '.join(attributes)})" if attributes else rule for rule, attributes in named.items()]
        lines.append(f"{joined(names, most=20)}{how}. {reason}")
    return lines


def _case_text(model: str, case: Case) -> str:
    incident = case.incident
    moments = (("Since", incident.since), ("fired", incident.fired_at), (incident.resolution, incident.resolved_at))
    times = ", ".join(f"{label} {when(time)}" for label, time in moments if time)
    reviews = [f"{review.decision.capitalize()} by {review.by}." for _, review in case.reviews]
    start = f"{whose(model, incident.version)}: {subject(incident)}. {times}."
    return " ".join(filter(None, [start, figures(incident), case.what_was_done, *reviews]))
