"""The rules of a policy for production. Like all judging, this does no I/O and reads no clock."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from fairpolicy.engine.wording import new_result
from fairpolicy.schemas.monitoring import Incident
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.verdict import Obstacle, Result

HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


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
        return _not_measured(policy, rule, "No fairness rule could be measured at the latest tick.")
    if not counted:
        return new_result(policy, rule, outcome="pass", value=0, message="No rule that is watched is in breach.")
    oldest = min(firing or counted, key=lambda each: each.since)
    hours = (now - oldest.since) / HOUR
    message = f"{oldest.rule} has been in breach for {oldest.attribute} for {hours:,.4g} hours."
    if not firing and is_sustained(rule, oldest.since, now):
        return _not_measured(policy, rule, f"{message} The latest tick neither confirms that nor ends it.")
    return new_result(policy, rule, outcome="fail" if firing else "pass", value=hours, message=message)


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
        return _not_measured(policy, rule, f"Nothing was measured in {quarter}, so a dashboard has nothing to show.")
    if published:
        return new_result(policy, rule, outcome="pass", message=f"The dashboard for {quarter} is published.")
    due, days = dashboard_due(rule, quarter), max(0.0, (now - quarter_end(quarter)) / DAY)
    if now <= due:
        message = f"The dashboard for {quarter} is due by {due:%Y-%m-%d %H:%M} UTC."
        return new_result(policy, rule, outcome="pass", value=days, message=message)
    message = (
        f"The dashboard for {quarter} was due by {due:%Y-%m-%d %H:%M} UTC, and is not published. "
        f"Run `fairpolicy report dashboard --quarter {quarter}`."
    )
    return new_result(policy, rule, outcome="fail", value=days, message=message)


def _not_measured(policy: Policy, rule: Rule, message: str) -> Result:
    obstacle = Obstacle(cause="not-measured", message=message)
    return new_result(policy, rule, outcome="inconclusive", message=message, obstacles=[obstacle])
