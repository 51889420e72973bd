"""A resolved policy in plain sentences."""

from collections.abc import Iterator

from fairpolicy.core.formatting import bound_text, counted, joined, percent, quoted
from fairpolicy.engine.policy.monitoring import explain_monitoring
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS
from fairpolicy.schemas.policy import Policy, Rule
from fairpolicy.schemas.results.policies import Explanation


def introduction(policy: Policy) -> str:
    name = f"{policy.name}, version {policy.version}" if policy.version else policy.name
    sentences = [f"{name}: {policy.title.rstrip('.')}." if policy.title else f"{name}."]
    if policy.extends:
        sentences.append(f"It extends {', which extends '.join(policy.extends)}.")
    if policy.require_attributes:
        sentences.append(f"The evidence must have {joined(policy.require_attributes, 50)}.")
    return " ".join(sentences)


def explain_policy(policy: Policy) -> Explanation:
    rules = {
        f"{rule.id}: {rule.title}" if rule.title else rule.id: [*explain_rule(policy, rule)] for rule in policy.rules
    }
    monitoring = [*explain_monitoring(policy.monitoring)] if policy.monitoring else []
    evidence = [*explain_evidence(policy)]
    return Explanation(introduction=introduction(policy), rules=rules, evidence=evidence, monitoring=monitoring)


def explain_rule(policy: Policy, rule: Rule) -> Iterator[str]:
    metric = METRICS[rule.metric]
    if metric.limits:
        yield _requirement(rule)
        for attribute, limit in rule.limit_for.items():
            yield f"For {attribute}, it must be {bound_text(rule.bound, limit)}."
        if rule.prohibited:
            yield f"No feature may be a protected attribute, or be named with {', '.join(rule.prohibited)}."
        if rule.needs_legal_sign_off:
            yield f"These take a legal sign-off: {', '.join(rule.needs_legal_sign_off)}."
    elif not rule.title:
        yield f"The version must meet the check {rule.metric}."
    if metric.kind == "support":
        yield "With fewer, the result is inconclusive."
    if rule.marginal_breach == "inconclusive":
        yield "A breach that may be noise is inconclusive, not a failure."
    if rule.marginal_breach == "fail-beyond-chance" and metric.is_gap and rule.limit is not None:
        yield "A breach that cannot be told from no gap at all is inconclusive."
    if rule.marginal_pass == "inconclusive":
        yield "A pass that may be noise is inconclusive."
    if rule.skip_if_absent:
        yield "It is skipped where the evidence has nothing for it to measure."
    if rule.warning:
        yield "It is only a warning, and does not count towards the verdict."
    yield f"The {'rule' if rule.limit is None else 'limit'} comes from {rule.limit_from}."
    for each in policy.looser:
        if each.rule == rule.id:
            yield f"It is looser than in {each.than}: {each.change}."
    if rule.source:
        yield f"Source: {rule.source.rstrip('.')}."
    if rule.on_breach:
        yield f"If it fails: {rule.on_breach.rstrip('.')}."


def subject_of(name: str) -> str:
    metric = METRICS[name]
    if not metric.measures:
        return "the AUC of the score" if name == "auc" else f"the {metric.label}"
    first, *others = (MEASURES[each].label for each in metric.measures)
    first += ", in standard deviations of all applicants," * metric.standardized
    return {
        "ratio": f"the lowest group's {first}, divided by the highest group's,",
        "difference": f"the gap between any two groups in the {first}" + "".join(f", and in the {x}," for x in others),
        "group": f"every group's {first}",
        "model": f"the {first}, over all applicants,",
    }[metric.kind]


def _requirement(rule: Rule) -> str:
    metric, subject = METRICS[rule.metric], subject_of(rule.metric)
    if not metric.is_by_attribute:
        subject = subject[0].upper() + subject[1:]
    else:
        subject = f"For {joined(rule.attributes, 50) if rule.attributes else 'each protected attribute'}, {subject}"
    if rule.limit is None:
        return f"{subject} is reported. It has no limit, but must be measurable."
    return f"{subject} must be {bound_text(rule.bound, rule.limit)}."


def explain_evidence(policy: Policy) -> Iterator[str]:
    """Nothing for a policy that has no rule on applications."""
    if not any(METRICS[rule.metric].is_measured for rule in policy.rules):
        return
    needs = policy.evidence
    yield (
        f"A figure must rest on at least {counted(needs.group_size_at_least, 'applicant')} of each group."
        " With fewer, a rule"
        " can fail but cannot pass."
    )
    yield f"An attribute cannot pass if the group is not known for more than {percent(needs.unknown_share_at_most)}."
    yield (
        f"Outcomes must be known at least {percent(needs.outcome_balance_at_least)} as often for the declined as for"
        " the approved, and the other way round."
    )
    if needs.outcome_share_at_least:
        yield f"At least {percent(needs.outcome_share_at_least)} of each group's booked, matured loans need an outcome."
    if needs.set_aside_below:
        yield f"Groups of fewer than {needs.set_aside_below:,} applicants are named, and not compared."
    for group in needs.set_aside:
        yield f"{quoted(group.group)} of {group.attribute} is not compared: {group.reason.rstrip('.')}."
    for attribute, names in needs.reference_groups.items():
        yield f"The groups of {attribute} are compared with {joined([*map(quoted, names)], 50)}, not with each other."
    for attribute, names in needs.may_be_favoured.items():
        yield f"In {attribute}, {joined([*map(quoted, names)], 50)} may fare better than other groups, but not worse."
    for each in policy.looser:
        if each.rule is None:
            yield f"This is looser than in {each.than}: {each.change}."
