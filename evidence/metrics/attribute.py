"""The groups of one attribute, as the bundle describes them and the engine judges them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from fairpolicy.core.normalise import name_key
from fairpolicy.evidence.metrics.arithmetic import Z_95, Numbers, most, quotient, score_interval
from fairpolicy.evidence.metrics.disparities import ALL_PAIRS, Estimate, GroupFigure, Pairs, worst_pair
from fairpolicy.evidence.metrics.formulas import Rate
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import MEANS, MEASURES, Metric
from fairpolicy.evidence.metrics.sums import WeightedSums
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.evidence import Attribute, Evidence, Group


class Intervals(NamedTuple):
    """All that the bootstrap contributes. The rest of a bundle is arithmetic on its counts."""

    by_group: dict[str, dict[str, Interval]]
    widening: dict[str, float]


class AttributeCounts(NamedTuple):
    name: str
    groups: dict[str, GroupCounts]
    unknown: GroupCounts = GroupCounts()
    """The applicants whose group is not known."""
    intervals: Intervals | None = None
    """Without them only estimates are judged: no result is marginal, and no small group fails."""
    estimated: bool = False
    """The groups are known only as probabilities."""
    recorded: dict[str, GroupCounts] | None = None
    """Where `groups` are under decisions that are only proposed: the same groups as they were measured."""
    left_out: Mapping[str, GroupCounts] = {}
    """Groups that are not compared, but count in the standard deviation of all applicants."""

    @property
    def as_measured(self) -> dict[str, GroupCounts]:
        return self.recorded or self.groups

    @classmethod
    def of(cls, attribute: Attribute) -> "AttributeCounts":
        unknown = GroupCounts.of(attribute.unknown.cells if attribute.unknown else [])
        return cls.of_groups(attribute.name, attribute.groups, attribute.widening)._replace(unknown=unknown)

    @classmethod
    def of_groups(cls, name: str, groups: list[Group], widening: dict[str, float] | None = None) -> "AttributeCounts":
        by_group = {group.name: {measure: it.interval for measure, it in group.metrics.items()} for group in groups}
        counts = {group.name: GroupCounts.of(group.cells) for group in groups}
        return cls(name, counts, intervals=Intervals(by_group, widening or {}))

    def figures(self, measure: str, groups: Iterable[str] | None = None) -> list[GroupFigure]:
        """Of the groups for which the measure can be computed."""
        figures = []
        for name in self.groups if groups is None else groups:
            if (value := self.groups[name].value(measure)) is not None:
                support = self.groups[name].support(measure)
                interval = self.intervals and self.intervals.by_group[name].get(measure)
                if self.intervals and not interval and isinstance(MEASURES[measure].formula, Rate):
                    interval = score_interval(float(value), support)
                figures.append(GroupFigure(name, value, support, interval))
        return figures

    def among(self, names: Iterable[str]) -> "AttributeCounts":
        """With only some of the groups."""
        groups = {name: self.groups[name] for name in names}
        others = {name: each for name, each in self.groups.items() if name not in groups}
        return self._replace(groups=groups, left_out={**self.left_out, **others})

    def deviation(self, measure: str) -> float:
        """The standard deviation behind a mean, of all applicants together."""
        everyone = (self.unknown, *self.groups.values(), *self.left_out.values())
        stated = next(filter(None, (each.stated_whole(MEANS[measure].quantity) for each in everyone)), None)
        return (stated or WeightedSums().plus(*map(MEANS[measure].base, everyone))).deviation

    def gap(
        self, metric: Metric, measure: str, figures: Sequence[GroupFigure], widening: float, pairs: Pairs = ALL_PAIRS
    ) -> Estimate | None:
        """The worst pair of some figures, in the metric's own unit."""
        found = worst_pair(metric.kind, measure, figures, widening, pairs)
        return found.standardized(self.deviation(measure)) if found and metric.standardized else found

    def unknown_share(self) -> Numbers:
        unknown = self.unknown.applicants.sums_of()
        everyone = unknown.plus(*(each.applicants.sums_of() for each in self.groups.values()))
        return unknown_share(unknown.rows, everyone.rows, unknown.weight, everyone.weight)

    def widening(self, measure: str) -> float:
        """The factor that makes intervals hold for all pairs at once."""
        pairs = len(self.groups) * (len(self.groups) - 1) // 2
        if self.intervals and measure in self.intervals.widening:
            return self.intervals.widening[measure]
        if self.intervals is None or pairs < 2:
            return 1
        # A bundle from before this measure was compared has no factor, and Bonferroni's errs on the wide side.
        from statistics import NormalDist

        return NormalDist().inv_cdf(1 - 0.025 / pairs) / Z_95


def unknown_share(rows: Numbers, all_rows: Numbers, weight: Numbers, all_weight: Numbers) -> Numbers:
    """Of the rows or of their weight, whichever is larger: a few rows may stand for many applicants."""
    return most(quotient(rows, all_rows, 0, exact=True), quotient(weight, all_weight, 0, exact=True))


def attributes_of(evidence: Evidence) -> dict[str, AttributeCounts]:
    """By the key of each attribute's name."""
    estimated = {name_key(proxy.column) for proxy in evidence.settings.columns.proxies}
    found = {name_key(each.name): AttributeCounts.of(each) for each in evidence.attributes}
    return {key: counts._replace(estimated=key in estimated) for key, counts in found.items()}
