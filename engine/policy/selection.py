"""What several policies ask together. The order in which they are given changes nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.pairs import named_for
from fairpolicy.engine.rules.sufficiency import is_set_aside
from fairpolicy.evidence.metrics.registry import METRICS, Metric
from fairpolicy.schemas.policy import EvidenceNeeds, Policy, Rule, SetAside


def with_rules(policies: Iterable[Policy], wanted: Callable[[Metric], bool]) -> list[Policy]:
    """Each with only the rules on some metrics. One that has none is left out."""
    kept = (each.but(rules=[rule for rule in each.rules if wanted(METRICS[rule.metric])]) for each in policies)
    return [each for each in kept if each.rules]


def limits_a_gap(policy: Policy) -> bool:
    return any(rule.limit is not None and METRICS[rule.metric].is_gap for rule in policy.rules)


def watched_policies(required: list[Policy], given: list[Policy]) -> list[Policy]:
    """Those named for the monitor and, unless they limit a gap, those for a release. A dashboard has the same."""
    if any(map(limits_a_gap, given)):
        return given
    return [
        *required,
        *(each for each in given if each not in required and with_rules([each], lambda it: it.is_measured)),
    ]


def strictest_needs(policies: Sequence[Policy]) -> EvidenceNeeds:
    """For figures that belong to no one rule. A policy with no rule on applications has no say."""
    needs = [each.evidence for each in with_rules(policies, lambda metric: metric.is_measured) or policies]

    def named(each: EvidenceNeeds) -> dict[tuple[str, str], SetAside]:
        return {(name_key(it.attribute), name_key(it.group)): it for it in each.set_aside}

    gaps = [each.evidence for each in with_rules(policies, lambda metric: metric.is_gap)] or needs
    references = {
        name: sorted({group for each in gaps for group in named_for(name, each.reference_groups)})
        for name in sorted(name_key(name) for name in gaps[0].reference_groups)
        if all(named_for(name, each.reference_groups) for each in gaps)
    }
    favoured = {
        name: sorted(set.intersection(*({*map(name_key, named_for(name, each.may_be_favoured))} for each in gaps)))
        for name in sorted(name_key(name) for name in gaps[0].may_be_favoured)
    }
    return EvidenceNeeds(
        reference_groups=references,
        may_be_favoured={name: groups for name, groups in favoured.items() if groups},
        group_size_at_least=max(each.group_size_at_least for each in needs),
        unknown_share_at_most=min(each.unknown_share_at_most for each in needs),
        outcome_balance_at_least=max(each.outcome_balance_at_least for each in needs),
        outcome_share_at_least=max(each.outcome_share_at_least for each in needs),
        set_aside_below=min(each.set_aside_below for each in needs),
        set_aside=[it for key, it in sorted(named(needs[0]).items()) if all(key in named(each) for each in needs)],
    )


def rules_on_group(policies: Iterable[Policy], attribute: str, group: str, rows: float) -> Iterator[Rule]:
    """Those with a limit that a group of so many rows has to meet."""
    for policy in with_rules(policies, lambda metric: metric.is_by_attribute):
        if not is_set_aside(attribute, group, rows, policy.evidence):
            rules = (it.for_attribute(attribute) for it in policy.rules if it.applies_to(attribute))
            yield from (it for it in rules if it.limit is not None and not it.warning)


def payers_needed(policies: Iterable[Policy], attribute: str, group: str, rows: float) -> float:
    """How many good payers, and how many bad ones, the rules on support ask of a group with so many rows."""
    rules = rules_on_group(policies, attribute, group, rows)
    return max((rule.at_least or 0 for rule in rules if METRICS[rule.metric].kind == "support"), default=0)
