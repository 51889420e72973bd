"""Which pairs of an attribute's groups a policy compares. `check`, the searches, the pages and the monitor ask here."""

from collections.abc import Collection, Mapping

from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.sufficiency import set_aside
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.disparities import Pairs
from fairpolicy.schemas.columns import is_joint
from fairpolicy.schemas.policy import EvidenceNeeds, Policy


def named_for(attribute: str, by_attribute: Mapping[str, list[str]]) -> list[str]:
    return [group for name, groups in by_attribute.items() if name_key(name) == name_key(attribute) for group in groups]


def pairs_among(attribute: str, groups: Collection[str], needs: EvidenceNeeds, format_version: int = 2) -> Pairs:
    """Where none of the reference groups is among them, all pairs are compared."""

    def named(by_attribute: Mapping[str, list[str]]) -> frozenset[str]:
        keys = set(map(name_key, named_for(attribute, by_attribute)))
        return frozenset(name for name in groups if name_key(name) in keys) if keys else frozenset()

    joint = {name for name in groups if format_version > 1 and is_joint(attribute, name)}
    return Pairs(named(needs.reference_groups) - joint, named(needs.may_be_favoured) | joint)


def pairs_of(attribute: AttributeCounts, policy: Policy) -> Pairs:
    """A group that is set aside is no reference."""
    whole = attribute._replace(groups={**attribute.groups, **attribute.left_out})
    compared = whole.groups.keys() - set_aside(whole, policy.evidence)
    return pairs_among(attribute.name, compared, policy.evidence, policy.format_version)
