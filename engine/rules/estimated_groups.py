"""The second estimate of a rule on estimated groups. The weighted one can fail a rule, but cannot pass it alone."""

from collections.abc import Callable, Sequence
from math import sqrt

from fairpolicy.core.formatting import quoted
from fairpolicy.engine.limits import breaches, crosses_limit
from fairpolicy.engine.rules.results import new_reason
from fairpolicy.engine.rules.sufficiency import has_support
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.disparities import Estimate, GroupFigure
from fairpolicy.evidence.metrics.linear import Unmixing, has_overlaps
from fairpolicy.schemas.base import Note
from fairpolicy.schemas.policy import EvidenceNeeds, Rule
from fairpolicy.schemas.verdict import InconclusiveReason

# The groups' linear estimates err in opposite directions, which at worst doubles the variance of their difference.
_OPPOSED = sqrt(2)


def second_estimate(
    rule: Rule,
    measure: str,
    attribute: AttributeCounts,
    weighted: Sequence[GroupFigure],
    needs: EvidenceNeeds,
    worst: Callable[[list[GroupFigure], float], Estimate | None],
) -> tuple[Estimate | None, list[InconclusiveReason]]:
    """The linear estimate, and why it keeps the rule from passing. `worst` takes figures and their widening."""
    if not has_overlaps(attribute.as_measured):
        return None, [new_reason("estimated-groups", Note.of("no-linear-estimate"))]
    unmixing = Unmixing.of(attribute.as_measured)
    figures = [unmixing.figure(measure, each, attribute.groups) for each in weighted] if unmixing else []
    estimate = worst(figures, attribute.widening(measure) * _OPPOSED)
    # A group that is small on any estimate has a reason of its own.
    large = [each.group for each in weighted if has_support(each.support, needs)]
    firm = {each.group for each in figures if has_support(each.support, needs)}
    if vague := [name for name in large if name not in firm or estimate is None]:
        return estimate, [
            new_reason("estimated-groups", Note.of("weak-proxy", groups=[*map(quoted, vague)]), groups=vague)
        ]
    if estimate and (
        breaches(rule, estimate.value)
        or (rule.marginal_pass == "inconclusive" and crosses_limit(rule, estimate.interval))
    ):
        return estimate, [new_reason("estimated-groups", Note.of("estimates-differ"))]
    return estimate, []
