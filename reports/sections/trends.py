"""Figures over the days of a quarter, against their limits. A day with no data is a gap in every line."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeVar

from fairpolicy.core.formatting import beside_limit, bound_text, capitalised, counted
from fairpolicy.core.normalise import name_key
from fairpolicy.engine.rules.pairs import pairs_of
from fairpolicy.engine.rules.sufficiency import has_support, is_distorted, is_set_aside
from fairpolicy.evidence.metrics.arithmetic import area_under_curve, score_interval
from fairpolicy.evidence.metrics.attribute import AttributeCounts
from fairpolicy.evidence.metrics.disparities import GroupFigure, Pairs, worst_pair
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import GAPS, MEASURES, METRICS, RATES
from fairpolicy.evidence.metrics.sums import BAD, FEWEST_PEOPLE, GOOD
from fairpolicy.evidence.tally.model import amount
from fairpolicy.reports.context.incidents import Breach
from fairpolicy.reports.context.periods import BANDS, runs
from fairpolicy.reports.context.quarter import Quarter, QuarterContext, ranking_of
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import Block, Charts, Heading, Key, Panel, Paragraph
from fairpolicy.reports.render.phrases import TITLES, percent_tick
from fairpolicy.reports.suppression.figures import Span
from fairpolicy.reports.suppression.redacted_view import Breakdown, ShownGroup
from fairpolicy.schemas.base import Interval
from fairpolicy.schemas.policy import Policy, Rule

MOST_GROUPS_DRAWN = 48
"""On one page. Past that, the largest are drawn."""
_LABEL_ROOM = 16
"""In days. Of two incidents that end closer than this, only the worse has its figure beside it."""
_DAYS_A_LETTER = 2.4
_WORST_KEY = ("worst", "An incident's worst figure")

T = TypeVar("T")
Rules = Sequence[tuple[Policy, Rule]]


def time_scale(quarter: Quarter) -> charts.Scale:
    days = quarter.days
    firsts = {number: f"1 {day:%b}" for number, day in enumerate(days) if day.day == 1}
    return charts.Scale([0, len(days)], lambda tick: firsts[int(tick)], ticks=list(firsts))


class Trend:
    """One measure of the groups of one attribute, period by period. What may not be shown is not in here."""

    def __init__(self, context: QuarterContext, breakdown: Breakdown, measure: str) -> None:
        self.breakdown, self.measure = breakdown, measure
        self.spans = context.over_time.spans(breakdown.name, measure)
        self.readings = [
            {group.name: found for group in breakdown.named if (found := _read(context, group, span, measure))}
            for span in self.spans
        ]
        """For each period, by group."""

    @property
    def step(self) -> str:
        return _step(self.spans)

    def pairs(self, policy: Policy) -> Pairs:
        return pairs_of(AttributeCounts.of(self.breakdown.attribute), policy)

    def compared(self, policy: Policy) -> list[tuple[list[GroupFigure], bool]]:
        """For each period, the groups that are large enough to compare, and whether they are all of them."""
        attribute, needs = self.breakdown.attribute, policy.evidence
        wanted = [
            it.name for it in attribute.groups if not is_set_aside(attribute.name, it.name, it.counts.rows, needs)
        ]
        periods = []
        for readings in self.readings:
            large = [readings[name] for name in wanted if name in readings]
            large = [each for each in large if has_support(each.support, needs)]
            periods.append((large, len(large) == len(wanted)))
        return periods

    def path(self, values: Sequence[T | None]) -> list[tuple[float, T | None]]:
        return _path(self.spans, values)


def _path(spans: Sequence[Span], values: Sequence[T | None]) -> list[tuple[float, T | None]]:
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


def _step(spans: Sequence[Span]) -> str:
    return "by day" if all(end - start == 1 for start, end in spans) else "by week"


def _read(context: QuarterContext, group: ShownGroup, span: Span, measure: str) -> GroupFigure | None:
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


class _Event(NamedTuple):
    day: float
    style: str
    version: str

    @property
    def label(self) -> str:
        name = f"v{self.version}" if self.version[:1].isdigit() else self.version
        name = name if len(name) <= 14 else f"{name[:13]}\N{HORIZONTAL ELLIPSIS}"
        return f"back to {name}" if self.style == "rollback" else name


class _Canvas:
    """What all the charts of one attribute share: the days with no data, the breaches, and changes of version."""

    def __init__(self, context: QuarterContext, attribute: str | None) -> None:
        """With no attribute, those of the whole model."""
        assert context.measured
        self._context, quarter = context, context.quarter
        self.x = time_scale(quarter)
        by_group = context.measured.cells[attribute].values() if attribute else [context.measured.days]
        with_data = {day for days in by_group for day in days}
        self.missing = runs([at for at, day in enumerate(quarter.days) if day not in with_data])
        # An incident on the whole model has no attribute, and concerns every group.
        self.breaches = [
            it for it in context.breaches if name_key(it.incident.attribute or attribute) == name_key(attribute)
        ]
        self.events = [
            _Event(quarter.place(each.start), "rollback" if each.by == "rollback" else "promotion", each.version)
            for each in context.periods
            if each.start >= quarter.start
        ]

    def span(self, breach: Breach) -> Interval:
        """At least half a day, so that it can be seen."""
        place, incident = self._context.quarter.place, breach.incident
        start = min(place(incident.since), self.x.high - 0.5)
        return start, max(start + 0.5, place(incident.resolved_at or self._context.now))

    def worst(self, breaches: Sequence[Breach]) -> list[tuple[Interval, float]]:
        return [(self.span(each), each.worst) for each in breaches if each.worst is not None]

    def plot(
        self, description: str, y: charts.Scale, size: tuple[int, int], breaches: Sequence[Breach], *, labels: bool
    ) -> charts.Plot:
        plot = charts.Plot(description, self.x, y, size, top=18 if labels and self.events else 8)
        if breaches:
            plot.shade("incident", [(self.span(each), None) for each in breaches])
        plot.shade("missing", [(span, None) for span in self.missing])
        free_until = float("inf")
        for each in reversed(self.events):
            reach = len(each.label) * _DAYS_A_LETTER / 2
            has_room = labels and each.day + reach <= free_until
            free_until = each.day - reach if has_room else free_until
            plot.event(each.day, each.style, each.label if has_room else "")
        return plot

    def key(self) -> list[tuple[str, str]]:
        styles = {each.style for each in self.events} | {"missing"} | ({"incident"} if self.breaches else set())
        meanings = {"incident": "Incident", "promotion": "Promotion", "rollback": "Rollback", "missing": "No data"}
        return [(style, meaning) for style, meaning in meanings.items() if style in styles]


def over_time(context: QuarterContext, breakdown: Breakdown, most_groups: int) -> Iterator[Block]:
    canvas = _Canvas(context, breakdown.name)
    limited = [
        (policy, rule.for_attribute(breakdown.name))
        for policy in context.policies
        for rule in policy.rules
        if rule.limit is not None and rule.applies_to(breakdown.name) and not METRICS[rule.metric].is_on_quantities
    ]
    rules = [(policy, rule) for policy, rule in limited if METRICS[rule.metric].is_gap]
    measures = dict.fromkeys([*TITLES, *(each for _, rule in rules for each in METRICS[rule.metric].measures)])
    trends = {each: Trend(context, breakdown, each) for each in measures}

    panels = [_gap_panel(canvas, trends, policy, rule) for policy, rule in rules]
    if drawn := [each for each in panels if each.chart]:
        yield Charts(drawn, "medium" if len(drawn) in (2, 4) else "small", "The widest gap between groups, over time")
        key = [("series", "Measured")]
        key += [("partial", "Some groups too small to compare")] * any(each.partial for each in drawn)
        key += [_WORST_KEY] * bool(canvas.worst([it for it in canvas.breaches if it.metric in GAPS]))
        yield Key([*key, ("beyond", "Beyond the limit"), *canvas.key()])
        yield Paragraph(
            "A single day or week can cross a limit by chance, and a week's figure can hide a few bad days."
            " Only a lasting breach is an incident.",
            "aside",
        )
    if drawn and context.shown and context.shown.is_estimated(breakdown.name):
        yield Paragraph(
            "The groups are estimated, and the charts draw the weighted estimate, which runs narrow.", "aside"
        )
    if absent := [each.title for each in panels if not each.chart]:
        yield Paragraph(
            f"Not measurable over time, for want of outcomes or of applicants: {', '.join(absent)}.", "aside"
        )

    yield from _of_worst_group(context, canvas, breakdown)
    yield from _each_group(canvas, [trends[each] for each in TITLES], limited, most_groups)
    if (left := len(breakdown.named) - most_groups) > 0:
        yield Paragraph(f"Not drawn: the {counted(left, 'smallest group')}. The table has their figures.", "aside")


def _each_group(canvas: _Canvas, trends: Sequence[Trend], rules: Rules, most: int) -> Iterator[Block]:
    drawn = [dict(_group_panels(canvas, trend, rules, most)) for trend in trends if any(trend.readings)]
    if not drawn:
        return
    key = [
        ("series", "Measured"),
        ("band", "95% interval"),
        ("limit", "The limit; for a gap, given the best-placed group"),
    ]
    key += [_WORST_KEY] * any(canvas.worst(_on_one_group(canvas.breaches, each.measure)) for each in trends)
    yield Heading("Each group over time")
    yield Key([*key, *canvas.key()])
    if len(drawn) == 1:
        panels = [each._replace(title=name, note=each.note or each.title) for name, each in drawn[0].items()]
        yield Charts(panels, "square")
    else:
        yield from (Charts([each[name] for each in drawn], "tiny", name) for name in drawn[0])


def _widest_gaps(trends: Sequence[Trend], policy: Policy, kind: str) -> Iterator[tuple[float | None, bool]]:
    """For each period, the gap, and whether it is over all of the groups."""
    compared = trends[0].pairs(policy)
    for period in zip(*(each.compared(policy) for each in trends), strict=True):
        pairs = [
            worst_pair(kind, trend.measure, [each._replace(interval=None) for each in readings], pairs=compared)
            for trend, (readings, _) in zip(trends, period, strict=True)
        ]
        yield max(float(each.value) for each in pairs if each) if all(pairs) else None, all(it for _, it in period)


def _gap_panel(canvas: _Canvas, trends: dict[str, Trend], policy: Policy, rule: Rule) -> Panel:
    assert rule.limit is not None
    metric = METRICS[rule.metric]
    trend = trends[metric.measures[0]]
    gaps = list(_widest_gaps([trends[each] for each in metric.measures], policy, metric.kind))
    breaches = [each for each in canvas.breaches if each.metric == rule.metric]
    worst = canvas.worst(breaches)
    known = [value for value, _ in gaps if value is not None]
    if not known and not worst:
        return Panel(metric.label, None)
    limit = charts.Limit(rule.limit, "at_most" if rule.at_least is None else "at_least")
    y = charts.Scale([*known, *(value for _, value in worst), *charts.around(limit, ratio=metric.kind == "ratio")])
    described = f"{metric.label} {trend.step}" + (f": between {min(known):.3f} and {max(known):.3f}" if known else "")
    described += "".join(f"; an incident reached {value:.3f}" for _, value in worst)
    plot = canvas.plot(described, y, (300, 170), breaches, labels=True)
    plot.limit(limit)
    if not all(whole for value, whole in gaps if value is not None):
        plot.line(trend.path([value for value, _ in gaps]), "guide")
    plot.line(trend.path([value if whole else None for value, whole in gaps]))
    periods = zip(trend.spans, gaps, strict=True)
    dots = [(sum(span) / 2, value) for span, (value, whole) in periods if not whole and value is not None]
    plot.dots(dots, "partial", 2.2)
    _mark_worst(plot, worst, limit.value)
    note = f"{rule.id}: {bound_text(limit.bound, limit.value)}, {trend.step}"
    return Panel(capitalised(metric.label), plot.svg(), note, partial=bool(dots))


def _mark_worst(plot: charts.Plot, worst: Sequence[tuple[Interval, float]], limit: float) -> None:
    labelled: list[float] = []
    for span, value in sorted(worst, key=lambda each: -abs(each[1] - limit)):
        has_room = all(abs(span[1] - end) >= _LABEL_ROOM for end in labelled)
        labelled += [span[1]] * has_room
        plot.level(span, value, beside_limit(value, limit) if has_room else "")


def of_whole_model(context: QuarterContext) -> Iterator[Block]:
    """A chart for each limit on the whole model that had an incident."""
    canvas, spans = _Canvas(context, None), context.over_time.of_outcomes
    panels = [
        _incident_panel(canvas, breaches, spans, [_of_everybody(context, span, metric) for span in spans])
        for metric, breaches in _by_rule(canvas.breaches, "model")
    ]
    yield from _incident_charts(canvas, panels, "Limits on the whole model that had an incident")


def _of_everybody(context: QuarterContext, span: Span, metric: str) -> float | None:
    assert context.shown
    assert context.measured
    if metric != "auc":
        figure = _read(context, context.shown.everybody, span, METRICS[metric].measures[0])
        return float(figure.value) if figure else None
    tallies = [each for each in context.measured.tallies if each.day in context.quarter.days[slice(*span)]]
    bins, counts = ranking_of(tallies), GroupCounts.of(cell for each in tallies for cell in each.overall)
    fewest = min(counts.rows_of(GOOD), counts.rows_of(BAD))
    scores = sorted({score for score, _ in bins})
    good, bad = [amount(bins[each, "good"]) for each in scores], [amount(bins[each, "bad"]) for each in scores]
    if fewest < FEWEST_PEOPLE or not (has_support(fewest, context.needs) and any(good) and any(bad)):
        return None
    return area_under_curve(good, bad)[0]


def _of_worst_group(context: QuarterContext, canvas: _Canvas, breakdown: Breakdown) -> Iterator[Block]:
    """A chart for each limit on one group that had an incident, where the groups have no charts of that figure."""
    panels, ruled = [], [METRICS[rule.metric].measures for policy in context.policies for rule in policy.rules]
    for metric, breaches in _by_rule(canvas.breaches, "group"):
        if (measure := METRICS[metric].measures[0]) not in TITLES:
            trend, worst = Trend(context, breakdown, measure), min if breaches[0].bound == "at_least" else max
            # Only the figures that the page's own policies limit have been cleared for showing.
            periods = trend.readings if any(measure in each for each in ruled) else [{}] * len(trend.spans)
            large = ([it for it in each.values() if has_support(it.support, context.needs)] for each in periods)
            values = [worst((float(it.value) for it in each), default=None) for each in large]
            panels.append(_incident_panel(canvas, breaches, trend.spans, values))
    yield from _incident_charts(canvas, panels, "Limits on one group that had an incident: the worst group's figure")


def _by_rule(breaches: Sequence[Breach], kind: str) -> list[tuple[str, list[Breach]]]:
    """For each rule of one kind, its metric and its breaches."""
    found: dict[tuple[str, str], list[Breach]] = {}
    for each in breaches:
        if each.metric and METRICS[each.metric].kind == kind and each.incident.limit is not None:
            found.setdefault((each.metric, each.incident.rule), []).append(each)
    return [(metric, own) for (metric, _), own in found.items()]


def _incident_panel(
    canvas: _Canvas, breaches: Sequence[Breach], spans: Sequence[Span], values: Sequence[float | None]
) -> Panel:
    latest, worst = breaches[-1], canvas.worst(breaches)
    assert latest.metric
    assert latest.incident.limit is not None
    limit = charts.Limit(latest.incident.limit, "at_least" if latest.bound == "at_least" else "at_most")
    label, ends = METRICS[latest.metric].label, [limit.value, *(it for it in values if it is not None)]
    ends += [value for _, value in worst]
    room = 0.1 * (max(ends) - min(ends)) or 0.01
    described = f"{label} {_step(spans)}" + "".join(f"; an incident reached {value:.3f}" for _, value in worst)
    plot = canvas.plot(described, charts.Scale([min(ends) - room, max(ends) + room]), (300, 170), breaches, labels=True)
    plot.limit(limit)
    plot.line(_path(spans, values))
    _mark_worst(plot, worst, limit.value)
    note = f"{latest.incident.rule}: {bound_text(limit.bound, limit.value)}, {_step(spans)}"
    return Panel(capitalised(label), plot.svg(), note)


def _incident_charts(canvas: _Canvas, panels: Sequence[Panel], title: str) -> Iterator[Block]:
    if panels:
        yield Charts(panels, "medium" if len(panels) in (2, 4) else "small", title)
        yield Key([("series", "Measured"), _WORST_KEY, ("beyond", "Beyond the limit"), *canvas.key()])
        yield Paragraph(
            "The monitor judges approval rates on hours, and figures that need outcomes on months."
            " So the line can lie on either side of an incident's worst figure.",
            "aside",
        )


def _bounds(trend: Trend, rules: Rules) -> list[float | None]:
    """For each period, the figure beyond which a group would breach a rule on a gap."""
    sign = -1 if MEASURES[trend.measure].higher_is_worse else 1
    found: list[list[float]] = [[] for _ in trend.spans]
    for policy, rule in rules:
        if rule.metric in GAPS and trend.measure in METRICS[rule.metric].measures and rule.limit is not None:
            pairs = trend.pairs(policy)
            for bounds, (readings, _) in zip(found, trend.compared(policy), strict=True):
                # The first side has the groups to which every group is held.
                for _, better in pairs.sides([each.group for each in readings])[:1]:
                    best = max(sign * float(each.value) for each in readings if each.group in better)
                    bounds.append(best * rule.limit if METRICS[rule.metric].kind == "ratio" else best - rule.limit)
    return [sign * max(bounds) if bounds else None for bounds in found]


def _is_on_each_group(metric: str | None, measure: str) -> bool:
    return metric is not None and METRICS[metric].kind == "group" and measure in METRICS[metric].measures


def _on_one_group(breaches: Sequence[Breach], measure: str) -> list[Breach]:
    """Those whose figure is a group's own, so that it can be drawn on that group's chart."""
    return [each for each in breaches if _is_on_each_group(each.metric, measure)]


def _group_panels(canvas: _Canvas, trend: Trend, rules: Rules, most: int) -> Iterator[tuple[str, Panel]]:
    measure, groups, bounds = trend.measure, trend.breakdown.named, _bounds(trend, rules)
    largest = {each.name for each in sorted(groups, key=lambda group: -group.counts.rows_of())[:most]}
    values = [float(period[name].value) for period in trend.readings for name in largest if name in period]
    limits = {rule.limit for _, rule in rules if rule.limit is not None and _is_on_each_group(rule.metric, measure)}
    ends = [*values, *limits, *(each for each in bounds if each is not None)]
    ends += [value for _, value in canvas.worst(_on_one_group(canvas.breaches, measure))]
    if measure in RATES:
        y = charts.Scale([max(0, min(ends, default=0) - 0.02), min(1, max(ends, default=1) + 0.02)], percent_tick)
    else:
        y = charts.Scale([*ends, 0])
    of_measure = [each for each in canvas.breaches if each.metric and measure in METRICS[each.metric].measures]
    for group in (each for each in groups if each.name in largest):
        readings = [period.get(group.name) for period in trend.readings]
        if not any(readings):
            yield group.name, Panel(TITLES[measure], None, "Too few to show" if group.shows(measure) else "Withheld")
            continue
        harmed = [
            each
            for each in of_measure
            if each.incident.attribute is None or (each.groups and name_key(each.groups[0]) == name_key(group.name))
        ]
        plot = canvas.plot(f"{TITLES[measure]} of {group.name}, {trend.step}", y, (230, 125), harmed, labels=False)
        plot.band(trend.path([each.interval if each else None for each in readings]))
        plot.line(trend.path(bounds), "limit")
        for limit in sorted(limits):
            plot.line([(canvas.x.low, limit), (canvas.x.high, limit)], "limit")
        plot.line(trend.path([float(each.value) if each else None for each in readings]))
        for span, value in canvas.worst(_on_one_group(harmed, measure)):
            plot.level(span, value)
        yield group.name, Panel(TITLES[measure], plot.svg())
