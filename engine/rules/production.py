"""The rules of a policy for production. Like all judging, this does no I/O and reads no clock."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from fairpolicy.core.time import DAY, HOUR, months_later, to_the_minute
from fairpolicy.engine.rules.results import inconclusive, new_reason, new_result
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.records.monitoring import Incident
from fairpolicy.schemas.verdict import Result


def is_sustained(rule: Rule, since: datetime, now: datetime) -> bool:
    """A limit that is met exactly holds."""
    assert rule.at_most is not None
    return now - since > rule.at_most * HOUR


def judge_sustained_breach(
    policy: Policy, rule: Rule, incidents: Sequence[Incident], now: datetime, *, measured: bool
) -> Result:
    """`incidents` are the breaches that are open. `measured` is whether any rule could be, at the latest tick."""
    counted = [each for each in incidents if not each.warning]
    firing = [each for each in counted if each.state == "firing"]
    if not firing and not measured:
        return _not_measured(policy, rule, Note.of("nothing-measured"))
    if not counted:
        return new_result(policy, rule, "pass", [Note.of("no-breach")], value=0)
    oldest = min(firing or counted, key=lambda each: each.since)
    hours = (now - oldest.since) / HOUR
    note = Note.of("in-breach", rule=oldest.rule, attribute=oldest.attribute, hours=hours)
    if not firing and is_sustained(rule, oldest.since, now):
        return _not_measured(policy, rule, note, Note.of("breach-unconfirmed"))
    return new_result(policy, rule, "fail" if firing else "pass", [note], value=hours)


def quarter_of(moment: datetime) -> str:
    return f"{moment.year}Q{(moment.month + 2) // 3}"


def quarter_end(quarter: str) -> datetime:
    """The first moment after it."""
    years, month = divmod(3 * int(quarter[-1]), 12)
    return datetime(int(quarter[:4]) + years, month + 1, 1, tzinfo=UTC)


def dashboard_due(rule: Rule, quarter: str) -> datetime:
    assert rule.at_most is not None
    return quarter_end(quarter) + rule.at_most * DAY


def judge_dashboard(
    policy: Policy, rule: Rule, quarter: str, now: datetime, *, measured: bool, published: bool
) -> Result:
    """For a quarter that a model spent in production, at least in part."""
    if not measured:
        return _not_measured(policy, rule, Note.of("empty-quarter", quarter=quarter))
    if published:
        return new_result(policy, rule, "pass", [Note.of("dashboard-published", quarter=quarter)])
    due, days = dashboard_due(rule, quarter), max(0.0, (now - quarter_end(quarter)) / DAY)
    note = Note.of("dashboard-due" if now <= due else "dashboard-overdue", quarter=quarter, due=to_the_minute(due))
    return new_result(policy, rule, "pass" if now <= due else "fail", [note], value=days)


def strictest(policies: Iterable[Policy], metric: str) -> Rule | None:
    """Of the rules with an upper limit on a metric, one that counts before a warning."""
    rules = [rule for policy in policies for rule in policy.rules if rule.metric == metric]
    return min(rules, key=lambda rule: (rule.warning, rule.at_most), default=None)


def validation_due(rule: Rule, last: datetime) -> datetime:
    assert rule.at_most is not None
    return months_later(last, int(rule.at_most))


def review_due(rule: Rule, opened: datetime) -> datetime:
    assert rule.at_most is not None
    return opened + rule.at_most * DAY


def judge_deadline(policy: Policy, rule: Rule, due: datetime, now: datetime) -> Result:
    """Of a validation or a review."""
    note = Note.of("due" if now <= due else "overdue", due=to_the_minute(due))
    return new_result(policy, rule, "pass" if now <= due else "fail", [note])


def _not_measured(policy: Policy, rule: Rule, *statements: Note) -> Result:
    return inconclusive(policy, rule, None, new_reason("not-measured", *statements))
