"""A measure over the days and weeks of a quarter, as far as a page may show it."""

from collections.abc import Sequence
from typing import TypeVar

from fairpolicy.engine.rules.pairs import pairs_of
from fairpolicy.engine.rules.sufficiency import has_support, is_distorted, is_set_aside
from fairpolicy.evidence.metrics.arithmetic import score_interval
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.disparities import GroupFigure, Pairs
from fairpolicy.reports.context.periods import BANDS
from fairpolicy.reports.context.quarter import QuarterContext
from fairpolicy.reports.suppression.figures import Span
from fairpolicy.reports.suppression.redacted_view import Breakdown, ShownGroup
from fairpolicy.schemas.evidence import Attribute
from fairpolicy.schemas.policy import Policy

T = TypeVar("T")


class Trend:
    """One measure of the groups of one attribute, period by period. What may not be shown is not in here."""

    def __init__(self, context: QuarterContext, breakdown: Breakdown, measure: str) -> None:
        self.breakdown, self.measure = breakdown, measure
        self.spans: list[Span] = []
        self.readings: list[dict[str, GroupFigure]] = []
        """For each period, by group."""
        self._attributes: list[Attribute] = []
        for offset, part in context.drawn:
            own = part.shown.breakdown(breakdown.name) if part.shown else None
            for start, end in part.over_time.spans(own.name, measure) if own else ():
                if own and start + offset >= context.first_drawn:
                    figures = (read_figure(part, group, (start, end), measure) for group in own.named)
                    self.spans.append((start + offset, end + offset))
                    self.readings.append({each.group: each for each in figures if each})
                    self._attributes.append(own.attribute)

    @property
    def step(self) -> str:
        return step_of(self.spans)

    def pairs(self, policy: Policy) -> Pairs:
        return pairs_of(AttributeCounts.of(self.breakdown.attribute), policy)

    def compared(self, policy: Policy) -> list[tuple[list[GroupFigure], bool]]:
        """For each period, the groups that are large enough to compare, and whether they are all of them."""
        needs, periods = policy.evidence, []
        for attribute, readings in zip(self._attributes, self.readings, strict=True):
            groups = attribute.groups
            wanted = [it.name for it in groups if not is_set_aside(attribute.name, it.name, it.counts.rows, needs)]
            large = [readings[name] for name in wanted if name in readings]
            large = [each for each in large if has_support(each.support, needs)]
            periods.append((large, len(large) == len(wanted)))
        return periods

    def path(self, values: Sequence[T | None]) -> list[tuple[float, T | None]]:
        return path_through(self.spans, values)


def path_through(spans: Sequence[Span], values: Sequence[T | None]) -> list[tuple[float, T | None]]:
    """Through the middle of each period, and out to the edge of each gap."""
    points: list[tuple[float, T | None]] = []
    for at, ((start, end), value) in enumerate(zip(spans, values, strict=True)):
        if value is not None:
            joins_last = at > 0 and values[at - 1] is not None and spans[at - 1][1] == start
            joins_next = at + 1 < len(values) and values[at + 1] is not None and spans[at + 1][0] == end
            points += [] if joins_last else [(start, value)]
            points.append(((start + end) / 2, value))
            points += [] if joins_next else [(end, value), (end, None)]
    return points


def step_of(spans: Sequence[Span]) -> str:
    if all(end - start == 1 for start, end in spans):
        return "by day"
    return "by week, then by day" if all(end - start == 1 for start, end in spans if start >= 0) else "by week"


def read_figure(context: QuarterContext, group: ShownGroup, span: Span, measure: str) -> GroupFigure | None:
    assert context.shown
    people, withheld = group.people._replace(part=span), context.shown.withheld
    counts = context.over_time.counts.get(people)
    # A line gives a fair idea of the quarter's figure, so it goes where that goes.
    if counts is None or (people, measure) in withheld or not group.shows(measure):
        return None
    value = counts.value(measure)
    if value is None or is_distorted(measure, counts, context.needs):
        return None
    support = counts.support(measure)
    has_band = measure in BANDS and (people, BANDS[measure]) not in withheld
    return GroupFigure(group.name, float(value), support, score_interval(float(value), support) if has_band else None)
