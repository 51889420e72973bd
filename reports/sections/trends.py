"""Figures over the days of a quarter, against their limits. A day with no data is a gap in every line."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from math import ceil
from typing import NamedTuple, TypeVar

from fairpolicy.core.formatting import bound_text, capitalised, counted
from fairpolicy.engine.rules.sufficiency import has_support, is_distorted, is_set_aside
from fairpolicy.evidence.metrics.arithmetic import score_interval
from fairpolicy.evidence.metrics.disparities import GroupFigure, worst_pair
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import MEASURES, METRICS, RATES
from fairpolicy.evidence.tally.model import INTERSECTION
from fairpolicy.reports.context.quarter import Quarter, QuarterContext
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import Block, Charts, Heading, Key, Panel, Paragraph
from fairpolicy.reports.render.phrases import TITLES, percent_tick
from fairpolicy.reports.suppression.redacted_view import PooledGroups, groups_of, pool_name, pool_note
from fairpolicy.reports.suppression.small_cells import NOT_KNOWN, applicants, payers, to_hide, to_pool, too_few
from fairpolicy.schemas.policy import EvidenceNeeds, Policy, Rule

MOST_GROUPS_DRAWN = 48
"""On one page. Past that, the largest are drawn."""
# Figures are drawn by week, unless there are few days. Approval rates are drawn by day wherever each group
# has this many times the policy's least size in a day.
_DAILY_MARGIN = 3
_FEW_DAYS = 14

T = TypeVar("T")
Span = tuple[int, int]
"""The first day, and the first that is left out, counted from the quarter's start."""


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


def time_scale(quarter: Quarter) -> charts.Scale:
    days = quarter.days
    firsts = {number: f"1 {day:%b}" for number, day in enumerate(days) if day.day == 1}
    return charts.Scale([0, len(days)], lambda tick: firsts[int(tick)], ticks=list(firsts))


class Trend:
    """The groups of one attribute, period by period. What may not be shown is not in here."""

    def __init__(
        self, context: QuarterContext, breakdown: PooledGroups, *, outcomes: bool, pooled: Sequence[str] = ()
    ) -> None:
        self._sizes = payers if outcomes else applicants
        self.needs = context.needs
        assert context.measured
        by_day = {
            name: {int(context.quarter.place(day)): cells for day, cells in each.items()}
            for name, each in context.measured.cells[breakdown.attribute.name].items()
        }
        days = sorted({day for each in by_day.values() for day in each})
        whole = next(
            each for each in context.measured.shown.evidence.attributes if each.name == breakdown.attribute.name
        )
        sizes = {name: self._sizes(GroupCounts.of(group.cells)) for name, group in groups_of(whole).items()}
        smallest = min((size for name in sizes if name for size in sizes[name] if size), default=0)
        large = smallest >= _DAILY_MARGIN * self.needs.group_size_at_least * len(days)
        self.daily = len(days) <= _FEW_DAYS or (large and not outcomes)
        self.spans = [(day, day + 1) for day in days] if self.daily else _weeks(days)

        def by_span(names: Sequence[str]) -> list[GroupCounts]:
            return [
                GroupCounts.of(cell for name in names for day in range(*span) for cell in by_day[name].get(day, ()))
                for span in self.spans
            ]

        table = {name: by_span([name]) for name in by_day}
        # Covering a group that is too small in most periods would take another group's whole line.
        sparse = [
            name for name, row in table.items() if 3 * sum(too_few(*self._sizes(each)) for each in row) > len(row)
        ]
        members = to_pool(sizes, [*breakdown.pooled, *pooled], sparse)
        self.pooled = sorted(members, key=lambda name: (-sizes[name][0], name))
        if self.pooled:
            table = {name: row for name, row in table.items() if name not in members}
            table[self.pooled[0] and pool_name(self.pooled)] = by_span(self.pooled)
        hidden = to_hide({(name, at): self._sizes(each) for name, row in table.items() for at, each in enumerate(row)})
        if (hidden or sparse) and any(INTERSECTION in name for name in by_day):
            # Its cells would add up to what the charts of its parts leave out.
            table, self.pooled = {}, []
        order = {group.name: at for at, group in enumerate(breakdown.groups)}
        self.groups: dict[str, list[GroupCounts | None]] = {
            name: [None if (name, at) in hidden else each for at, each in enumerate(table[name])]
            for name in sorted(table, key=lambda name: order.get(name, len(order)))
            if name != NOT_KNOWN
        }
        self._readings: dict[str, list[dict[str, GroupFigure]]] = {}

    def readings(self, measure: str) -> list[dict[str, GroupFigure]]:
        """For each period, by group."""
        if measure not in self._readings:
            self._readings[measure] = [
                {
                    name: found
                    for name, row in self.groups.items()
                    if (found := _read(name, row[at], measure, self.needs))
                }
                for at in range(len(self.spans))
            ]
        return self._readings[measure]

    def compared(self, measure: str, policy: Policy, attribute: str) -> list[tuple[list[GroupFigure], bool]]:
        """For each period, the groups that are large enough to compare, and whether they are all of them."""
        periods = []
        wanted = [name for name, rows in self.rows.items() if not is_set_aside(attribute, name, rows, policy.evidence)]
        for readings in self.readings(measure):
            large = [readings[name] for name in wanted if name in readings]
            large = [each for each in large if has_support(each.support, policy.evidence)]
            periods.append((large, len(large) == len(wanted)))
        return periods

    @cached_property
    def rows(self) -> dict[str, float]:
        return {name: sum(each.rows_of() for each in row if each) for name, row in self.groups.items()}

    def path(self, values: Sequence[T | None]) -> list[tuple[float, T | None]]:
        """Through the middle of each period, and out to the edge of each gap."""
        points: list[tuple[float, T | None]] = []
        for at, ((start, end), value) in enumerate(zip(self.spans, values, strict=True)):
            if value is not None:
                joins_last = at > 0 and values[at - 1] is not None and self.spans[at - 1][1] == start
                joins_next = at + 1 < len(values) and values[at + 1] is not None and self.spans[at + 1][0] == end
                points += [] if joins_last else [(start, value)]
                points.append(((start + end) / 2, value))
                points += [] if joins_next else [(end, value), (end, None)]
        return points


