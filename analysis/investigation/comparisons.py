"""Each group against its reference, from the evidence alone. The figures are those that `check` judges."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

from fairpolicy.analysis.intervals import interval_of_difference
from fairpolicy.analysis.investigation.segments import sides_of
from fairpolicy.analysis.investigation.significance import fisher_p, holm, welch_test
from fairpolicy.core.errors import SettingError
from fairpolicy.core.formatting import suggestion
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules import sufficiency
from fairpolicy.engine.rules.pairs import pairs_among
from fairpolicy.evidence.metrics.arithmetic import quotient
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.disparities import GroupFigure
from fairpolicy.evidence.metrics.formulas import Rate
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.linear import Unmixing
from fairpolicy.evidence.metrics.registry import FPR, MEANS, MEASURES, OVERRIDES, TPR
from fairpolicy.evidence.metrics.sums import FEWEST_PEOPLE
from fairpolicy.schemas.columns import is_joint
from fairpolicy.schemas.evidence import Evidence
from fairpolicy.schemas.policy import EvidenceNeeds
from fairpolicy.schemas.results.investigation import APPROVALS, GroupComparison


def measures_of(evidence: Evidence) -> list[str]:
    """Those that the data has. A kind of override counts only if it ever occurs."""
    found = evidence.overall.metrics
    overrides = (each for each in OVERRIDES if each in found and found[each].value)
    return [APPROVALS, TPR, FPR, *(each for each in MEANS if each in found), *overrides]


def ordinary_groups(attribute: AttributeCounts, needs: EvidenceNeeds) -> list[str]:
    """Those that can be a reference by default, or lead the finding."""
    aside = sufficiency.set_aside(attribute, needs)
    return [name for name in attribute.groups if name not in aside and not is_joint(attribute.name, name)]


def choose_references(
    attributes: Sequence[AttributeCounts], named: Mapping[str, str], needs: EvidenceNeeds
) -> dict[str, str]:
    """By attribute: the group that is named, or else the largest of the policies' references, or else the largest."""
    references, by_key = {}, {name_key(each.name): each for each in attributes}
    for attribute in attributes:
        if ordinary := ordinary_groups(attribute, needs):
            pairs = pairs_among(attribute.name, ordinary, needs)
            fit = [it for it in ordinary if it in pairs.references] or [
                it for it in ordinary if it not in pairs.favoured
            ]
            references[attribute.name] = max(
                fit or ordinary, key=lambda it: attribute.groups[it].applicants.weight_of()
            )
    for name, group in named.items():
        if (found := by_key.get(name_key(name))) is None:
            hint = suggestion(name, [each.name for each in attributes])
            raise SettingError("{@reference} names {name!q}, which is no attribute. {hint}", name=name, hint=hint)
        if not (alike := [each for each in found.groups if name_key(each) == name_key(group)]):
            cause = "{@reference} names {group!q}, which is no group of {name}. {hint}"
            raise SettingError(cause, group=group, name=found.name, hint=suggestion(group, found.groups))
        references[found.name] = alike[0]
    return references


def sound_groups(attribute: AttributeCounts, measure: str, needs: EvidenceNeeds) -> list[str]:
    """Those whose figure missing or one-sided outcomes do not distort."""
    groups = attribute.groups
    if MEASURES[measure].needs != "outcomes of both decisions":
        return list(groups)
    reasons = (sufficiency.declined_coded_bad(groups), sufficiency.missing_outcomes(groups, needs))
    unsound = {name for each in reasons if each for name in each.groups}
    return [it for it in groups if it not in unsound and not sufficiency.is_distorted(measure, groups[it], needs)]


