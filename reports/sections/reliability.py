"""Reliability diagrams: for each group, how often those with a score repaid, against what it predicted."""

from collections.abc import Iterator, Sequence

from fairpolicy.core.formatting import count, counted
from fairpolicy.engine.messages.results import figure_text
from fairpolicy.evidence.metrics.group import GroupCounts
from fairpolicy.evidence.metrics.registry import BIAS, ECE
from fairpolicy.evidence.metrics.summary import reliability_of
from fairpolicy.reports.render import charts
from fairpolicy.reports.render.blocks import Block, Charts, Heading, Key, Panel, Paragraph
from fairpolicy.reports.render.phrases import percent_tick
from fairpolicy.reports.sections.group_tables import allowance
from fairpolicy.reports.suppression.figures import NOT_KNOWN, TOO_FEW
from fairpolicy.reports.suppression.redacted_view import Breakdown, RedactedEvidence
from fairpolicy.reports.suppression.score_bins import points_to_hide
from fairpolicy.schemas.evidence import Evidence, Group, ReliabilityPoint

MOST_DIAGRAMS = 72
"""On one page. Past that, those of the largest groups are drawn."""
_MOST_COUNTS = 20
_CROWDED = Paragraph(
    "`fairpolicy evidence --equal-count-bins` would show more: most applicants fall in one bin, as they do where few"
    " default.",
    "aside",
)

Curves = dict[str, list[ReliabilityPoint]]
"""By group."""


def diagrams(shown: RedactedEvidence) -> Iterator[Block]:
    evidence, most = shown.evidence, allowance(shown.breakdowns, MOST_DIAGRAMS)
    if not shown.everybody.measured.reliability:
        return
    bins = "with its number of applicants along the top"
    if evidence.equal_count_bins:
        bins = "and the bins hold about equal shares of all applicants. The ECE is measured in bins of equal width"
    yield Heading("Reliability diagrams")
    yield Paragraph(
        f"Each point is a bin of the score, {bins}. The axes cover only the scores that are drawn. A bin with"
        f" {TOO_FEW} is left out, and so is any other from which its figures could be worked out.",
        "aside",
    )
    to_draw = [(each, _to_draw(each, most, evidence)) for each in shown.breakdowns]
    if not evidence.equal_count_bins and any(_is_crowded(curves) for _, curves in to_draw):
        yield _CROWDED
    yield Key([("estimate", "Repaid"), ("band", "95% interval"), ("guide", "Perfect calibration")])
    for breakdown, curves in to_draw:
        yield from _of_attribute(breakdown, curves, most, evidence)


def _largest(breakdown: Breakdown, most: int) -> set[str]:
    return {each.name for each in sorted(breakdown.named, key=lambda group: -group.counts.rows_of())[:most]}


def _to_draw(breakdown: Breakdown, most: int, evidence: Evidence) -> Curves:
    """Only the points that may be shown."""
    curves = {name: each.measured.reliability for name, each in breakdown.groups.items()}
    if evidence.equal_count_bins:
        own = (each for each in evidence.equal_count_bins if each.attribute == breakdown.name)
        curves = {each.group or NOT_KNOWN: reliability_of(GroupCounts.of(each.cells)) for each in own}
    # A diagram's points add up to the numbers of good and bad payers, and to the errors of the score.
    drawn = {name for name in _largest(breakdown, most) if breakdown.groups[name].shows("good", "bad", BIAS, ECE)}
    people = {(name, each.bin): each.rows for name, points in curves.items() for each in points}
    hidden = points_to_hide(people, breakdown.groups.keys() - drawn)
    return {name: [each for each in curves.get(name, ()) if (name, each.bin) not in hidden] for name in drawn}


def _is_crowded(curves: Curves) -> bool:
    points = [each for own in curves.values() for each in own]
    in_bins = [sum(it.rows for it in points if it.bin == number) for number in {each.bin for each in points}]
    return max(in_bins, default=0) > 2 / 3 * sum(in_bins)


def _of_attribute(breakdown: Breakdown, curves: Curves, most: int, evidence: Evidence) -> Iterator[Block]:
    largest = _largest(breakdown, most)
    # From the points that are shown, since the end of an axis would tell of one that is not.
    ends = [share for points in curves.values() for each in points for share in (each.predicted, each.observed)]
    scale = charts.Scale(ends, percent_tick, least_span=0.01)
    panels = [
        _diagram(group, curves[group.name], scale, evidence)
        if group.name in curves
        else Panel(group.name, None, "Withheld")
        for group in breakdown.attribute.groups
        if group.name in largest
    ]
    if panels:
        yield Charts(panels, "square", f"By {breakdown.name}")
    if left := len(breakdown.named) - len(largest):
        yield Paragraph(f"Not drawn: the {counted(left, 'smallest group')}. The table has their figures.", "aside")


def _diagram(group: Group, points: Sequence[ReliabilityPoint], scale: charts.Scale, evidence: Evidence) -> Panel:
    if not points:
        return Panel(group.name, None, "No bin is large enough to show")
    readings = "; ".join(
        f"of {count(each.rows)} with {each.predicted:.1%} predicted, {each.observed:.1%} repaid" for each in points
    )
    has_counts = evidence.settings.bins <= _MOST_COUNTS and not evidence.equal_count_bins
    top = 40 if has_counts else 8
    plot = charts.Plot(f"{group.name}: {readings}", scale, scale, (230, 192 + top), "Predicted to repay", "Repaid", top)
    plot.line([(scale.low, scale.low), (scale.high, scale.high)], "guide")
    plot.band([(each.predicted, each.interval) for each in points])
    plot.line([(each.predicted, each.observed) for each in points])
    plot.dots([(each.predicted, each.observed) for each in points])
    if has_counts:
        plot.along_top([((each.bin - 0.5) / evidence.settings.bins, count(each.rows)) for each in points])
    return Panel(group.name, plot.svg(), f"ECE {figure_text(ECE, group.metrics[ECE].value)}")