def _read(name: str, totals: GroupCounts | None, measure: str, needs: EvidenceNeeds) -> GroupFigure | None:
    value = totals.value(measure) if totals else None
    if totals is None or value is None or is_distorted(measure, totals, needs):
        return None
    support = totals.support(measure)
    return GroupFigure(name, float(value), support, score_interval(float(value), support) if measure in RATES else None)


class _Canvas(NamedTuple):
    x: charts.Scale
    missing: list[Span]

    def plot(self, description: str, y: charts.Scale, size: tuple[int, int]) -> charts.Plot:
        plot = charts.Plot(description, self.x, y, size)
        plot.shade("missing", [(span, None) for span in self.missing])
        return plot


def over_time(
    context: QuarterContext, decisions: PooledGroups, outcomes: PooledGroups | None, most_groups: int
) -> Iterator[Block]:
    """`outcomes` is absent where none is known."""
    name = decisions.attribute.name
    fine = Trend(context, decisions, outcomes=False)
    coarse = Trend(context, outcomes, outcomes=True, pooled=fine.pooled) if outcomes else None
    measured = {day for span in fine.spans for day in range(*span)}
    missing = runs([day for day in range(len(context.quarter.days)) if day not in measured])
    canvas = _Canvas(time_scale(context.quarter), missing)
    rules = [
        (policy, rule)
        for policy in context.policies
        for rule in policy.rules
        if METRICS[rule.metric].is_gap and rule.limit is not None and rule.applies_to(name)
    ]

    def trend_of(metric: str) -> Trend | None:
        return coarse if METRICS[metric].needs_outcomes else fine

    panels = [_gap_panel(canvas, trend_of(rule.metric), policy, rule, name) for policy, rule in rules]
    if drawn := [each for each in panels if each.chart]:
        yield Charts(drawn, "medium" if len(drawn) in (2, 4) else "small", "The widest gap between groups, over time")
        partial = [("partial", "Some groups too small to compare")] * any(each.partial for each in drawn)
        yield Key([("series", "Measured"), *partial, ("beyond", "Beyond the limit"), ("missing", "No data")])
        yield Paragraph(
            "A single day or week can cross a limit by chance. Only a lasting breach is an incident.", "aside"
        )
    if absent := [each.title for each in panels if not each.chart]:
        yield Paragraph(
            f"Not measurable over time, for want of outcomes or of applicants: {', '.join(absent)}.", "aside"
        )

    yield from _each_group(canvas, {each: trend_of(each) for each in TITLES}, rules, name, most_groups)
    if (left := len(fine.groups) - most_groups) > 0:
        yield Paragraph(f"Not drawn: the {counted(left, 'smallest group')}. The table has their figures.", "aside")
    for note in dict.fromkeys(pool_note(each.pooled) for each in (fine, coarse) if each and each.pooled):
        yield Paragraph(note, "aside")


