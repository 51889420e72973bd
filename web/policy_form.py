"""A policy as the fields of a form, and what was typed as changes to it. A field is named for its key in the policy."""

import json
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, unquote

from flask import abort, request
from pydantic import TypeAdapter, ValidationError

from fairpolicy.core.escaping import printable
from fairpolicy.core.formatting import capitalised, limit_text, sentence
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.results.drafts import DraftPreview, Mistake
from fairpolicy.web.forms import add_mistake, typed

SETTINGS = {
    "evidence": {
        "group_size_at_least": "Fewest applicants of a group that a figure may rest on",
        "unknown_share_at_most": "Largest share of applicants whose group is not known",
        "outcome_balance_at_least": "Outcomes known for the declined, as a share of how often for the approved",
        "outcome_share_at_least": "Least share of booked, matured loans with an outcome",
        "set_aside_below": "Set aside groups with fewer applicants than",
    },
    "monitoring": {
        "tick_minutes": "Minutes between measurements",
        "window_hours": "Hours over which the latest value is shown",
        "standard_errors": "Standard errors that fill a running account",
        "longest_window_days": "Days to look back for a small group",
        "labelled_share_at_least": "Share of the approved with an outcome, for a day to count",
        "outcome_window_days": "Days that rules on outcomes measure",
        "longest_outcome_window_days": "Days to look back for outcomes",
        "small_group_standard_errors": "Standard errors for a breach in a small group",
        "recovery_hours": "Hours that a rule must hold for a breach to be over",
        "silent_hours": "Hours without applications before an alert",
        "unmeasured_hours": "Hours without a measurement before an alert",
        "unreadable_share_at_most": "Largest share of rows that cannot be read",
        "action": "What follows a sustained breach",
    },
}
"""Each one's label."""
_NEW_RULE = ("id", "title", "metric", "limit", "attributes")
_ONE_MORE = ("attribute", "its_limit")
"""The pair of fields in which a rule is given a limit for one more attribute."""


def field_name(*place: str) -> str:
    return "/".join(quote(each, safe="") for each in place)


def values_of(draft: DraftPreview) -> dict[str, str]:
    policy = draft.policy
    assert policy is not None
    values = {"policy": policy.name, "version": policy.version or "", "title": policy.title or ""}
    for part in _parts(policy, draft):
        settings = getattr(policy, part)
        values |= {field_name(part, key): _text(getattr(settings, key)) for key in SETTINGS[part]}
    for rule in policy.rules:
        values |= {field_name("rules", rule.id, *key): value for key, value in _of_rule(rule, draft)}
    # A field has one line, and shows a control character by its code.
    return {name: printable(" ".join(value.split())) for name, value in values.items()}


def _parts(policy: Policy, draft: DraftPreview) -> list[str]:
    is_measured = any(draft.metrics[each.metric].is_measured for each in policy.rules)
    return ["evidence"] * is_measured + ["monitoring"] * bool(policy.monitoring)


def _of_rule(rule: Rule, draft: DraftPreview) -> Iterator[tuple[tuple[str, ...], str]]:
    metric = draft.metrics[rule.metric]
    if metric.limits:
        yield (rule.bound or metric.limits[0],), _text(rule.limit)
    if metric.is_by_attribute:
        yield ("attributes",), ", ".join(rule.attributes or ())
        yield from ((("limit_for", attribute), _text(limit)) for attribute, limit in rule.limit_for.items())
        yield from (((each,), "") for each in _ONE_MORE)
    yield ("warning",), "yes" if rule.warning else ""
    if rule.id in draft.own_rules:
        yield ("remove",), ""


def _text(value: float | str | None) -> str:
    return value or "" if value is None or isinstance(value, str) else limit_text(value).replace(",", "")


def shown_values() -> dict[str, str]:
    """As the form had them when it was opened. Only what differs from these is a change."""
    try:
        return TypeAdapter(dict[str, str]).validate_json(request.form.get("shown", "{}"))
    except ValidationError:
        abort(400)


def hidden(values: dict[str, str]) -> str:
    return json.dumps(values | shown_values())


def typed_changes() -> dict[str, Any]:
    changes: dict[str, Any] = {}
    removed = []
    for name, was in shown_values().items():
        if (text := typed(name)) == was:
            continue
        *path, key = map(unquote, name.split("/"))
        value: Any = text or None
        if path[:1] == ["rules"] and len(path) == 2:
            if key == "remove":
                removed.append(path[1])
            elif key in _ONE_MORE:
                key, value = (typed(field_name(*path, each)) for each in _ONE_MORE)
                if not (key and value):
                    missing = field_name(*path, _ONE_MORE[bool(key)])
                    add_mistake(missing, "A limit for one attribute needs both the attribute and the limit.")
                    continue
                path.append("limit_for")
            else:
                value = bool(text) if key == "warning" else _names(text) if key == "attributes" else value
        section = changes
        for step in path:
            section = section.setdefault(step, {})
        section[key] = value
    for rule in removed:
        changes["rules"][rule] = None
    return changes


def typed_rule() -> dict[str, Any] | None:
    given: dict[str, Any] = {key: typed(field_name("add", key)) for key in _NEW_RULE}
    if not any(given.values()):
        return None
    given[typed("add/bound") or "at_most"] = given.pop("limit")
    given["attributes"] = _names(given.pop("attributes"))
    return {key: value for key, value in given.items() if value}


def _names(text: str) -> list[str] | None:
    return [each.strip() for each in text.split(",") if each.strip()] or None


def show_mistakes(found: list[Mistake], values: dict[str, str]) -> None:
    """Each beside its field, or else above the form."""
    fields = {*values, *(field_name("add", each) for each in _NEW_RULE)}
    for mistake in found:
        name = next((each for each in _fields_near(mistake.place) if each in fields), "")
        about = f"{mistake.place[1]}: " if mistake.place[:1] == ("rules",) and mistake.place[1:] else ""
        add_mistake(name, sentence(about + mistake.cause if about else capitalised(mistake.cause)))


def _fields_near(place: tuple[str, ...]) -> Iterator[str]:
    yield field_name(*place)
    if place[:1] == ("add",):
        yield "add/limit" if place[1:2] in (("at_least",), ("at_most",)) else "add/metric"
    elif place[2:3] == ("limit_for",):
        # The loader says which rule's own limits are wrong, but not always which of them.
        start, shown = field_name(*place[:3]), shown_values()
        changed = [each for each in shown if each.startswith(f"{start}/") and typed(each) != shown[each]]
        one_more = field_name(*place[:2], "its_limit")
        yield from [one_more] if typed(one_more) else [*changed, field_name(*place[:2], "attributes")]
    else:
        yield field_name(*place[:2], "remove")
