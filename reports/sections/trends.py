"""Figures over the days of a quarter, against their limits. A day with no data is a gap in every line."""

from collections.abc import Iterator, Sequence

from fairpolicy.core.formatting import bound_text, capitalised, counted
from fairpolicy.core.normalise import name_key
from fairpolicy.evidence.metrics.disparities import worst_pair
from fairpolicy.evidence.metrics.registry import GAPS, MEASURES, METRICS, RATES
from fairpolicy.reports.context.incidents import Breach
from fairpolicy.reports.context.quarter import QuarterContext
from fairpolicy.reports.context.trend_lines import Trend
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import Block, Charts, Heading, Key, Panel, Paragraph
from fairpolicy.reports.render.phrases import TITLES, percent_tick
from fairpolicy.reports.sections.incident_charts import of_worst_group
from fairpolicy.reports.sections.trend_canvas import WORST_KEY, Canvas, mark_worst
from fairpolicy.reports.suppression.redacted_view import Breakdown
from fairpolicy.schemas.policy import Policy, Rule

MOST_GROUPS_DRAWN = 48
"""On one page. Past that, the largest are drawn."""
Rules = Sequence[tuple[Policy, Rule]]


def over_time(context: QuarterContext, breakdown: Breakdown, most_groups: int) -> Iterator[Block]:
    canvas = Canvas(context, breakdown.name)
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
        key += [WORST_KEY] * bool(canvas.worst([it for it in canvas.breaches if it.metric in GAPS]))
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

    yield from of_worst_group(context, canvas, breakdown)
    yield from _each_group(canvas, [trends[each] for each in TITLES], limited, most_groups)
    if (left := len(breakdown.named) - most_groups) > 0:
        yield Paragraph(f"Not drawn: the {counted(left, 'smallest group')}. The table has their figures.", "aside")


def _each_group(canvas: Canvas, trends: Sequence[Trend], rules: Rules, most: int) -> Iterator[Block]:
    drawn = [dict(_group_panels(canvas, trend, rules, most)) for trend in trends if any(trend.readings)]
    if not drawn:
        return
    key = [
        ("series", "Measured"),
        ("band", "95% interval"),
        ("limit", "The limit; for a gap, given the best-placed group"),
    ]
    key += [WORST_KEY] * any(canvas.worst(_on_one_group(canvas.breaches, each.measure)) for each in trends)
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


def _gap_panel(canvas: Canvas, trends: dict[str, Trend], policy: Policy, rule: Rule) -> Panel:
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
    mark_worst(plot, worst, limit.value)
    note = f"{rule.id}: {bound_text(limit.bound, limit.value)}, {trend.step}"
    return Panel(capitalised(metric.label), plot.svg(), note, partial=bool(dots))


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


def _group_panels(canvas: Canvas, trend: Trend, rules: Rules, most: int) -> Iterator[tuple[str, Panel]]:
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