def _each_group(
    canvas: _Canvas, trends: dict[str, Trend | None], rules: Sequence[tuple[Policy, Rule]], attribute: str, most: int
) -> Iterator[Block]:
    drawn = {
        measure: dict(_group_panels(canvas, trend, measure, rules, attribute, most))
        for measure, trend in trends.items()
        if trend and any(trend.readings(measure))
    }
    if drawn:
        limit = ("limit", "The limit, given the best-placed group")
        yield Heading("Each group over time")
        yield Key([("series", "Measured"), ("band", "95% interval"), limit, ("missing", "No data")])
    if len(drawn) == 1:
        (panels,) = drawn.values()
        yield Charts(
            [each._replace(title=name, note=each.note or each.title) for name, each in panels.items()], "square"
        )
        return
    for name in dict.fromkeys(name for panels in drawn.values() for name in panels):
        row = [each.get(name) or Panel(TITLES[measure], None, "In another row") for measure, each in drawn.items()]
        yield Charts(row, "tiny", name)


def _step(trend: Trend) -> str:
    return "by day" if trend.daily else "by week"


def _gap_panel(canvas: _Canvas, trend: Trend | None, policy: Policy, rule: Rule, attribute: str) -> Panel:
    metric, label = METRICS[rule.metric], METRICS[rule.metric].label
    if trend is None:
        return Panel(label, None)
    assert rule.limit is not None
    values: list[float | None] = []
    complete = []
    for period in zip(*(trend.compared(each, policy, attribute) for each in metric.measures), strict=True):
        pairs = [
            worst_pair(metric.kind, measure, [each._replace(interval=None) for each in readings])
            for measure, (readings, _) in zip(metric.measures, period, strict=True)
        ]
        values.append(max(float(each.value) for each in pairs if each) if all(pairs) else None)
        complete.append(all(whole for _, whole in period))
    known = [each for each in values if each is not None]
    if not known:
        return Panel(label, None)
    limit = charts.Limit(rule.limit, "at_most" if rule.at_least is None else "at_least")
    y = charts.Scale([*known, *charts.around(limit, ratio=metric.kind == "ratio")])
    described = f"{label} {_step(trend)}: between {min(known):.3f} and {max(known):.3f}"
    plot = canvas.plot(described, y, (300, 170))
    plot.limit(limit)
    plot.line(trend.path([value if whole else None for value, whole in zip(values, complete, strict=True)]))
    periods = zip(trend.spans, values, complete, strict=True)
    dots = [(sum(span) / 2, value) for span, value, whole in periods if not whole and value is not None]
    plot.dots(dots, "partial", 2.2)
    note = f"{rule.id}: {bound_text(limit.bound, limit.value)}, {_step(trend)}"
    return Panel(capitalised(label), plot.svg(), note, partial=bool(dots))


def _bounds(trend: Trend, measure: str, rules: Sequence[tuple[Policy, Rule]], attribute: str) -> list[float | None]:
    """For each period, the figure beyond which a group would breach a rule."""
    sign = -1 if MEASURES[measure].higher_is_worse else 1
    found: list[list[float]] = [[] for _ in trend.spans]
    for policy, rule in rules:
        if measure in METRICS[rule.metric].measures and rule.limit is not None:
            for bounds, (readings, _) in zip(found, trend.compared(measure, policy, attribute), strict=True):
                if len(readings) > 1:
                    best = max(sign * float(each.value) for each in readings)
                    bounds.append(best * rule.limit if METRICS[rule.metric].kind == "ratio" else best - rule.limit)
    return [sign * max(bounds) if bounds else None for bounds in found]


def _group_panels(
    canvas: _Canvas, trend: Trend, measure: str, rules: Sequence[tuple[Policy, Rule]], attribute: str, most: int
) -> Iterator[tuple[str, Panel]]:
    largest = sorted(trend.groups, key=lambda name: -trend.rows[name])[:most]
    periods, bounds = trend.readings(measure), _bounds(trend, measure, rules, attribute)
    values = [float(period[name].value) for period in periods for name in largest if name in period]
    ends = values + [each for each in bounds if each is not None]
    if measure in RATES:
        y = charts.Scale([max(0, min(ends, default=0) - 0.02), min(1, max(ends, default=1) + 0.02)], percent_tick)
    else:
        y = charts.Scale([*ends, 0])
    for name in (name for name in trend.groups if name in largest):
        readings = [period.get(name) for period in periods]
        known = [float(each.value) for each in readings if each]
        if not known:
            yield name, Panel(TITLES[measure], None, "Too few to show")
            continue
        plot = canvas.plot(f"{TITLES[measure]} of {name}, {_step(trend)}", y, (230, 125))
        plot.band(trend.path([each.interval if each else None for each in readings]))
        plot.line(trend.path(bounds), "limit")
        plot.line(trend.path([float(each.value) if each else None for each in readings]))
        yield name, Panel(TITLES[measure], plot.svg())
