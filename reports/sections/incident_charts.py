"""A chart for each limit that had an incident, and that the charts of gaps and of groups do not draw."""

from collections.abc import Iterator, Sequence

from fairpolicy.core.formatting import bound_text, capitalised
from fairpolicy.engine.rules.sufficiency import has_support
from fairpolicy.evidence.metrics.arithmetic import area_under_curve
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import METRICS
from fairpolicy.evidence.metrics.sums import BAD, FEWEST_PEOPLE, GOOD
from fairpolicy.evidence.tally.model import amount
from fairpolicy.reports.context.incidents import Breach
from fairpolicy.reports.context.quarter import QuarterContext, ranking_of
from fairpolicy.reports.context.trend_lines import Trend, path_through, read_figure, step_of
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import Block, Charts, Key, Panel, Paragraph
from fairpolicy.reports.render.phrases import TITLES
from fairpolicy.reports.sections.trend_canvas import WORST_KEY, Canvas, mark_worst
from fairpolicy.reports.suppression.figures import Span
from fairpolicy.reports.suppression.redacted_view import Breakdown


def of_whole_model(context: QuarterContext) -> Iterator[Block]:
    """A chart for each limit on the whole model that had an incident."""
    canvas = Canvas(context, None)
    periods = [
        (part, span, (span[0] + offset, span[1] + offset))
        for offset, part in context.drawn
        for span in part.over_time.of_outcomes
        if span[0] + offset >= context.first_drawn
    ]
    spans = [drawn for _, _, drawn in periods]
    panels = [
        _incident_panel(canvas, breaches, spans, [_of_everybody(part, span, metric) for part, span, _ in periods])
        for metric, breaches in _by_rule(canvas.breaches, "model")
    ]
    yield from _incident_charts(canvas, panels, "Limits on the whole model that had an incident")


def _of_everybody(context: QuarterContext, span: Span, metric: str) -> float | None:
    assert context.shown
    assert context.measured
    # A quarter's figures of all applicants are cleared for showing only where it had such an incident.
    if not any(each.metric == metric and each.incident.attribute is None for each in context.breaches):
        return None
    if metric != "auc":
        figure = read_figure(context, context.shown.everybody, span, METRICS[metric].measures[0])
        return float(figure.value) if figure else None
    tallies = [each for each in context.measured.tallies if each.day in context.quarter.days[slice(*span)]]
    bins, counts = ranking_of(tallies), GroupCounts.of(cell for each in tallies for cell in each.overall)
    fewest = min(counts.rows_of(GOOD), counts.rows_of(BAD))
    scores = sorted({score for score, _ in bins})
    good, bad = [amount(bins[each, "good"]) for each in scores], [amount(bins[each, "bad"]) for each in scores]
    if fewest < FEWEST_PEOPLE or not (has_support(fewest, context.needs) and any(good) and any(bad)):
        return None
    return area_under_curve(good, bad)[0]


def of_worst_group(context: QuarterContext, canvas: Canvas, breakdown: Breakdown) -> Iterator[Block]:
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
    canvas: Canvas, breaches: Sequence[Breach], spans: Sequence[Span], values: Sequence[float | None]
) -> Panel:
    latest, worst = breaches[-1], canvas.worst(breaches)
    assert latest.metric
    assert latest.incident.limit is not None
    limit = charts.Limit(latest.incident.limit, "at_least" if latest.bound == "at_least" else "at_most")
    label, ends = METRICS[latest.metric].label, [limit.value, *(it for it in values if it is not None)]
    ends += [value for _, value in worst]
    room = 0.1 * (max(ends) - min(ends)) or 0.01
    described = f"{label} {step_of(spans)}" + "".join(f"; an incident reached {value:.3f}" for _, value in worst)
    plot = canvas.plot(described, charts.Scale([min(ends) - room, max(ends) + room]), (300, 170), breaches, labels=True)
    plot.limit(limit)
    plot.line(path_through(spans, values))
    mark_worst(plot, worst, limit.value)
    note = f"{latest.incident.rule}: {bound_text(limit.bound, limit.value)}, {step_of(spans)}"
    return Panel(capitalised(label), plot.svg(), note)


def _incident_charts(canvas: Canvas, panels: Sequence[Panel], title: str) -> Iterator[Block]:
    if panels:
        yield Charts(panels, "medium" if len(panels) in (2, 4) else "small", title)
        yield Key([("series", "Measured"), WORST_KEY, ("beyond", "Beyond the limit"), *canvas.key()])
        yield Paragraph(
            "The monitor judges approval rates on hours, and figures that need outcomes on months."
            " So the line can lie on either side of an incident's worst figure.",
            "aside",
        )
