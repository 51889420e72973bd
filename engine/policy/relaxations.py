"""Where a policy asks less than the policies that it extends."""

from collections.abc import Iterator

from fairpolicy.core.formatting import quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.policy.monitoring import monitoring_changes
from fairpolicy.schemas.policy import EvidenceNeeds, Loosening, Policy, Rule


def loosenings(policy: Policy, ancestors: list[Policy]) -> list[Loosening]:
    """Compares with every ancestor, so that a policy in between cannot hide a change."""
    rules = {rule.id: rule for rule in policy.rules}
    found: dict[tuple[str | None, str], str] = {}
    for ancestor in ancestors:
        for before in ancestor.rules:
            for change in _rule_changes(rules[before.id], before):
                found.setdefault((before.id, change), ancestor.name)
        for change in _evidence_changes(policy.evidence, ancestor.evidence):
            found.setdefault((None, change), ancestor.name)
        if policy.monitoring and ancestor.monitoring:
            for change in monitoring_changes(policy.monitoring, ancestor.monitoring):
                found.setdefault((None, change), ancestor.name)
    return [Loosening(rule=rule, than=than, change=change) for (rule, change), than in found.items()]


def _limit_in_words(rule: Rule) -> str:
    return f"at least {rule.at_least:g}" if rule.at_least is not None else f"at most {rule.at_most:g}"


def _rule_changes(now: Rule, before: Rule) -> Iterator[str]:
    if now.metric != before.metric:
        yield f"it measures {now.metric} in place of {before.metric}"
    lowered = before.at_least is not None and (now.at_least is None or now.at_least < before.at_least)
    raised = before.at_most is not None and (now.at_most is None or now.at_most > before.at_most)
    if lowered or raised:
        yield f"the limit is {_limit_in_words(now)}, not {_limit_in_words(before)}"
    if now.warning and not before.warning:
        yield "it is only a warning"
    if before.roll_back and not now.roll_back:
        yield "a breach in production rolls nothing back"
    if now.attributes is not None:
        kept = set(map(name_key, now.attributes))
        if before.attributes is None or not kept.issuperset(map(name_key, before.attributes)):
            yield f"it applies only to {', '.join(now.attributes)}"
    if now.marginal_breach == "inconclusive" != before.marginal_breach:
        yield "a marginal breach is inconclusive, not a failure"
    if (now.marginal_breach, before.marginal_breach) == ("fail-beyond-chance", "fail"):
        yield "a breach that could be chance is inconclusive, not a failure"
    if (now.marginal_pass, before.marginal_pass) == ("pass", "inconclusive"):
        yield "a marginal pass counts as a pass"


def _evidence_changes(now: EvidenceNeeds, before: EvidenceNeeds) -> Iterator[str]:
    stricter_upwards = {
        "group_size_at_least": True,
        "outcome_balance_at_least": True,
        "outcome_share_at_least": True,
        "unknown_share_at_most": False,
        "set_aside_below": False,
    }
    for key, upwards in stricter_upwards.items():
        new, old = getattr(now, key), getattr(before, key)
        if new < old if upwards else new > old:
            yield f"{key} is {new:g}, not {old:g}"
    for each in now.set_aside:
        if each not in before.set_aside:
            yield f"the group {quoted(each.group)} of {each.attribute} is set aside"
