"""The days and weeks by which a dashboard draws its figures, and each group's counts in them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from math import ceil
from typing import NamedTuple

from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import BIAS, FPR, MEANS, MEASURES, METRICS, OVERRIDES, TPR
from fairpolicy.reports.suppression.figures import NOT_KNOWN, People, Span, rests_on_few
from fairpolicy.reports.suppression.layout import Counts
from fairpolicy.reports.suppression.withholding import FigureOf
from fairpolicy.schemas.evidence import Cell, Evidence
from fairpolicy.schemas.policy import EvidenceNeeds, Policy

# Figures are drawn by week, unless there are few days. Approval rates are drawn by day wherever each group
# has this many times the policy's least size in a day.
_DAILY_MARGIN = 3
_FEW_DAYS = 14

BANDS = {"approval_rate": "rows", TPR: "good", FPR: "bad"}
"""The rates that are drawn with their intervals, and the count that the width of each gives away."""


def runs(days: Sequence[int]) -> list[Span]:
    """The stretches of consecutive days."""
    stretches = ([day for _, day in run] for _, run in groupby(enumerate(days), lambda each: each[1] - each[0]))
    return [(run[0], run[-1] + 1) for run in stretches]


def _weeks(days: Sequence[int]) -> list[Span]:
    """Of about equal length, and never across a day with no data."""
    spans = []
    for start, end in runs(days):
        parts = ceil((end - start) / 7)
        spans += [(start + (end - start) * n // parts, start + (end - start) * (n + 1) // parts) for n in range(parts)]
    return spans


class Periods(NamedTuple):
    counts: Counts
    of_decisions: dict[str, list[Span]]
    """By attribute."""
    of_outcomes: list[Span]

    def spans(self, attribute: str, measure: str) -> list[Span]:
        return self.of_decisions[attribute] if MEASURES[measure].needs == "decisions" else self.of_outcomes

    def charted(self, policies: Iterable[Policy]) -> list[FigureOf]:
        """What the charts would draw, the most important first."""
        ruled = {it for policy in policies for rule in policy.rules for it in METRICS[rule.metric].measures}
        ruled -= {*MEANS, *OVERRIDES}
        measures = [each for each in MEASURES if each in ruled or each in (*BANDS, BIAS)]
        spans = {(name, each): set(self.spans(name, each)) for name in self.of_decisions for each in measures}
        groups = [each for each in self.counts if each.attribute is not None]
        groups.sort(key=lambda each: -self.counts[each].rows_of())
        points = [(each, it) for each in groups for it in measures if each.part in spans[each.attribute or "", it]]
        broken = {(_whole(each), it) for each, it in points if rests_on_few(self.counts[each], it)}
        contested = _with_cover({line for line, _ in broken}, [each for each in groups if each.group != NOT_KNOWN])
        # Those with no group are not drawn. Their figures come last, only so that the small ones stay secret.
        not_drawn = [each for each in points if each[0].group == NOT_KNOWN]
        points = [each for each in points if each[0].group != NOT_KNOWN]

        # Groups far from any secret go first, one period at a time, which keeps the equations short.
        wanted: list[FigureOf] = []
        for people, own in groupby(points, lambda point: point[0]):
            if _whole(people) not in contested:
                drawn = list(own)
                wanted += [*drawn, *_bands(drawn)]
        points = [each for each in points if _whole(each[0]) in contested]
        for measure in measures:
            # The counts of a line that lacks a point come first, as if known. A reader could guess them well
            # enough to take the other points off the quarter's figure.
            sizes = [BANDS[measure]] if measure in BANDS else ["good", "bad"]
            line = [people for people, each in points if each == measure]
            wanted += [(each, size) for each in line if (_whole(each), measure) in broken for size in sizes]
            wanted += [(each, measure) for each in line]
        return wanted + _bands(points) + not_drawn


def _whole(people: People) -> People:
    return people._replace(part=None)


def _bands(points: Iterable[FigureOf]) -> list[FigureOf]:
    return [(people, BANDS[measure]) for people, measure in points if measure in BANDS]


def _with_cover(small: set[People], largest_first: Sequence[People]) -> set[People]:
    """The groups with a point to hide, and the two next smallest of their attribute, which will cover it."""
    others = [each for each in dict.fromkeys(map(_whole, largest_first)) if each not in small]
    attributes = {each.attribute for each in small}
    return small | {it for name in attributes for it in [each for each in others if each.attribute == name][-2:]}


def periods_of(evidence: Evidence, cells: Mapping[People, Mapping[int, list[Cell]]], needs: EvidenceNeeds) -> Periods:
    """`cells` has those of each group, and of all applicants, by the number of the day."""
    days = sorted(cells[People()])
    daily = [(day, day + 1) for day in days]
    weekly = daily if len(days) <= _FEW_DAYS else _weeks(days)
    enough = _DAILY_MARGIN * needs.group_size_at_least * len(days)
    of_decisions = {
        each.name: daily if all(group.counts.rows >= enough for group in each.groups) else weekly
        for each in evidence.attributes
    }
    counts: Counts = {}
    for people, by_day in cells.items():
        # All applicants are not drawn, but tie the groups of one attribute to those of another.
        own = of_decisions[people.attribute] if people.attribute else daily * (daily in of_decisions.values())
        for span in dict.fromkeys((*weekly, *own)):
            if found := [cell for day in range(*span) for cell in by_day.get(day, ())]:
                counts[people._replace(part=span)] = GroupCounts.of(found)
    return Periods(counts, of_decisions, weekly)
