"""The groups of one attribute, as the bundle describes them and the engine judges them."""

from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

from fairpolicy.evidence.gaps import Reading
from fairpolicy.evidence.totals import Totals
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.evidence import Attribute, Group


class Intervals(NamedTuple):
    """All that the bootstrap contributes. The rest of a bundle is arithmetic on its counts."""

    by_group: dict[str, dict[str, Interval]]
    widening: dict[str, float]


class Sample(NamedTuple):
    name: str
    groups: dict[str, Totals]
    unknown_rows: float = 0
    intervals: Intervals | None = None
    """Without them only estimates are judged: no result is marginal, and no small group fails."""
    unknown_weight: float | None = None
    """Where weights differ, a few rows with no group may stand for many applicants."""

    @classmethod
    def of(cls, attribute: Attribute) -> "Sample":
        sample = cls.of_groups(attribute.name, attribute.groups, attribute.widening)
        unknown = Totals.of(attribute.unknown.cells if attribute.unknown else []).basis("approval_rate")
        return sample._replace(unknown_rows=sum(unknown.rows), unknown_weight=sum(unknown.weight))

    @classmethod
    def of_groups(cls, name: str, groups: list[Group], widening: dict[str, float] | None = None) -> "Sample":
        by_group = {
            group.name: {measure: figure.interval for measure, figure in group.metrics.items()} for group in groups
        }
        totals = {group.name: Totals.of(group.cells) for group in groups}
        return cls(name, totals, 0, Intervals(by_group, widening or {}))

    def readings(self, measure: str, groups: Iterable[str] | None = None) -> list[Reading]:
        """Of the groups for which the figure can be computed."""
        readings = []
        for name in self.groups if groups is None else groups:
            value = self.groups[name].value(measure)
            if value is not None:
                interval = self.intervals.by_group[name][measure] if self.intervals else None
                readings.append(Reading(name, value, self.groups[name].support(measure), interval))
        return readings

    def unknown_share(self) -> Fraction:
        """Of rows or of their weight, whichever is larger."""
        known = [each.basis("approval_rate") for each in self.groups.values()]
        parts = [
            (self.unknown_rows, sum(sum(each.rows) for each in known)),
            (self.unknown_weight, sum(sum(each.weight) for each in known)),
        ]
        return max((Fraction(part) / Fraction(part + rest) for part, rest in parts if part), default=Fraction(0))

    def widening(self, measure: str) -> float:
        return self.intervals.widening.get(measure, 1) if self.intervals else 1