def compare_groups(
    attribute: AttributeCounts, reference: str, measure: str, needs: EvidenceNeeds, segment: str | None = None
) -> Iterator[GroupComparison]:
    """The p-values are not yet adjusted."""
    formula, sign = MEASURES[measure].formula, -1 if MEASURES[measure].higher_is_worse else 1
    found = attribute.figures(measure, sound_groups(attribute, measure, needs))
    # A few can all have one price by chance, and would then look certain.
    figures = {each.group: each for each in found if isinstance(formula, Rate) or each.support >= FEWEST_PEOPLE}
    if (other := figures.pop(reference, None)) is None:
        return
    unmixing = Unmixing.of(attribute.groups) if attribute.estimated else None
    for own in figures.values():
        gap, counts = sign * float(other.value - own.value) + 0.0, [attribute.groups[it.group] for it in (own, other)]
        bases = [formula.base(each) for each in counts]
        if isinstance(formula, Rate):
            tested = _test_of_rates(formula, *counts)
            tested["interval"] = _interval(other, own) if sign > 0 else _interval(own, other)
            tested["ratio"] = float(own.value / other.value) if other.value else None
            # A shortfall from the narrowed gap of estimated groups would be too small.
            tested["shortfall"] = None if attribute.estimated else max(0.0, gap) * bases[0].weight
        else:
            p_value, interval = welch_test(gap, *bases)
            tested = {"test": "welch", "p_value": p_value, "interval": interval}
            tested["standardized_mean_difference"] = quotient(gap, attribute.deviation(measure), 0.0)
        if unmixing:
            first, second = (unmixing.figure(measure, each, attribute.groups) for each in (other, own))
            tested["linear_gap"] = (
                sign * float(first.value - second.value) if first.support and second.support else None
            )
        yield GroupComparison(
            attribute=attribute.name,
            group=own.group,
            reference=reference,
            segment=segment,
            measure=measure,
            value=float(own.value),
            reference_value=float(other.value),
            applicants=bases[0].rows,
            reference_applicants=bases[1].rows,
            is_small=not sufficiency.has_support(min(own.support, other.support), needs),
            gap=gap,
            adjusted_p_value=tested["p_value"],
            **tested,
        )


def _interval(high: GroupFigure, low: GroupFigure) -> tuple[float, float]:
    assert high.interval
    assert low.interval
    return interval_of_difference(float(high.value), high.interval, float(low.value), low.interval)


def _test_of_rates(rate: Rate, own: GroupCounts, other: GroupCounts) -> dict[str, Any]:
    is_exact = all(it.rows == it.weight == it.squared_weight for each in (own, other) for it in sides_of(rate, each))
    p_value = fisher_p(*_effective_counts(rate, own), *_effective_counts(rate, other))
    return {"test": "fisher" if is_exact else "fisher-effective", "p_value": p_value}


def _effective_counts(rate: Rate, counts: GroupCounts) -> tuple[int, int]:
    """Those that the rate counts and all of its base, in an unweighted sample whose rate would be as noisy."""
    yes, no = sides_of(rate, counts)
    both = yes.plus(no)
    share, size = yes.weight / both.weight, both.size
    if spread := (1 - share) ** 2 * yes.squared_weight + share**2 * no.squared_weight:
        size = min(both.rows, share * (1 - share) * both.weight**2 / spread)
    return round(share * size), round(size)


def with_adjusted_p(
    comparisons: Sequence[GroupComparison], is_ordinary: Callable[[GroupComparison], bool]
) -> list[GroupComparison]:
    """Each measure is a family, so that naming a further column moves no p-value of another."""
    counted = {at for at, each in enumerate(comparisons) if is_ordinary(each) and each.applicants >= FEWEST_PEOPLE}
    before, after = dict[int, float](), dict[int, float]()
    for measure in {each.measure for each in comparisons}:
        family = {at: each for at, each in enumerate(comparisons) if each.measure == measure}
        before |= _adjusted({at: each.p_value for at, each in family.items()}, counted)
        after |= _adjusted({at: each.controlled.p_value for at, each in family.items() if each.controlled}, counted)
    return [
        each.but(
            adjusted_p_value=before[at], controlled=each.controlled and each.controlled.but(adjusted_p_value=after[at])
        )
        for at, each in enumerate(comparisons)
    ]


def _adjusted(p_values: Mapping[int, float], counted: Collection[int]) -> dict[int, float]:
    """Those that count are adjusted among themselves, and the others among all."""
    adjusted: dict[int, float] = {}
    for places in (list(p_values), [at for at in p_values if at in counted]):
        adjusted.update(zip(places, holm([p_values[at] for at in places]), strict=True))
    return adjusted
