"""Where policies ask less than others. Rules are matched by what they ask, whatever anything is called."""

from collections.abc import Iterator, Sequence

from fairpolicy.core.formatting import joined, quoted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.policy.monitoring import monitoring_changes
from fairpolicy.engine.rules.pairs import named_for
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.schemas.policy import EvidenceNeeds, Loosening, Policy, Rule

_ANY_OTHER = "\0"
"""Stands for an attribute that no rule names."""


def loosenings(policies: Sequence[Policy], than: Sequence[Policy]) -> list[Loosening]:
    """Each way in which `policies`, taken together, ask less than one of `than`. The first of those is named."""
    found: dict[tuple[str | None, str], str] = {}
    required = {name_key(name) for policy in policies for name in policy.require_attributes}
    for earlier in than:
        changes = [each for rule in earlier.rules for each in _what_is_lost(rule, earlier, policies)]
        changes += [
            (None, f"the evidence need not have {name}")
            for name in earlier.require_attributes
            if name_key(name) not in required
        ]
        for policy in policies:
            if policy.format_version < earlier.format_version:
                changes.append((None, f"{policy.name} is judged as in format {policy.format_version}"))
            if policy.monitoring and earlier.monitoring:
                changes += [(None, each) for each in monitoring_changes(policy.monitoring, earlier.monitoring)]
        for change in sorted(changes, key=lambda each: each[0] is None):
            found.setdefault(change, earlier.name)
    return [Loosening(rule=rule, than=name, change=change) for (rule, change), name in found.items()]


def _what_is_lost(before: Rule, earlier: Policy, policies: Sequence[Policy]) -> Iterator[tuple[str | None, str]]:
    """For each attribute, what the rule that comes nearest to `before` lacks."""
    rules = [(policy, rule) for policy in policies for rule in policy.rules]
    alike = [(policy, rule) for policy, rule in rules if rule.metric == before.metric]
    if not alike:
        other = next((rule.metric for _, rule in rules if rule.id == before.id), None)
        yield before.id, f"it measures {other} in place of {before.metric}" if other else "it is left out"
        return
    named = [*before.limit_for, *(name for _, rule in alike for name in (*rule.limit_for, *(rule.attributes or ())))]
    told: list[tuple[str | None, str]] = []
    for attribute in before.attributes or [_ANY_OTHER, *named]:
        lacks: list[list[tuple[str | None, str]]] = [
            [
                *(
                    (before.id, it)
                    for it in _rule_changes(rule.for_attribute(attribute), before.for_attribute(attribute))
                ),
                *((None, it) for it in _evidence_changes(policy, earlier, before)),
            ]
            for policy, rule in sorted(alike, key=lambda each: each[1].id != before.id)
            if rule.applies_to(attribute)
        ]
        if not lacks:
            kept = dict.fromkeys(name for _, rule in alike for name in rule.attributes or ())
            yield before.id, f"it applies only to {', '.join(kept)}"
            continue
        has_own_limit = any(rule.for_attribute(attribute) is not rule for rule in (before, *(it for _, it in alike)))
        for rule_id, change in [] if [] in lacks else lacks[0]:
            if (rule_id, change) not in told:
                yield rule_id, f"for {attribute}, {change}" if rule_id and has_own_limit else change
        if attribute == _ANY_OTHER and [] not in lacks:
            told = lacks[0]


def _limit_in_words(rule: Rule) -> str:
    return f"{rule.bound.replace('_', ' ')} {rule.limit:g}" if rule.bound else "none"


def _rule_changes(now: Rule, before: Rule) -> Iterator[str]:
    lowered = before.at_least is not None and (now.at_least is None or now.at_least < before.at_least)
    raised = before.at_most is not None and (now.at_most is None or now.at_most > before.at_most)
    if lowered or raised:
        yield f"the limit is {_limit_in_words(now)}, not {_limit_in_words(before)}"
    if now.warning and not before.warning:
        yield "it is only a warning"
    if now.skip_if_absent and not before.skip_if_absent:
        yield "it is skipped where the evidence has nothing for it"
    if before.roll_back and not now.roll_back:
        yield "a breach in production rolls nothing back"
    barred = set(map(name_key, now.prohibited))
    if allowed := [name for name in before.prohibited if name_key(name) not in barred]:
        yield f"it no longer prohibits {', '.join(allowed)}"
    barred.update(map(name_key, now.needs_legal_sign_off))
    if allowed := [name for name in before.needs_legal_sign_off if name_key(name) not in barred]:
        yield f"it asks for no legal sign-off of {', '.join(allowed)}"
    if now.marginal_breach == "inconclusive" != before.marginal_breach:
        yield "a marginal breach is inconclusive, not a failure"
    if (now.marginal_breach, before.marginal_breach) == ("fail-beyond-chance", "fail"):
        yield "a breach that could be chance is inconclusive, not a failure"
    if (now.marginal_pass, before.marginal_pass) == ("pass", "inconclusive"):
        yield "a marginal pass counts as a pass"


def _evidence_changes(policy: Policy, earlier: Policy, rule: Rule) -> Iterator[str]:
    if not METRICS[rule.metric].is_measured:
        return
    now, before = policy.evidence, earlier.evidence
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
    aside = {(name_key(each.attribute), name_key(each.group)) for each in before.set_aside}
    for each in now.set_aside:
        if (name_key(each.attribute), name_key(each.group)) not in aside:
            yield f"the group {quoted(each.group)} of {each.attribute} is set aside"
    if METRICS[rule.metric].is_gap:
        yield from _pair_changes(now, before)


def _pair_changes(now: EvidenceNeeds, before: EvidenceNeeds) -> Iterator[str]:
    """More reference groups mean more pairs, and none at all means every pair."""
    for attribute, groups in now.reference_groups.items():
        earlier = set(map(name_key, named_for(attribute, before.reference_groups)))
        if groups and not (earlier and earlier <= set(map(name_key, groups))):
            yield f"the groups of {attribute} are compared only with {joined([*map(quoted, groups)], 50)}"
    for attribute, groups in now.may_be_favoured.items():
        earlier = set(map(name_key, named_for(attribute, before.may_be_favoured)))
        yield from (
            f"the group {quoted(it)} of {attribute} may be favoured" for it in groups if name_key(it) not in earlier
        )
